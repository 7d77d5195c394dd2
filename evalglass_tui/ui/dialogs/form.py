"""The dialog for a `Form`: fields to edit, and what follows from them. It writes nothing."""

from itertools import chain

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Label, Select

from evalglass_tui.errors import UserError
from evalglass_tui.present.text import line
from evalglass_tui.present.views import Form, FormField
from evalglass_tui.ui.clipboard import copy
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.text_view import TextView

_FIELDS_PER_ROW = 2


class FormDialog(Dialog[None]):
    BINDINGS = [
        Binding("tab", "app.focus_next", "next field"),
        Binding("ctrl+y", "copy", "copy these settings", priority=True),
    ]

    def __init__(self, form: Form) -> None:
        super().__init__(form.title)
        self._form = form
        self._editors = list(map(_editor_for, form.fields))
        self._outcome = TextView()
        self._to_copy = ""

    def compose_body(self) -> ComposeResult:
        labels = [Label(line(field.label)) for field in self._form.fields]
        pairs = list(zip(labels, self._editors, strict=True))
        for start in range(0, len(pairs), _FIELDS_PER_ROW):
            yield Horizontal(*chain(*pairs[start : start + _FIELDS_PER_ROW]), classes="fields")
        yield self._outcome

    def on_input_changed(self) -> None:
        self._show_outcome()

    def on_select_changed(self) -> None:
        self._show_outcome()

    def _show_outcome(self) -> None:
        try:
            words, self._to_copy = self._form.answer([str(editor.value) for editor in self._editors])
        except UserError as error:
            words = line((str(error), "bad"))
            self._to_copy = ""
        self._outcome.show(words)

    def action_copy(self) -> None:
        if self._to_copy:
            copy(self.app, self._to_copy, "these settings")


def _editor_for(field: FormField) -> Input | Select[str]:
    if not field.options:
        return Input(field.value, compact=True)
    options = [(line(label), value) for value, label in field.options.items()]
    return Select(options, value=field.value, allow_blank=False, compact=True)
