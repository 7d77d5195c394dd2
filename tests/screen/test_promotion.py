"""Promoting from the explorer."""

import pytest

from tests.support.driving import explore
from tests.support.projects import Project, rows


@pytest.fixture
def project(root):
    """With a baseline, and a latest run that is better."""
    return Project.create(root, rows([0, 0, 1])).as_baseline().run(rows([1, 0, 1]))


@pytest.mark.parametrize("leaving", [["1", "d"], ["escape", "3"], ["3"], ["a", "2", "3"]])
async def test_a_run_picked_in_history_is_dropped_on_leaving(project, leaving):
    project.run(rows([1, 1, 1]))
    async with explore(project.root) as ui:
        await ui.press("4", "j", "d", *leaving, "P")
        assert "the latest run" in ui.text
        assert "NOT" not in ui.text
        assert "correct 0.333 → 1.000" in ui.text
        await ui.press("y")
    assert project.baseline.read_bytes() == project.record.read_bytes()


async def test_the_dialog_says_that_a_picked_run_is_not_the_latest(project):
    async with explore(project.run(rows([1, 1, 1])).root) as ui:
        await ui.press("4", "enter", "j", "d", "P")
        assert "NOT the latest run" in ui.text
        assert "correct 0.333 → 0.667" in ui.text


async def test_waiving_not_comparable_in_the_dialog_brings_up_the_fall(root):
    project = Project.create(root, rows([1] * 8)).copy_to_baseline()
    old = project.configure(lambda c: c["datasets"][0].update(version="2")).run(rows([0] * 8)).baseline.read_bytes()
    async with explore(root) as ui:
        await ui.press("3", "P", "space", "y")
        assert "[ ] correct got worse" in ui.text
        await ui.press("space")
        assert "correct got worse" not in ui.text.partition("Promote suite")[2]
    assert project.baseline.read_bytes() == old


async def test_all_that_was_not_checked_can_be_read_on_a_small_screen(desk):
    async with explore(desk.root) as ui:
        await ui.press("3", "P", "G", "k")
        assert "files that it does not name" in ui.text
        assert "Space gives one" in ui.text


async def test_the_explorer_asks_for_each_waiver(project):
    old = project.run(rows([None, None])).baseline.read_bytes()
    async with explore(project.root) as ui:
        await ui.press("3", "P", "y", "space", "y")
        assert "1 open concern, 1 waived" in ui.text
        assert project.baseline.read_bytes() == old
        await ui.press("j", "space", "y")
        assert "Promoted" in ui.text
    assert project.baseline.read_bytes() == project.record.read_bytes()
