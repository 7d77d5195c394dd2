"""The figures in docs/reference/performance.md."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import other_formats, projects
from benchmarks.inputs import Inputs
from benchmarks.processes import (
    CLOSE_CALL_REPEATS,
    OURS,
    REPEATS,
    VERIFIED_AND_TAKING_KEYS,
    against_an_empty_app,
    in_turn,
    probe,
    python,
)
from benchmarks.table import Row

EVERYDAY, MILLION, SAMPLES, ROWS, TRANSCRIPTS = 1200, 1_000_000, 50_000, 100_000, 10_000
_IMPORTING_LIBRARIES = "import click, numpy, pydantic, yaml, rich, scipy.special"
_LOADING_JSON = "import json, sys; json.load(open(sys.argv[1]))"
_PARSING_EACH_SAMPLE = (
    "import json, sys; from inspect_logs import zipfile\n"
    "with zipfile.ZipFile(sys.argv[1]) as log:\n"
    "    for name in log.namelist():\n"
    "        if name.startswith('samples/'): json.loads(log.read(name))"
)
_PARSING_EACH_ROW = f"""
import csv, sys
for row in csv.DictReader(open(sys.argv[1], newline="")):
    [float(row[name]) for name in {other_formats.TABLE_SCORES} if row[name]]
"""


def everyday(inputs: Inputs) -> Iterator[Row]:
    run = inputs(projects.one_run, EVERYDAY, 1)
    ours, click = in_turn((*OURS, "--help"), python("import click"))
    yield Row("`--help`, against importing click", ours.seconds, click.seconds, "s", 2)
    ours, imports = in_turn((*OURS, "verify", "--strict", run), python(_IMPORTING_LIBRARIES))
    yield Row(f"`verify` of {EVERYDAY:,} scores, against importing libraries", ours.seconds, imports.seconds, "s", 1.25)
    times = against_an_empty_app(run, *VERIFIED_AND_TAKING_KEYS, repeats=10 * CLOSE_CALL_REPEATS)  # the closest of all
    yield Row("The explorer on that run, verified and taking keys, against an empty app", *times, "s", 3)


def large(inputs: Inputs) -> Iterator[Row]:
    run = inputs(projects.one_run, MILLION, 1)
    ours, bare = in_turn(
        (*OURS, "verify", "--strict", run), python(_LOADING_JSON, run / "reports/bench/runrecord.json")
    )
    yield Row(f"`verify` of {MILLION:,} scores, against `json.load`", ours.seconds, bare.seconds, "s", 0.9)
    yield Row("Its peak memory", ours.megabytes, None, "MB", 158)
    log = inputs(other_formats.inspect_log, SAMPLES, 1) / "run.eval"
    ours, bare = in_turn((*OURS, "verify", "--strict", log), python(_PARSING_EACH_SAMPLE, log))
    yield Row(f"`verify` of {SAMPLES:,} Inspect samples, against parsing each", ours.seconds, bare.seconds, "s", 1.6)


def keyed_metadata(inputs: Inputs) -> Iterator[Row]:
    whole, tenth = in_turn(*((*OURS, "show", inputs(projects.keyed_by_document, rows, 1)) for rows in (10_000, 1000)))
    yield Row("`show` of 10,000 rows with metadata keyed by document id: peak memory", whole.megabytes, None, "MB", 200)
    yield Row("Its time, against a tenth of the rows", whole.seconds, tenth.seconds, "s", 10)


def tables(inputs: Inputs) -> Iterator[Row]:
    file, smaller = (inputs(other_formats.table, rows, 1) / "results.csv" for rows in (ROWS, ROWS // 10))
    rounds = [probe("table_loading", file, smaller) for _ in range(REPEATS)]
    ours, bare = (median(times[key] for times in rounds) for key in ("ours", "bare"))
    yield Row(f"Loading a CSV of {ROWS:,} rows with five scores, against parsing each", ours, bare, "s", 2)
    commands = (*OURS, "verify", file), (*OURS, "verify", smaller), python(_PARSING_EACH_ROW, file)
    whole, tenth, loop = in_turn(*commands, repeats=CLOSE_CALL_REPEATS)
    yield Row("`verify` of it, with its start-up, against that loop", whole.seconds, loop.seconds, "s", 2)
    yield Row("Its time, against a tenth of the rows", whole.seconds, tenth.seconds, "s", 10)
    yield Row("Its peak memory, against a tenth of the rows", whole.megabytes, tenth.megabytes, "MB", 10)


def agents(inputs: Inputs) -> Iterator[Row]:
    log, wordy = (inputs(other_formats.agent_log, TRANSCRIPTS, 1, words) / "run.eval" for words in (80, 800))
    listing = (*OURS, "items", "--filter", "is:tool-error is:failing value>1")
    verify, bare, read, read_wordy = in_turn(
        (*OURS, "verify", "--strict", log),
        python(_PARSING_EACH_SAMPLE, log),
        (*listing, log),
        (*listing, wordy),
        repeats=3,
    )
    work = f"`verify` of {TRANSCRIPTS:,} transcripts of 20 steps, against parsing each"
    yield Row(work, verify.seconds, bare.seconds, "s", None)
    yield Row("A filter that reads them all, against `verify`", read.seconds, verify.seconds, "s", None)
    work = "Its peak memory with ten times the text, against the usual"
    yield Row(work, read_wordy.megabytes, read.megabytes, "MB", 1.1)


def reports(inputs: Inputs) -> Iterator[Row]:
    run, parent = (inputs(projects.one_run, MILLION, seed) for seed in (1, 2))
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "report.html"
        pair = (run, "--parent", parent)
        report, diff = in_turn((*OURS, "report", *pair, "--output", page), (*OURS, "diff", *pair), repeats=3)
        size = page.stat().st_size / 1e6
    work = f"`report` of {MILLION // projects.METRICS:,} examples with their parent, against `diff`"
    yield Row(work, report.seconds, diff.seconds, "s", None)
    yield Row("Its file", size, None, "MB", 10)


MEASURES = everyday, large, keyed_metadata, tables, agents, reports
