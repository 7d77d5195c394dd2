"""Quitting is clean at any moment."""

import asyncio

import pytest

from tests.driving import explore, until


@pytest.mark.parametrize("turns", range(3))
@pytest.mark.parametrize("action", ["pick", "palette"])
async def test_quitting_while_a_screen_opens_is_no_crash(desk, action, turns):
    async with explore(desk.root) as ui:
        await ui.app.run_action(action)
        for _ in range(turns):  # each turn of the event loop mounts a little more of it
            await asyncio.sleep(0)
        await ui.app.run_action("quit")
        await until(lambda: not ui.app.is_running)
    assert not ui.app.return_code
