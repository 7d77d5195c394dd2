"""The main screens as text, against saved copies. UPDATE_SNAPSHOTS=1 saves them again."""

import os
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from evalglass_tui import number_text
from tests.support.driving import explore
from tests.support.projects import Project

SAVED = Path(__file__).with_name("snapshots")
NOW = datetime(2026, 12, 20, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("name", "project", "size", "keys"),
    [
        ("metrics", "library-desk", (80, 24), []),
        ("items", "library-desk", (160, 30), ["enter"]),
        ("diff", "library-desk", (80, 24), ["d", "j"]),
        ("history", "library-desk", (80, 24), ["4"]),
        ("compare", "library-desk", (80, 24), ["4", "enter", "space", "j", "j", "space", "j", "space", "c"]),
        ("log", "runner-logs/inspect", (80, 24), []),
        ("log-item", "runner-logs/inspect", (160, 34), ["enter"]),
        ("log-diff", "runner-logs/promptfoo", (80, 24), ["d"]),
        ("log-choices", "runner-logs/lm-eval", (160, 30), ["enter"]),
        ("trial", "damage-trials/strict-suite", (80, 24), []),
    ],
)
async def test_the_screen_is_as_saved(root, monkeypatch, name, project, size, keys):
    monkeypatch.setattr(number_text, "time", SimpleNamespace(time=lambda: NOW))
    async with explore(Project.sample(root, project).root, size) as ui:
        await ui.press(*keys)
        shown = "\n".join(ui.lines) + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SAVED / f"{name}.txt").write_text(shown, "utf-8")
    assert shown == (SAVED / f"{name}.txt").read_text("utf-8")
