"""Watch mode on screen."""

import pytest

from evalglass_tui.formats.base import Command
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan
from tests.support.driving import drive, explore, until
from tests.support.projects import GATE, Project, metric, row, rows
from tests.support.watching import RUNNER, looks_again, save

pytestmark = pytest.mark.usefixtures("events_only")


@pytest.fixture
def project(root):
    return Project.create(root, rows([1, 0, 0, 1]), [metric(**GATE, threshold=0.5)])


def watch_screen(project, command=None, size=(100, 30)):
    plan = WatchPlan(WatchScope(project.root), command and Command(command, project.root))
    return drive(Explorer(project.root, [], Options(watch=plan)), size)


async def test_the_screen_keeps_its_place_and_marks_what_moved(project):
    async with watch_screen(project) as ui:
        await until(lambda: "verified" in ui.text)
        await ui.press("slash")
        await ui.type("-id:e3")
        await ui.press("enter", "j")
        assert "e2" in ui.cursor_line
        project.run([row(0, 1), row(1, 0), row(2, 1, output="a new answer"), row(3, 1)])
        await until(lambda: "#2 1 fixed" in ui.text and "better" in ui.cursor_line)
        assert "e2" in ui.cursor_line
        assert "/ -id:e3" in ui.text
        assert "[2 Items]" in ui.text
        await ui.press("3")
        assert "against iteration #1" in ui.text
        await ui.press("a")
        assert "answer 2 Candidate's a new answer" in ui.text


async def test_the_list_of_movers_follows_while_it_is_open(project):
    async with watch_screen(project) as ui:
        await until(lambda: "verified" in ui.text)
        project.run(rows([1, 1, 0, 1]))
        await until(lambda: "#2 1 no longer flagged" in ui.text)
        await ui.press("3", "a")
        assert ui.cursor_line.split()[1:5] == ["e1", "0.000", "1.000", "better"]
        project.run(rows([1, 0, 0, 1]))
        await until(lambda: "#3 1 newly flagged" in ui.text and "worse" in ui.cursor_line)
        assert "better" not in ui.text


async def test_pausing_and_pinning(project):
    async with watch_screen(project) as ui:
        await until(lambda: "verified" in ui.text)
        await ui.press("8", "space", "f")
        project.run(rows([1, 1, 0, 1]))
        await looks_again(ui.app.screen.watcher)
        await ui.settle()
        assert "paused" in ui.text
        assert "#2" not in ui.text
        await ui.press("f")
        await until(lambda: "#2 1 no longer flagged" in ui.text)
        project.run(rows([1, 1, 1, 1]))
        await until(lambda: "#3 2 no longer flagged since #1" in ui.text)


async def test_a_syntax_error_is_loud_and_the_old_pass_is_stale(project):
    async with watch_screen(project, RUNNER, (80, 24)) as ui:
        await until(lambda: "verified" in ui.text)
        save(project, "def scripted(:")
        await until(lambda: "STALE" in ui.lines[0] and "SyntaxError" in ui.text)
        save(project)
        await until(lambda: "no change" in ui.text and "STALE" not in ui.text and "SyntaxError" not in ui.text)


async def test_following_in_the_plain_explorer_writes_nothing(project):
    async with explore(project.root) as ui:
        await ui.press("f")
        await until(lambda: "first run seen" in ui.text)
        project.run(rows([1, 1, 1, 1]))
        await until(lambda: "2 no longer flagged" in ui.text and "▲2" in ui.cursor_line)
    assert not (project.root / ".evalglass-tui").exists()


async def test_the_newest_iteration_is_never_reviewed_against_itself(project):
    async with watch_screen(project) as ui:
        await until(lambda: "verified" in ui.text)
        await ui.press("8", "enter")
        assert "no earlier iteration" in ui.text
        project.run(rows([1, 1, 0, 1]))
        await until(lambda: "#2 1 no longer flagged" in ui.text)
        await ui.press("g", "space", "3")
        assert "against iteration #1" in ui.text
