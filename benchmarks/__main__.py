"""Prints a Markdown table of every target, met or missed. `python -m benchmarks [FOLDER]` keeps its projects there."""

import compileall
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

import evalglass_tui
from benchmarks import projects
from benchmarks.processes import EMPTY_APP, OURS, Cost, cost, until_drawn

SIZES = (10_000, 100_000, 1_000_000)
SMALL, WATCHED, HISTORY = 1000, 5000, 1000
SAMPLES, WORDY = 50_000, 10_000
PARSING_EACH_SAMPLE = (
    "import json, sys; from inspect_logs import zipfile\n"
    "with zipfile.ZipFile(sys.argv[1]) as log:\n"
    "    for name in log.namelist():\n"
    "        if name.startswith('samples/'): json.loads(log.read(name))"
)
FOLLOWED, FOLLOWED_SCORES = 100, 10_000
LOADING_EACH_RUN = (
    "import json, pathlib, sys\n"
    "paths = pathlib.Path(sys.argv[1]).glob('reports/.series/runs/*/runrecord.json')\n"
    "runs = (json.load(path.open()) for path in paths)\n"
)
REPEATS = 7
FREEZES = ("loading", "tabs", "sorting", "searching", "diffing")


class Row(NamedTuple):
    work: str
    ours: float
    baseline: float | None
    unit: str
    target: float | None
    """For the ratio, or with no baseline for the figure itself."""

    def __str__(self) -> str:
        places, sign = (2 if self.unit == "s" else 0), ("×" if self.baseline else f" {self.unit}")
        figure = self.ours / self.baseline if self.baseline else self.ours
        ours, baseline = (f"{value:,.{places}f} {self.unit}" if value else "" for value in (self.ours, self.baseline))
        target = (
            "" if self.target is None else f"{self.target:g}{sign}: {'met' if figure <= self.target else '**missed**'}"
        )
        return f"| {self.work} | {ours} | {baseline} | {f'{figure:.3g}×' if self.baseline else ''} | {target} |"


def probe(name: str, *paths: Path) -> dict[str, float]:
    argv = [sys.executable, "-m", "benchmarks.probes", name, *map(str, paths)]
    return json.loads(subprocess.run(argv, check=True, stdout=subprocess.PIPE).stdout)


def in_turn(*commands: tuple[object, ...]) -> list[Cost]:
    """Taking turns, so that a change in the machine's speed touches each alike."""
    rounds = [[cost(*command) for command in commands] for _ in range(REPEATS)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def first_frame(work: str, path: Path, *words: str) -> Row:
    rounds = [(until_drawn((*OURS, path), *words)[0], until_drawn(EMPTY_APP, "drawn")[0]) for _ in range(REPEATS)]
    return Row(work, *map(median, zip(*rounds, strict=True)), "s", 2.5)


def at_each_size(top: Path) -> Iterator[Row]:
    small_key, tenth = probe("interface", top / f"{SMALL}-1", top / f"{SMALL}-2")["key"], None
    for size in SIZES:
        run, parent, is_largest = top / f"{size}-1", top / f"{size}-2", size == SIZES[-1]
        loading = (
            sys.executable,
            "-c",
            "import json, sys; json.load(open(sys.argv[1]))",
            run / "reports/bench/runrecord.json",
        )
        bare, verify, diff = in_turn(
            loading, (*OURS, "verify", "--strict", run), (*OURS, "diff", run, "--parent", parent)
        )
        inside, selecting = probe("interface", run, parent), probe("selecting", run)
        worst = max(FREEZES, key=inside.__getitem__)
        rows = [
            Row("`verify`, against `json.load`", verify.seconds, bare.seconds, "s", 1.5 if is_largest else None),
            Row("its peak memory", verify.megabytes, bare.megabytes, "MB", 0.35 if is_largest else None),
            *([Row("`verify`, against a tenth of the scores", verify.seconds, tenth, "s", 11)] if tenth else []),
            Row("`diff`, against `verify`", diff.seconds, verify.seconds, "s", 2.5),
            first_frame("first frame, against an empty app", run, "FAIL", "metric_9"),
            Row(f"longest freeze ({worst})", 1000 * inside[worst], None, "ms", 100),
            Row(f"a cursor or page key, against {SMALL:,} rows", 1000 * inside["key"], 1000 * small_key, "ms", 1.5),
        ]
        slowest, target = 1000 * max(selecting.values()), 0.05 if is_largest else None
        rows += [Row("slowest sort or field filter, against `json.load`", slowest, 1000 * bare.seconds, "ms", target)]
        if is_largest:
            rows += [Row("quitting while it loads", until_drawn((*OURS, run), "reading scores")[1], None, "s", None)]
        yield from (row._replace(work=f"{size:,} scores: {row.work}") for row in rows)
        tenth = verify.seconds


def the_rest(top: Path) -> Iterator[Row]:
    history = top / "history"
    yield first_frame(f"{HISTORY:,} runs: the picker, against an empty app", history, "Choose a run", "latest")
    yield first_frame(f"{HISTORY:,} runs: the latest, against an empty app", history / "reports/bench", "metric_9")
    opened = probe("parent_search", history / "reports/bench")["opened"]
    yield Row(f"{HISTORY:,} runs: verifying one whose parent is the oldest opens", opened, None, "records", None)
    with tempfile.TemporaryDirectory() as scratch:
        watched = shutil.copytree(top / f"{WATCHED}-1", Path(scratch, "watched"))
        slowest = probe("reloading", watched, top / f"{WATCHED}-2")["slowest"]
    yield Row(f"{WATCHED:,} scores: slowest of ten reloads in `watch`", 1000 * slowest, None, "ms", 500)


def following(top: Path) -> Iterator[Row]:
    project = top / "followed"
    baselines = (
        (sys.executable, "-c", LOADING_EACH_RUN + use, project) for use in ("list(runs)", "sum(map(len, runs))")
    )
    together, singly, history = in_turn(*baselines, (*OURS, "history", project))
    rows = [
        Row("`history`, against `json.load` of them all", history.seconds, together.seconds, "s", 1.5),
        Row("the same, if each is dropped once it is loaded", history.seconds, singly.seconds, "s", None),
        Row("its peak memory", history.megabytes, None, "MB", 300),
        Row(
            "longest freeze while the explorer reads them",
            1000 * probe("following", project)["freeze"],
            None,
            "ms",
            100,
        ),
    ]
    yield from (row._replace(work=f"{FOLLOWED} runs of {FOLLOWED_SCORES:,} scores: {row.work}") for row in rows)


def noting(top: Path) -> Iterator[Row]:
    for labels in (100, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            project, table = shutil.copytree(top / "100000-1", Path(scratch, "noted")), Path(scratch, "labels.csv")
            table.write_text("id,label\n" + "".join(f"parcel-{n:07d},pass\n" for n in range(labels)))
            cost(*OURS, "label", project, "--import", table, "--metric", "metric_0")
            key = 1000 * probe("tagging", project)["key"]
        yield Row(f"100,000 scores with {labels:,} labels: a key that tags an item", key, None, "ms", 100)


def slicing(top: Path) -> Iterator[Row]:
    whole, half = (top / f"wordy-{size}" for size in (WORDY, WORDY // 2))
    commands = [(*OURS, "slices", run, "--metric", "metric_0") for run in (whole, half)]
    sliced, halved, show, verify = in_turn(*commands, (*OURS, "show", whole), (*OURS, "verify", whole))
    rows = [
        Row("`slices`, against half as many", sliced.seconds, halved.seconds, "s", 2.2),
        Row("its peak memory", sliced.megabytes, None, "MB", None),
        Row("what `show` takes longer than `verify`", show.seconds - verify.seconds, None, "s", 2),
    ]
    yield from (row._replace(work=f"{WORDY:,} examples of 1 KB: {row.work}") for row in rows)


def reading(top: Path) -> Iterator[Row]:
    for shape, words in projects.LONG_SHAPES.items():
        found = probe("reading", top / f"long-{shape}")
        yield Row(f"Items of {words}: a move of the cursor or a page", 1000 * max(found.values()), None, "ms", 100)


def logs(top: Path) -> Iterator[Row]:
    log, wordy = top / "log/run.eval", top / "wordy-log/run.eval"
    bare, verify = in_turn((sys.executable, "-c", PARSING_EACH_SAMPLE, log), (*OURS, "verify", "--strict", log))
    longer = cost(*OURS, "verify", "--strict", wordy)
    rows = [
        Row("`verify`, against parsing each", verify.seconds, bare.seconds, "s", 1.6),
        Row("its peak memory with ten times the text", longer.megabytes, verify.megabytes, "MB", 1.1),
        first_frame("first frame, against an empty app", log, "timetable", "match")._replace(target=None),
    ]
    yield from (row._replace(work=f"{SAMPLES:,} Inspect samples: {row.work}") for row in rows)


def generate(top: Path) -> None:
    """In other processes, since a child's peak memory starts from its parent's."""
    wanted = {f"{size}-{seed}": (projects.one_run, size, seed) for size in (*SIZES, SMALL, WATCHED) for seed in (1, 2)}
    wanted |= {f"wordy-{size}": (projects.wordy_run, size) for size in (WORDY, WORDY // 2)}
    wanted |= {f"long-{shape}": (projects.long_items, shape) for shape in projects.LONG_SHAPES}
    wanted["history"] = projects.long_history, HISTORY
    wanted["followed"] = projects.many_runs, FOLLOWED, FOLLOWED_SCORES
    wanted["log"], wanted["wordy-log"] = ((projects.inspect_log, SAMPLES, words) for words in (80, 800))
    with ProcessPoolExecutor(2) as pool:
        for job in [
            pool.submit(write, top / name, *rest)
            for name, (write, *rest) in wanted.items()
            if not (top / name).exists()
        ]:
            job.result()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1] if sys.argv[1:] else temporary).absolute()
        print("Writing the projects…", file=sys.stderr)
        generate(folder)
        compileall.compile_dir(Path(evalglass_tui.__file__).parent, quiet=1)  # as installing does
        print("| Work | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|")
        for measure in (at_each_size, the_rest, following, noting, slicing, reading, logs):
            for row in measure(folder):
                print(row, flush=True)
