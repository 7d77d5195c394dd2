"""Drives the explorer with keys and reads what is on screen."""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager

from evalglass_tui.catalog import Catalog
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options

PATIENCE_SECONDS = 30


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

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
        quiet, deadline = 0, time.monotonic() + PATIENCE_SECONDS
        while quiet < 2:
            await self.pilot.pause()
            workers = (worker for worker in self.app.workers if not worker.is_finished)
            busy = [worker.group for worker in workers if worker.group not in ("watch", "keys")]
            assert time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for these jobs to finish: {busy}"
            quiet = 0 if busy else quiet + 1

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()


async def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"waited {PATIENCE_SECONDS} s for: {inspect.getsource(condition).strip()}"
        await asyncio.sleep(0.01)


@asynccontextmanager
async def drive(app, size=(80, 24)):
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.settle()
        yield driver
        if app.is_running:  # quit as a user does: `run_test` would close the screens under keys that still wait
            await app.run_action("quit")
            await until(lambda: not app.is_running)


def explore(path, size=(80, 24), **options):
    return drive(Explorer(path, Catalog().find_current(path), Options(**options)), size)
