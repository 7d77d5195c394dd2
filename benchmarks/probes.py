"""Measurements made inside a fresh process: `python -m benchmarks.probes NAME PATH...` prints them as JSON."""

import asyncio
import csv
import gc
import json
import shutil
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import projects
from benchmarks.other_formats import TABLE_SCORES
from evalglass_tui import garbage_collector
from evalglass_tui.formats.evalglass.review.context import examples_of
from evalglass_tui.formats.evalglass.store import record
from evalglass_tui.triage.items import ORDERS, Items
from evalglass_tui.triage.query import parse
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import Watcher, WatchPlan
from evalglass_tui.workspace.catalog import Catalog
from evalglass_tui.workspace.parents import ParentChoice
from tests.support.loading import load_run

SIZE = 160, 50
FILTERS = (
    "metric:metric_3",
    "value<0.5",
    "is:failing",
    "code:tool.*",
    "meta.locale:de",
    "id:parcel-000*1",
    "-status:error",
)
_BEAT_SECONDS = 0.002
_LIST_KEYS = ["j"] * 10 + ["pagedown"] * 10 + ["G", "k", "pageup", "g"]


class Session:
    """Drives the explorer without the test pilot, whose waiting would itself hold up the event loop."""

    def __init__(self, app: Explorer) -> None:
        self.app, self.longest = app, 0.0

    async def until(self, done: Callable[[], object]) -> None:
        while not done():
            before = time.perf_counter()
            await asyncio.sleep(_BEAT_SECONDS)
            self.longest = max(self.longest, time.perf_counter() - before - _BEAT_SECONDS)

    async def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        await self.until(lambda: time.perf_counter() > end)

    async def after(self, *keys: str) -> float:
        """The longest freeze from these keys until their work is done."""
        self.longest = 0.0
        for key in keys:
            self.app.simulate_key(key)
            await self.rest(0.15)
        for _ in range(2):
            await self.until(lambda: all(worker.is_finished or worker.group == "keys" for worker in self.app.workers))
            await self.rest(0.2)
        return self.longest

    async def key_seconds(self, keys: Sequence[str] = _LIST_KEYS, as_a_reader: bool = False) -> float:
        """Processor time, drawing included. A reader pauses for longer, and waits only for the interface thread."""
        clock, pause = (time.thread_time, 0.3) if as_a_reader else (time.process_time, 0.1)
        spent = []
        for key in keys:
            began = clock()
            self.app.simulate_key(key)
            await asyncio.sleep(pause)
            spent.append(clock() - began)
        return statistics.fmean(spent)


def explorer(project: Path, parent: Path | None = None) -> Explorer:
    garbage_collector.tune_for_a_command()
    app = Explorer(
        project,
        Catalog().find_current(project),
        Options(parent=parent and ParentChoice.named(Catalog().find_one(parent))),
    )
    app.owns_the_process = True
    return app


async def interface(project: Path, parent: Path) -> dict[str, float]:
    app = explorer(project, parent)
    async with app.run_test(size=SIZE):
        session = Session(app)
        found = {"loading": await session.after(), "tabs": await session.after("6", "7", "2")}
        found["key"] = await session.key_seconds()
        found["sorting"] = await session.after("s", "s", "s", "s", "v", "v")
        found["searching"] = await session.after("slash", *"due", "enter")
        found["diffing"] = max(await session.after("3"), await session.after("j", "slash"))
    return found


async def reading(project: Path) -> dict[str, float]:
    app = explorer(project)
    async with app.run_test(size=SIZE):
        session = Session(app)
        await session.after()
        await session.after("2", "v")  # the first look at the tab also imports it
        found = {"list": await session.after("v")}
        found["move"] = await session.key_seconds(["j"] * 10, as_a_reader=True)
        await session.after("enter")
        found["scroll"] = await session.key_seconds(["pagedown"] * 6 + ["G", "pageup", "k", "g"], as_a_reader=True)
    return found


async def following(project: Path) -> dict[str, float]:
    """With the History tab in view, which is drawn again as more is read."""
    app = explorer(project)
    async with app.run_test(size=SIZE):
        session = Session(app)
        await session.until(lambda: getattr(app.screen, "items", None))
        return {"freeze": await session.after("4", *["j"] * 20)}


async def tagging(project: Path) -> dict[str, float]:
    app = explorer(project)
    async with app.run_test(size=SIZE):
        session = Session(app)
        await session.after()
        await session.after("2", "T", "1")
        return {"key": await session.key_seconds(["full_stop"] * 10, as_a_reader=True)}


async def selecting(project: Path) -> dict[str, float]:
    report, found = load_run(project), {}
    items = Items(report, examples_of(report)).prepared()
    for order in ORDERS:
        fresh, began = Items(report, items.examples), time.perf_counter()
        fresh.order(order)
        found[order] = time.perf_counter() - began
    for text in FILTERS:
        began = time.perf_counter()
        items.select(parse(text))
        found[text] = time.perf_counter() - began
    return found


async def parent_search(run: Path) -> dict[str, float]:
    opened, read_record = [], record.read_record
    record.read_record = lambda path: opened.append(path) or read_record(path)
    assert load_run(run).status == "verified"
    return {"opened": len(opened)}


async def reloading(project: Path, other: Path) -> dict[str, float]:
    """From the seal's last file to the verified run on screen."""
    app, spent = Explorer(project, [], Options(watch=WatchPlan(WatchScope(project)))), []
    folder = project / "reports/bench"
    versions = [
        shutil.copytree(source / "reports/bench", project.parent / f"v{n}") for n, source in enumerate((other, project))
    ]
    async with app.run_test(size=SIZE):
        session = Session(app)
        await session.until(lambda: getattr(app.screen, "shown", None))
        for version in versions * 5:
            await session.rest(1.0)
            before = app.screen.shown
            (folder / "run.complete").unlink()
            for name in ("runrecord.json", "scorecard.json", "manifest.json", "run.complete"):
                shutil.copyfile(version / name, folder / name)
            began = time.perf_counter()
            await session.until(lambda before=before: app.screen.shown is not before)
            spent.append(time.perf_counter() - began)
    return {"slowest": max(spent)}


async def leaking(project: Path) -> dict[str, float]:
    """What `watch` gains in memory over 40 reloads, once its timeline is full. A leaked run would add 20 KB or more."""
    watcher, sizes = Watcher(WatchPlan(WatchScope(project)), lambda: None), []
    task, iterations = asyncio.create_task(watcher.watch()), watcher.follower.timeline.iterations
    for number in range(1, 121):
        while not iterations or iterations[-1].number < number:
            await asyncio.sleep(0.01)
        if number == 20:
            tracemalloc.start()
        if number in (80, 120):
            gc.collect()
            # Python's table of interned strings is one block of megabytes, and is made anew now and then.
            sizes.append(sum(block.size for block in tracemalloc.take_snapshot().traces if block.size < 1_000_000))
        projects.one_run(project, 1000, number + 1)
    task.cancel()
    return {"gained": sizes[1] - sizes[0]}


async def table_loading(file: Path, other: Path) -> dict[str, float]:
    """The seconds to load a table and to parse each of its rows, once loading another has done the imports."""
    garbage_collector.tune_for_a_command()
    load_run(other)
    began = time.perf_counter()
    with file.open(newline="") as text:
        for row in csv.DictReader(text):
            [float(row[name]) for name in TABLE_SCORES if row[name]]
    parsed = time.perf_counter()
    load_run(file)
    return {"bare": parsed - began, "ours": time.perf_counter() - parsed}


if __name__ == "__main__":
    print(json.dumps(asyncio.run(globals()[sys.argv[1]](*map(Path, sys.argv[2:])))))
