"""Diagnostics for the items of a log. Their codes name a kind of trouble, and clusters are made from those."""

import re
import unicodedata

from evalglass_tui.model.scores import Finding
from evalglass_tui.privacy import without_credentials
from evalglass_tui.wording import without_colours

_LONGEST_MESSAGE = 300
_EXCEPTION = re.compile(r"\b[A-Z]\w*(?:Error|Exception|Timeout)\b")
_WORDS = re.compile(r"\b[^\W\d]{2,}\b")


def _first_line(message: str, longest: int = _LONGEST_MESSAGE) -> str:
    return message.strip().partition("\n")[0][:longest]


def finding(code: str, severity: str, message: str) -> Finding:
    return Finding(code, severity, _first_line(message))


def error_finding(message: str) -> Finding:
    """The kind of error is the exception's class, or else the words that the message opens with."""
    message = without_credentials(_first_line(message, 10 * _LONGEST_MESSAGE))  # a key that is cut is not recognised
    opening = unicodedata.normalize("NFC", without_colours(_first_line(message)))
    exception = _EXCEPTION.search(opening)
    words = _WORDS.findall(re.split(r"[:(\[{\"']", opening.removeprefix("Error:"))[0])[:3]
    kind = exception[0] if exception else "_".join(words).lower()
    return Finding(f"error.{kind}" if kind else "error", "error", _first_line(message))
