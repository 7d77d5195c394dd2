"""One list of an extraction, matched one-to-one against what was expected, with its precision and recall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from evalglass_tui.formats.ontave.evaluation import Citation, Trace

E = TypeVar("E")
P = TypeVar("P")
LISTS = ("fields", "identities", "relationships", "observations")


class Statement(NamedTuple):
    """An expectation or a proposal, in words."""

    about: str
    value: str
    citation: Citation | None = None


class Fit(NamedTuple):
    mismatches: Sequence[str] = ()
    by_equivalent: bool = False


@dataclass(frozen=True)
class Match:
    state: Literal["matched", "missed", "extra"]
    expected: Statement | None
    proposed: Statement | None
    """For a miss, the proposal that came nearest."""
    reason: str = ""
    by_equivalent: bool = False


@dataclass(frozen=True)
class MatchedList:
    matches: tuple[Match, ...]
    doubt: str = ""
    """Why this may not be how Ontave scored it."""

    def count(self, state: str) -> int:
        return sum(match.state == state for match in self.matches)

    @property
    def metrics(self) -> dict[str, Any]:
        return self.metrics_with(None)

    def metrics_with(self, correct: int | None) -> dict[str, Any]:
        """With this many correct, in place of the number matched."""
        matched = self.count("matched")
        return list_metrics(
            matched if correct is None else correct, matched + self.count("extra"), matched + self.count("missed")
        )


def match_list(
    expected: Sequence[tuple[E, Statement]],
    proposed: Sequence[tuple[P, Statement]],
    fit: Callable[[E, P], Fit | None],
    why_none: Callable[[E], str] = lambda expectation: "",
) -> tuple[Match, ...]:
    """Each expectation, in order, takes the first unused proposal that fits. `fit` gives None for unrelated ones."""
    fits = [
        {
            index: found
            for index, (proposal, _) in enumerate(proposed)
            if (found := fit(expectation, proposal)) is not None
        }
        for expectation, _ in expected
    ]
    unused = dict.fromkeys(range(len(proposed)))
    taken = {}
    for place, related in enumerate(fits):
        if (index := next((i for i, f in related.items() if i in unused and not f.mismatches), None)) is not None:
            taken[place] = index
            del unused[index]
    matches = []
    near = set()
    for place, ((expectation, wanted), related) in enumerate(zip(expected, fits, strict=True)):
        if place in taken:
            index = taken[place]
            matches.append(Match("matched", wanted, proposed[index][1], by_equivalent=related[index].by_equivalent))
        elif spare := [(len(f.mismatches), i) for i, f in related.items() if i in unused]:
            near.add(index := min(spare)[1])
            matches.append(Match("missed", wanted, proposed[index][1], "; ".join(related[index].mismatches)))
        else:
            was_taken = any(not f.mismatches for f in related.values())
            reason = "its match went to an earlier expectation" if was_taken else why_none(expectation)
            matches.append(Match("missed", wanted, None, reason or "nothing like it was proposed"))
    for index in unused:
        repeats = any(index in related and not related[index].mismatches for related in fits)
        reason = (
            "it repeats a match"
            if repeats
            else "it is closest to a missed one, but no match"
            if index in near
            else "nothing expects it"
        )
        matches.append(Match("extra", None, proposed[index][1], reason if expected else "abstention was expected"))
    return tuple(matches)


def list_metrics(correct: int, proposed: int, expected: int) -> dict[str, Any]:
    return {
        "correct": correct,
        "proposed": proposed,
        "expected": expected,
        "falsePositive": proposed - correct,
        "missed": expected - correct,
        "precision": correct / proposed if proposed else float(not expected),
        "recall": correct / expected if expected else 1.0,
        "passed": correct == proposed == expected,
    }


def metrics_by_their_own_counts(trace: Trace) -> dict[str, Any] | None:
    """What the stored counts of correct, proposed and expected imply. None if they are no such counts."""
    stored = trace.metrics if isinstance(trace.metrics, dict) else {}
    implied = {}
    for name in LISTS:
        if (own := stored.get(name)) is None and name != "fields":
            continue
        counts: list[Any] = (
            [own.get(key) for key in ("correct", "proposed", "expected")] if isinstance(own, dict) else []
        )
        if not counts or not all(type(n) is int and 0 <= counts[0] <= n < 2**53 for n in counts):
            return None
        implied[name] = list_metrics(*counts)
    return implied


def flat_metrics(lists: dict[str, Any], passed: Any) -> dict[str, Any]:
    """For comparing, with precision and recall as floats."""
    flat = {
        f"{name} {key}": float(value) if key in ("precision", "recall") and value in (0, 1) else value
        for name in LISTS
        for key, value in (lists.get(name) or {}).items()
        if key in list_metrics(0, 0, 0)
    }
    return flat | {"passed": passed}
