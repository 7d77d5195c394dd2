"""Key bindings as words, for the hint line, the help and the command palette."""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

from rich.text import Text
from textual.binding import ActiveBinding, Binding
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Input

from evalglass_tui.present.layout import join_to_fit
from evalglass_tui.present.text import line
from evalglass_tui.ui.widgets.paint import clickable

_ALWAYS_HINTED = ("app.help", "app.quit", "help", "quit", "back")
_KEYS_THAT_INPUTS_TAKE = ("slash", "minus", "plus", "equals_sign")


@runtime_checkable
class _ChoosesItsHints(Protocol):
    """A pane that keeps some of its actions off the hint line while they are of no use. Their keys still work."""

    def is_worth_a_hint(self, action: str) -> bool: ...


def long_description(binding: Binding) -> str:
    """Returns what a binding does, capitalised, for the help and the palette.

    A binding on the hint line has a short description, and keeps the long one in its tooltip.
    """
    words = binding.tooltip or binding.description
    return words[:1].upper() + words[1:]


def key_name(screen: Screen[Any], binding: Binding) -> str:
    """Returns a binding's key as it is shown to the user, such as `ctrl+p`."""
    name = screen.app.get_key_display(binding)
    return "enter" if binding.key == "enter" else name.replace("^", "ctrl+")


def active_binding_groups(screen: Screen[Any]) -> list[list[ActiveBinding]]:
    """Returns the bindings that can be pressed now, grouped by action, those of the innermost widget first."""
    by_action: dict[tuple[DOMNode, str], list[ActiveBinding]] = {}
    for entry in screen.active_bindings.values():
        if entry.enabled and entry.binding.description and not entry.binding.system:
            by_action.setdefault((entry.node, entry.binding.action), []).append(entry)
    return list(by_action.values())


def hints(screen: Screen[Any], width: int) -> Text:
    """Returns the line of clickable key hints, with as many of them as fit."""
    shown = [entries[0].binding for entries in active_binding_groups(screen) if _is_hinted(entries[0])]
    if isinstance(screen.focused, Input):
        shown = [binding for binding in shown if binding.key not in _KEYS_THAT_INPUTS_TAKE]
    parts = [(_hint_rank(binding, place), _hint(screen, binding)) for place, binding in enumerate(shown, 1)]
    return join_to_fit(parts, width)


def _is_hinted(entry: ActiveBinding) -> bool:
    return entry.binding.show and (
        not isinstance(entry.node, _ChoosesItsHints) or entry.node.is_worth_a_hint(entry.binding.action)
    )


def _hint_rank(binding: Binding, place: int) -> int:
    """Returns a hint's rank for `fit`, which leaves out the highest ranks first and always keeps 0."""
    if binding.action in _ALWAYS_HINTED:
        return 0
    return 1 if binding.key == "slash" else place


def _hint(screen: Screen[Any], binding: Binding) -> Text:
    words = line((key_name(screen, binding), "key"), (f" {binding.description}", "muted"))
    return clickable(words, f"app.simulate_key({binding.key!r})")


def declared_bindings(node: DOMNode) -> Iterator[Binding]:
    """Returns the bindings that our own classes give a node, one per action, whether or not it has the focus."""
    by_action = {
        binding.action: binding
        for owner in reversed(type(node).__mro__)
        if owner.__module__.startswith(__package__)
        for binding in vars(owner).get("BINDINGS", ())
    }
    return (binding for binding in by_action.values() if binding.description)
