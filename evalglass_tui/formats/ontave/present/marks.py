"""A task's mark, or how an expectation was matched, drawn like the nearest state that all formats have."""

from rich.text import Text

from evalglass_tui.present.badges import badge

_DRAWN_LIKE = {
    "new_capability": "better",
    "kept": "same",
    "regressed": "worse",
    "still_failing": "fail",
    "not_run": "lost",
    "matched": "ok",
    "missed": "fail",
}


def mark_badge(state: str, trusted: bool = True, word: str = "") -> Text:
    return badge(_DRAWN_LIKE.get(state, state), trusted, word or state.replace("_", " "))
