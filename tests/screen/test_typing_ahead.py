"""Keys that arrive in a burst, as from a fast typist or a slow link."""

import asyncio
import json
import threading

import pytest
from textual import events

from evalglass_tui.triage import matching
from evalglass_tui.ui import key_queue
from tests.support.driving import PATIENCE_SECONDS, explore, until
from tests.support.projects import Project, rows


@pytest.fixture
def slow_search(monkeypatch):
    """Searches end only when this is set."""
    may_end, search = threading.Event(), matching.search
    monkeypatch.setattr(matching, "search", lambda *given: may_end.wait(PATIENCE_SECONDS) and search(*given))
    yield may_end
    may_end.set()


def type_at_once(user, *keys):
    for key in keys:
        user.app.post_message(events.Key(key, {"slash": "/", "ctrl+j": "\n"}.get(key, key if len(key) == 1 else None)))


def noted(project):
    file = project.root / "evalglass-notes.jsonl"
    return [(entry["id"], entry["value"]) for entry in map(json.loads, file.open())] if file.exists() else []


async def test_a_tag_typed_straight_after_a_search_lands_on_what_was_found(root, slow_search, monkeypatch):
    monkeypatch.setattr(key_queue, "_JOB_SECONDS", PATIENCE_SECONDS)
    project = Project.create(root, rows([0, 0, 1]))
    async with explore(root) as user:
        type_at_once(user, "2", "slash", "e", "2", "ctrl+j", "T", "1")
        asyncio.get_running_loop().call_later(0.5, slow_search.set)
        await until(lambda: noted(project))
    assert noted(project) == [("e2", "bug")]


async def test_no_tag_is_written_while_a_slow_search_has_yet_to_replace_the_list(root, slow_search, monkeypatch):
    monkeypatch.setattr(key_queue, "_JOB_SECONDS", 0)
    project = Project.create(root, rows([0, 0, 1]))
    async with explore(root) as user:
        type_at_once(user, "2", "slash", "e", "2", "enter", "T")
        await until(lambda: "still being filtered" in user.text)
        slow_search.set()
    assert noted(project) == []


async def test_labels_typed_before_the_sample_is_drawn_are_all_kept(root, monkeypatch):
    monkeypatch.setattr(key_queue, "_JOB_SECONDS", PATIENCE_SECONDS)
    project = Project.create(root, rows([0, 0, 1, 1]))
    async with explore(root, (160, 50)) as user:
        type_at_once(user, "L", "p", "f", "p", "escape")
        await until(lambda: "of 3 labels" in user.text)
    assert [value for _, value in noted(project)] == ["pass", "fail", "pass"]
