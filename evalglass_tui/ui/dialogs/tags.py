"""The menu that tags or labels an item with one key."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.notes.edits import Target
from evalglass_tui.notes.entries import USUAL_TAGS
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import SideBySide, facts, section
from evalglass_tui.present.text import Part, line
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.text_view import TextView

_KEYS = 9


class Choice(NamedTuple):
    action: Literal["tag", "untag", "new tag", "label", "clear"]
    value: str = ""


class TagMenu(Dialog[Choice]):
    BINDINGS = [
        *(Binding(str(number + 1), f"tag({number})", show=False) for number in range(_KEYS)),
        Binding("t", "choose('new tag', '')", show=False),
        Binding("p", "choose('label', 'pass')", show=False),
        Binding("f", "choose('label', 'fail')", show=False),
        Binding("c", "choose('clear', '')", "clear its tags, notes and label"),
    ]

    def __init__(self, target: Target) -> None:
        super().__init__(target.title)
        self._target = target
        own = sorted(target.notebook.tag_names[:_KEYS])  # by name, or a tag's key would change as it is used
        has = (name for said in target.said for name in said.tag_names)
        others = [name for name in dict.fromkeys([*has, *own]) if name not in USUAL_TAGS]
        self._tags: Sequence[str] = [*USUAL_TAGS, *sorted(others[: _KEYS - len(USUAL_TAGS)])]

    def compose_body(self) -> ComposeResult:
        def entries(rows: Sequence[tuple[str, Part]]) -> Piece:
            return facts((line((key, "key")), line(words)) for key, words in rows)

        def offer(tag: str) -> Part:
            return line(tag, (" (take it off)", "muted") if self._target.is_already_said("tag", tag) else None)

        tags = [(str(number), offer(tag)) for number, tag in enumerate(self._tags, 1)]
        labels = section("Label its output", entries([("p", "pass"), ("f", "fail")])) if self._target.metric else None
        yield TextView(SideBySide([section("Tag it", entries([*tags, ("t", "a tag of your own")])), labels], 30))

    def action_tag(self, place: int) -> None:
        if place < len(self._tags):
            tag = self._tags[place]
            self.dismiss(Choice("untag" if self._target.is_already_said("tag", tag) else "tag", tag))

    def action_choose(self, action: Literal["new tag", "label", "clear"], value: str) -> None:
        if action != "label" or self._target.metric:
            self.dismiss(Choice(action, value))
