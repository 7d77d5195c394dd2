"""The dialogs that ask where to write what is in view, as a list of items or as a report."""

from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from evalglass_tui.files.paths import REPORT_SUFFIXES, exists
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import stack
from evalglass_tui.present.text import line
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.text_view import TextView


class Destination(NamedTuple):
    """The file to write, and which text goes into it."""

    path: Path
    include_forbidden: bool
    with_text: bool = True


class ExportDialog(Dialog[Destination]):
    """Asks for the file to export to. Replacing a file takes a second Enter."""

    BINDINGS = [
        Binding("enter", "write", "write", priority=True),
        Binding("ctrl+f", "toggle_forbidden", "forbidden text", priority=True),
    ]

    FIRST_NAME = "items.jsonl"
    SUFFIXES: tuple[str, ...] = (".jsonl", ".csv")

    def __init__(self, title: str, has_forbidden: bool, include_forbidden: bool) -> None:
        super().__init__(title)
        self._has_forbidden = has_forbidden
        self._include_forbidden = include_forbidden
        self._input = Input(self.FIRST_NAME, compact=True)
        self._advice = TextView()
        self._warned_about: Path | None = None

    def compose_body(self) -> ComposeResult:
        yield self._input
        yield self._advice

    def on_input_changed(self) -> None:
        self._warned_about = None
        self._show_advice()

    def _show_advice(self, warning: str = "") -> None:
        naming_hint = f"End the name in {' or '.join(self.SUFFIXES)}. It is relative to {Path.cwd()}."
        self._advice.show(stack(line((warning, "bad") if warning else (naming_hint, "muted")), self._about_the_text()))

    def _about_the_text(self) -> Piece:
        fate = "included" if self._include_forbidden else "left out"
        return line((f"Text of forbidden sources is {fate}.", "warn")) if self._has_forbidden else None

    def _destination(self, path: Path) -> Destination:
        return Destination(path, self._include_forbidden)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "toggle_forbidden" or self._has_forbidden

    def action_toggle_forbidden(self) -> None:
        self._include_forbidden = not self._include_forbidden
        self._show_advice()

    def action_write(self) -> None:
        name = self._input.value.strip()
        path = Path.home() / name[2:] if name.startswith("~/") else Path(name)
        if path.suffix.lower() not in self.SUFFIXES:
            self._show_advice(f"The name must end in {' or '.join(self.SUFFIXES)}.")
        elif exists(path) and self._warned_about != path:
            self._warned_about = path
            self._show_advice(f"{path} exists. Press Enter again to replace it, or change the name.")
        else:
            self.dismiss(self._destination(path))


class ReportDialog(ExportDialog):
    """Asks for the file to write a report to, and whether it is to hold the examples' text."""

    BINDINGS = [Binding("ctrl+t", "toggle_text", "text or none", priority=True)]
    FIRST_NAME = "report.html"
    SUFFIXES = REPORT_SUFFIXES
    _with_text = True

    def _about_the_text(self) -> Piece:
        if not self._with_text:
            return line("It will hold ids and numbers, and no example's text.")
        return stack(line("It will hold the examples' text, transcripts and notes."), super()._about_the_text())

    def _destination(self, path: Path) -> Destination:
        return Destination(path, self._include_forbidden and self._with_text, self._with_text)

    def action_toggle_text(self) -> None:
        self._with_text = not self._with_text
        self._show_advice()
