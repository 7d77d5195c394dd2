"""Drives the explorer with keys and reads what is on screen."""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key, key_to_character

from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.workspace.catalog import Catalog

PATIENCE_SECONDS = 30
_QUIET_TURNS = 3


class Driver:
    def __init__(self, pilot, activity=None):
        """`activity` is a list to which the app's messages are added as they are handled."""
        self.pilot, self.app, self._activity = pilot, pilot.app, activity

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        """The screen as one line, so that wrapping does not matter."""
        return " ".join(" ".join(self.lines).split())

    @property
    def cursor_line(self):
        return next(text for text in self.lines if "▌" in text[:8])

    async def settle(self):
        """Waits until no job is running and no widget has had a message for a few turns of the event loop.

        Textual's own `pause` and `press` wait for the processor to go quiet, which takes a tenth of a second a key.
        """
        quiet, deadline = 0, time.monotonic() + PATIENCE_SECONDS
        while quiet < _QUIET_TURNS and self.app.is_running:
            self._activity.clear()
            workers = (worker for worker in self.app.workers if not worker.is_finished)
            busy = [worker.group for worker in workers if worker.group not in ("watch", "keys")]
            busy += ["a delayed redraw"] if self.app._batch_count else []
            await self.pilot.pause(0.005 if busy else 0)
            assert time.monotonic() < deadline, f"not settled after {PATIENCE_SECONDS} s: {busy or self._activity}"
            quiet = 0 if busy or self._activity else quiet + 1

    async def press(self, *keys):
        """Presses each key once the screen has settled after the one before."""
        for key in keys:
            await self._send(key, key_to_character(key))
            await self.settle()

    async def type(self, text):
        """Types the letters with no pause between them."""
        for letter in text:
            await self._send(_character_to_key(letter), letter)
        await self.settle()

    async def _send(self, key, character):
        """Returns once the explorer's queue has handed the key on."""
        self.app.post_message(event := events.Key(key, character))
        await until(lambda: self.app._keys._released is event or not self.app.is_running, every=0.001)


async def until(condition, every=0.01):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for: {inspect.getsource(condition).strip()}"
        await asyncio.sleep(every)


@asynccontextmanager
async def drive(app, size=(80, 24)):
    activity = []

    def note(message):
        if not isinstance(message, events.Callback | events.Timer):  # those come from waiting, too
            activity.append(message)

    async with app.run_test(size=size, notifications=True, message_hook=note) as pilot:
        driver = Driver(pilot, activity)
        await driver.settle()
        yield driver
        if app.is_running:  # quit as a user does: `run_test` would close the screens under keys that still wait
            await app.run_action("quit")
            await until(lambda: not app.is_running)


def explore(path, size=(80, 24), **options):
    return drive(Explorer(path, Catalog().find_current(path), Options(**options)), size)
