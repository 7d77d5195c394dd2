"""The labelling screen: one item at a time fills it, and one key labels that item."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.notes.sample import Draw, Sample
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import left_and_right, spaced
from evalglass_tui.present.notes.question import (
    answer_words,
    blind_detail,
    has_a_long_rubric,
    question_words,
    why_output_is_unsaved,
)
from evalglass_tui.present.scores.detail import item_detail
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.dialogs.base import ClosesOnce, Prompt
from evalglass_tui.ui.keys import hints
from evalglass_tui.ui.note_writer import ItemAtCursor, NoteWriter
from evalglass_tui.ui.widgets.paint import Bar
from evalglass_tui.ui.widgets.text_view import TextView
from evalglass_tui.wording import plural

_MOST_PASSED_OVER = 500


class Queue(NamedTuple):
    """The rows to label, in the order in which they are shown."""

    rows: Sequence[int]
    draw: Draw | None = None
    """The random draw that the rows come from, or None if they were not drawn at random."""

    @classmethod
    def drawn(cls, sample: Sample) -> "Queue":
        """Returns the queue of a random sample."""
        return cls(sample.rows_to_label(), sample.draw)

    def first_with_an_output(self, items: Items, start: int = 0) -> int:
        """Returns the first place from `start` on whose output can be shown, or the end of the queue.

        Nobody can judge an output that was never saved. After a long row of those, it takes it that all the rest are.
        """
        places = range(start, min(start + _MOST_PASSED_OVER, len(self.rows)))
        return next((place for place in places if not why_output_is_unsaved(items, self.rows[place])), len(self.rows))


class LabellingScreen(ModalScreen[bool], ClosesOnce[bool]):
    """Asks for a label on each item of a queue. Its result is whether it wrote any label or note."""

    BINDINGS = [
        Binding("p", "answer('pass')", "pass"),
        Binding("f", "answer('fail')", "fail"),
        Binding("s,space", "skip", "skip"),
        Binding("b,backspace", "back", "back"),
        Binding("u", "undo", "undo"),
        Binding("N", "note", "note"),
        Binding("l", "switch_queue", "other items"),
        Binding("r", "rubric", "rubric"),
        Binding("v", "reveal", "show scores"),
        Binding("escape,q", "quit", "done"),
    ]

    def __init__(self, items: Items, metric: Metric, writer: NoteWriter, queues: Sequence[Queue]) -> None:
        """Makes a screen that starts on the first of the queues. The user can switch to the others."""
        super().__init__()
        self._items = items
        self._metric = metric
        self._writer = writer
        self._queues = list(queues)
        self._edits_at_start = len(writer.written)
        self._place = 0
        self._is_revealed = False
        self._has_whole_rubric = False
        self._view = TextView()
        self._rows_with_scores_shown: set[int] = set()
        self._feedback = Text()

    @property
    def _queue(self) -> Queue:
        return self._queues[0]

    @property
    def _row(self) -> int | None:
        """The row of the item on screen, or None past the end of the queue."""
        return self._queue.rows[self._place] if self._place < len(self._queue.rows) else None

    @property
    def _has_written(self) -> bool:
        return len(self._writer.written) > self._edits_at_start

    def compose(self) -> ComposeResult:
        yield Bar(self._header, id="header")
        yield self._view
        yield Bar(lambda width: self._feedback, id="answer")
        yield Bar(lambda width: hints(self, width), id="status")

    def on_mount(self) -> None:
        self._go_on(0, Text())

    def _header(self, width: int) -> Text:
        left = line(("Label ", "heading"), (self._metric.name, "strong"))
        progress = self._progress_words()
        left.truncate(max(width - progress.cell_len - 2, len("Label …")), overflow="ellipsis")
        return left_and_right(left, progress, width)

    def _progress_words(self) -> Text:
        rows, draw = self._queue
        if draw is None:
            return line(("your list, not random: ", "warn"), f"{min(self._place + 1, len(rows)):,} of {len(rows):,}")
        sample = Sample(self._items.notebook, draw)
        words = (
            f"{sample.labels_needed:,} to go"
            if sample.labels_needed
            else f"{len(sample.labelled):,} labels, which is enough"
        )
        has_skipped = sample.labels_needed and any(not self._items.notebook[row].labels for row in rows[: self._place])
        warning = (", some of them skipped", "warn") if has_skipped and (sample.left_out or self._row is None) else None
        return line(("random sample: ", "muted"), words, warning)

    def _content(self) -> Piece:
        if (row := self._row) is None:
            which = "item of the list" if self._queue.draw is None else "item to draw"
            ending = ", or b to go back." if self._place else "."
            return line(f"There is no further {which}. Press Esc to finish{ending}")
        if self._is_revealed:
            self._rows_with_scores_shown.add(row)
            detail = item_detail(self._items, row)
        else:
            detail = blind_detail(self._items, row)
        return spaced(question_words(self._metric, self._items.scores.example[row], self._has_whole_rubric), detail)

    def _go_to(self, place: int, feedback: Text) -> None:
        """Shows the item at this place in the queue, with a line of feedback on the last key under it."""
        self._place = place
        self._feedback = feedback
        self._view.show(self._content())
        self.refresh_bindings()
        for bar in self.query(Bar):
            bar.refresh()

    def _go_on(self, start: int, feedback: Text) -> None:
        """Shows the first item from this place on that has an output to judge."""
        place = self._queue.first_with_an_output(self._items, start)
        passed_over = (
            (f"Passed over {plural(place - start, 'item')} with no saved output.", "warn") if place > start else None
        )
        self._go_to(place, join_parts("  ", passed_over, feedback))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_possible = {
            **dict.fromkeys(("answer", "skip", "note"), self._row is not None),
            "back": self._place_before() is not None,
            "rubric": has_a_long_rubric(self._metric),
            "undo": self._has_written,
            "switch_queue": len(self._queues) > 1,
        }
        return is_possible.get(action, True)

    def _show_error(self, error: UserError) -> None:
        self._go_to(self._place, line((str(error), "bad")))

    def action_answer(self, label: str) -> None:
        if (row := self._row) is None:
            return
        item = ItemAtCursor(self._items, row)
        is_drawn = self._queue.draw is not None
        try:
            target = item.target()
            entries = target.label_entries(label, is_drawn, saw_score=row in self._rows_with_scores_shown)
            self._writer.write(item, entries, f"{target.name} labelled {label}")
        except UserError as error:
            self._show_error(error)
            return
        self._rows_with_scores_shown.add(row)
        self._go_on(self._place + 1, answer_words(self._items, row))

    def action_skip(self) -> None:
        if (row := self._row) is not None:
            is_gap = self._queue.draw is not None and not self._items.notebook[row].has_label("random")
            cost = ", which widens the corrected interval" if is_gap else ""
            self._go_on(self._place + 1, line((f"Skipped {self._items.scores.example[row]}{cost}.", "muted")))

    def _place_before(self) -> int | None:
        """Returns the place of the last item before this one that has an output to judge."""
        earlier = range(self._place - 1, max(self._place - 1 - _MOST_PASSED_OVER, -1), -1)
        return next(
            (place for place in earlier if not why_output_is_unsaved(self._items, self._queue.rows[place])), None
        )

    def action_rubric(self) -> None:
        self._has_whole_rubric = not self._has_whole_rubric
        self._go_to(self._place, self._feedback)

    def action_back(self) -> None:
        if (place := self._place_before()) is None:
            return
        row = self._queue.rows[place]
        is_answered = row in self._rows_with_scores_shown and self._items.notebook[row].label
        self._go_to(place, answer_words(self._items, row) if is_answered else Text())

    def action_undo(self) -> None:
        try:
            undone = self._writer.undo()
        except UserError as error:
            self._show_error(error)
            return
        row = undone.item.row
        rows = self._queue.rows
        place = rows.index(row) if row in rows else self._place
        self._go_to(place, line((f"Undone: {undone.description}.", "muted")))

    def action_note(self) -> None:
        if (row := self._row) is not None:
            item = ItemAtCursor(self._items, row)
            name = self._items.scores.example[row]

            def save(text: str) -> None:
                self._writer.write(item, item.target().note_entries(text), f"{name} noted")
                self._go_to(self._place, line((f"Noted on {name}.", "muted")))

            self.app.push_screen(Prompt(f"Note on {name}", save))

    def action_switch_queue(self) -> None:
        self._queues.append(self._queues.pop(0))
        rows, draw = self._queue
        notebook = self._items.notebook
        to_do = (place for place, row in enumerate(rows) if not (draw and notebook[row].has_label("random")))
        self._go_on(next(to_do, len(rows)), Text())

    def action_reveal(self) -> None:
        self._is_revealed = not self._is_revealed
        state = "shown" if self._is_revealed else "hidden"
        self._go_to(self._place, line((f"Scores are {state}; v switches.", "muted")))

    def action_quit(self) -> None:
        self.dismiss(self._has_written)
