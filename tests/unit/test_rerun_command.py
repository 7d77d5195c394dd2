"""The command that watch --run finds for a project."""

import os

import pytest

from evalglass_tui.errors import UserError
from evalglass_tui.formats.base import Command
from evalglass_tui.formats.evalglass.format import EvalGlass
from evalglass_tui.watch.rerun import Rerun
from tests.support.commands import run
from tests.support.driving import until


def test_the_projects_own_command(tmp_path, monkeypatch):
    config = tmp_path / "evals/evalglass.yaml"
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="not on the PATH"):
        EvalGlass().own_command(config)
    for name, code in (("evalglass", 0), ("python", 1), ("python3.12", 0)):
        (tmp_path / name).write_text(f"#!/bin/sh\nexit {code}")
        (tmp_path / name).chmod(0o755)
    assert EvalGlass().own_command(config) == Command(
        "evalglass run --config evals/evalglass.yaml --debug", tmp_path, "--debug"
    )
    (tmp_path / "evals/_evalglass").mkdir(parents=True)
    vendored = "PYTHONPATH=evals python3.12 -m _evalglass.harness.cli run --config evals/evalglass.yaml --debug"
    assert EvalGlass().own_command(config).text == vendored


async def test_the_users_command_is_not_held_to_our_one_thread(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "OPENBLAS_NUM_THREADS", "8")
    run("--version")
    rerun = Rerun(Command("echo $OPENBLAS_NUM_THREADS", tmp_path))
    await until(lambda: rerun.exit_code is not None)
    await rerun.stop()
    assert rerun.lines == ["8"]
