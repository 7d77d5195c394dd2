"""What an agent does differently from its parent, and how that goes with the examples that moved.

It is advice, and raises no concern: the scores decide.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np

from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Habits
from evalglass_tui.model.scores import Floats
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.stats.estimates import ALPHA, mean
from evalglass_tui.stats.significance import holm, paired_p
from evalglass_tui.triage.query import any_of
from evalglass_tui.triage.slices.groups import SMALLEST
from evalglass_tui.triage.transcripts.behaviour import (
    TURNS,
    Behaviour,
    agents_behaviour,
    behaviour_of,
    habit_key,
    habits_of,
)
from evalglass_tui.triage.transcripts.deeds import FINISHED, Fact, Kind


class HabitChange(NamedTuple):
    """Something that some examples have begun to do, or have stopped doing."""

    fact: Fact
    has_grown: bool | None
    """None if what the parent did is not known."""
    examples: list[str]
    """The ids of the examples that changed this way."""
    is_outright: bool
    """Whether they never did it in the run in which they do it less."""
    opposite: int
    """The number of examples that changed the other way."""
    worse: int
    """How many of `examples` got worse."""
    better: int
    filter: str
    error: Fact | None = None
    """The tool's error, if all the examples get one. It has a message if the tool gives only one kind."""
    others: Sequence["HabitChange"] = ()
    """The other changes in the very same examples."""


class TurnsChange(NamedTuple):
    """The mean number of turns in the parent and in the candidate, over the examples that both have."""

    before: float
    after: float


class BehaviourChanges(NamedTuple):
    habits: list[HabitChange]
    turns: TurnsChange | None
    worse: int
    """The number of examples that got worse in any score."""
    better: int
    is_parent_known: bool


def behaviour_changes(diff: Diff, examples: Examples, parents: Callable[[], Examples]) -> BehaviourChanges | None:
    """Returns how a candidate's behaviour differs from its parent's, or None if neither is known to be an agent.

    `parents` returns the parent's examples. They are not read if the candidate is no agent and next to nothing fell.
    """
    if examples.caveat or not len(examples):
        return None
    worse, better = (_moved_examples(diff, move) for move in ("worse", "better"))
    behaviour = agents_behaviour(examples)
    if behaviour is None and len(worse) < SMALLEST:
        return None
    before = diff.parent.habits
    with suppress(InputError):
        if not (before or parents().caveat) and (behaviour or agents_behaviour(parents())):
            before = habits_of(behaviour_of(parents()), parents())
    with suppress(InputError):
        if behaviour or before:
            behaviour = behaviour_of(examples)
            return _changes(
                before, habits_of(behaviour, examples), behaviour, worse, better, before is diff.parent.habits
            )
    return None


def _moved_examples(diff: Diff, move: str) -> set[str]:
    """Returns the ids of the examples that got "worse", or "better", in any score."""
    metrics = (metric for metric in diff.metrics.values() if not metric.is_usage)
    rows = (metric.after.row[metric.moves == MOVES.index(move)] for metric in metrics)
    return {name for own in rows for name in diff.candidate.scores.example.take(own)}


def _changes(
    before: Habits, after: Habits, behaviour: Behaviour, worse: Set[str], better: Set[str], is_stored: bool
) -> BehaviourChanges:
    """Returns the changes from the parent's habits, which are empty if unknown, and which a baseline may have stored.

    A change is kept if it is beyond noise, by a paired test with Holm's correction over all that were tried, or if
    one of the two runs never shows the fact. With no parent to go by, tool errors in what got worse are kept.
    """
    ids = [name for name in after if name in before]
    before_keys, after_keys = ({key for name in ids for key in habits[name]} for habits in (before, after))
    is_parent_known = bool(ids) and (CALLS in before_keys or CALLS not in after_keys)
    if is_parent_known:
        keys = _comparable_keys(before_keys, after_keys, is_stored)
    else:
        before, ids = {}, list(after)
        keys = sorted({key for habits in after.values() for key in habits if key.startswith("tool-error:")})

    def column(habits: Habits, key: str, default: float = 0.0) -> Floats:
        return np.array([habits.get(name, {}).get(key, default) for name in ids])

    turns = np.array([column(before, TURNS, np.nan), column(after, TURNS, np.nan)])
    turns = turns[:, ~np.isnan(turns).any(axis=0)]
    differences = (column(after, key) - column(before, key) for key in keys)
    turns_p, *p_values = holm([_p(turns[1] - turns[0]), *map(_p, differences)])
    changes = {}
    for key, p in zip(keys, p_values, strict=True):
        fact, old, new = _fact(key), column(before, key), column(after, key)
        has_grown = bool(new.sum() > old.sum())
        less, more = (old, new) if has_grown else (new, old)
        changed = [ids[place] for place in np.flatnonzero(more > less)]
        n_worse = len(worse & set(changed))
        if is_parent_known:
            is_kept = p < ALPHA or (not less.any() and (len(changed) >= SMALLEST or n_worse > 0))
        else:
            is_kept = n_worse > 0
        if is_kept and changed and fact != Fact("stop", FINISHED):
            changes[fact] = HabitChange(
                fact,
                has_grown if is_parent_known else None,
                changed,
                is_outright=not less[more > less].any(),
                opposite=int(np.count_nonzero(more < less)),
                worse=n_worse,
                better=len(better & set(changed)),
                filter=_filter(fact, set(changed), after),
            )
    by_examples = defaultdict(list)
    for change in sorted(_with_errors(changes, behaviour), key=_importance):
        by_examples[tuple(change.examples)].append(change)
    habits = [first._replace(others=others) for first, *others in by_examples.values()]
    turns_change = TurnsChange(mean(turns[0]), mean(turns[1])) if turns_p < ALPHA else None
    return BehaviourChanges(habits, turns_change, len(worse), len(better), is_parent_known)


def _comparable_keys(before: Set[str], after: Set[str], is_stored: bool) -> list[str]:
    """Returns the facts among two runs' habits that each would show, if it had them."""
    both_have_calls = CALLS in before & after
    both_have_stops = all(any(key.startswith("stop:") for key in keys) for keys in (before, after))
    facts = {key: _fact(key) for key in sorted((before | after) - {TURNS, CALLS})}
    return [
        key
        for key, fact in facts.items()
        if (both_have_stops if fact.kind == "stop" else both_have_calls)
        and (fact == fact.in_public or not is_stored)  # a baseline leaves out any name that may be private
    ]


def _fact(key: str) -> Fact:
    kind, _, name = key.partition(":")
    return Fact(cast(Kind, kind), name)


def _p(differences: Floats) -> float:
    return paired_p(differences, bool(np.isin(differences, (-1, 0, 1)).all())) if differences.any() else 1.0


def _filter(fact: Fact, changed: Set[str], after: Habits) -> str:
    """Returns the filter for just these examples: by the fact if that picks them out, and otherwise by their ids."""
    holders = {name for name, habits in after.items() if habit_key(fact) in habits}
    if holders == changed:
        return fact.term
    return f"-{fact.term}" if after.keys() - holders == changed else any_of("id:", sorted(changed))


def _importance(change: HabitChange) -> tuple[int, ...]:
    """Returns a sort key that puts first what goes with the most harm, and of equals, the likeliest cause."""
    is_a_symptom = change.fact.kind in ("repeated-call", "stop")
    return -change.worse, -len(change.examples), change.error is None, is_a_symptom, not change.has_grown


def _with_errors(changes: dict[Fact, HabitChange], behaviour: Behaviour) -> Iterator[HabitChange]:
    """Yields the changes, with one in place of two where the same examples began to call a tool and to see it fail."""

    def is_one_change(tool: str) -> bool:
        called, failed = (changes.get(Fact(kind, tool)) for kind in ("tool", "tool-error"))
        return bool(called and failed and (called.has_grown, called.examples) == (failed.has_grown, failed.examples))

    def follows_from_fewer_calls(change: HabitChange) -> bool:
        called = changes.get(Fact("tool", change.fact.name))
        is_less = called and called is not change and called.has_grown is change.has_grown is False
        return bool(called and is_less and set(change.examples) <= set(called.examples))

    for fact, change in changes.items():
        if follows_from_fewer_calls(change):
            continue
        errors = behaviour.errors_of(fact.name) if change.has_grown is not False else []
        error = errors[0] if len(errors) == 1 else Fact("tool-error", fact.name)
        if fact.kind == "tool":
            yield change._replace(error=error if is_one_change(fact.name) else None)
        elif fact.kind != "tool-error":
            yield change
        elif not is_one_change(fact.name):
            yield change._replace(error=error)
