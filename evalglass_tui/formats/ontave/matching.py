"""One list of an extraction, matched one-to-one against what was expected, with its precision and recall."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from evalglass_tui.formats.ontave.evaluation import Citation, Trace

E = TypeVar("E")
P = TypeVar("P")
_LISTS = ("fields", "identities", "relationships", "observations")


class Statement(NamedTuple):
    """An expectation or a proposal, in words."""

    subject: str
    """The field, concept or relation that it is about."""
    value: str
    citation: Citation | None = None


class Fit(NamedTuple):
    """How a proposal compares with an expectation. With no mismatches, it is a match."""

    mismatches: Sequence[str] = ()
    by_equivalent: bool = False
    """Whether a value was accepted only because the suite lists it as an equivalent."""


@dataclass(frozen=True)
class Match:
    """An expectation with its proposal, a missed expectation, or an extra proposal."""

    state: Literal["matched", "missed", "extra"]
    expected: Statement | None
    proposed: Statement | None
    """The proposal. For a miss, it is the one that came nearest, if any did."""
    reason: str = ""
    by_equivalent: bool = False


@dataclass(frozen=True)
class MatchedList:
    """The matches, misses and extras of one list of an extraction, such as its fields."""

    matches: tuple[Match, ...]
    doubt: str = ""
    """Why this may not be how Ontave scored it."""

    def count(self, state: str) -> int:
        return sum(match.state == state for match in self.matches)

    @property
    def metrics(self) -> dict[str, Any]:
        return self.metrics_with(None)

    def metrics_with(self, correct: int | None) -> dict[str, Any]:
        """Returns the list's metrics with `correct`, unless that is None, in place of the number matched."""
        matched = self.count("matched")
        return _list_metrics(
            correct=matched if correct is None else correct,
            proposed=matched + self.count("extra"),
            expected=matched + self.count("missed"),
        )


def match_list(
    expected: Sequence[tuple[E, Statement]],
    proposed: Sequence[tuple[P, Statement]],
    compare: Callable[[E, P], Fit | None],
    why_none: Callable[[E], str] = lambda expectation: "",
) -> tuple[Match, ...]:
    """Returns a match or a miss for each expectation, and then an extra for each proposal that is left over.

    Each expectation, in order, takes the first unused proposal that fits. `compare` returns None for an unrelated
    pair. `why_none` may give a reason why nothing like an expectation was proposed.
    """
    # For each expectation, how well each related proposal fits, by the proposal's index.
    fits: list[dict[int, Fit]] = []
    for expectation, _ in expected:
        compared = (compare(expectation, proposal) for proposal, _ in proposed)
        fits.append({index: fit for index, fit in enumerate(compared) if fit is not None})

    unused = dict.fromkeys(range(len(proposed)))
    taken: dict[int, int] = {}  # the index of the proposal, by the place of the expectation that took it
    for place, related in enumerate(fits):
        for index, fit in related.items():
            if index in unused and not fit.mismatches:
                taken[place] = index
                del unused[index]
                break

    matches = []
    near_misses = set()
    for place, ((expectation, wanted), related) in enumerate(zip(expected, fits, strict=True)):
        if place in taken:
            index = taken[place]
            matches.append(Match("matched", wanted, proposed[index][1], by_equivalent=related[index].by_equivalent))
        elif spare := [(len(fit.mismatches), index) for index, fit in related.items() if index in unused]:
            _, nearest = min(spare)
            near_misses.add(nearest)
            matches.append(Match("missed", wanted, proposed[nearest][1], "; ".join(related[nearest].mismatches)))
        else:
            was_taken = any(not fit.mismatches for fit in related.values())
            reason = "its match went to an earlier expectation" if was_taken else why_none(expectation)
            matches.append(Match("missed", wanted, None, reason or "nothing like it was proposed"))

    for index in unused:
        if not expected:
            reason = "abstention was expected"
        elif any(index in related and not related[index].mismatches for related in fits):
            reason = "it repeats a match"
        elif index in near_misses:
            reason = "it is closest to a missed one, but no match"
        else:
            reason = "nothing expects it"
        matches.append(Match("extra", None, proposed[index][1], reason))
    return tuple(matches)


def _list_metrics(correct: int, proposed: int, expected: int) -> dict[str, Any]:
    """Returns the metrics of one list, under the keys that Ontave stores them with."""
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


def metrics_from_stored_counts(trace: Trace) -> dict[str, Any] | None:
    """Returns, for each list, the metrics that a trace's counts of correct, proposed and expected imply.

    It returns None if the counts are missing or impossible. Only the list of fields is required.
    """
    stored = trace.metrics if isinstance(trace.metrics, dict) else {}
    implied = {}
    for name in _LISTS:
        of_list = stored.get(name)
        if of_list is None and name != "fields":
            continue
        if not isinstance(of_list, dict):
            return None
        counts: list[Any] = [of_list.get(key) for key in ("correct", "proposed", "expected")]
        correct = counts[0]
        if not all(type(count) is int and 0 <= correct <= count < 2**53 for count in counts):
            return None
        implied[name] = _list_metrics(*counts)
    return implied


def flat_metrics(lists: dict[str, Any], passed: Any) -> dict[str, Any]:
    """Returns the metrics of all lists in one flat dict for comparing, with precision and recall as floats."""
    flat = {
        f"{name} {key}": float(value) if key in ("precision", "recall") and value in (0, 1) else value
        for name in _LISTS
        for key, value in (lists.get(name) or {}).items()
        if key in _list_metrics(0, 0, 0)
    }
    return flat | {"passed": passed}
