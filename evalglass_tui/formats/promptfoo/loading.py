"""Turns a promptfoo column into a run: its metrics, settings and examples, and what its own pass rate hides."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from evalglass_tui.formats.logs.direction import HIGHER, sense_of
from evalglass_tui.formats.logs.fields import Json, digest, finite, mapping, names_in_template, text, whole_number
from evalglass_tui.formats.logs.incidents import stop_findings, warn_of_incidents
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
from evalglass_tui.formats.promptfoo.examples import example_of
from evalglass_tui.formats.promptfoo.identity import (
    RowsByExample,
    fleeting_ids,
    grading_digest,
    group_into_tests,
    traits_of,
)
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.rows import REDACTED, Row, is_grader_error, loosely, reason_of
from evalglass_tui.json_codec import sorted_json
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Setting, Unfinished
from evalglass_tui.model.scores import Finding
from evalglass_tui.number_text import number, share
from evalglass_tui.privacy import HIDDEN, is_label, is_model_name, public_name
from evalglass_tui.wording import first_few, plural, shortened

_GRADER_ERROR = "grader_error"
_OUT_OF_TIME = "Evaluation exceeded max duration"
_BY_POSITION = (
    "tests with no variables, or with redacted ones, and no description of their own are paired by position, "
    "so inserting one shifts the rest"
)


def open_column(output: Output, column: Column, ref: RunRef, identity: str) -> LogRun:
    """Returns a column as a run, with its stored totals checked. `identity` is the digest of its file."""
    board = Scoreboard()
    examples, is_by_position = group_into_tests(column.rows, output.repeats)
    if column.rows:
        _add_pass_and_score(board, column, examples)
    else:
        _add_stored_pass_and_score(board, column, output.repeats)
    metric_of = _add_named_metrics(board, output, column, examples)
    board.checks += column_checks(output, column, metric_of)
    board.mark_as_stored(check.metric for check in board.checks if check.status == "unconfirmed")
    _add_usage(board, examples)
    _add_notices(board, column.rows)
    if is_by_position:
        board.notices.append(Notice(_BY_POSITION))

    def read_example(name: str) -> Example:
        return example_of(name, examples[name])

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
        written_metadata={
            name: written
            for name, (first, *_) in examples.items()
            if (written := brief_metadata(first.given_and_written[1]))
        },
        read_fleeting_ids=partial(fleeting_ids, examples, output.repeats),
        open_text=lambda metrics: read_example,
        why_no_text="The file holds no rows.",
        scorers=_scorers(output, metric_of),
        set_by_hand=[name for name, repeats in examples.items() if any(row.is_rated_by_hand for row in repeats)],
        unchecked=list(_unchecked(column, is_by_position)),
        scorer_failure_code=_GRADER_ERROR,
        unfinished=_unfinished(column.rows),
    )


def _unchecked(column: Column, is_by_position: bool) -> Iterator[str]:
    """Yields what a review cannot see of a column's tests."""
    if is_by_position:
        yield f"whether each test is paired with itself: {_BY_POSITION}"
        return
    in_prompt = names_in_template(column.template or column.label)
    hidden = {name for row in column.rows for name in in_prompt if row.lasting_vars.get(name) == REDACTED}
    if hidden:
        yield f"changes to the prompt's variable {first_few(sorted(map(public_name, hidden)))}, which promptfoo redacts"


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


def _incidents(row: Row) -> tuple[Finding, ...]:
    return tuple(stop_findings(text(row.response.get("finishReason"))))


def _outcome(row: Row, value: float | None) -> Outcome:
    if row.errored:
        return Outcome(None, "error", (error_finding(row.error),))
    findings = _findings(row, row.components)
    if not row.passed and not findings:
        code = "below_threshold" if "threshold" in row.test else "failed"
        findings = (finding(code, "error", row.reason),)
    return Outcome(value, "skipped" if value is None else "scored", findings + _incidents(row))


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
    return Outcome(row.named_scores[name].value, "scored", _findings(row, components) + _incidents(row))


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
    _warn_of_errors(board, errored, passed, graded + errored)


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
            sense = sense_of(name, is_pass_or_fail=f'"metric": {sorted_json(name)}' in sorted_json(output.config))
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


def _add_usage(board: Scoreboard, examples: RowsByExample) -> None:
    """Adds the metrics for tokens, cost and time.

    A response from the cache says nothing of how long the provider takes, so its time is left out.
    """
    rows = [(name, row) for name, repeats in examples.items() for row in repeats if not row.errored]
    board.add_usage("tokens", ((name, finite(mapping(row.response, "tokenUsage").get("total"))) for name, row in rows))
    board.add_usage("cost", ((name, finite(row.fields.get("cost"))) for name, row in rows))
    times = ((name, finite(row.fields.get("latencyMs"))) for name, row in rows if not row.response.get("cached"))
    board.add_usage("seconds", ((name, None if time is None else time / 1000) for name, time in times))


def _warn_of_errors(board: Scoreboard, errored: int, passed: int, rows: int) -> None:
    if errored:
        board.warn(
            f"{errored:,} of {plural(rows, 'row')} ended in an error, which is unscored here; "
            f"promptfoo counts it as a failure, for a pass rate of {share(passed / rows)}"
        )


def _add_notices(board: Scoreboard, rows: list[Row]) -> None:
    """Adds a notice for each thing that the pass rate does not show, such as errors and ratings by hand."""
    _warn_of_errors(board, sum(row.errored for row in rows), sum(row.passed for row in rows), len(rows))
    warn_of_incidents(board, list(map(_incidents, rows)), "row")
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
    is_own_label = (
        is_label(column.label) and column.label == column.own_label and not (prompt and prompt in column.label)
    )
    place = f"column {ref.part}" if ref.part else ""
    label = column.label if is_own_label else place
    return " / ".join(filter(None, [column.provider if is_named else HIDDEN, label]))


def _facts(output: Output, column: Column, ref: RunRef) -> tuple[Fact, ...]:
    place = f"{ref.part} of {len(output.columns)}" if ref.part else ""
    label = ref.name.removeprefix(column.shown_provider).partition(" / ")[2] if column.provider else ref.name
    return (
        Fact(column.shown_provider),
        Fact(place, "muted", "column"),
        Fact(label, "muted", "prompt", short=shortened(label, 20)),
    )


def _settings(output: Output, column: Column) -> dict[str, Setting]:
    row_provider = mapping(column.rows[0].fields, "provider") if column.rows else {}
    prompt_config = mapping(column.rows[0].fields, "prompt", "config") if column.rows else {}
    settings = {
        "provider": column.provider or None,
        "model": row_provider.get("id") if row_provider.get("id") != column.provider else None,
        "config": output.provider_config(column) | prompt_config,
        "prompt": column.template,
    }
    return settings_of(settings)


def _kept_example(row: Row) -> KeptExample:
    """Returns what is kept of a test: its metadata and a digest of its grading.

    The rendered prompt is left out: a new prompt is the change under review, and no edit to the test.
    """
    return KeptExample(brief_metadata(row.given_and_written[0]), grading=grading_digest(row))
