"""Turns a promptfoo column into a run: its metrics, settings and examples, and what its own pass rate hides."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from evalglass_tui.formats.logs.direction import HIGHER, sense_of
from evalglass_tui.formats.logs.fields import Json, digest, finite, mapping, mappings, text, whole_number
from evalglass_tui.formats.logs.run import KeptExample, LogRun, brief_metadata
from evalglass_tui.formats.logs.scoreboard import (
    AS_STORED,
    Outcome,
    Scoreboard,
    error_finding,
    finding,
    mean_of_repeats,
)
from evalglass_tui.formats.logs.settings import scoring_digest, settings_of
from evalglass_tui.formats.promptfoo.checks import column_checks
from evalglass_tui.formats.promptfoo.identity import RowsByExample, grading_digest, group_into_tests, traits_of
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.rows import Row, is_grader_error, reason_of
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.examples import Attempt, Example, Grade
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Setting, Unfinished
from evalglass_tui.model.scores import Finding
from evalglass_tui.number_text import number, setting, share
from evalglass_tui.privacy import HIDDEN, is_label, is_model_name, without_credentials
from evalglass_tui.wording import plural, shortened

_GRADER_ERROR = "grader_error"
_OUT_OF_TIME = "Evaluation exceeded max duration"
_BY_POSITION = (
    "tests with no variables, or with redacted ones, and no description of their own are paired by position, "
    "so inserting one shifts the rest"
)

_LONGEST_EXPECTATION = 200


def open_column(output: Output, column: Column, ref: RunRef, identity: str) -> LogRun:
    """Returns a column as a run, with its stored totals checked. `identity` is the digest of its file."""
    board = Scoreboard()
    examples, is_by_position = group_into_tests(column.rows, output.repeats)
    _add_pass_and_score(board, column, examples)
    metric_of = _add_named_metrics(board, output, column, examples)
    board.checks += column_checks(output, column, metric_of)
    board.mark_as_stored(check.metric for check in board.checks if check.status == "unconfirmed")
    _add_usage(board, examples)
    _add_notices(board, column.rows)
    if is_by_position:
        board.notices.append(Notice(_BY_POSITION))

    def read_example(name: str) -> Example:
        return _example(name, examples[name])

    return LogRun(
        ref=ref,
        run_id=ref.name,
        title=text(output.config.get("description")) or ref.path.name,
        task=text(output.config.get("description")),
        public_name=_public_name(column, ref),
        input_keys=("vars.",),
        identity=digest([identity, ref.part]),
        scores=board.table(ref.path),
        metrics=board.metrics,
        checks=tuple(board.checks),
        notices=tuple(board.notices),
        facts=_facts(output, column, ref),
        settings=_settings(output, column),
        digests={name: _kept_example(repeats[0]) for name, repeats in examples.items()},
        read_traits=partial(traits_of, examples, column.template or column.label),
        open_text=lambda metrics: read_example,
        why_no_text="The file holds no rows.",
        scorers=_scorers(output, metric_of),
        set_by_hand=[name for name, repeats in examples.items() if any(row.is_rated_by_hand for row in repeats)],
        unchecked=[f"whether each test is paired with itself: {_BY_POSITION}"] if is_by_position else [],
        scorer_failure_code=_GRADER_ERROR,
        unfinished=_unfinished(column.rows),
    )


def _unfinished(rows: list[Row]) -> Unfinished | None:
    """Returns how far a run got if it ran out of time, or else None."""
    cut_off = sum(row.errored and row.error.startswith(_OUT_OF_TIME) for row in rows)
    return Unfinished("ran out of time", len(rows) - cut_off, None) if cut_off else None


def _scorers(output: Output, metric_of: dict[str, str]) -> dict[str, Scorer]:
    """Returns the scoring that all tests share: the formulas of derived metrics, and the scoring functions."""
    scorers = {
        f"the formula of {name}": Scorer(scoring_digest(formula), [metric_of[name]])
        for name, formula in output.formulas.items()
        if name in metric_of
    }
    scorers["assertScoringFunction"] = Scorer(scoring_digest(output.scoring_functions), ["pass"])
    return scorers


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
            findings.append(finding(_GRADER_ERROR, severity, reason))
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
    return Outcome(value, "skipped" if value is None else "scored", findings)


def _named_outcome(row: Row, name: str) -> Outcome | None:
    """Returns a row's outcome on a named metric, or None if its test has nothing to do with that metric."""
    if row.errored:
        return _outcome(row, None) if name in map(row.metric_of, row.assertions) else None
    if name not in row.named_scores:
        return None
    components = (component for component in row.components if row.metric_of(mapping(component, "assertion")) == name)
    return Outcome(row.named_scores[name].value, "scored", _findings(row, components))


def _outcomes_by_test(examples: RowsByExample, outcome_of: Callable[[Row], Outcome | None]) -> dict[str, Outcome]:
    """Returns each test's outcome, as the mean over its repeats. A test with no outcome is left out."""
    by_test = ((name, list(filter(None, map(outcome_of, repeats)))) for name, repeats in examples.items())
    return {name: mean_of_repeats(outcomes) for name, outcomes in by_test if outcomes}


def _add_pass_and_score(board: Scoreboard, column: Column, examples: RowsByExample) -> None:
    rows = column.rows
    stored = column.stored
    if not rows:
        tests = sum(whole_number(stored.get(f"test{kind}Count")) or 0 for kind in ("Pass", "Fail", "Error"))
        for name, key in (("pass", "testPassCount"), ("score", "score")):
            value = (finite(stored.get(key)) or 0) / tests if tests else None
            board.add_figure(name, value, "stored", sense=HIGHER, n=tests, caution=AS_STORED)
        return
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
    in_errors = (row.metric_of(assertion) for row in column.rows if row.errored for assertion in row.assertions)
    in_scores = (name for row in column.rows for name in row.named_scores)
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
            value = finite(stored)
            remarks = [("formula", f"{text(formulas[name])}, over the column's sums")] if name in formulas else []
            board.add_figure(
                metric_of[name],
                value,
                "derived" if name in formulas else "sum",
                sense=sense_of(name),
                remarks=remarks,
            )
    return metric_of


def _stored_mean_remarks(column: Column, name: str) -> Iterator[tuple[str, str]]:
    """Yields a remark with promptfoo's own mean of a named metric, if the stored sums give one."""
    total = finite(mapping(column.stored, "namedScores").get(name))
    divisors = (finite(mapping(column.stored, key).get(name)) for key in ("namedScoreWeights", "namedScoresCount"))
    divisor = next(filter(None, divisors), None)
    if total is not None and divisor and math.isfinite(total / divisor):
        yield "promptfoo's mean", f"{number(total / divisor)}, over assertions rather than tests"


def _add_usage(board: Scoreboard, examples: RowsByExample) -> None:
    """Adds the metrics for tokens, cost and time.

    A response from the cache says nothing of how long the provider takes, so its time is left out.
    """
    rows = [(name, row) for name, repeats in examples.items() for row in repeats if not row.errored]
    board.add_usage("tokens", ((name, finite(mapping(row.response, "tokenUsage").get("total"))) for name, row in rows))
    board.add_usage("cost", ((name, finite(row.fields.get("cost"))) for name, row in rows))
    times = ((name, finite(row.fields.get("latencyMs"))) for name, row in rows if not row.response.get("cached"))
    board.add_usage("seconds", ((name, None if time is None else time / 1000) for name, time in times))


def _add_notices(board: Scoreboard, rows: list[Row]) -> None:
    """Adds a notice for each thing that the pass rate does not show, such as errors and ratings by hand."""
    passed = sum(row.passed for row in rows)
    if errored := sum(row.errored for row in rows):
        board.warn(
            f"{errored:,} of {plural(len(rows), 'row')} ended in an error, which is unscored here; "
            f"promptfoo counts it as a failure, for a pass rate of {share(passed / len(rows))}"
        )
    if grader_errors := sum(any(map(is_grader_error, row.components)) for row in rows):
        board.warn(
            f"the grader itself failed on {plural(grader_errors, 'row')}, "
            "which promptfoo scores as 0 (code:grader_error)"
        )
    if rated := sum(row.is_rated_by_hand for row in rows):
        board.warn(f"the outcome of {plural(rated, 'row')} was set by hand")
    if untested := sum(row.passed and text(row.grading.get("reason")) == "No assertions" for row in rows):
        board.warn(f"no assertion was made on {plural(untested, 'row')}, so any output would pass")
    if canned := sum(row.test.get("providerOutput") is not None for row in rows):
        board.warn(f"the output of {plural(canned, 'row')} was written into the test, and no provider was asked")
    if cached := sum(bool(row.response.get("cached")) for row in rows):
        board.notices.append(Notice(f"the output of {plural(cached, 'row')} came from promptfoo's cache"))
    if any(row.has_stripped_text for row in rows):
        board.notices.append(Notice("prompts or outputs were stripped when the file was written"))


def _public_name(column: Column, ref: RunRef) -> str:
    """Returns a column's name for a public comment.

    A provider with no label is known by its URL or command, and a prompt with none by its own text, so those stay out.
    """
    first = column.rows[0] if column.rows else None
    has_label = first is not None and column.provider == mapping(first.fields, "provider").get("label")
    is_named = is_model_name(column.provider) or (has_label and is_label(column.provider))
    prompt = column.template or (first.sent_prompt if first else "")
    is_own_label = is_label(column.label) and "{{" not in column.label and not (prompt and prompt in column.label)
    place = f"column {ref.part}" if ref.part else ""
    label = column.label if is_own_label else place
    return " / ".join(filter(None, [column.provider if is_named else HIDDEN, label]))


def _facts(output: Output, column: Column, ref: RunRef) -> tuple[Fact, ...]:
    place = f"{ref.part} of {len(output.columns)}" if ref.part else ""
    label = ref.name.removeprefix(column.shown_provider).removeprefix(" / ")
    return (
        Fact(column.shown_provider),
        Fact(place, "muted", "column"),
        Fact(label, "muted", "prompt", short=shortened(label, 20)),
    )


def _settings(output: Output, column: Column) -> dict[str, Setting]:
    row_provider = mapping(column.rows[0].fields, "provider") if column.rows else {}
    declared = (
        provider
        for provider in mappings(output.config.get("providers"))
        if column.provider in (provider.get("label"), provider.get("id"))
    )
    prompt_config = mapping(column.rows[0].fields, "prompt", "config") if column.rows else {}
    settings = {
        "provider": column.provider or None,
        "model": row_provider.get("id") if row_provider.get("id") != column.provider else None,
        "config": mapping(next(declared, {}), "config") | prompt_config,
        "prompt": column.template,
    }
    return settings_of(settings)


def _metadata(row: Row) -> Json:
    return row.metadata | ({"vars": row.vars} if row.vars else {})


def _kept_example(row: Row) -> KeptExample:
    """Returns what is kept of a test: its metadata and a digest of its grading.

    The rendered prompt is left out: a new prompt is the change under review, and no edit to the test.
    """
    return KeptExample(brief_metadata(_metadata(row)), grading=grading_digest(row))


def _example(name: str, repeats: list[Row]) -> Example:
    first = repeats[0]
    attempts = [_attempt(row, number) for number, row in enumerate(repeats, 1)]
    expected = [
        first.fill_placeholders(assertion["value"])
        for assertion in first.assertions
        if assertion.get("value") is not None
    ]
    reference = expected[0] if len(expected) == 1 else expected or None
    description = {"description": first.description} if first.description else {}
    return Example(
        name,
        mapping(first.fields, "prompt").get("raw"),
        attempts[0].output if len(attempts) == 1 else [attempt.output for attempt in attempts],
        reference,
        metadata=description | _metadata(first),
        attempts=attempts,
        also_scored=list(map(_also_scored, repeats)),
        preview=" · ".join(filter(None, [first.description, *map(text, first.vars.values())])),
        why_no_output="The provider gave none.",
    )


def _also_scored(row: Row) -> list[Any]:
    """Returns what a row's assertions can read besides its output.

    Time and cost differ in every run, so they count only for a test that asserts something about them.
    """
    kinds = {text(assertion.get("type")).removeprefix("not-") for assertion in row.assertions}
    measured = [row.fields.get(key) for kind, key in (("latency", "latencyMs"), ("cost", "cost")) if kind in kinds]
    return [measured, *(row.response.get(key) for key in ("logProbs", "finishReason", "guardrails", "metadata"))]


def _attempt(row: Row, number: int) -> Attempt:
    grades = [_grade(row, component) for component in row.components]
    reason = "" if row.errored else row.reason
    is_new_reason = bool(reason) and all(reason != grade.reason for grade in grades)
    if is_new_reason and (not row.passed or "threshold" in row.test):
        grades.append(Grade("the test", _score_text(row.fields.get("score")), reason, row.passed))
    error = without_credentials(row.error) if row.errored else ""
    return Attempt(f"Repeat {number}", row.response.get("output"), grades, error)


def _grade(row: Row, component: Json) -> Grade:
    assertion = mapping(component, "assertion")
    reason = reason_of(component)
    expected = " ".join(text(row.fill_placeholders(assertion.get("value"))).split())
    expected = shortened(expected, _LONGEST_EXPECTATION)
    grader = " ".join(filter(None, [text(assertion.get("type", "assert-set")), expected and f"“{expected}”"]))
    shown_reason = "" if reason == "Assertion passed" else reason
    return Grade(grader, _score_text(component.get("score")), shown_reason, component.get("pass") is True)


def _score_text(value: Any) -> str:
    score = finite(value)
    return "" if score is None else setting(round(score, 4))
