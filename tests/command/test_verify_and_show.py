"""verify, show and the bare command, as a script would call them."""

import ctypes
import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.support.commands import launch, run
from tests.support.projects import HOSTILE, SAMPLES, UNSAFE, Project, metric, note, rows


def test_verify_exit_codes(desk):
    assert run("verify", "--strict", desk.root).code == 0
    assert run("verify", SAMPLES / "tampered-recipes").code == 1
    desk.config.unlink()
    assert [run("verify", *flags, desk.latest).code for flags in ([], ["--strict"])] == [0, 1]


def test_one_bad_run_or_path_does_not_stop_the_others(desk):
    desk.record.write_text("[]")
    done = run("verify", "--json", desk.root / "absent", desk.root)
    runs = done.json["runs"]
    assert (done.code, [run["status"] for run in runs]) == (2, ["unreadable"] + ["verified"] * 8)
    assert runs[0]["path"] == str(desk.record)
    assert "absent: no such file" in done.err


def obey_permissions():
    """Root reads any folder, unless it gives up the two capabilities that let it."""
    if os.geteuid() == 0:
        drop_capability, overrides = 24, (1, 2)  # PR_CAPBSET_DROP; CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
        assert all(ctypes.CDLL(None).prctl(drop_capability, number, 0, 0, 0) == 0 for number in overrides)


@pytest.mark.parametrize("mode", [0o000, 0o400])
def test_verify_names_a_folder_that_it_cannot_read(desk, mode):
    closed = desk.latest
    closed.chmod(mode)
    lenient, strict = (
        launch("verify", "--json", *f, desk.root, preexec_fn=obey_permissions) for f in ([], ["--strict"])
    )
    closed.chmod(0o700)
    assert (lenient.code, strict.code) == (0, 2)
    assert lenient.json["unread_folders"] == [str(closed)]
    assert f"{closed} could not be read" in lenient.err


@pytest.mark.parametrize(
    "arguments", ["--help", "verify", "verify --json", "show", "items", "items --format=csv", "diff"]
)
def test_a_pipe_that_nobody_reads_is_exit_2(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    argv = [sys.executable, "-m", "evalglass_tui", *arguments.split()]
    done = subprocess.run(argv, cwd=SAMPLES / "library-desk", stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize(("closed", "exit_code"), [((1,), 2), ((1, 2), 2), ((0, 2), 0)])
def test_a_stream_that_is_closed_from_the_start(closed, exit_code):
    done = launch(SAMPLES / "library-desk", preexec_fn=lambda: [os.close(descriptor) for descriptor in closed])
    assert done.code == exit_code


def test_show_json():
    shown = run("show", "--json", SAMPLES / "tampered-recipes").json
    assert (shown["status"], shown["verdict"], shown["recomputed_verdict"]) == ("contradicted", "pass", "fail")
    assert shown["metrics"]["amount_right"].items() >= {"value": 0.8, "n": 30, "threshold": 0.92}.items()


def test_with_no_terminal_the_bare_command_is_show(desk, monkeypatch):
    monkeypatch.chdir(desk.root)
    bare = run()
    assert (bare.code, bare.out) == (0, run("show", desk.root).out)
    assert "right_action fails: its lower bound" in bare.out
    assert "right_action fails" in run("--demo").out


def test_config_flag(desk):
    moved = desk.config.rename(desk.root / "settings.txt")
    assert run("verify", "--strict", "--config", moved, desk.latest).code == 0


def test_help_and_version():
    assert "verify" in run("--help").out
    assert run("--version").out.startswith("evalglass-tui, version ")
    assert run("--no-such-flag").code == 2


def test_hostile_text_is_printed_as_text(root):
    project = Project.create(root, rows([note(HOSTILE, message=HOSTILE)]), [metric("[b]name[/b]\x1b")])
    printed = run("show", project.root).out
    assert "[b]name[/b]\\x1b" in printed
    assert not set(UNSAFE) & set(printed)


def test_the_samples_are_what_their_script_writes(tmp_path):
    copy = shutil.copytree(SAMPLES, tmp_path / "samples")
    subprocess.run([sys.executable, SAMPLES / "tools/generate.py", copy], check=True)
    for file in SAMPLES.rglob("*.json*"):
        assert (copy / file.relative_to(SAMPLES)).read_bytes() == file.read_bytes(), file
    for file in SAMPLES.rglob("*.eval"):  # by their members, since libraries compress differently
        checksums = (
            [(m.filename, m.CRC) for m in ZipFile(top / file.relative_to(SAMPLES)).infolist()]
            for top in (SAMPLES, copy)
        )
        assert next(checksums) == next(checksums), file
