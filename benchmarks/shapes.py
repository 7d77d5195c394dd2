"""Runs of the shapes that people have, each also at ten times the size. No cost may grow faster than the size."""

from collections.abc import Iterator

from benchmarks import other_formats, projects
from benchmarks.inputs import Inputs
from benchmarks.processes import OURS, VERIFIED_AND_TAKING_KEYS, in_turn, until_drawn
from benchmarks.table import Row

GROWTH = 10
SHAPES = (
    (projects.one_run, 10_000, "plain scores"),
    (projects.judged, 10_000, "scores with judge evidence"),
    (projects.chats, 200, "chats of 100 turns"),
    (projects.many_metrics, 100, "examples with 300 metrics"),
    (projects.keyed_by_document, 1000, "rows with metadata keyed by document id"),
    (other_formats.inspect_log, 1000, "Inspect samples"),
    (other_formats.agent_log, 1000, "transcripts of 20 steps"),
    (other_formats.promptfoo_output, 1000, "promptfoo tests"),
    (other_formats.harness_results, 5000, "harness documents"),
    (other_formats.table, 10_000, "rows of a table"),
    (other_formats.ontave_trial, 4, "Ontave tasks"),
)


def shapes(inputs: Inputs) -> Iterator[Row]:
    for write, usual, what in SHAPES:
        sizes = GROWTH * usual, usual
        runs, parents = ([inputs(write, size, seed) for size in sizes] for seed in (2, 1))
        work, peaks = f"{sizes[0]:,} {what}, against {usual:,}", []
        for command in ("verify", "show", "diff"):
            flags = {"verify": [["--strict"]] * 2, "show": [[]] * 2, "diff": [["--parent", one] for one in parents]}
            lines = [(*OURS, command, run, *more) for run, more in zip(runs, flags[command], strict=True)]
            larger, smaller = in_turn(*lines, repeats=3)
            peaks.append((larger.megabytes, smaller.megabytes))
            yield Row(f"{work}: `{command}`", larger.seconds, smaller.seconds, "s", GROWTH)
        yield Row(f"{work}: the most memory of those", *max(peaks), "MB", GROWTH)
        waits = [until_drawn((*OURS, run), *VERIFIED_AND_TAKING_KEYS)[0] for run in runs]
        yield Row(f"{work}: the explorer, verified and taking keys", *waits, "s", GROWTH)


MEASURES = (shapes,)
