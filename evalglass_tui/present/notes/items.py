"""An item's tags, notes and label in a list, a detail and an export, and how many failures are still unseen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.text import Text

from evalglass_tui.files.reading import parse_time
from evalglass_tui.model.scores import WITHHELD, Rows
from evalglass_tui.notes.entries import Entry
from evalglass_tui.notes.notebook import ItemNotes, Notebook, TriageCounts
from evalglass_tui.number_text import timestamp
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import stack
from evalglass_tui.present.listing import Cell, Col, widest
from evalglass_tui.present.passages import long_text
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import first_few, is_or_are, one_line, plural

_NOTE_SIGN = "✎"
_UNSEEN = "unseen"
_NARROW_WIDTH = 13
_FULL_WIDTH = 36
_ROWS_MEASURED = 200
_NOTE_CHARACTERS = 100


def note_columns(items: Items, rows: Rows | None = None) -> list[Col]:
    """Returns the label and notes columns of a list.

    Each takes room only if one of `rows`, or by default any row, has something to show in it.
    """
    by_row = items.notebook.by_row
    listed = rows[np.isin(rows, list(by_row), kind="table")].tolist() if by_row and rows is not None else by_row
    listed_notes = [by_row[row] for row in listed]
    noted = [notes for notes in listed_notes if notes.tags or notes.notes][:_ROWS_MEASURED]
    least = widest((_marks(notes) for notes in noted), len(_UNSEEN), _NARROW_WIDTH) if noted else 0
    most = widest(
        (join_parts(" ", _marks(notes), notes.note_text[:_NOTE_CHARACTERS]) for notes in noted), least, _FULL_WIDTH
    )
    has_labels = any(notes.labels or notes.stale_labels for notes in listed_notes)
    return [Col("label", len("≠ pass") if has_labels else 0), Col("notes", least, most)]


def note_cells(items: Items, rows: Sequence[int]) -> list[Cell]:
    """Returns the label and notes cells for one score, or for all the scores of an example."""
    notebook = items.notebook
    if not notebook.by_row:
        return [None, None]
    labelled = [row for row in rows if notebook[row].labels or notebook[row].stale_labels]
    label = label_cell(notebook, max(labelled, key=notebook.is_disputed)) if labelled else None
    notes = notebook.tags_and_notes_of(rows)
    is_unseen = any(items.flags["failing"][row] and not notebook[row].seen for row in rows)
    is_quotable = notes.notes and not items.examples.is_withheld(rows[0])
    note_start = (one_line(notes.notes[-1].value, _NOTE_CHARACTERS), "muted") if is_quotable else None
    return [
        label,
        join_parts(" · ", (_UNSEEN, "warn") if is_unseen else None, join_parts(" ", _marks(notes), note_start)),
    ]


def _marks(notes: ItemNotes) -> Text:
    """Returns an item's tags, and a sign if it has a note."""
    return join_parts(
        " ", *((name, "accent") for name in notes.tag_names), (_NOTE_SIGN, "accent") if notes.notes else None
    )


def label_cell(notebook: Notebook, row: int) -> Part:
    """Returns a labelled item's cell: its label, marked if it is disputed, or "stale" if it has only stale ones."""
    if (label := notebook[row].label) is None:
        return "stale", "muted"
    return (f"≠ {label}", "warn") if notebook.is_disputed(row) else f"  {label}"


def marks_in_brief(notebook: Notebook, rows: Sequence[int]) -> Text:
    """Returns the tags, a sign for a note and the labels of some scores, for a row that has no columns for them."""
    row_notes = [notebook[row] for row in rows]
    marks = {text.plain: text for text in map(_marks, row_notes) if text}
    labels = dict.fromkeys(notes.label for notes in row_notes if notes.label)
    return join_parts(" ", *marks.values(), *((f"labelled {label}", "muted") for label in labels))


def _entry_date(entry: Entry, notes: ItemNotes) -> Text:
    """Returns the date of a tag or note, and says so if it was written about an earlier output."""
    earlier = "" if entry in notes.seen else ", of an earlier output"
    return line((f"{timestamp(parse_time(entry.time))[:10]}{earlier}", "muted"))


def _label_words(notebook: Notebook, row: int) -> Text | None:
    """Returns an item's label with the evaluator's stance on it, or None if it has not even a stale label."""
    notes = notebook[row]
    if not notes.labels:
        stale = notes.stale_labels[-1:]
        return line((f"stale: {stale[0].value} was said of another output or run", "muted")) if stale else None
    verdict = notebook.verdict(row)
    stance: Part = ("the evaluator agrees", "muted") if verdict else ("the item has no score to compare", "muted")
    if notebook.is_disputed(row):
        stance = f"disputed: the evaluator says {verdict}", "warn"
    both_ways = ("also labelled the other way", "warn") if len({label.value for label in notes.labels}) > 1 else None
    drawn = ("random", "muted") if notes.has_label("random") else None
    last = notes.labels[-1]
    by = (f"by {last.by}", "muted") if last.by else None
    return join_parts("  ", (last.value, "strong"), by, stance, both_ways, drawn)


def note_facts(notebook: Notebook, row: int, is_withheld: bool = False) -> list[tuple[Part, Piece]]:
    """Returns an item's tags, notes and label as rows for `facts`. With `is_withheld`, the notes' text is hidden."""
    item_notes = notebook[row]
    tags = {tag.value: tag for tag in item_notes.tags}.values()  # of entries with the same value, the latest
    notes = {note.value: note for note in item_notes.notes}.values()
    tag_lines = [line((tag.value, "accent"), "  ", _entry_date(tag, item_notes)) for tag in tags]
    rows: list[tuple[Part, Piece]] = [("tags", stack(*tag_lines) if tags else None)]
    for note in notes:
        text = line((WITHHELD, "muted")) if is_withheld else long_text(note.value)
        rows.append(("note", stack(text, _entry_date(note, item_notes))))
    rows.append(("label", _label_words(notebook, row)))
    return rows


def note_document(notebook: Notebook, rows: Sequence[int], is_withheld: bool = False) -> dict[str, Any]:
    """Returns the label, tags and note of some scores, for export.

    A note may quote the example, so it is withheld where the text is. Rows labelled both ways give no label.
    """
    notes = notebook.tags_and_notes_of(rows)
    labels = {label for row in rows if (label := notebook[row].label)}
    return {
        "label": labels.pop() if len(labels) == 1 else None,
        "tags": notes.tag_names or None,
        "note": None if is_withheld else notes.note_text or None,
    }


def _triage_counts(items: Items, metric: str | None = None) -> TriageCounts:
    return items.notebook.triage_counts(items.flags["failing"], metric)


def _failing_counts(counts: TriageCounts) -> Text:
    return line(f"{counts.failing:,} failing: ", (f"{counts.unseen:,} unseen", "strong"))


def _seen_details(counts: TriageCounts) -> Text:
    """Returns clauses on the failures that have been seen: how many may have changed, and how they are tagged."""
    tags = first_few(f"{count:,} {name}" for name, count in counts.tags.most_common())
    unknown = f"; {counts.outputs_unknown:,} of the seen may have changed, as their outputs are not known"
    return line((unknown, "warn") if counts.outputs_unknown else None, (f"; tagged {tags}", "muted") if tags else None)


def _left_behind_words(items: Items) -> Part:
    """Returns a clause on the examples that have notes but are gone or edited, or None if there are none."""
    count = len({entry.id for entry in items.notebook.left_behind})
    return (f"; {plural(count, 'example')} with notes {is_or_are(count)} gone or edited", "muted") if count else None


def unseen_clause(items: Items, metric: str) -> Text | None:
    """Returns how many of a metric's failures are unseen. None if nobody keeps notes, or none fails."""
    counts = _triage_counts(items, metric) if items.notebook.is_in_use else None
    if not (counts and counts.failing):
        return None
    return line(
        (f"{counts.unseen:,} unseen", "strong"), f" of {plural(counts.failing, 'failure')}", _seen_details(counts)
    )


def unseen_sentence(items: Items, metric: str) -> Text | None:
    clause = unseen_clause(items, metric)
    return clause and line(clause, ".")


def unseen_words(items: Items) -> Text | None:
    """Returns a run's failures in brief, as in "25 failing: 4 unseen; tagged 15 bug, 6 flaky".

    It returns None where nobody keeps notes, or nothing fails.
    """
    if not items.notebook.is_in_use:
        return None
    counts = _triage_counts(items)
    if not counts.failing:
        return None
    return line(_failing_counts(counts), _seen_details(counts), _left_behind_words(items))


def notes_line(items: Items | None, agreement: Text | None) -> Text | None:
    """Returns the line about notes that goes under the header, or None if nobody keeps notes.

    In watch mode, the `agreement` with the labels takes the place of the count of unseen failures.
    """
    if items is None or not items.notebook.is_in_use:
        return None
    problems = [(problem, "warn") for problem in items.notebook.contents.problems]
    if agreement:
        return join_parts("  ", agreement, *problems)
    counts = _triage_counts(items)
    if not counts.failing:
        return join_parts("  ", *problems)
    if problems:
        return join_parts("  ", _failing_counts(counts), *problems)
    key = line((" (", "muted"), ("U", "key"), (" lists them)", "muted")) if counts.unseen else None
    return line(_failing_counts(counts), key, _seen_details(counts), _left_behind_words(items))


def unseen_document(items: Items) -> dict[str, Any] | None:
    """Returns the counts of failing, unseen and tagged items as JSON, or None if nobody keeps notes."""
    if not items.notebook.is_in_use:
        return None
    return _triage_counts(items)._asdict() | {"notices": items.notebook.contents.problems}
