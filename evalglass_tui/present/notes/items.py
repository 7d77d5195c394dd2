"""What has been said of an item: in a list, in its detail and in an export."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.text import Text

from evalglass_tui.files.reading import parse_time
from evalglass_tui.model.scores import WITHHELD, Rows
from evalglass_tui.notes.entries import Entry
from evalglass_tui.notes.notebook import ItemNotes, Notebook, Triaged
from evalglass_tui.number_text import timestamp
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import stack
from evalglass_tui.present.listing import Cell, Col, widest
from evalglass_tui.present.passages import long_text
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import first_few, is_or_are, one_line, plural

NOTE_SIGN = "✎"
_UNSEEN = "unseen"
_NARROW, _WIDEST = 13, 36
_MEASURED = 200
_START = 100


def note_columns(items: Items, rows: Rows | None = None) -> list[Col]:
    """Each takes room only if one of these rows, by default of all, has something to show in it."""
    by_row = items.notebook.by_row
    listed = rows[np.isin(rows, list(by_row), kind="table")].tolist() if by_row and rows is not None else by_row
    saids = [by_row[row] for row in listed]
    noted = [said for said in saids if said.tags or said.notes][:_MEASURED]
    least = widest((_marks(said) for said in noted), len(_UNSEEN), _NARROW) if noted else 0
    most = widest((joined(" ", _marks(said), said.note_text[:_START]) for said in noted), least, _WIDEST)
    has_labels = any(said.labels or said.stale_labels for said in saids)
    return [Col("label", len("≠ pass") if has_labels else 0), Col("notes", least, most)]


def note_cells(items: Items, rows: Sequence[int]) -> list[Cell]:
    """For one score, or for all those of an example."""
    notebook = items.notebook
    if not notebook.by_row:
        return [None, None]
    labelled = [row for row in rows if notebook[row].labels or notebook[row].stale_labels]
    label = label_cell(notebook, max(labelled, key=notebook.is_disputed)) if labelled else None
    both = notebook.tags_and_notes_of(rows)
    is_unseen = any(items.flags["failing"][row] and not notebook[row].seen for row in rows)
    is_quotable = both.notes and not items.examples.is_withheld(rows[0])
    start = (one_line(both.notes[-1].value, _START), "muted") if is_quotable else None
    return [label, joined(" · ", (_UNSEEN, "warn") if is_unseen else None, joined(" ", _marks(both), start))]


def _marks(said: ItemNotes) -> Text:
    return joined(" ", *((name, "accent") for name in said.tag_names), (NOTE_SIGN, "accent") if said.notes else None)


def label_cell(notebook: Notebook, row: int) -> Part:
    if (label := notebook[row].label) is None:
        return "stale", "muted"
    return (f"≠ {label}", "warn") if notebook.is_disputed(row) else f"  {label}"


def marks_in_brief(notebook: Notebook, rows: Sequence[int]) -> Text:
    """The tags, and signs of a note and a label, for a row that has no column for them."""
    labels = (f"labelled {label}" for row in rows if (label := notebook[row].label))
    marks = {text.plain: text for row in rows if (text := _marks(notebook[row]))}
    return joined(" ", *marks.values(), *((words, "muted") for words in dict.fromkeys(labels)))


def _when(entry: Entry, said: ItemNotes) -> Text:
    earlier = "" if entry in said.seen else ", of an earlier output"
    return line((f"{timestamp(parse_time(entry.time))[:10]}{earlier}", "muted"))


def _label_words(notebook: Notebook, row: int) -> Text | None:
    said = notebook[row]
    if not said.labels:
        stale = said.stale_labels[-1:]
        return line((f"stale: {stale[0].value} was said of another output or run", "muted")) if stale else None
    verdict = notebook.verdict(row)
    stance: Part = ("the evaluator agrees", "muted") if verdict else ("the item has no score to compare", "muted")
    if notebook.is_disputed(row):
        stance = f"disputed: the evaluator says {verdict}", "warn"
    both_ways = ("also labelled the other way", "warn") if len({one.value for one in said.labels}) > 1 else None
    drawn = ("random", "muted") if said.has_label("random") else None
    return joined("  ", (said.labels[-1].value, "strong"), stance, both_ways, drawn)


def note_facts(notebook: Notebook, row: int, is_withheld: bool = False) -> list[tuple[Part, Piece]]:
    said = notebook[row]
    tags, notes = ({entry.value: entry for entry in entries}.values() for entries in (said.tags, said.notes))
    return [
        ("tags", stack(*(line((tag.value, "accent"), "  ", _when(tag, said)) for tag in tags)) if tags else None),
        *(
            ("note", stack(line((WITHHELD, "muted")) if is_withheld else long_text(note.value), _when(note, said)))
            for note in notes
        ),
        ("label", _label_words(notebook, row)),
    ]


def note_document(notebook: Notebook, rows: Sequence[int], is_withheld: bool = False) -> dict[str, Any]:
    """A note may quote the example, so it is withheld where the text is. Rows labelled both ways give no label."""
    said = notebook.tags_and_notes_of(rows)
    labels = {label for row in rows if (label := notebook[row].label)}
    return {
        "label": labels.pop() if len(labels) == 1 else None,
        "tags": said.tag_names or None,
        "note": None if is_withheld else said.note_text or None,
    }


def triaged(items: Items, metric: str | None = None) -> Triaged:
    return items.notebook.triaged(items.flags["failing"], metric)


def _counts(found: Triaged) -> Text:
    return line(f"{found.failing:,} failing: ", (f"{found.unseen:,} unseen", "strong"))


def _particulars(found: Triaged) -> Text:
    tags = first_few(f"{count:,} {name}" for name, count in found.tags.most_common())
    unknown = f"; {found.outputs_unknown:,} of the seen may have changed, as their outputs are not known"
    return line((unknown, "warn") if found.outputs_unknown else None, (f"; tagged {tags}", "muted") if tags else None)


def _left_behind(items: Items) -> Part:
    count = len({entry.id for entry in items.notebook.left_behind})
    return (f"; {plural(count, 'example')} with notes {is_or_are(count)} gone or edited", "muted") if count else None


def unseen_sentence(items: Items, metric: str) -> Text | None:
    if not items.notebook.is_in_use or not (found := triaged(items, metric)).failing:
        return None
    unseen = f"{found.unseen:,} {is_or_are(found.unseen)} unseen", "strong"
    return line(f"Of its {plural(found.failing, 'failure')}, ", unseen, _particulars(found), ".")


def unseen_words(items: Items) -> Text | None:
    """As in "25 failing: 4 unseen; tagged 15 bug, 6 flaky". None where nobody keeps notes, or nothing fails."""
    if not items.notebook.is_in_use or not (found := triaged(items)).failing:
        return None
    return line(_counts(found), _particulars(found), _left_behind(items))


def notes_line(items: Items | None, agreement: Text | None) -> Text | None:
    """Under the header. In watch mode, agreement with the labels takes the place of the unseen."""
    if items is None or not items.notebook.is_in_use:
        return None
    problems = [(problem, "warn") for problem in items.notebook.contents.problems]
    if agreement or not (found := triaged(items)).failing:
        return joined("  ", agreement, *problems)
    if problems:
        return joined("  ", _counts(found), *problems)
    key = line((" (", "muted"), ("U", "key"), (" lists them)", "muted")) if found.unseen else None
    return line(_counts(found), key, _particulars(found), _left_behind(items))


def unseen_document(items: Items) -> dict[str, Any] | None:
    if not items.notebook.is_in_use:
        return None
    return triaged(items)._asdict() | {"notices": items.notebook.contents.problems}
