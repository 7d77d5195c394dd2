"""What the checks of a review find."""

from dataclasses import dataclass, field

from evalglass_tui.review.concerns import Concern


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
