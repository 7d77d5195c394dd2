"""Runs that exist only in memory, for tests that need many."""

from pathlib import Path

from evalglass_tui.files.score_columns import score_table
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import Features, RunRef
from evalglass_tui.model.run import Run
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
