"""The help dialog: the keys of the pane in focus, the filter language, and what the signs mean."""

from collections.abc import Sequence
from typing import Any

from textual.dom import DOMNode
from textual.screen import Screen

from evalglass_tui.present.badges import badge
from evalglass_tui.present.layout import SideBySide, facts, section, spaced
from evalglass_tui.present.presenter import Signs
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.triage.example_text import SHAPES
from evalglass_tui.ui.dialogs.base import Note
from evalglass_tui.ui.keys import active_binding_groups, key_name, long_description
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.widgets.table import Table
from evalglass_tui.ui.widgets.text_view import TextView

_COMMON_SIGNS: Signs = [
    (badge("verified"), "the digests hold, and every claim recomputes"),
    (badge("recomputed"), "the same for a log, which has no digests"),
    (badge("no claims"), "the file holds only raw scores, so there is nothing to check"),
    (badge("unconfirmed"), "nothing disagrees, but something could not be recomputed"),
    (badge("contradicted"), "the run disagrees with its own data"),
    (("pooled", "muted"), "the item goes into a figure such as BLEU, and has no score of its own"),
    (line(("≠ fail", "warn"), " ", ("✎", "accent")), "a label that the evaluator disputes; a note"),
    ("✓✓·┊✗", "an item in each run, oldest first; · has no score, and ┊ is an edit or a change of scoring"),
]
_FILTER_TERMS = [
    ("metric: id: code:", "items with that value; also status: severity: meta.KEY:"),
    ("value<0.5 meta.KEY>4", "by number; also <= >= = !="),
    ("is:failing", "on the wrong side; is:unscored for items that do not count"),
    ("is:broke", "by its past; also fixed, flaky, chronic, steady"),
    ("tag:bug is:unseen", "by your notes; also is:noted is:labelled is:disputed label:pass,fail,random,stale"),
    ("is:worse", "in a diff; also better, lost, regained, dropped, added, changed, edited, duplicate"),
    ('word "a b" /re/', "text anywhere in the item, in any letter case"),
    ("input:TEXT", "in that field only; also output: reference: context: output.KEY:"),
    ("input~word", "whole words only"),
    ("input.length>200", "by characters"),
    ("input.has:url", f"also {', '.join(shape for shape in SHAPES if shape != 'url')}"),
    ("-term a,b pre*", "not; either; wildcard. All terms must hold."),
    ("term OR term", "either of two terms"),
]


def help_for(screen: Screen[Any], pane: Pane[Any], tabs: Sequence[str], signs: Signs) -> Note:
    """Returns the help dialog for the pane in view. `signs` are explained after those that every screen has."""
    groups: dict[str, list[tuple[Part, Part]]] = {pane.TITLE: [], "Moving": [], "Everywhere": []}
    for entries in active_binding_groups(screen):
        group = _group_title(entries[0].node, pane)
        keys = " ".join(dict.fromkeys(key_name(screen, entry.binding) for entry in entries))
        groups[group].append((line((keys, "key")), long_description(entries[0].binding)))
    pane_keys, moving_keys, global_keys = (section(title, facts(keys)) for title, keys in groups.items())
    tab_keys = join_parts("  ", *(line((str(number), "key"), f" {title}") for number, title in enumerate(tabs, 1)))
    columns = SideBySide([spaced(pane_keys, moving_keys), global_keys], least_width=44)
    terms = facts((line((term, "key")), meaning) for term, meaning in _FILTER_TERMS)
    filters = section("Filters", terms) if pane.has_item_filter else None
    return Note(
        "Help",
        spaced(
            tab_keys if len(tabs) > 1 else None, columns, filters, section("Signs", facts([*_COMMON_SIGNS, *signs]))
        ),
    )


def _group_title(node: DOMNode, pane: Pane[Any]) -> str:
    """Returns the heading under which a node's keys are listed."""
    if isinstance(node, Pane):
        return pane.TITLE
    return "Moving" if isinstance(node, Table | TextView) else "Everywhere"
