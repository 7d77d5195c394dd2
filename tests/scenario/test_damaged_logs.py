"""Logs that are cut, damaged, too large, or saved by other tools."""

import codecs
import json
import random
import struct
import zipfile
import zlib

import pytest

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.formats.inspect_ai.archive import Archive, Member, zstd
from evalglass_tui.workspace.workspace import Workspace
from tests.support.commands import run
from tests.support.loading import load_run
from tests.support.logs import LOG_OF, METRIC_OF, figures, inspect_log, lm_eval_log, promptfoo_log, status
from tests.support.seeds import SEED, rounds

WRITERS = {
    "inspect .json": lambda root, when=1: inspect_log(root, "CI CE", when, ".json"),
    "promptfoo .json": lambda root, when=1: promptfoo_log(root, "CIE", when),
    "promptfoo .jsonl": lambda root, when=1: promptfoo_log(root, "CIE", when, ".jsonl"),
    "lm-eval": lambda root, when=1: lm_eval_log(root, "CI", when),
}
ODD_VALUES = [None, True, -1, 0, 1e308, 10**400, float("nan"), float("inf"), "", "x", "\ud83d", [], [[]], {}, {"a": {}}]


@pytest.mark.parametrize("runner", LOG_OF)
def test_a_cut_log_is_unreadable_and_stops_a_review(root, runner):
    LOG_OF[runner](root, "CI" * 9)
    path = LOG_OF[runner](root, "CI" * 9, 2)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for done in (run("verify", path), run("verify", root), run("diff", root)):
        assert done.code == 2
        assert path.name in done.out + done.err
    assert "cut short" in run("show", path).err


def test_a_bad_line_of_samples_is_named(root):
    path = lm_eval_log(root, "CI")
    with next(root.glob("samples_*")).open("a") as file:
        file.write('{"doc_id": 2, "do')
    with pytest.raises(InputError, match=r"samples_quiz.*line 3: not JSON"):
        load_run(path)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, 93])
def test_a_damaged_member_is_named(root, method):
    path = inspect_log(root, "CI", method=method)
    assert status(path) == "verified"
    whole = bytearray(path.read_bytes())
    whole[whole.index(b"samples/1_epoch_1.json") + 60] ^= 1
    path.write_bytes(whole)
    with pytest.raises(InputError, match=r"samples/1_epoch_1\.json: (damaged|inflates)"):
        load_run(path)


@pytest.mark.parametrize("limit", ["WHOLE_JSON_BYTES", "INFLATED_BYTES"])
def test_a_zip_that_declares_too_much_is_refused(root, monkeypatch, limit):
    path = inspect_log(root, "CI", edit=lambda log: log.update(padding=" " * 3 * limits.MIB))
    monkeypatch.setattr(limits, limit, 2 * limits.MIB)
    with pytest.raises(InputError, match="inflates past the limit of 2 MiB"):
        load_run(path)


def test_a_member_with_too_many_objects_is_not_decoded(root, monkeypatch):
    path = inspect_log(root, "CI", edit=lambda log: log.update(padding=[{}] * 2000))
    monkeypatch.setattr(limits, "JSON_CONTAINERS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 objects"):
        load_run(path)


def test_an_output_that_is_cut_at_its_very_start_is_still_found(root):
    promptfoo_log(root, "CI")
    (root / "newest.json").write_text('{"evalId":"eval-x","resu')
    assert run("verify", root).code == 2


def lone_member(tmp_path, packed, method, size, checksum):
    path = tmp_path / "one.eval"
    path.write_bytes(struct.pack("<26xHH", 0, 0) + packed)
    return path, Member("one", 0, method, len(packed), size, checksum)


@pytest.mark.parametrize(("method", "pack"), [(8, lambda data: zlib.compress(data, wbits=-15)), (93, zstd.compress)])
def test_a_member_that_lies_about_its_size_is_not_inflated_to_its_end(tmp_path, method, pack):
    path, member = lone_member(tmp_path, pack(bytes(30 * limits.MIB)), method, 2 * limits.MIB, 0)
    given = []
    with path.open("rb") as file, pytest.raises(InputError, match="inflates past"):
        given.extend(map(len, Archive(file, path).pieces(member)))
    assert sum(given) == 2 * limits.MIB


def test_a_member_may_have_several_frames(tmp_path):
    parts = [b'["' + b"a" * 3 * limits.MIB, b'", "\\ud83d", NaN', b"]"]
    whole = b"".join(parts)
    path, member = lone_member(tmp_path, b"".join(map(zstd.compress, parts)), 93, len(whole), zlib.crc32(whole))
    with path.open("rb") as file:
        long, half_a_pair, not_a_number = Archive(file, path).json(member)
    assert (len(long), half_a_pair, str(not_a_number)) == (3 * limits.MIB, "\ud83d", "nan")


def test_a_zip_of_something_else_is_no_log(tmp_path):
    with zipfile.ZipFile(tmp_path / "other.eval", "w") as archive:
        archive.writestr("../escaped.txt", "")
    with pytest.raises(InputError, match="no Inspect AI log"):
        load_run(tmp_path / "other.eval")


def test_an_oversized_output_is_refused(root, monkeypatch):
    path = promptfoo_log(root, "CI", edit=lambda whole: whole.update(padding=" " * 2 * limits.MIB))
    monkeypatch.setattr(limits, "WHOLE_JSON_BYTES", limits.MIB)
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        load_run(path)


@pytest.mark.parametrize("runner", ["inspect", "lm-eval"])
def test_text_is_never_taken_from_a_file_that_has_changed(root, runner):
    run = load_run(LOG_OF[runner](root, "CI"))
    examples = Workspace(include_forbidden=True).examples(run)
    LOG_OF[runner](root, "IC")
    with pytest.raises(InputError, match="changed since it was read"):
        examples.for_score(0)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_bom_crlf_and_blank_lines_make_no_difference(root, kind):
    path, metric = WRITERS[kind](root), METRIC_OF[kind.split()[0]]
    clean = status(path), figures(path, metric), run("items", path, "--format", "jsonl").out
    for file in root.iterdir():
        file.write_bytes(codecs.BOM_UTF8 + b"\r\n" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert (status(root), figures(root, metric), run("items", root, "--format", "jsonl").out) == clean


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


@pytest.mark.seeded
@pytest.mark.parametrize("kind", WRITERS)
def test_no_value_in_any_place_gives_a_traceback(root, kind):
    draw, parent = random.Random(kind + SEED), WRITERS[kind](root.with_name("parent"))
    path = WRITERS[kind](root, 2)
    originals = {file: file.read_text() for file in sorted(root.iterdir())}
    for _ in range(rounds(brief=8, thorough=40)):
        for file, text in originals.items():
            values = list(map(json.loads, text.splitlines() if file.suffix == ".jsonl" else [text]))
            for holder, key in draw.sample(list(places_in(values)), 3):
                holder[key] = draw.choice(ODD_VALUES)
            file.write_text("".join(json.dumps(value) + "\n" for value in values))
        for command in (["show"], ["items", "--format", "csv"], ["diff", "--parent", parent]):
            assert run(*command, path).code in (0, 1, 2)
