"""One item in full: its text, its diagnostics, its judge and its example's other scores."""

from collections.abc import Mapping
from typing import Any

from rich.text import Text

from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import Example
from evalglass_tui.model.metadata import flat_metadata
from evalglass_tui.present.agents.partings import repeats_parting
from evalglass_tui.present.agents.steps import deeds_line
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.history.sentences import item_history
from evalglass_tui.present.json_text import json_piece
from evalglass_tui.present.layout import CommaList, InField, SideBySide, and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.notes.items import note_facts
from evalglass_tui.present.passages import long_text
from evalglass_tui.present.scores.attempts import attempts_detail, details_rows, steps_detail
from evalglass_tui.present.scores.differences import comparison_detail
from evalglass_tui.present.scores.fields import diagnostics_detail, field_detail, reasoning, under_heading
from evalglass_tui.present.scores.table import marked_value
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.transcripts.transcript import transcripts_of

_OTHERS_IN_BRIEF = 8


def example_with_remarks(items: Items, row: int) -> tuple[Example | None, Piece]:
    """Returns a score's example, and remarks on why its text is missing, doubtful or restricted."""
    examples = items.examples
    try:
        example = examples.for_score(row)
    except InputError as error:
        return None, bullet(("▲", "warn"), f"No text: {error}")
    if example is None:
        why = examples.why_missing if items.scores.is_example[row] else "This is a marker, not an example."
        return None, bullet(("·", "muted"), (f"No text. {why}", "muted"))
    doubt = bullet(("▲", "warn"), f"This may not be what was scored: {examples.caveat}.") if examples.caveat else None
    restricted = bullet(("■", "warn"), "Data policy forbidden: this text is exported or copied only on request.")
    origin = bullet(("·", "muted"), (examples.origin, "muted")) if examples.origin else None
    return example, stack(doubt, origin, restricted if example.forbidden else None)


def _item_title(items: Items, row: int, example: Example | None) -> Text:
    scores = items.scores
    place = None
    if example and example.file_line:
        file, line_number = example.file_line
        place = (f"{file.name}:{line_number}", "muted")
    name = scores.example_name(scores.example[row])
    metric = metric_name(items.run, scores.metric[row])
    return join_parts("  ", (name, "strong"), metric, marked_value(items, row), place)


def other_scores(items: Items, row: int) -> tuple[Piece, Piece]:
    """Returns the other scores of an item's example, failing ones first, as a line and as a section.

    The line has the first few. The section has them all, and is None unless the line leaves some out.
    """
    others = [other for other in items.siblings(row).tolist() if other != row]
    others.sort(key=lambda other: not items.flags["failing"][other])
    named = [(metric_name(items.run, items.scores.metric[other]), marked_value(items, other)) for other in others]
    more = and_more(len(others) - _OTHERS_IN_BRIEF, ", below")
    brief = [*(line(name, " ", value) for name, value in named[:_OTHERS_IN_BRIEF]), *([more] if more else [])]
    return CommaList(brief) if brief else None, section("Other scores", facts(named)) if more else None


def annotation_rows(items: Items, row: int) -> list[tuple[Part, Piece]]:
    """Returns rows for an item's tags, notes and label, and for the evaluator's reasoning if the label is disputed."""
    why = reasoning(items, row) if items.notebook.is_disputed(row) else ""
    return [
        *note_facts(items.notebook, row, items.examples.is_withheld(row)),
        ("because", long_text(why) if why else None),
    ]


def item_detail(items: Items, row: int, in_parent: Piece = None) -> Piece:
    """Returns one item in full. `in_parent` says what it scored in the parent."""
    example, remarks = example_with_remarks(items, row)
    extras = items.scores.extras(row)
    others, all_others = other_scores(items, row)
    record = {"unit": items.scores.unit[row], "evaluator": items.scores.version[row]} | extras
    score_facts = facts(
        (key.replace("_", " "), json_piece(value)) for key, value in record.items() if key != "diagnostics"
    )
    transcripts = transcripts_of(example) if example else []
    did = deeds_line(transcripts)
    related = [("before", in_parent), ("history", item_history(items.history, row)), ("also", others), ("did", did)]
    return spaced(
        stack(
            _item_title(items, row, example),
            facts([*annotation_rows(items, row), *related]),
            remarks,
            example_texts(example) if example else None,
        ),
        repeats_parting(items, row, transcripts),
        attempts_detail(example, transcripts),
        *score_evidence(items, row, example),
        SideBySide([metadata_section(example) if example else None, all_others, section("Score", score_facts)], 34),
        InField("context", section("Context", json_piece(example.context))) if example else None,
    )


def score_evidence(items: Items, row: int, example: Example | None) -> list[Piece]:
    """Returns the sections with what the evaluator and the judge said of one score."""
    diagnostics = diagnostics_detail(diagnostics_to_show(items.scores.extras(row), example))
    return [section("Diagnostics", diagnostics), judge_section(items, row)]


def metadata_section(example: Example) -> Piece:
    return section("Metadata", facts((key, long_text(value)) for key, value in flat_metadata(example.metadata)))


def input_section(example: Example) -> Piece:
    return field_detail("Input", "input", example.input)


def reference_section(example: Example) -> Piece:
    return None if example.reference is None else field_detail("Reference", "reference", example.reference)


def output_section(title: str, example: Example) -> Piece:
    if example.output is None:
        return under_heading(title, line((example.why_no_output, "muted")), is_inline=True)
    return field_detail(title, "output", example.output)


def example_texts(example: Example) -> Piece:
    """Returns an example's input, output and reference, with the differences between the last two marked."""
    if example.stepwise:
        return steps_detail(example)
    input_piece = input_section(example)
    reference = reference_section(example)
    details = facts(details_rows(example.details))
    if len(example.attempts) > 1:  # each has its own output
        return stack(input_piece, reference)
    if example.output is None and details is None:
        return stack(input_piece, output_section("Output", example), reference)
    if reference is None:
        return stack(input_piece, field_detail("Output", "output", example.output), details)
    fields = ("output", "reference")
    return stack(
        input_piece, comparison_detail(("Output", "Reference"), example.output, example.reference, fields), details
    )


def diagnostics_to_show(extras: Mapping[str, Any], example: Example | None) -> list[Mapping[str, Any]]:
    """Returns a score's diagnostics, without those that only repeat an error or a grade of its example."""
    attempts = example.attempts if example else ()
    shown_texts = []
    for attempt in attempts:
        shown_texts.append(attempt.error)
        shown_texts += (grade.reason for grade in attempt.grades)

    def is_shown_already(entry: Mapping[str, Any]) -> bool:
        return any(entry["message"] and entry["message"] in text for text in shown_texts)

    return [entry for entry in extras.get("diagnostics") or () if not is_shown_already(entry)]


def judge_section(items: Items, row: int) -> Piece:
    """Returns the record of the judge's call for a score, or None if there is none or it is withheld."""
    judge_call = items.run.judge_call
    call = judge_call(row) if judge_call and not items.examples.is_withheld(row) else None
    if call is None:
        return None
    first = ("status", "parsed_value", "rationale", "refusal_reason", "facets", "violations", "citations", "cost")
    hidden = ("example_id", "metric", "response_fingerprint")
    keys = [key for key in dict.fromkeys([*first, *call]) if key not in hidden]
    return section("Judge", facts((key.replace("_", " "), json_piece(call.get(key))) for key in keys))
