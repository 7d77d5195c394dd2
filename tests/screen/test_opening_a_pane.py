"""What happens while a pane is being mounted, which takes many turns of the event loop."""

import asyncio

import pytest

from evalglass_tui.ui.panes.base import ShowItems
from tests.support.driving import PATIENCE_SECONDS, explore, until
from tests.support.projects import Project, rows

TURNS = (0, 1, 2, 4, 8)
"""How far the mounting has got when something else happens."""


@pytest.fixture
def project(root):
    return Project.create(root, rows([0, 0, 1])).root


async def start_to_open_items(screen, turns):
    screen.post_message(ShowItems("id:e2"))
    for _ in range(turns):
        await asyncio.sleep(0)


@pytest.mark.parametrize("turns", TURNS)
@pytest.mark.parametrize("is_under_a_dialog", [False, True])
async def test_quitting_is_no_crash_and_no_hang(project, turns, is_under_a_dialog):
    async with asyncio.timeout(PATIENCE_SECONDS), explore(project) as ui:
        screen = ui.app.screen
        if is_under_a_dialog:
            await ui.press("question_mark")
        await start_to_open_items(screen, turns)
        await ui.app._shutdown()  # what quitting leads to, without the varying number of turns that it takes
    assert not ui.app.return_code


@pytest.mark.parametrize("turns", TURNS)
async def test_closing_the_screen_is_no_crash(project, turns):
    async with explore(project) as ui:
        await start_to_open_items(ui.app.screen, turns)
        await ui.app.pop_screen()
        await ui.settle()
        assert ui.app.is_running


@pytest.mark.parametrize("turns", TURNS)
async def test_a_second_way_to_the_same_pane_waits_for_it(project, turns):
    async with explore(project) as ui:
        await start_to_open_items(ui.app.screen, turns)
        await ui.app.screen.action_tab(1)
        await ui.settle()
        assert "[2 Items]" in ui.text
        assert "e2" in ui.cursor_line


@pytest.mark.parametrize("turns", TURNS)
async def test_the_tab_that_was_asked_for_last_is_the_one_shown(project, turns):
    async with explore(project) as ui:
        screen = ui.app.screen
        await start_to_open_items(screen, 0)
        await until(lambda: screen.pane_if_made("Items"), every=0)
        for _ in range(turns):
            await asyncio.sleep(0)
        await screen.action_tab(0)
        await ui.settle()
        assert "[1 Metrics]" in ui.text
        assert "›" not in ui.text
