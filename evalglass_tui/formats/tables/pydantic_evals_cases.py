"""Reads the cases of a pydantic-evals report as a table. Those whose task raised are in a list of their own."""

from collections import defaultdict
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import read_json
from evalglass_tui.formats.logs.fields import Json, digest, mapping, mappings, text
from evalglass_tui.formats.logs.settings import scoring_digest
from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import is_judgement
from evalglass_tui.formats.tables.known_rows import KnownRow, table_of
from evalglass_tui.formats.tables.scores import sense_of_score
from evalglass_tui.formats.tables.table import Declared, Table
from evalglass_tui.model.inputs import Scorer

_KINDS = ("assertions", "scores", "labels")


def read_report(path: Path) -> Table:
    report = mapping(read_json(path, limits.TABLE_BYTES))
    cases, failures = mappings(report.get("cases")), mappings(report.get("failures"))
    if failures and not cases:
        raise InputError(path, "the task raised an error in every case, so nothing was scored")
    metrics_of: dict[str, dict[str, None]] = defaultdict(dict)  # by the name of their evaluator
    set_ups: dict[str, set[str]] = defaultdict(set)
    labels = (pair for case in cases for pair in mapping(case, "labels").items())
    verdicts = {name for name, result in labels if is_judgement(mapping(result).get("value"))}
    declared = {}
    for case in cases:
        for kind in _KINDS:
            for name, result in _results(case, kind, verdicts).items():
                metrics_of[_evaluator(result)][name] = None
                set_ups[name].add(scoring_digest([result.get(key) for key in ("source", "evaluator_version")]))
                declared[name] = Declared(sense_of_score(name, is_pass_or_fail=kind != "scores"))
    return table_of(
        path,
        [_row(case, metrics_of, verdicts) for case in (*cases, *failures)],
        declared=declared,
        # Where cases have evaluators of their own, adding a case or losing one to an error would look like an edit.
        scorers={name: Scorer(own.pop(), (name,)) for name, own in set_ups.items() if len(own) == 1},
        settings=mapping(report, "experiment_metadata"),
        task=text(report.get("dataset_name")),
        origin=digest([case.get("total_duration") for case in cases]),
    )


def _results(case: Json, kind: str, verdicts: set[str]) -> dict[str, Json]:
    """Returns a case's results of one kind. Of its labels, only the `verdicts`, such as pass and fail, are scores."""
    return {name: mapping(own) for name, own in mapping(case, kind).items() if kind != "labels" or name in verdicts}


def _evaluator(result: Json) -> str:
    return text(mapping(result, "source").get("name"))


def _row(case: Json, metrics_of: dict[str, dict[str, None]], verdicts: set[str]) -> KnownRow:
    row = KnownRow()
    row.add("id", "name", case.get("source_case_name") or case.get("name"))
    row.add("input", "input", case.get("inputs"))
    row.add("output", "output", case.get("output"))
    row.add("reference", "expected_output", case.get("expected_output"))
    row.add("error", "error", case.get("error_message") or case.get("error_stacktrace"))
    results = {name: result for kind in _KINDS for name, result in _results(case, kind, verdicts).items()}
    for name, result in results.items():
        row.add_score(name, result.get("value"), result.get("reason"))
    for failure in mappings(case.get("evaluator_failures")):
        # An evaluator that raised in every case has no metric but the one that is named after it.
        for name in metrics_of.get(_evaluator(failure)) or [text(failure.get("name"))]:
            if name not in results:
                row.add_score(name, None, error=failure.get("error_message") or "the evaluator raised an error")
    row.add("usage", "task_duration", case.get("task_duration"))
    counters = mapping(case, "metrics")
    for name, amount in counters.items():
        if names.likelihood(name) == "usage" and "cache" not in name:
            row.add("usage", name, amount)
        else:
            row.add_metadata({name: amount}, is_written=True)
    metadata = case.get("metadata")
    row.add_metadata(metadata if type(metadata) is dict else {"metadata": metadata})
    labels = {
        name: mapping(result).get("value") for name, result in mapping(case, "labels").items() if name not in verdicts
    }
    row.add_metadata(mapping(case, "attributes") | labels, is_written=True)
    return row
