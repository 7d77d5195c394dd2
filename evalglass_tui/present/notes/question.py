"""An item as it is shown for labelling: its input and output, with nothing that the evaluator made of it."""

from dataclasses import replace

from rich.text import Text

from evalglass_tui.model.metric import Metric
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_piece
from evalglass_tui.present.layout import bullet, section, spaced, stack
from evalglass_tui.present.scores.attempts import attempts_detail
from evalglass_tui.present.scores.detail import example_texts, example_with_remarks
from evalglass_tui.present.scores.fields import reasoning
from evalglass_tui.present.scores.table import score_value
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import one_line

_OUTPUT_UNKNOWN = "The output that was scored is not known, so a label holds for this run only."


def question_words(metric: Metric, name: str) -> Piece:
    """Returns the question that the user is asked about the example `name`, with the metric's description."""
    description = line((metric.description, "muted")) if metric.description else None
    return stack(
        line((name, "strong"), "  Is this output acceptable?  ", ("metric ", "muted"), metric.title), description
    )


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
    if not items.run.has_scored_outputs and example.details is None:  # the output in its row is not the scored one
        example = replace(
            example, output=None, why_no_output="It was made while the run went on, and is saved nowhere."
        )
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
