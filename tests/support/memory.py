"""Runs that exist only in memory, for tests that need many."""

from dataclasses import replace
from pathlib import Path

from evalglass_tui.files.score_columns import score_table
from evalglass_tui.formats.logs.direction import HIGHER
from evalglass_tui.formats.logs.outcomes import Outcome
from evalglass_tui.formats.logs.scoreboard import Scoreboard
from evalglass_tui.model.checks import Check
from evalglass_tui.model.clustering import Clustering
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import Features, RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.review.review import RecentRuns, review
from evalglass_tui.stats.clusters import as_clustered
from evalglass_tui.stats.estimates import measure
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from evalglass_tui.triage.slices.slicer import Effort


def case(score=1, input="a question", output="an answer", **fields):
    """A list of scores stands for repeats, and None for an error."""
    return score if isinstance(score, list) else [score], {"input": input, "output": output} | fields


def items_in_memory(cases, effort=None, **metric):
    """One metric, m, which is binary unless told otherwise. The ids are the places of the cases."""
    stored = [
        {"metric": "m", "example_id": str(place), "value": value, "validity": "valid"}
        | {"status": "error" if value is None else "scored"}
        for place, (values, _) in enumerate(cases)
        for value in values
    ]
    scores, metric = score_table(stored, Path("run")), {"direction": "higher_is_better", "is_binary": True} | metric
    measured = measure(scores.value[scores.counting_rows("m")], len(scores), "mean", binary=metric["is_binary"])
    metrics = {"m": Metric(name="m", measured=measured, **metric)}
    run = Run(
        ref=RunRef("memory", Path("run"), features=Features(has_seal=True, has_verdict=True, has_baseline=True)),
        run_id="run",
        identity="run",
        scores=scores,
        metrics=metrics,
    )
    examples = [Example(str(place), **fields) for place, (_, fields) in enumerate(cases)]
    return Items(run, Examples.in_memory(scores, examples), effort or Effort())


def places(items, query):
    """Of the cases that a filter keeps."""
    return sorted(set(map(int, items.scores.example.take(items.select(parse(query))))))


def run_in_memory(scores, clusters=None, **fields):
    """A run as a log would give it. `scores` has each metric's values, and `fields` what else is known of some."""
    board = Scoreboard()
    for name, values in scores.items():
        outcomes = {str(n): Outcome(None, "error") if v is None else Outcome(float(v)) for n, v in enumerate(values)}
        board.add_mean(name, outcomes, sense=HIGHER)
    metrics = {name: replace(metric, **fields.get(name, {})) for name, metric in board.metrics.items()}
    run = Run(
        ref=RunRef("memory", Path("run")),
        run_id="run",
        identity=repr(scores),
        scores=board.table(Path("run")),
        metrics=metrics,
        checks=(Check("claims", "ok", "they hold"),),
    )
    return as_clustered(run, clusters and Clustering("document", {str(n): str(c) for n, c in enumerate(clusters)}))


class _NoFormat:
    never_checked = "nothing"
    is_reading_inputs_ahead = False

    def inputs(self, run, use, with_examples=True):
        return RunInputs.held_by_the_run(run.metrics, examples=dict.fromkeys(run.scores.example.values, "same"))

    def own_findings(self, candidate, diff):
        return None


def review_in_memory(parent, candidate, metadata=None, earlier=()):
    """The whole review of two runs. `metadata` has that of each example, and `earlier` the runs before the parent."""
    examples = [Example(str(n), "a question", "an answer", metadata=own) for n, own in enumerate(metadata or ())]
    known = Examples.in_memory(candidate.scores, examples) if metadata else Examples.none(candidate.scores)
    recent = RecentRuns(iter(earlier), len(earlier)) if earlier else None
    return review(parent, candidate, _NoFormat(), lambda: known, recent=lambda parent: recent)
