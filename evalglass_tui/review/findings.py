"""What the checks of a review find."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from evalglass_tui.review.concerns import Concern

_NAMED = 3


@dataclass
class Findings:
    concerns: list[Concern] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    """Checks that apply to this review and could not be made. Each reads on from "Not checked:"."""
    notices: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """The ids whose input, reference, context or metadata differs."""

    def __add__(self, other: "Findings") -> "Findings":
        return Findings(
            self.concerns + other.concerns,
            self.unchecked + other.unchecked,
            self.notices + other.notices,
            self.edited + other.edited,
        )


def first_few(names: Iterable[object]) -> str:
    listed = list(map(str, names))
    more = f" and {len(listed) - _NAMED:,} more" if len(listed) > _NAMED else ""
    return ", ".join(listed[:_NAMED]) + more


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
