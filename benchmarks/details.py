"""What the other sections leave out: freezes and keys in the explorer, histories, watch mode, notes and slices."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import other_formats, projects
from benchmarks.headline import MILLION, SAMPLES
from benchmarks.inputs import Inputs
from benchmarks.processes import (
    CLOSE_CALL_REPEATS,
    OURS,
    VERIFIED_AND_TAKING_KEYS,
    Step,
    against_an_empty_app,
    cost,
    in_turn,
    probe,
    python,
    until_drawn,
)
from benchmarks.table import Row

SMALL, WATCHED, HISTORY, WORDY = 1000, 5000, 1000, 10_000
FOLLOWED, FOLLOWED_SCORES = 100, 10_000
_LOADING_EVERY_RUN = (
    "import json, pathlib, sys\n"
    "[json.load(path.open()) for path in pathlib.Path(sys.argv[1]).glob('reports/.series/runs/*/runrecord.json')]"
)
_FREEZES = ("loading", "tabs", "sorting", "searching", "diffing")


def _about(subject: str, *rows: Row) -> list[Row]:
    return [row._replace(work=f"{subject}: {row.work}") for row in rows]


def _first_frame(work: str, path: Path, awaited: str) -> Row:
    return Row(f"{work}, against an empty app", *against_an_empty_app(path, Step("", awaited)), "s", 2.5)


def _with_parent(inputs: Inputs, scores: int) -> list[Path]:
    return [inputs(projects.one_run, scores, seed) for seed in (1, 2)]


def large_runs(inputs: Inputs) -> Iterator[Row]:
    small_key = probe("interface", *_with_parent(inputs, SMALL))["key"]
    for size in (100_000, MILLION):
        run, parent = _with_parent(inputs, size)
        verify, diff = in_turn(
            (*OURS, "verify", run), (*OURS, "diff", run, "--parent", parent), repeats=CLOSE_CALL_REPEATS
        )
        inside, selecting = probe("interface", run, parent), probe("selecting", run)
        worst = max(_FREEZES, key=inside.__getitem__)
        yield from _about(
            f"{size:,} scores",
            Row("`diff`, against `verify`", diff.seconds, verify.seconds, "s", 2.5),
            _first_frame("first frame", run, "metric_9"),
            Row(f"longest freeze ({worst})", 1000 * inside[worst], None, "ms", 100),
            Row(f"a cursor or page key, against {SMALL:,} rows", 1000 * inside["key"], 1000 * small_key, "ms", 1.5),
            Row("slowest sort or field filter", 1000 * max(selecting.values()), None, "ms", 250),
        )
    quitting = until_drawn((*OURS, run), Step("", "reading scores"))[1]
    yield Row(f"{MILLION:,} scores: quitting while it loads", quitting, None, "s", None)


def histories(inputs: Inputs) -> Iterator[Row]:
    project = inputs(projects.long_history, HISTORY)
    usable = against_an_empty_app(project / "reports/bench", *VERIFIED_AND_TAKING_KEYS)
    opened = probe("parent_search", project / "reports/bench")["opened"]
    yield from _about(
        f"{HISTORY:,} runs",
        _first_frame("the picker", project, "latest"),
        Row("the latest, verified and taking keys, against an empty app", *usable, "s", None),
        Row("verifying one whose parent is the oldest opens", opened, None, "records", None),
    )
    project = inputs(projects.many_runs, FOLLOWED, FOLLOWED_SCORES)
    bare, history = in_turn(python(_LOADING_EVERY_RUN, project), (*OURS, "history", project), repeats=3)
    yield from _about(
        f"{FOLLOWED} runs of {FOLLOWED_SCORES:,} scores",
        Row("`history`, against `json.load` of them all", history.seconds, bare.seconds, "s", 1.5),
        Row("its peak memory", history.megabytes, None, "MB", 300),
        Row(
            "longest freeze while the explorer reads them",
            1000 * probe("following", project)["freeze"],
            None,
            "ms",
            100,
        ),
    )


def watching(inputs: Inputs) -> Iterator[Row]:
    run, other = _with_parent(inputs, WATCHED)
    with tempfile.TemporaryDirectory() as scratch:
        slowest = probe("reloading", shutil.copytree(run, Path(scratch, "watched")), other)["slowest"]
        gained = probe("leaking", shutil.copytree(inputs(projects.one_run, SMALL, 1), Path(scratch, "long")))["gained"]
    yield Row(f"{WATCHED:,} scores: slowest of ten reloads in `watch`", 1000 * slowest, None, "ms", 500)
    yield Row(f"{SMALL:,} scores: memory that `watch` gains over 40 reloads", gained / 1000, None, "KB", 400)


def noting(inputs: Inputs) -> Iterator[Row]:
    for labels in (100, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            project = shutil.copytree(inputs(projects.one_run, 100_000, 1), Path(scratch, "noted"))
            table = Path(scratch, "labels.csv")
            table.write_text("id,label\n" + "".join(f"parcel-{n:07d},pass\n" for n in range(labels)))
            cost(*OURS, "label", project, "--import", table, "--metric", "metric_0")
            key = 1000 * probe("tagging", project)["key"]
        yield Row(f"100,000 scores with {labels:,} labels: a key that tags an item", key, None, "ms", 100)


def slicing(inputs: Inputs) -> Iterator[Row]:
    whole, half = (inputs(projects.wordy_run, size) for size in (WORDY, WORDY // 2))
    commands = [(*OURS, "slices", run, "--metric", "metric_0") for run in (whole, half)]
    sliced, halved, show, verify = in_turn(*commands, (*OURS, "show", whole), (*OURS, "verify", whole), repeats=3)
    yield from _about(
        f"{WORDY:,} examples of 1 KB",
        Row("`slices`, against half as many", sliced.seconds, halved.seconds, "s", 2.2),
        Row("its peak memory", sliced.megabytes, None, "MB", None),
        Row("what `show` takes longer than `verify`", show.seconds - verify.seconds, None, "s", 2),
    )


def reading(inputs: Inputs) -> Iterator[Row]:
    for shape, words in projects.LONG_SHAPES.items():
        found = probe("reading", inputs(projects.long_items, shape))
        yield from _about(
            f"Items of {words}",
            Row("longest freeze while the list is drawn", 1000 * found["list"], None, "ms", 250),
            Row("a move of the cursor or a page", 1000 * max(found["move"], found["scroll"]), None, "ms", 100),
        )


def wordy_logs(inputs: Inputs) -> Iterator[Row]:
    logs = inputs(other_formats.inspect_log, SAMPLES, 1, 800), inputs(other_formats.inspect_log, SAMPLES, 1)
    peaks = [cost(*OURS, "verify", "--strict", log).megabytes for log in logs]
    yield Row(f"{SAMPLES:,} Inspect samples: peak memory of `verify` with ten times the text", *peaks, "MB", 1.1)


MEASURES = large_runs, histories, watching, noting, slicing, reading, wordy_logs
