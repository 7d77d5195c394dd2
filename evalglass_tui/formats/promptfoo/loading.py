"""Turns a promptfoo column into a run: its settings and examples, and what its own pass rate hides."""

from collections.abc import Iterator
from functools import partial

from evalglass_tui.formats.logs.fields import digest, mapping, names_in_template, text
from evalglass_tui.formats.logs.incidents import warn_of_incidents
from evalglass_tui.formats.logs.run import KeptExample, LogRun, brief_metadata
from evalglass_tui.formats.logs.scoreboard import Scoreboard
from evalglass_tui.formats.logs.settings import scoring_digest, settings_of
from evalglass_tui.formats.promptfoo.checks import column_checks
from evalglass_tui.formats.promptfoo.examples import example_of
from evalglass_tui.formats.promptfoo.identity import (
    fleeting_ids,
    grading_digest,
    group_into_tests,
    traits_of,
)
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.rows import REDACTED, Row, is_grader_error
from evalglass_tui.formats.promptfoo.scores import GRADER_ERROR, add_scores, add_usage, warn_of_errors
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Setting, Unfinished
from evalglass_tui.privacy import HIDDEN, is_label, is_model_name, public_name
from evalglass_tui.wording import first_few, plural, shortened

_OUT_OF_TIME = "Evaluation exceeded max duration"
_BY_POSITION = (
    "tests with no variables, or with redacted ones, and no description of their own are paired by position, "
    "so inserting one shifts the rest"
)


def open_column(output: Output, column: Column, ref: RunRef, identity: str) -> LogRun:
    """Returns a column as a run, with its stored totals checked. `identity` is the digest of its file."""
    board = Scoreboard()
    examples, is_by_position = group_into_tests(column.rows, output.repeats)
    metric_of = add_scores(board, output, column, examples)
    board.checks += column_checks(output, column, metric_of)
    board.mark_as_stored(check.metric for check in board.checks if check.status == "unconfirmed")
    add_usage(board, examples)
    _add_notices(board, column.rows)
    if is_by_position:
        board.notices.append(Notice(_BY_POSITION))

    def read_example(name: str) -> Example:
        return example_of(name, examples[name], output)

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
            if (written := brief_metadata(first.written_metadata))
        },
        read_fleeting_ids=partial(fleeting_ids, examples, output.repeats),
        open_text=lambda metrics: read_example,
        why_no_text="The file holds no rows.",
        scorers=_scorers(output, metric_of),
        set_by_hand=[name for name, repeats in examples.items() if any(row.is_rated_by_hand for row in repeats)],
        unchecked=list(_unchecked(column, is_by_position)),
        scorer_failure_code=GRADER_ERROR,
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


def _add_notices(board: Scoreboard, rows: list[Row]) -> None:
    """Adds a notice for each thing that the pass rate does not show, such as errors and ratings by hand."""
    warn_of_errors(board, sum(row.errored for row in rows), sum(row.passed for row in rows), len(rows))
    warn_of_incidents(board, [row.incidents for row in rows], "row")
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
    return KeptExample(brief_metadata(row.given_metadata), grading=grading_digest(row))
