"""Makes a promptfoo column's metrics and item scores, from its rows or else from its stored totals."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from evalglass_tui.formats.logs.direction import HIGHER, sense_of
from evalglass_tui.formats.logs.fields import Json, finite, mapping, text, whole_number
from evalglass_tui.formats.logs.outcomes import Outcome, error_finding, finding, mean_of_repeats
from evalglass_tui.formats.logs.scoreboard import AS_STORED, Scoreboard
from evalglass_tui.formats.promptfoo.identity import (
    RowsByExample,
)
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.rows import Row, is_grader_error, loosely, reason_of
from evalglass_tui.json_codec import sorted_json
from evalglass_tui.model.scores import Finding
from evalglass_tui.number_text import number, share
from evalglass_tui.wording import plural

GRADER_ERROR = "grader_error"
"""The code of the finding on an assertion whose grader itself failed."""


def add_scores(board: Scoreboard, output: Output, column: Column, examples: RowsByExample) -> dict[str, str]:
    """Adds `pass`, `score` and the named metrics, and returns the name that each of those has in the run."""
    if column.rows:
        _add_pass_and_score(board, column, examples)
    else:
        _add_stored_pass_and_score(board, column, output.repeats)
    return _add_named_metrics(board, output, column, examples)


def _findings(row: Row, components: Iterable[Json]) -> tuple[Finding, ...]:
    """Returns a finding for each of these assertion results that failed, or whose grader did.

    An assertion that fails in a test that passes, as under a threshold, is only of note.
    """
    severity = "info" if row.passed else "error"
    findings = []
    for component in components:
        kind = mapping(component, "assertion").get("type")
        reason = reason_of(component)
        if is_grader_error(component):
            findings.append(finding(GRADER_ERROR, severity, reason))
        elif kind and component.get("pass") is not True:
            findings.append(finding(f"assert.{text(kind)}", severity, reason))
    return tuple(dict.fromkeys(findings))


def _outcome(row: Row, value: float | None) -> Outcome:
    if row.errored:
        return Outcome(None, "error", (error_finding(row.error),))
    findings = _findings(row, row.components)
    if not row.passed and not findings:
        code = "below_threshold" if "threshold" in row.test else "failed"
        findings = (finding(code, "error", row.reason),)
    return Outcome(value, "skipped" if value is None else "scored", findings + row.incidents)


def _is_filed_under(name: str, row: Row, assertion: Json) -> bool:
    """Whether an assertion of a row with an error, which has no named scores to show it, belongs to a metric."""
    metric = row.metric_of(assertion)
    return metric == name if metric == assertion.get("metric") else loosely(metric) == loosely(name)


def _named_outcome(row: Row, name: str) -> Outcome | None:
    """Returns a row's outcome on a named metric, or None if its test has nothing to do with that metric."""
    if row.errored:
        return (
            _outcome(row, None) if any(_is_filed_under(name, row, assertion) for assertion in row.assertions) else None
        )
    if name not in row.named_scores:
        return None
    components = (component for component in row.components if row.metric_of(mapping(component, "assertion")) == name)
    return Outcome(row.named_scores[name].value, "scored", _findings(row, components) + row.incidents)


def _outcomes_by_test(examples: RowsByExample, outcome_of: Callable[[Row], Outcome | None]) -> dict[str, Outcome]:
    """Returns each test's outcome, as the mean over its repeats. A test with no outcome is left out."""
    by_test = ((name, list(filter(None, map(outcome_of, repeats)))) for name, repeats in examples.items())
    return {name: mean_of_repeats(outcomes) for name, outcomes in by_test if outcomes}


def _add_stored_pass_and_score(board: Scoreboard, column: Column, repeats: int) -> None:
    """Adds the means that follow from the totals of a column with no rows. Errors are unscored, as they are in rows."""
    passed, failed, errored = (
        whole_number(column.stored.get(f"test{kind}Count")) or 0 for kind in ("Pass", "Fail", "Error")
    )
    graded = passed + failed
    tests, total = (math.ceil(rows / repeats) for rows in (graded, graded + errored))  # repeats are not more examples
    for name, key in (("pass", "testPassCount"), ("score", "score")):
        stored_sum = finite(column.stored.get(key))
        value = stored_sum / graded if graded and stored_sum is not None else None
        board.add_figure(name, value, "stored", sense=HIGHER, n=tests, total=total, caution=AS_STORED)
        board.mark_scores_as_lacking(name, is_rate=name == "pass")
    warn_of_errors(board, errored, passed, graded + errored)


def _add_pass_and_score(board: Scoreboard, column: Column, examples: RowsByExample) -> None:
    rows = column.rows
    passed = sum(row.passed for row in rows)
    remarks = [("promptfoo's rate", f"{share(passed / len(rows))}: {passed:,} of all {plural(len(rows), 'row')}")]
    if len(rows) > len(examples):
        remarks.append(("repeats", "averaged for each test first"))
    passes = _outcomes_by_test(examples, lambda row: _outcome(row, float(row.passed)))
    board.add_mean("pass", passes, sense=HIGHER, remarks=remarks)
    if any(row.score is not None for row in rows):
        scores = _outcomes_by_test(examples, lambda row: _outcome(row, row.score))
        board.add_mean("score", scores, sense=HIGHER)


def _add_named_metrics(board: Scoreboard, output: Output, column: Column, examples: RowsByExample) -> dict[str, str]:
    """Adds the named and derived metrics, and returns the name that each has in the run.

    That differs from promptfoo's only where it is taken, as `pass` and `score` are.
    """
    formulas = output.formulas
    sums = mapping(column.stored, "namedScores")
    metric_of = {}
    in_scores = dict.fromkeys(name for row in column.rows for name in row.named_scores)
    in_errors = (
        row.metric_of(assertion)
        for row in column.rows
        if row.errored
        for assertion in row.assertions
        if not any(_is_filed_under(name, row, assertion) for name in in_scores)
    )
    names = [name for name in dict.fromkeys([*in_scores, *in_errors]) if name]
    assertion_metrics = {name for row in column.rows for name in row.assertion_metrics} if names else set()
    for name in names:
        metric_of[name] = board.free_name(name)
        sense = sense_of(name, is_pass_or_fail=name in assertion_metrics)
        if name in assertion_metrics:  # 1 is a pass, whatever the name says
            sense = sense._replace(likely="higher_is_better")
        outcomes = _outcomes_by_test(examples, partial(_named_outcome, name=name))
        board.add_mean(metric_of[name], outcomes, sense=sense, remarks=_stored_mean_remarks(column, name))
    for name, stored in sums.items():
        if name in formulas or name not in metric_of:
            metric_of[name] = board.free_name(name)
            sense = sense_of(name, is_pass_or_fail=f'"metric": {sorted_json(name)}' in output.config_text)
            if name in formulas:
                remarks = [("formula", f"{text(formulas[name])}, over the column's sums")]
                board.add_figure(metric_of[name], finite(stored), "derived", sense=sense, remarks=remarks)
            elif (mean := _stored_mean(column, name)) is not None:
                remarks = [("it is", "promptfoo's mean, over assertions rather than tests")]
                board.add_figure(metric_of[name], mean, "stored", sense=sense, caution=AS_STORED, remarks=remarks)
                board.mark_scores_as_lacking(metric_of[name])
            else:
                remarks = [("it is", "a sum over the tests, or derived from such sums. The file holds no count")]
                board.add_figure(
                    metric_of[name], finite(stored), "sum", sense=sense, caution="no mean", remarks=remarks
                )
    return metric_of


def _stored_mean(column: Column, name: str) -> float | None:
    """Returns promptfoo's own mean of a named metric, if the stored sums give one."""
    total = finite(mapping(column.stored, "namedScores").get(name))
    divisors = (finite(mapping(column.stored, key).get(name)) for key in ("namedScoreWeights", "namedScoresCount"))
    divisor = next(filter(None, divisors), None)
    return finite(total / divisor) if total is not None and divisor else None


def _stored_mean_remarks(column: Column, name: str) -> Iterator[tuple[str, str]]:
    if (mean := _stored_mean(column, name)) is not None:
        yield "promptfoo's mean", f"{number(mean)}, over assertions rather than tests"


def add_usage(board: Scoreboard, examples: RowsByExample) -> None:
    """Adds the metrics for tokens, cost and time.

    A response from the cache says nothing of how long the provider takes, so its time is left out.
    """
    rows = [(name, row) for name, repeats in examples.items() for row in repeats if not row.errored]
    board.add_usage("tokens", ((name, finite(mapping(row.response, "tokenUsage").get("total"))) for name, row in rows))
    board.add_usage("cost", ((name, finite(row.fields.get("cost"))) for name, row in rows))
    times = ((name, finite(row.fields.get("latencyMs"))) for name, row in rows if not row.response.get("cached"))
    board.add_usage("seconds", ((name, None if time is None else time / 1000) for name, time in times))


def warn_of_errors(board: Scoreboard, errored: int, passed: int, rows: int) -> None:
    if errored:
        board.warn(
            f"{errored:,} of {plural(rows, 'row')} ended in an error, which is unscored here; "
            f"promptfoo counts it as a failure, for a pass rate of {share(passed / rows)}"
        )
