"""An item as it is shown for labelling: its input and output, with nothing that the evaluator made of it."""

from dataclasses import replace

from rich.text import Text

from evalglass_tui.model.metric import Metric
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_piece
from evalglass_tui.present.layout import bullet, facts, section, spaced, stack
from evalglass_tui.present.passages import long_text
from evalglass_tui.present.scores.attempts import attempts_detail
from evalglass_tui.present.scores.detail import example_texts, example_with_remarks
from evalglass_tui.present.scores.fields import reasoning
from evalglass_tui.present.scores.table import score_value
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import one_line

_SHORT_RUBRIC = 180
_OUTPUT_UNKNOWN = "The output that was scored is not known, so a label holds for this run only."


def question_words(metric: Metric, name: str, with_whole_rubric: bool) -> Piece:
    """Returns the question that the user is asked about the example `name`, with what the metric looks for."""
    description = line((metric.description, "muted")) if metric.description else None
    rubric: Piece = long_text(metric.rubric.strip()) if metric.rubric.strip() else None
    if has_a_long_rubric(metric) and not with_whole_rubric:
        rubric = line(one_line(metric.rubric, _SHORT_RUBRIC), "  ", ("r", "key"), (" shows it all", "muted"))
    return stack(
        line((name, "strong"), "  Is this output acceptable?  ", ("metric ", "muted"), metric.title),
        description,
        facts([("Rubric", rubric)]),
    )


def has_a_long_rubric(metric: Metric) -> bool:
    """Whether a metric's rubric would push the item itself off a small screen."""
    return len(metric.rubric) > _SHORT_RUBRIC or metric.rubric.strip().count("\n") > 2


def why_output_is_unsaved(items: Items, row: int) -> str:
    """Returns why the output that an item's score is of cannot be shown, or "" if it can."""
    example, _ = example_with_remarks(items, row)
    if example is None:
        return items.examples.why_missing or "Its text is not known."
    if not items.run.saves_every_output and example.output is None and example.details is None:
        return "The run's task made it and saved it nowhere. Record the outputs to label them."
    return "" if example.has_results else example.why_no_output


def blind_detail(items: Items, row: int) -> Piece:
    """Returns an item's detail without its score, its grades or anything else that gives the verdict away.

    Metadata is left out as well, since it can hold the outcome of another run.
    """
    example, remarks = example_with_remarks(items, row)
    (subject,) = items.notebook.subjects.of([row])
    warning = bullet(("▲", "warn"), _OUTPUT_UNKNOWN) if subject.output is None else None
    if example is None:
        return stack(remarks, warning)
    context = example.context
    if isinstance(context, dict):
        context = {key: value for key, value in context.items() if key not in items.run.verdict_keys} or None
    ungraded = replace(example, attempts=[attempt._replace(grades=()) for attempt in example.attempts])
    return spaced(
        stack(remarks, warning, example_texts(ungraded)),
        attempts_detail(ungraded),
        section("Context", json_piece(context)),
    )


def answer_words(items: Items, row: int) -> Text:
    """Returns the label that the user gave an item, with the evaluator's verdict, value and reasoning."""
    notebook = items.notebook
    name = (items.scores.example[row], "strong")
    stance = (f"≠ the evaluator says {notebook.verdict(row)}", "warn") if notebook.is_disputed(row) else None
    scored = line(stance or "the evaluator agrees", " (", score_value(items.scores, row), ")")
    why = one_line(reasoning(items, row), 300)
    return join_parts("  ", line(name, f": {notebook[row].label}"), scored, (why, "muted") if why else None)
