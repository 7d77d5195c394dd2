"""verify, show and the bare command, as a script would call them."""

import json
import subprocess
import sys

from tests.projects import HOSTILE, SAMPLES, UNSAFE, Project, command, metric, note, rows


def test_verify_exit_codes(desk):
    assert command("verify", "--strict", desk.root).returncode == 0
    assert command("verify", SAMPLES / "tampered-recipes").returncode == 1
    desk.config.unlink()
    assert [command("verify", *flags, desk.latest).returncode for flags in ([], ["--strict"])] == [0, 1]


def test_one_bad_run_or_path_does_not_stop_the_others(desk):
    desk.record.write_text("[]")
    done = command("verify", "--json", desk.root / "absent", desk.root)
    runs = json.loads(done.stdout)["runs"]
    assert (done.returncode, [run["status"] for run in runs]) == (2, ["unreadable"] + ["verified"] * 5)
    assert runs[0]["path"] == str(desk.record)
    assert "absent: no such file" in done.stderr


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
    code = "import sys, evalglass_tui.cli.explore, evalglass_tui.ui.app; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    heavy = {"scipy", "regex", "watchfiles", "evalglass_tui.review", "evalglass_tui.ontave", "evalglass_tui.ui.screens"}
    assert loaded & heavy == set()
