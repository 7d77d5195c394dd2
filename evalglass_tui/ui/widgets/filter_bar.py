"""The filter's input line, with its match count, completions and errors."""

from collections.abc import Callable

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Input

from evalglass_tui.present.layout import join_to_fit
from evalglass_tui.present.text import line
from evalglass_tui.triage.query import QueryError
from evalglass_tui.ui.widgets.paint import Bar

Completer = Callable[[str], list[tuple[str, str]]]
"""Takes the filter's text, and returns each completion with the whole text that choosing it gives."""


class FilterBar(Vertical):
    BINDINGS = [
        Binding("enter", "finish", "keep", tooltip="Keep the filter", priority=True),
        Binding("tab", "complete", "complete", tooltip="Complete the term"),
        Binding("escape", "cancel", "cancel", tooltip="Go back to the filter as it was"),
        Binding("down", "finish", show=False),
    ]

    class Finished(Message):
        """The user has stopped editing the filter, having kept it or cancelled."""

    def __init__(self, complete: Completer) -> None:
        super().__init__()
        self.input = Input(placeholder="filter", select_on_focus=False, compact=True)
        self.input.can_focus = False
        self.input.cursor_blink = False
        self._complete = complete
        self._value_before_edit = ""
        self._summary = Text()
        self.note = Text()
        """The remark under the filter, shown when there is no error and nothing to complete."""
        self._error: QueryError | None = None
        self._completion_cycle: list[str] = []
        """The completed filters that Tab steps through."""

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Bar(lambda width: line(("/", "key")), id="prompt")
            yield self.input
            yield Bar(self._sign_of_more, id="more")
            yield Bar(lambda width: self._summary.copy(), id="summary")
        yield Bar(self._guidance, id="guidance")

    def report(self, summary: Text | None = None, error: QueryError | None = None) -> None:
        """Shows the outcome of filtering: a summary beside the input, and any error under it.

        With no summary, the last one stays.
        """
        self._summary = summary or self._summary
        self._error = error
        self.query_one("#summary").styles.width = self._summary.cell_len + 2
        self.query_one("#guidance").display = bool(error or self.note) or self.input.can_focus
        for bar in self.query(Bar):
            bar.refresh()

    def edit(self) -> None:
        """Focuses the input, with the cursor placed for a new term."""
        self._value_before_edit = self.input.value
        with self.input.prevent(Input.Changed):
            self.input.value = f"{self._value_before_edit.rstrip()} ".lstrip()
        self.input.can_focus = True
        self.screen.set_focus(self.input)
        self.input.action_end()
        self.report(error=self._error)

    def on_click(self) -> None:
        if not self.input.can_focus:
            self.edit()

    def on_descendant_blur(self) -> None:
        if not self.input.has_focus and self.screen.focused is not None:
            self.input.can_focus = False
            self.input.action_home()
            self.report(error=self._error)

    def on_resize(self) -> None:
        self.query_one("#more").refresh()

    def _sign_of_more(self, _: int) -> Text:
        """Returns an ellipsis if the filter is cut, so that a term which is out of sight cannot be missed."""
        is_cut = cell_len(self.input.value.rstrip()) > self.input.size.width
        return line("…" if is_cut and not self.input.has_focus else "")

    def _guidance(self, width: int) -> Text:
        """Returns the line under the input: the error, the note or the completions."""
        candidates = self._complete(self.input.value) if self.input.has_focus else []
        # A half-typed word that can still be completed is not yet a mistake.
        if self._error and not (candidates and self._error.span[1] == len(self.input.value)):
            return self._error_line(self._error)
        is_mid_term = self.input.has_focus and not self.input.value.endswith(" ")
        if self.note and not (candidates and is_mid_term):
            return line("  ", join_to_fit([(0, self.note)], width - 2))
        offered = [(place, (name, "accent" if place == 0 else "muted")) for place, (name, _) in enumerate(candidates)]
        return line("  ", join_to_fit(offered, width - 2))

    def _error_line(self, error: QueryError) -> Text:
        """Returns carets under the faulty part of the filter, with the cause before them if it fits, or else after."""
        start, end = error.span
        indent = 2 + cell_len(self.input.value[:start]) - self.input.scroll_offset.x
        carets = "^" * cell_len(self.input.value[start:end])
        cause = error.cause
        if len(cause) < indent:
            return line((f"{cause} ".rjust(indent) + carets, "bad"))
        return line((" " * max(indent, 0) + f"{carets} {cause}", "bad"))

    def action_complete(self) -> None:
        """Completes the last term. Pressed again, it moves on to the next candidate."""
        value = self.input.value
        completed_values = [text for _, text in self._complete(self.input.value)]
        if value in self._completion_cycle and len(self._completion_cycle) > 1:
            next_index = (self._completion_cycle.index(value) + 1) % len(self._completion_cycle)
            self.input.value = self._completion_cycle[next_index]
        elif completed_values:
            self._completion_cycle = completed_values
            self.input.value = completed_values[0]
        self.input.action_end()

    def action_finish(self) -> None:
        self.post_message(self.Finished())

    def action_cancel(self) -> None:
        self.input.value = self._value_before_edit
        self.action_finish()
