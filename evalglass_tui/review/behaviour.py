"""What an agent does differently from its parent, and how that goes with the examples that moved.

It is advice, and raises no concern: the scores decide.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Habits
from evalglass_tui.model.scores import Floats
from evalglass_tui.review.diff import MOVES, Diff
from evalglass_tui.stats.estimates import ALPHA, mean
from evalglass_tui.stats.significance import holm, paired_p
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import any_of
from evalglass_tui.triage.slices.groups import SMALLEST
from evalglass_tui.triage.transcripts.behaviour import CALLS, TURNS, Behaviour, behaviour_of
from evalglass_tui.triage.transcripts.deeds import FINISHED, Deed, Kind
from evalglass_tui.triage.transcripts.habits import habit_key, habits_of

TOLD_MOVES = ("worse", "lost", "better")

Shares = Mapping[str, float]
"""For one deed, by id, the share of each example's attempts that show it. Examples with none are left out."""


class HabitChange(NamedTuple):
    """Something that some examples have begun to do, or have stopped doing."""

    deed: Deed
    has_grown: bool | None
    """None if what the parent did is not known."""
    examples: list[str]
    """The ids of the examples that changed this way."""
    is_outright: bool = True
    """Whether they never did it in the run in which they do it less."""
    opposite: int = 0
    """The number of examples that changed the other way."""
    moved: Mapping[str, int] = {}
    """For each of TOLD_MOVES, how many of `examples` made it in any score."""
    filter: str = ""
    error: Deed | None = None
    """The tool's error, if all the examples get one. It has a message if the tool gives only one kind."""
    others: Sequence["HabitChange"] = ()
    """The other changes in the very same examples."""

    @property
    def harmed(self) -> int:
        return max(self.moved["worse"], self.moved["lost"])


class TurnsChange(NamedTuple):
    """The mean number of turns in the parent and in the candidate, over the examples that both have."""

    before: float
    after: float


class BehaviourChanges(NamedTuple):
    habits: list[HabitChange]
    turns: TurnsChange | None
    moved: Mapping[str, int]
    """For each of TOLD_MOVES, how many examples made it in any score."""
    is_parent_known: bool
    caveat: str
    """A sentence on the candidate's transcripts that could not be read, or ""."""


def behaviour_changes(diff: Diff, examples: Examples, parents: Callable[[], Examples]) -> BehaviourChanges | None:
    """Returns how a candidate's behaviour differs from its parent's, or None if neither is known to be an agent.

    `parents` returns the parent's examples.
    """
    if examples.caveat or not len(examples):
        return None
    is_an_agent = Items(diff.candidate, examples).behaviour() is not None
    before = diff.parent.habits or _read_habits(diff, parents, is_an_agent)
    if not (is_an_agent or before):
        return None
    try:
        behaviour = behaviour_of(examples)
    except InputError:  # whatever shows the text says that it cannot be read
        return None
    after = habits_of(behaviour, examples)
    is_parent_known = bool(_having(CALLS, before) or not _having(CALLS, after)) and not before.keys().isdisjoint(after)
    if is_parent_known:
        changes, turns = _clear_changes(before, after, has_private_names=not diff.parent.habits)
    else:
        errors = (own for own in _shares_by_deed(after).items() if own[0].kind == "tool-error")
        changes, turns = [HabitChange(deed, None, list(shares)) for deed, shares in errors], None
    movers = {move: _examples_that_made(move, diff) for move in TOLD_MOVES}
    told = [_described(change, after, behaviour, movers) for change in changes]
    told = [change for change in told if is_parent_known or change.harmed]
    return BehaviourChanges(
        _grouped(told), turns, {move: len(ids) for move, ids in movers.items()}, is_parent_known, behaviour.caveat
    )


def _examples_that_made(move: str, diff: Diff) -> set[str]:
    metrics = (metric for metric in diff.metrics.values() if not metric.is_usage)
    rows = (metric.after.row[metric.moves == MOVES.index(move)] for metric in metrics)
    return {name for own in rows for name in diff.candidate.scores.example.take(own)}


def _read_habits(diff: Diff, parents: Callable[[], Examples], is_candidate_an_agent: bool) -> Habits:
    """Returns the parent's habits, or none if its text is missing or doubtful, or if neither run is an agent's."""
    with suppress(InputError):
        examples = parents()
        if not examples.caveat and (is_candidate_an_agent or Items(diff.parent, examples).behaviour()):
            return habits_of(behaviour_of(examples), examples)
    return {}


def _having(start: str, habits: Habits) -> set[str]:
    """Returns the ids of the examples that have a habit whose key starts so."""
    return {name for name, own in habits.items() if any(key.startswith(start) for key in own)}


def _shares_by_deed(habits: Habits) -> dict[Deed, dict[str, float]]:
    by_deed: dict[Deed, dict[str, float]] = defaultdict(dict)
    for name, own in habits.items():
        for key, share in own.items():
            kind, is_a_deed, subject = key.partition(":")
            if is_a_deed:
                by_deed[Deed(cast(Kind, kind), subject)][name] = share
    return by_deed


def _clear_changes(
    before: Habits, after: Habits, has_private_names: bool
) -> tuple[list[HabitChange], TurnsChange | None]:
    """Returns the changes that a paired test finds, with Holm's correction, and the tools that only one run calls.

    An example takes part only where both runs recorded the kind of deed. `has_private_names` says whether the parent's
    habits would have a name that may be private, which a baseline's do not.
    """
    with_calls, with_stops = (_having(start, before) & _having(start, after) for start in (CALLS, "stop:"))
    olds, news = _shares_by_deed(before), _shares_by_deed(after)
    with_turns = [name for name in after if TURNS in after[name] and TURNS in before.get(name, ())]
    old_turns, new_turns = (np.array([habits[name][TURNS] for name in with_turns]) for habits in (before, after))
    changes, p_values = [], [_p(new_turns - old_turns)]
    for deed in sorted(olds.keys() | news.keys()):
        progress.report("comparing what the agents did")
        paired = with_stops if deed.kind == "stop" else with_calls
        old, new = olds[deed], news[deed]
        moves = {name: new.get(name, 0) - old.get(name, 0) for name in {**old, **new} if name in paired}
        change = _change(deed, moves, old, new)
        is_telling = deed != Deed("stop", FINISHED) and (has_private_names or deed == deed.in_public)
        if is_telling and len(change.examples) >= SMALLEST:
            changes.append(change)
            p_values.append(_p(np.pad(list(moves.values()), (0, len(paired) - len(moves)))))
    turns_p, *adjusted = holm(p_values)

    def is_in_one_run_only(deed: Deed) -> bool:
        return deed.kind == "tool" and not (olds[deed] and news[deed])

    clear = [
        change for change, p in zip(changes, adjusted, strict=True) if p < ALPHA or is_in_one_run_only(change.deed)
    ]
    return clear, TurnsChange(mean(old_turns), mean(new_turns)) if turns_p < ALPHA else None


def _change(deed: Deed, moves: Mapping[str, float], old: Shares, new: Shares) -> HabitChange:
    """Returns the way in which a deed's shares moved on balance."""
    has_grown = sum(moves.values()) > 0
    sign, less = (1, old) if has_grown else (-1, new)
    examples = sorted(name for name, move in moves.items() if sign * move > 0)
    opposite = sum(sign * move < 0 for move in moves.values())
    return HabitChange(deed, has_grown, examples, less.keys().isdisjoint(examples), opposite)


def _p(differences: Floats) -> float:
    return paired_p(differences, bool(np.isin(differences, (-1, 0, 1)).all())) if differences.any() else 1.0


def _described(change: HabitChange, after: Habits, behaviour: Behaviour, movers: Mapping[str, Set[str]]) -> HabitChange:
    """Returns a change with how its examples moved, the filter that lists just them, and any error that they get."""
    deed, changed = change.deed, set(change.examples)
    key, failed = habit_key(deed), Deed("tool-error", deed.name)
    holders = {name for name, habits in after.items() if key in habits}
    query = deed.term if holders == changed else any_of("id:", change.examples)
    all_fail = deed.kind in ("tool", "tool-error") and all(habit_key(failed) in after[name] for name in changed)
    errors = behaviour.errors_of(deed.name)
    return change._replace(
        moved={move: len(ids & changed) for move, ids in movers.items()},
        filter=query,
        error=(errors[0] if len(errors) == 1 else failed) if all_fail and change.has_grown is not False else None,
    )


def _grouped(changes: Sequence[HabitChange]) -> list[HabitChange]:
    """Returns one change for each set of examples, by the harm that goes with it, and then the likeliest cause."""

    def importance(change: HabitChange) -> tuple[int, ...]:
        is_a_symptom = change.deed.kind in ("repeated-call", "stop")
        return -change.harmed, -len(change.examples), change.error is None, is_a_symptom, not change.has_grown

    by_examples = defaultdict(list)
    of_tools = {change.deed.name: change for change in changes if change.deed.kind == "tool"}
    for change in sorted(changes, key=importance):
        if not _is_told_by(of_tools.get(change.deed.name), change):
            by_examples[tuple(change.examples)].append(change)
    return [first._replace(others=others) for first, *others in by_examples.values()]


def _is_told_by(calls: HabitChange | None, change: HabitChange) -> bool:
    """Whether a change in a tool's errors or repeated calls adds nothing to the change in its calls."""
    if calls is None or calls.has_grown != change.has_grown or not set(change.examples) <= set(calls.examples):
        return False
    if change.deed.kind == "tool-error":
        return not calls.has_grown or calls.error is not None
    return change.deed.kind == "repeated-call" and not calls.has_grown
