"""Runaway and unusual files, met by a command under a cap on memory and processor time."""

import json
import os
import resource

import pytest

from evalglass_tui import limits
from tests.support.commands import launch
from tests.support.projects import Project, promotion_of, row, rows

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.fixture
def project(root):
    return Project.create(root, rows([1, 0]))


def capped(*args, file_bytes=resource.RLIM_INFINITY):
    def cap():
        for limit, most in (
            (resource.RLIMIT_DATA, 1 << 30),
            (resource.RLIMIT_CPU, 30),
            (resource.RLIMIT_FSIZE, file_bytes),
        ):
            resource.setrlimit(limit, (most, most))

    done = launch(*args, preexec_fn=cap, env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"})
    return done.code, " ".join((done.out + done.err).split())


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)


def replace_with(make):
    def replace(path):
        path.unlink()
        make(path)

    return replace


PIPE, DEVICE = replace_with(os.mkfifo), replace_with(lambda path: path.symlink_to("/dev/zero"))


RECORD = "reports/suite/runrecord.json"


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        (RECORD, lambda path: sparse(path, limits.RECORD_BYTES + 1), "larger than the limit of 4,096 MiB"),
        (RECORD, lambda path: path.write_text('{"scores": ' + "[" * 10**6), "nested more than 100"),
        (RECORD, lambda path: path.write_text('{"run_id": "' + "x" * 150 * limits.MIB), "limit of 64 MiB"),
        (RECORD, PIPE, "not a regular file"),
        ("reports/suite/manifest.json", DEVICE, "not a regular file"),
        ("evalglass.yaml", lambda path: path.write_text(BOMB), "aliases expand to more than"),
        ("evalglass.yaml", lambda path: path.write_text("a: " + "[" * 10**5), "nested more than 100"),
        ("evalglass.yaml", PIPE, "not a regular file"),
        ("gold.jsonl", lambda path: sparse(path, 2 << 30), "line 1: longer than the limit of 16 MiB"),
        ("gold.jsonl", DEVICE, "not a regular file"),
        ("gold.jsonl", replace_with(lambda path: path.symlink_to(path)), "symbolic links"),
    ],
)
def test_it_is_refused_with_its_cause(project, name, spoil, message):
    spoil(project.root / name)
    assert message in capped("items" if name == "gold.jsonl" else "verify", project.latest)[1]


def test_a_regex_that_would_never_end(root):
    Project.create(root, [row(0, 1, output="a" * 5000 + "!")])
    code, said = capped("items", root, "--filter", "/^(a|aa)+(a|aa)+\\1$/")
    assert code == 2
    assert "the regex took over 1 s" in said


def test_links_that_loop_or_leave_are_not_followed_in_silence(project, tmp_path):
    (project.root / "reports/loop").symlink_to(project.root)
    (project.root / "gold.jsonl").rename(tmp_path / "elsewhere.jsonl")
    (project.root / "gold.jsonl").symlink_to(tmp_path / "elsewhere.jsonl")
    assert "gold.jsonl leads outside" in capped("items", project.root)[1]
    manifest = json.loads((project.latest / "manifest.json").read_text())
    manifest["files"]["/dev/zero"] = "0"
    (project.latest / "manifest.json").write_text(json.dumps(manifest))
    assert "outside the run's folder, so it is not read" in capped("verify", project.latest)[1]


def test_a_write_that_runs_out_of_room_loses_nothing(project):
    promotion_of(project.load()).carry_out(frozenset())
    before = {file: file.read_bytes() for file in project.baseline.parent.iterdir()}
    project.run(rows([1] * 100))
    code, said = capped("promote", project.root, "--yes", file_bytes=20_000)
    assert code == 2
    assert "could not be written, and is as it was" in said
    assert {file: file.read_bytes() for file in project.baseline.parent.iterdir()} == before
