"""Numbers, times and paths as people read them. A value keeps its own unit, and is never made a percentage."""

import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from evalglass_tui.model.measurement import Interval

ABSENT = "—"


def number(value: float | None, extra_places: int = 0) -> str:
    if value is None:
        return ABSENT
    size = abs(value)
    if size >= 1e12 or 0 < size < 0.0005:
        text = f"{value:.{1 + extra_places}e}"
    else:
        places = 3 if size < 10 else 2 if size < 100 else 1 if size < 10_000 else 0
        text = f"{value + 0.0:,.{places + extra_places}f}"
    return text.replace("-", "−")


def setting(value: float) -> str:
    """A number that someone typed, such as a threshold, with all its digits and no more."""
    return f"{value:.12g}".replace("-", "−")


def beside(value: float, other: float) -> str:
    """With enough digits that rounding does not put it on, or across, the number that it is compared with."""
    for extra in range(14):
        text = number(value, extra)
        shown = float(text.replace("−", "-").replace(",", ""))
        if (shown > other, shown < other) == (value > other, value < other):
            return text
    return repr(value)


def told_apart(first: float, second: float) -> tuple[str, str]:
    """With enough digits that two different numbers do not read the same."""
    both = ((number(first, extra), number(second, extra)) for extra in range(14))
    return next((texts for texts in both if texts[0] != texts[1]), (number(first), number(second)))


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value and value > 0 else number(value)


def span(interval: Interval | None) -> str:
    if interval is None:
        return "no interval"
    return f"{number(interval.lower)}{' to ' if interval.lower < 0 else '–'}{number(interval.upper)}"


def share(fraction: float) -> str:
    """A share of items. Only none is 0% and only all is 100%."""
    if 0 < fraction < 0.0005:
        return "<0.1%"
    if 0.9995 <= fraction < 1:
        return ">99.9%"
    return f"{fraction:.1%}".replace(".0%", "%")


def ago(moment: float | None) -> str:
    if moment is None:
        return ""
    seconds = time.time() - moment
    if not -60 < seconds < 30 * 86_400:
        return timestamp(moment)[:10]
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{int(seconds // size)} {unit} ago"
    return "just now"


def timestamp(moment: float | None) -> str:
    try:
        return ABSENT if moment is None else datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M")
    except (OverflowError, ValueError, OSError):
        return ABSENT


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def short_path(path: Path) -> str:
    with suppress(ValueError, OSError):
        return str(path.relative_to(Path.cwd()))
    return str(path)
