"""The dialog that asks where to write the items in view."""

from pathlib import Path
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from evalglass_tui.files.paths import exists
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import stack
from evalglass_tui.present.text import line
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.text_view import TextView
from evalglass_tui.wording import plural

_EXPORT_SUFFIXES = (".jsonl", ".csv")


class Destination(NamedTuple):
    """The file to export to, and whether forbidden text goes into it."""

    path: Path
    include_forbidden: bool


class ExportDialog(Dialog[Destination]):
    """Asks for the file to export to. Replacing a file takes a second Enter."""

    BINDINGS = [
        Binding("enter", "write", "write", priority=True),
        Binding("ctrl+f", "toggle_forbidden", "forbidden text", priority=True),
    ]

    def __init__(self, count: int, has_forbidden: bool, include_forbidden: bool) -> None:
        super().__init__(f"Export {plural(count, 'item')}")
        self._has_forbidden = has_forbidden
        self._include_forbidden = include_forbidden
        self._input = Input("items.jsonl", compact=True)
        self._advice = TextView()
        self._warned_about: Path | None = None

    def compose_body(self) -> ComposeResult:
        yield self._input
        yield self._advice

    def on_input_changed(self) -> None:
        self._warned_about = None
        self._show_advice()

    def _show_advice(self, warning: str = "") -> None:
        forbidden: Piece = None
        if self._has_forbidden:
            fate = "included" if self._include_forbidden else "left out"
            forbidden = line((f"Text of forbidden sources is {fate}.", "warn"))
        naming_hint = line((f"End the name in .jsonl or .csv. It is relative to {Path.cwd()}.", "muted"))
        self._advice.show(stack(line((warning, "bad")) if warning else naming_hint, forbidden))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "toggle_forbidden" or self._has_forbidden

    def action_toggle_forbidden(self) -> None:
        self._include_forbidden = not self._include_forbidden
        self._show_advice()

    def action_write(self) -> None:
        name = self._input.value.strip()
        path = Path.home() / name[2:] if name.startswith("~/") else Path(name)
        if path.suffix.lower() not in _EXPORT_SUFFIXES:
            self._show_advice("The name must end in .jsonl or .csv.")
        elif exists(path) and self._warned_about != path:
            self._warned_about = path
            self._show_advice(f"{path} exists. Press Enter again to replace it, or change the name.")
        else:
            self.dismiss(Destination(path, self._include_forbidden))
