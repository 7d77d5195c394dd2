"""Numbers and times as people read them. A value keeps its own unit, and is never made a percentage."""

import time
from contextlib import suppress
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext

from evalglass_tui.model.measurement import Interval
from evalglass_tui.stats.estimates import TOLERANCE

NO_VALUE = "—"
_SMALL, _TINY, _HUGE = 0.01, 1e-6, 1e12


def number(value: float | None, extra_places: int = 0) -> str:
    """Three decimals. A large number has fewer, and a small one up to three significant digits."""
    if value is None:
        return NO_VALUE
    size = abs(value)
    if not size < _HUGE or 0 < size < _TINY:
        return f"{value:.{1 + extra_places}e}".replace("-", "−")
    if 0 < size < _SMALL:
        return _fixed(value, 2 - Decimal(size).adjusted() + extra_places).rstrip("0")
    return _fixed(value, (3 if size < 10 else 2 if size < 100 else 1 if size < 10_000 else 0) + extra_places)


def _fixed(value: float | Decimal, places: int) -> str:
    """Rounded as people do by hand: 63/80 is 0.788, although the nearest float is just under 0.7875."""
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{Decimal(str(value)):z,.{places}f}".replace("-", "−")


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
    both = (
        (number(first, extra), number(second, extra)) for extra in range(14 if abs(first - second) > TOLERANCE else 0)
    )
    return next((texts for texts in both if texts[0] != texts[1]), (number(first), number(second)))


def signed(value: float | None) -> str:
    return f"+{number(value)}" if value and value > 0 else number(value)


def span(interval: Interval | None) -> str:
    if interval is None:
        return "no interval"
    ends = interval.lower, interval.upper
    # Beside a larger end, a small one needs no more decimals, unless it would then read as zero.
    is_coarse = max(map(abs, ends)) >= _SMALL
    lower, upper = (_fixed(end, 3) if is_coarse and 0.0005 <= abs(end) < _SMALL else number(end) for end in ends)
    if lower == upper:
        lower, upper = told_apart(*ends)
    return f"{lower}{' to ' if interval.lower < 0 else '–'}{upper}"


def share(fraction: float) -> str:
    """A share of items. Only none is 0% and only all is 100%."""
    if 0 < fraction < 0.0005:
        return "<0.1%"
    if 0.9995 <= fraction < 1:
        return ">99.9%"
    return _fixed(100 * Decimal(str(fraction)), 1).removesuffix(".0") + "%"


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


def day(moment: float | None) -> str:
    """As one would say it: "today at 09:30", "on Tuesday" or "on 2026-03-01". Empty if it is not known."""
    if (written := timestamp(moment)) == NO_VALUE:
        return ""
    then = datetime.fromisoformat(written)
    days = (datetime.fromtimestamp(time.time()).date() - then.date()).days
    if days in (0, 1):
        return f"{'yesterday' if days else 'today'} at {then:%H:%M}"
    return f"on {then:%A}" if 0 < days < 7 else f"on {then.date()}"


def timestamp(moment: float | None, to_the: str = "minutes") -> str:
    try:
        return NO_VALUE if moment is None else datetime.fromtimestamp(moment).isoformat(" ", to_the)
    except (OverflowError, ValueError, OSError):
        return NO_VALUE


def iso_time(moment: float | None) -> str | None:
    with suppress(OverflowError, ValueError, OSError):
        return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
    return None


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
