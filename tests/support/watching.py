"""A command that reruns a project, a save that sets it off, and a watcher to see it."""

import asyncio
import shlex
import sys
from contextlib import asynccontextmanager, suppress
from unittest.mock import patch

from evalglass_tui.watch.present import what_moved
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import Watcher, WatchPlan
from tests.support.driving import until
from tests.support.projects import EVALUATOR, SAMPLES

RUNNER = shlex.join([sys.executable, str(SAMPLES / "tools/runner.py")])


def save(project, text=EVALUATOR):
    """As a careful editor does: through a scratch file, leaving a backup."""
    file = project.root / "evaluators/check.py"
    file.with_name(".check.py.swp").write_text(text)
    file.rename(file.with_name("check.py~"))
    file.with_name(".check.py.swp").rename(file)


@asynccontextmanager
async def following(top, command=None, **options):
    """Gives the watcher, and every line that it has said, each once."""
    said = []

    def changed():
        if iterations := watcher.follower.timeline.iterations:
            words = f"#{iterations[-1].number} {iterations[-1].status} {what_moved(iterations[-1]).plain}"
            said.extend([words] if said[-1:] != [words] else [])

    watcher = Watcher(WatchPlan(WatchScope(top, **options), command), changed)
    task = asyncio.create_task(watcher.watch())
    try:
        yield watcher, said
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def looks_again(watcher):
    """Waits until the watcher has been round its loop from the start, and has acted on any save that it found.

    Call it before asserting that nothing happened. After a mere sleep, the watcher may only not have got to it yet.
    """
    step, wait = watcher._step, watcher._signal.wait
    rounds, has_pending_save = 0, False

    async def noted_step(debouncer):
        nonlocal has_pending_save
        await step(debouncer)
        has_pending_save = bool(debouncer.pending)

    async def counted_wait(seconds):
        nonlocal rounds
        rounds += 1
        await wait(min(seconds, 0.01))

    with patch.object(watcher, "_step", noted_step), patch.object(watcher._signal, "wait", counted_wait):
        watcher._signal.send()
        await until(lambda: rounds >= 2 and not has_pending_save)  # the first may have begun before this call
