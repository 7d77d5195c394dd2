"""The glyph, word and tone of each state. Colour never carries a meaning alone."""

from rich.text import Text

from evalglass_tui.present.text import chip, line

_STATES = {
    "pass": ("✓", "good"),
    "fail": ("✗", "bad"),
    "blocked": ("■", "warn"),
    "informational": ("·", "muted"),
    "verified": ("✓", "good"),
    "recomputed": ("✓", "good"),
    "no claims": ("·", "muted"),
    "unfinished": ("◌", "warn"),
    "ok": ("✓", "good"),
    "unconfirmed": ("?", "warn"),
    "contradicted": ("≠", "bad"),
    "unreadable": ("!", "bad"),
    "error": ("✗", "bad"),
    "warning": ("▲", "warn"),
    "info": ("·", "muted"),
    "derived": ("◇", "accent"),
    "notice": ("·", "muted"),
    "stale": ("▲", "warn"),
    "promote": ("✓", "good"),
    "review": ("▲", "warn"),
    "reject": ("✗", "bad"),
    "improvement": ("✓", "good"),
    "regression": ("✗", "bad"),
    "inconclusive": ("!", "warn"),
    "within_noise": ("~", "muted"),
    "unresolved": ("?", "muted"),
    "not_comparable": ("≉", "warn"),
    "direction_unknown": ("?", "muted"),
    "best": ("★", "good"),
    "tied": ("~", "muted"),
    "behind": ("▼", "bad"),
    "better": ("▲", "good"),
    "worse": ("▼", "bad"),
    "lost": ("○", "warn"),
    "regained": ("●", "accent"),
    "dropped": ("−", "warn"),
    "added": ("+", "accent"),
    "changed": ("◆", "accent"),
    "same": ("=", "muted"),
    "extra": ("+", "bad"),
}
GATE_IS = {"pass": "passes", "fail": "fails", "blocked": "is blocked", "informational": "is informational"}
"""The verb phrase for each result of a gate, to follow the name of its metric."""


def tone(state: str, trusted: bool = True) -> str:
    """Returns the name of a state's style, such as "good" or "warn". What is not trusted is never green."""
    style = _STATES.get(state, ("", "muted"))[1]
    return "muted" if style == "good" and not trusted else style


def short_word(state: str) -> str:
    """Returns a state's name for a narrow column."""
    return "info" if state == "informational" else state


def glyph(state: str, trusted: bool = True) -> Text:
    return line((_STATES.get(state, ("·",))[0], tone(state, trusted)))


def badge(state: str, trusted: bool = True, word: str = "") -> Text:
    """Returns a state's glyph and name, in its tone. `word` replaces the name."""
    return line(glyph(state, trusted), (f" {word or state.replace('_', ' ')}", tone(state, trusted)))


def loud_badge(state: str, trusted: bool = True, word: str = "") -> Text:
    """Returns a badge in capitals, on a coloured background."""
    return chip(badge(state, trusted, word).plain.upper(), tone(state, trusted))
