"""Runs the command as a user would, and gives back what it printed."""

import gc
import io
import json
import subprocess
import sys
from typing import NamedTuple
from unittest.mock import patch

import pytest

from evalglass_tui.cli.main import main


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments, typed=""):
    """Runs a command in this process, with no terminal. That saves the second or two that its imports take."""
    stdin = io.StringIO(typed)
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    argv, usual_threshold = ["evalglass-tui", *map(str, arguments)], gc.get_threshold()
    try:
        with (
            patch.multiple(sys, argv=argv, stdin=stdin, stdout=stdout, stderr=stderr),
            pytest.raises(SystemExit) as end,
        ):
            main()
    finally:
        gc.set_threshold(*usual_threshold)  # or each explorer that a later test opens would be kept for good
    return Done(end.value.code or 0, stdout.buffer.getvalue().decode(), stderr.buffer.getvalue().decode())


def launch(*arguments, **options):
    """Runs a command in a process of its own, for tests of limits, permissions and closed streams."""
    argv = [sys.executable, "-m", "evalglass_tui", *map(str, arguments)]
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", timeout=120, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return Done(done.returncode, done.stdout, done.stderr)
