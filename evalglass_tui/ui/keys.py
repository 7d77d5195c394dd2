"""Key bindings as words, for the hint line, the help and the command palette."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text
from textual.binding import ActiveBinding, Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Input

from evalglass_tui.present.layout import fit
from evalglass_tui.present.text import line
from evalglass_tui.ui.widgets.paint import clickable

_ALWAYS_HINTED = ("app.help", "app.quit", "help", "quit", "back")
_TYPED = ("slash", "minus", "plus", "equals_sign")


def describe(binding: Binding) -> str:
    """A hinted binding has a short description, and the long one in its tooltip."""
    words = binding.tooltip or binding.description
    return words[:1].upper() + words[1:]


def key_name(screen: Screen[Any], binding: Binding) -> str:
    name = screen.app.get_key_display(binding)
    return "enter" if binding.key == "enter" else name.replace("^", "ctrl+")


def active(screen: Screen[Any]) -> list[list[ActiveBinding]]:
    """What can be pressed now, innermost widget first, with the keys of one action together."""
    by_action: dict[tuple[DOMNode, str], list[ActiveBinding]] = {}
    for entry in screen.active_bindings.values():
        if entry.enabled and entry.binding.description and not entry.binding.system:
            by_action.setdefault((entry.node, entry.binding.action), []).append(entry)
    return list(by_action.values())


def hints(screen: Screen[Any], width: int) -> Text:
    shown = [entries[0].binding for entries in active(screen) if entries[0].binding.show]
    if isinstance(screen.focused, Input):
        shown = [binding for binding in shown if binding.key not in _TYPED]
    parts = [
        (
            0 if binding.action in _ALWAYS_HINTED else 1 if binding.key == "slash" else place,
            clickable(
                line((key_name(screen, binding), "key"), (f" {binding.description}", "muted")),
                f"app.simulate_key({binding.key!r})",
            ),
        )
        for place, binding in enumerate(shown, 1)
    ]
    return fit(parts, width)


def declared(node: DOMNode) -> Iterator[Binding]:
    """A node's own bindings, whether or not it has the focus. One per action."""
    by_action = {
        binding.action: binding
        for owner in reversed(type(node).__mro__)
        if owner.__module__.startswith(__package__)
        for binding in vars(owner).get("BINDINGS", ())
    }
    return (binding for binding in by_action.values() if binding.description)
