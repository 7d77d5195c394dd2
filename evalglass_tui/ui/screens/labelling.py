"""The labelling flow: one item on the whole screen, and one key for each."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.notes.sample import Sample
from evalglass_tui.present.layout import Piece, ends, spaced
from evalglass_tui.present.notes.question import answer_words, blind_detail, question_words
from evalglass_tui.present.scores.detail import item_detail
from evalglass_tui.present.text import line
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.dialogs.prompt import Prompt
from evalglass_tui.ui.keys import hints
from evalglass_tui.ui.note_writer import NoteWriter, Spot
from evalglass_tui.ui.widgets.paint import Bar
from evalglass_tui.ui.widgets.text_view import TextView


class Queue(NamedTuple):
    rows: Sequence[int]
    needed: int | None = None
    """How many labels the corrected rate lacks. None for rows that were not drawn at random."""

    @classmethod
    def drawn(cls, sample: Sample) -> "Queue":
        return cls(sample.to_label(), sample.needed)


class LabellingScreen(ModalScreen[bool]):
    """Gives back whether anything was labelled."""

    BINDINGS = [
        Binding("p", "answer('pass')", "pass"),
        Binding("f", "answer('fail')", "fail"),
        Binding("s,space", "skip", "skip"),
        Binding("b,backspace", "back", "back"),
        Binding("u", "undo", "undo"),
        Binding("N", "note", "note"),
        Binding("l", "switch_queue", "other items"),
        Binding("v", "reveal", "show scores"),
        Binding("escape,q", "quit", "done"),
    ]

    def __init__(self, items: Items, metric: Metric, writer: NoteWriter, queues: Sequence[Queue]) -> None:
        """It starts on the first of the queues."""
        super().__init__()
        self._items, self._metric, self._writer, self._queues = items, metric, writer, list(queues)
        self._written_before = len(writer.written)
        self._place, self._is_revealed, self._view = 0, False, TextView()
        self._answered: set[int] = set()
        """The rows that were drawn and labelled here."""
        self._news = Text()

    @property
    def _queue(self) -> Queue:
        return self._queues[0]

    @property
    def _row(self) -> int | None:
        """None past the last."""
        return self._queue.rows[self._place] if self._place < len(self._queue.rows) else None

    def compose(self) -> ComposeResult:
        yield Bar(self._header, id="header")
        yield self._view
        yield Bar(lambda width: self._news, id="answer")
        yield Bar(lambda width: hints(self, width), id="status")

    def on_mount(self) -> None:
        self._go_to(0, Text())

    def _header(self, width: int) -> Text:
        rows, needed = self._queue
        left = line(("Label ", "heading"), (self._metric.name, "strong"))
        if needed is None:
            where = line(("your list, not random: ", "warn"), f"{min(self._place + 1, len(rows)):,} of {len(rows):,}")
        elif (to_go := needed - len(self._answered)) > 0:
            where = line(("random sample: ", "muted"), f"{to_go:,} to go")
        else:
            where = line(("random sample: ", "muted"), "enough, and more narrow the interval")
        left.truncate(max(width - where.cell_len - 2, len("Label …")), overflow="ellipsis")
        return ends(left, where, width)

    def _content(self) -> Piece:
        if (row := self._row) is None:
            which = "item of the list" if self._queue.needed is None else "item to draw"
            return line(
                f"There is no further {which}. Press Esc to finish" + (", or b to go back." if self._place else ".")
            )
        detail = (item_detail if self._is_revealed else blind_detail)(self._items, row)
        return spaced(question_words(self._metric, self._items.scores.example[row]), detail)

    def _go_to(self, place: int, news: Text) -> None:
        self._place, self._news = place, news
        self._view.show(self._content())
        self.refresh_bindings()
        for bar in self.query(Bar):
            bar.refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_possible = {
            **dict.fromkeys(("answer", "skip", "note"), self._row is not None),
            "back": self._place > 0,
            "undo": len(self._writer.written) > self._written_before,
            "switch_queue": len(self._queues) > 1,
        }
        return is_possible.get(action, True)

    def _complain(self, error: UserError) -> None:
        self._go_to(self._place, line((str(error), "bad")))

    def action_answer(self, label: str) -> None:
        if (row := self._row) is None:
            return
        spot, is_drawn = Spot(self._items, row), self._queue.needed is not None
        try:
            target = spot.target()
            self._writer.write(
                spot, target.labelling(label, "drawn" if is_drawn else None), f"{target.name} labelled {label}"
            )
        except UserError as error:
            self._complain(error)
            return
        self._answered |= {row} if is_drawn else set()
        self._go_to(self._place + 1, answer_words(self._items, row))

    def action_skip(self) -> None:
        if (row := self._row) is not None:
            is_gap = self._queue.needed is not None and row not in self._answered
            cost = ", which widens the corrected interval" if is_gap else ""
            self._go_to(self._place + 1, line((f"Skipped {self._items.scores.example[row]}{cost}.", "muted")))

    def action_back(self) -> None:
        row = self._queue.rows[place := max(self._place - 1, 0)]
        is_answered = any(one.spot.row == row for one in self._writer.written[self._written_before :])
        self._go_to(
            place, answer_words(self._items, row) if is_answered and self._items.notebook[row].label else Text()
        )

    def action_undo(self) -> None:
        try:
            undone = self._writer.undo()
        except UserError as error:
            self._complain(error)
            return
        row, rows = undone.spot.row, self._queue.rows
        if not self._items.notebook[row].has_label("random"):
            self._answered.discard(row)
        self._go_to(rows.index(row) if row in rows else self._place, line((f"Undone: {undone.what}.", "muted")))

    def action_note(self) -> None:
        if (row := self._row) is not None:
            spot, name = Spot(self._items, row), self._items.scores.example[row]

            def save(text: str) -> None:
                self._writer.write(spot, spot.target().noting(text), f"{name} noted")
                self._go_to(self._place, line((f"Noted on {name}.", "muted")))

            self.app.push_screen(Prompt(f"Note on {name}", save))

    def action_switch_queue(self) -> None:
        self._queues.append(self._queues.pop(0))
        rows, needed = self._queue
        self._go_to(
            0 if needed is None else next((n for n, r in enumerate(rows) if r not in self._answered), len(rows)), Text()
        )

    def action_reveal(self) -> None:
        self._is_revealed = not self._is_revealed
        self._go_to(
            self._place, line((f"Scores are {'shown' if self._is_revealed else 'hidden'}; v switches.", "muted"))
        )

    def action_quit(self) -> None:
        if self.app.screen is self:
            self.dismiss(len(self._writer.written) > self._written_before)
