"""Numbers and times as people read them. A value keeps its own unit, and is never made a percentage."""

import decimal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal, localcontext

from evalglass_tui.model.measurement import Interval
from evalglass_tui.stats.estimates import TOLERANCE

NO_VALUE = "—"
_SMALL = 0.01
_TINY = 1e-6
_HUGE = 1e12
_MOST_EXTRA_PLACES = 13
_is_read_later = ContextVar("is_read_later", default=False)


def number(value: float | None, extra_places: int = 0) -> str:
    """Formats a value with three decimals. A large one has fewer, and a small one up to three significant digits."""
    if value is None:
        return NO_VALUE
    size = abs(value)
    if not size < _HUGE or 0 < size < _TINY:
        return f"{value:.{1 + extra_places}e}".replace("-", "−")
    if 0 < size < _SMALL:
        return _fixed(value, 2 - Decimal(size).adjusted() + extra_places).rstrip("0")
    return _fixed(value, _usual_places(size) + extra_places)


def _usual_places(size: float) -> int:
    if size < 10:
        return 3
    if size < 100:
        return 2
    return 1 if size < 10_000 else 0


def _fixed(value: float | Decimal, places: int) -> str:
    """Formats a value with a fixed number of decimals, rounding halves up as people do by hand.

    So 63/80 is 0.788, although the nearest float is just under 0.7875.
    """
    with localcontext(rounding=ROUND_HALF_UP):
        return f"{Decimal(str(value)):z,.{places}f}".replace("-", "−")


def setting(value: float) -> str:
    """Formats a number that someone typed, such as a threshold, with all its digits and no more."""
    return f"{value:.12g}".replace("-", "−")


def number_against(value: float, other: float) -> str:
    """Formats a value with enough digits that rounding does not put it on, or across, `other`."""
    for extra in range(_MOST_EXTRA_PLACES + 1):
        text = number(value, extra)
        shown = float(text.replace("−", "-").replace(",", ""))
        if (shown > other, shown < other) == (value > other, value < other):
            return text
    return repr(value)


def distinct_numbers(first: float, second: float) -> tuple[str, str]:
    """Formats two numbers with enough digits that, if they differ, they do not read the same."""
    if abs(first - second) > TOLERANCE:
        for extra in range(_MOST_EXTRA_PLACES + 1):
            first_text = number(first, extra)
            second_text = number(second, extra)
            if first_text != second_text:
                return first_text, second_text
    return number(first), number(second)


def signed(value: float | None) -> str:
    """Formats a value, with a plus sign if it is positive."""
    return f"+{number(value)}" if value and value > 0 else number(value)


def span(interval: Interval | None) -> str:
    """Formats an interval with a dash between its ends, or with "to" if it begins below zero."""
    if interval is None:
        return "no interval"
    ends = interval.lower, interval.upper
    # Beside a larger end, a small one needs no more decimals, unless it would then read as zero.
    is_coarse = max(map(abs, ends)) >= _SMALL
    lower, upper = (_fixed(end, 3) if is_coarse and 0.0005 <= abs(end) < _SMALL else number(end) for end in ends)
    if lower == upper:
        lower, upper = distinct_numbers(*ends)
    separator = " to " if interval.lower < 0 else "–"
    return f"{lower}{separator}{upper}"


def share(fraction: float) -> str:
    """Formats a share of items as a percentage. It reads 0% only for none, and 100% only for all."""
    if 0 < fraction < 0.0005:
        return "<0.1%"
    if 0.9995 <= fraction < 1:
        return ">99.9%"
    return _fixed(100 * Decimal(str(fraction)), 1).removesuffix(".0") + "%"


def ago(moment: float | None) -> str:
    """Formats a time as in "3 h ago", or as a date if it is 30 days old or in the future. Empty if it is not known."""
    if moment is None:
        return ""
    seconds = time.time() - moment
    if not -60 < seconds < 30 * 86_400:
        return timestamp(moment)[:10]
    for size, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if seconds >= size:
            return f"{int(seconds // size)} {unit} ago"
    return "just now"


@contextmanager
def for_reading_later() -> Iterator[None]:
    """Makes `day` give a date for every time, since "today" would be wrong in a file that is opened tomorrow."""
    token = _is_read_later.set(True)
    try:
        yield
    finally:
        _is_read_later.reset(token)


def day(moment: float | None) -> str:
    """Formats a time as in "today at 09:30", "on Tuesday" or "on 2026-03-01". Empty if it is not known."""
    if (written := timestamp(moment)) == NO_VALUE:
        return ""
    then = datetime.fromisoformat(written)
    if _is_read_later.get():
        return f"on {then.date()}"
    days = (datetime.fromtimestamp(time.time()).date() - then.date()).days
    if days in (0, 1):
        name = "yesterday" if days else "today"
        _, _, time_of_day = written.partition(" ")
        return f"{name} at {time_of_day}" if time_of_day else name
    return f"on {then:%A}" if 0 < days < 7 else f"on {then.date()}"


def timestamp(moment: float | None, to_the: str = "minutes") -> str:
    """Formats a time in the local zone, as in "2026-03-01 09:30". NO_VALUE if it is unknown or out of range.

    The very start of a day is given as the date alone, since it stands for a date whose time is not known.
    """
    if moment is None:
        return NO_VALUE
    try:
        then = datetime.fromtimestamp(moment)
    except (OverflowError, ValueError, OSError):
        return NO_VALUE
    return then.date().isoformat() if then.time() == datetime.min.time() else then.isoformat(" ", to_the)


def iso_time(moment: float | None) -> str | None:
    """Formats a time as ISO 8601 in UTC. None if it is unknown or out of range."""
    with suppress(OverflowError, ValueError, OSError):
        return None if moment is None else datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
    return None


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def rounded_outwards(bound: float, upwards: bool) -> float:
    """Returns a bound with two significant digits, rounded so that a limit set at it is met."""
    rounding = decimal.ROUND_CEILING if upwards else decimal.ROUND_FLOOR
    return float(decimal.Context(prec=2, rounding=rounding).create_decimal(repr(bound)))
