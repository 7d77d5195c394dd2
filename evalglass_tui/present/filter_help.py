"""The filter language on a card."""

from evalglass_tui.present.layout import Piece, facts, section
from evalglass_tui.present.text import line

_TERMS = [
    ("metric: id: code:", "items with that value; also status: severity: meta.KEY:"),
    ("value<0.5", "also <= > >= =; counting items only"),
    ("is:failing", "on the wrong side; is:unscored for items that do not count"),
    ("is:worse", "in a diff; also better, lost, regained, dropped, added, changed, edited, duplicate"),
    ('word "a b" /re/', "text in the id, input, output, reference, diagnostics or rationale"),
    ("-term a,b pre*", "not; either; wildcard. All terms must hold."),
]


def filter_help() -> Piece:
    return section("Filters", facts((line((term, "key")), meaning) for term, meaning in _TERMS))
