"""One item in full: its text, its diagnostics, its judge and its example's other scores."""

from collections.abc import Iterable, Mapping
from typing import Any

from rich.text import Text

from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import Example, flat_metadata
from evalglass_tui.model.run import Run
from evalglass_tui.present.badges import badge
from evalglass_tui.present.layout import (
    TEXT_LIMIT,
    Piece,
    SideBySide,
    bullet,
    facts,
    free_form,
    long_text,
    section,
    spaced,
    stack,
)
from evalglass_tui.present.scores.attempts import attempts_detail
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.present.scores.differences import compared
from evalglass_tui.present.scores.table import marked_value
from evalglass_tui.present.text import joined, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import as_text

_MOST_ROWS = 100
_SHOWN = 50


def source_row(items: Items, row: int) -> tuple[Example | None, Piece]:
    """The example, and what must be said about it: why it is missing, doubtful or restricted."""
    examples = items.examples
    try:
        example = examples.for_score(row)
    except InputError as error:
        return None, bullet(("▲", "warn"), f"No text: {error}")
    if example is None:
        why = examples.why_missing if items.scores.is_example[row] else "This is a marker, not an example."
        return None, bullet(("·", "muted"), (f"No text. {why}", "muted"))
    doubt = bullet(("▲", "warn"), f"This may not be what was scored: {examples.caveat}.") if examples.caveat else None
    restricted = bullet(("■", "warn"), "Data policy forbidden: exports and copies leave this text out.")
    return example, stack(doubt, restricted if example.forbidden else None)


def item_title(items: Items, row: int, example: Example | None) -> Text:
    scores = items.scores
    place = (f"{example.file_line[0].name}:{example.file_line[1]}", "muted") if example and example.file_line else None
    return joined(
        "  ", (scores.example_name(scores.example[row]), "strong"), scores.metric[row], marked_value(items, row), place
    )


def item_detail(items: Items, row: int, limit: int = TEXT_LIMIT) -> Piece:
    example, remarks = source_row(items, row)
    extras = items.scores.extras(row)
    others = [other for other in items.siblings(row)[:_MOST_ROWS].tolist() if other != row]
    record = {"unit": items.scores.unit[row], "evaluator": items.scores.version[row]} | extras
    return spaced(
        stack(item_title(items, row, example), remarks, _texts(example, limit) if example else None),
        attempts_detail(example, limit),
        section("Diagnostics", diagnostics(not_yet_told(extras, example))),
        judge_section(items.run, row),
        SideBySide(
            [
                metadata_section(example) if example else None,
                section("Other metrics", facts((items.scores.metric[r], marked_value(items, r)) for r in others)),
                section("Score", facts((k, free_form(v)) for k, v in record.items() if k != "diagnostics")),
            ],
            least_width=34,
        ),
        section("Context", free_form(example.context, limit)) if example else None,
    )


def metadata_section(example: Example) -> Piece:
    return section("Metadata", facts(list(flat_metadata(example.metadata))[:_MOST_ROWS]))


def input_section(example: Example, limit: int) -> Piece:
    if isinstance(example.input, str) and "\n" not in example.input and len(example.input) < 500:
        return facts([(("Input", "heading"), readable(example.input))])
    return section("Input", readable(example.input, limit))


def _details(details: dict[str, Any] | None, limit: int) -> list[tuple[str, Piece]]:
    return [(name.replace("_", " "), readable(value, limit)) for name, value in (details or {}).items()]


def _texts(example: Example, limit: int) -> Piece:
    if example.stepwise:
        return _steps(example, limit)
    details = facts(_details(example.details, limit))
    reference = None if example.reference is None else section("Reference", readable(example.reference, limit))
    if len(example.attempts) > 1:  # each has its own output
        return stack(input_section(example, limit), reference)
    if example.output is None and details is None:
        absent = line((example.why_no_output, "muted"))
        return stack(input_section(example, limit), section("Output", absent), reference)
    if reference is None:
        return stack(input_section(example, limit), section("Output", readable(example.output, limit), details))
    return stack(
        input_section(example, limit), compared(("Output", "Reference"), example.output, example.reference, limit)
    )


def _steps(example: Example, limit: int) -> Piece:
    steps = list(zip(example.input, example.output, example.details, strict=True))
    more = line((f"and {len(steps) - _MOST_ROWS:,} more steps", "muted")) if len(steps) > _MOST_ROWS else None
    shown = (
        section(
            f"Step {number} of {len(steps)}",
            facts([("input", readable(given, limit)), ("output", readable(output, limit)), *_details(details, limit)]),
        )
        for number, (given, output, details) in enumerate(steps[:_MOST_ROWS], 1)
    )
    return stack(*shown, more)


def not_yet_told(extras: Mapping[str, Any], example: Example | None) -> list[Mapping[str, Any]]:
    """A score's diagnostics, without those that only repeat an error or a grade of its example."""
    attempts = example.attempts if example else ()
    told = [text for one in attempts for text in (one.error, *(grade.reason for grade in one.grades))]
    entries = extras.get("diagnostics") or ()
    return [one for one in entries if not any(one["message"] and one["message"] in text for text in told)]


def diagnostics(entries: Iterable[Mapping[str, Any]]) -> Piece:
    every = list(entries)
    more = line((f"and {len(every) - _SHOWN:,} more", "muted")) if len(every) > _SHOWN else None
    return stack(*map(_diagnostic, every[:_SHOWN]), more) if every else None


def _diagnostic(entry: Mapping[str, Any]) -> Piece:
    message = entry.get("message")
    rest = ((key, free_form(value)) for key, value in entry.items() if key not in ("code", "severity", "message"))
    return stack(
        line(badge(entry["severity"]), " ", (entry["code"], "strong")),
        long_text(as_text(message)) if message not in (None, "") else None,
        facts(rest),
    )


def judge_section(run: Run, row: int) -> Piece:
    call = run.judge_call(row) if run.judge_call else None
    if call is None:
        return None
    first = ("status", "parsed_value", "rationale", "refusal_reason", "facets", "violations", "citations", "cost")
    hidden = ("example_id", "metric", "response_fingerprint")
    keys = [key for key in dict.fromkeys([*first, *call]) if key not in hidden]
    return section("Judge", facts((key.replace("_", " "), free_form(call.get(key))) for key in keys))
