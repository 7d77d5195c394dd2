"""verify, show and the bare command, as a script would call them."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from zipfile import ZipFile

import pytest

from tests.support.projects import HOSTILE, SAMPLES, UNSAFE, Project, command, metric, note, rows


def test_verify_exit_codes(desk):
    assert command("verify", "--strict", desk.root).returncode == 0
    assert command("verify", SAMPLES / "tampered-recipes").returncode == 1
    desk.config.unlink()
    assert [command("verify", *flags, desk.latest).returncode for flags in ([], ["--strict"])] == [0, 1]


def test_one_bad_run_or_path_does_not_stop_the_others(desk):
    desk.record.write_text("[]")
    done = command("verify", "--json", desk.root / "absent", desk.root)
    runs = json.loads(done.stdout)["runs"]
    assert (done.returncode, [run["status"] for run in runs]) == (2, ["unreadable"] + ["verified"] * 8)
    assert runs[0]["path"] == str(desk.record)
    assert "absent: no such file" in done.stderr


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
        command("verify", "--json", *f, desk.root, preexec_fn=obey_permissions) for f in ([], ["--strict"])
    )
    closed.chmod(0o700)
    assert (lenient.returncode, strict.returncode) == (0, 2)
    assert json.loads(lenient.stdout)["unread_folders"] == [str(closed)]
    assert f"{closed} could not be read" in lenient.stderr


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
    done = command(SAMPLES / "library-desk", preexec_fn=lambda: [os.close(descriptor) for descriptor in closed])
    assert done.returncode == exit_code


def test_show_json():
    shown = json.loads(command("show", "--json", SAMPLES / "tampered-recipes").stdout)
    assert (shown["status"], shown["verdict"], shown["recomputed_verdict"]) == ("contradicted", "pass", "fail")
    assert shown["metrics"]["amount_right"].items() >= {"value": 0.8, "n": 30, "threshold": 0.92}.items()


def test_with_no_terminal_the_bare_command_is_show(desk):
    bare = command(cwd=desk.root)
    assert (bare.returncode, bare.stdout) == (0, command("show", desk.root).stdout)
    assert "right_action fails: its lower bound" in bare.stdout
    assert "right_action fails" in command("--demo").stdout


def test_config_flag(desk):
    moved = desk.config.rename(desk.root / "settings.txt")
    assert command("verify", "--strict", "--config", moved, desk.latest).returncode == 0


def test_help_and_version():
    assert "verify" in command("--help").stdout
    assert command("--version").stdout.startswith("evalglass-tui, version ")
    assert command("--no-such-flag").returncode == 2


def test_hostile_text_is_printed_as_text(root):
    project = Project.create(root, rows([note(HOSTILE, message=HOSTILE)]), [metric("[b]name[/b]\x1b")])
    printed = command("show", project.root).stdout
    assert "[b]name[/b]\\x1b" in printed
    assert not set(UNSAFE) & set(printed)


def test_the_first_frame_does_not_wait_for_the_heavy_imports():
    code = (
        "import pathlib, sys, evalglass_tui.cli.explore as cli; from evalglass_tui.ui.app import Explorer, Options;"
        "top = pathlib.Path(sys.argv[1]); Explorer(top, cli.Catalog().find_current(top), Options());"
        "print(*sys.modules)"
    )
    loaded = set(
        subprocess.run(
            [sys.executable, "-c", code, SAMPLES / "library-desk"], capture_output=True, text=True, check=True
        ).stdout.split()
    )
    heavy = {
        "scipy",
        "regex",
        "watchfiles",
        "evalglass_tui.review",
        "evalglass_tui.formats.ontave",
        "evalglass_tui.formats.logs",
        "evalglass_tui.ui.screens",
    }
    assert loaded & heavy == set()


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
