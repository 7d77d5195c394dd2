"""The groups that transcripts make: by the tools called, their errors, repeated calls, the stop, turns and calls."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from evalglass_tui.model.scores import NO_ROWS, Codes, Rows
from evalglass_tui.triage.slices.findings import DID, HOW_MUCH, Condition
from evalglass_tui.triage.slices.groups import Absences, Groups, Memberships
from evalglass_tui.triage.slices.metadata_groups import Ranges, extremes
from evalglass_tui.triage.transcripts.behaviour import Behaviour
from evalglass_tui.triage.transcripts.deeds import FINISHED, Deed

_UNINFORMATIVE_STOPS = (FINISHED, "error")
"""An attempt that ended in an error is unscored for that very reason, so the stop would explain nothing."""


def behaviour_groups(behaviour: Behaviour, numbers: Codes) -> tuple[list[Groups], list[Groups]]:
    """Returns the groups of the examples with these numbers: those of tool errors, and all others.

    The order of groups settles a tie, and a tool's error says more than the metadata that goes with it.
    """
    size = len(numbers)
    place_of_owner = np.full(len(behaviour.owners), -1)
    place_of_owner[behaviour.owners[numbers]] = np.arange(size)
    # For each attempt, the place of its example among `numbers`, or -1.
    places = place_of_owner[behaviour.owners[behaviour.numbers]]

    def memberships(deeds: Sequence[Deed], field: str = DID) -> Memberships:
        members: list[Rows] = [places[behaviour.attempts_with(deed)] for deed in deeds]
        examples = np.concatenate([NO_ROWS, *members])
        labels = np.repeat(np.arange(len(deeds)), list(map(len, members)))
        describe = partial(_deed_condition, behaviour, deeds)
        return Memberships("value", field, size, examples[examples >= 0], labels[examples >= 0], describe)

    failing_tools = behaviour.of_kind("tool-error")
    errors_by_tool = (behaviour.errors_of(deed.name) for deed in failing_tools)
    kinds_of_error = [error for errors in errors_by_tool if len(errors) > 1 for error in errors]
    stops = [deed for deed in behaviour.of_kind("stop") if deed.name not in _UNINFORMATIVE_STOPS]
    tools = behaviour.of_kind("tool")
    others: list[Groups] = [
        memberships([*tools, *behaviour.of_kind("repeated-call")]),
        memberships(stops),
        Absences(memberships(tools, HOW_MUCH)),
    ]
    for name, counts in behaviour.counts.items():
        lowest, highest = extremes(size, places[places >= 0], counts[places >= 0])
        others.append(Ranges("pair or range", HOW_MUCH, lowest, highest, partial(_count_condition, name)))
    return [memberships(failing_tools), memberships(kinds_of_error)], others


def _deed_condition(behaviour: Behaviour, deeds: Sequence[Deed], label: int) -> tuple[Condition]:
    deed = deeds[label]
    errors = behaviour.errors_of(deed.name) if deed.kind == "tool-error" else []
    words = (errors[0] if len(errors) == 1 else deed).clause
    opposite = f"{deed.name} is never called"
    public = deed.in_public
    in_public = public.clause, f"{public.name} is never called"
    return (Condition(DID, deed.kind, deed.value, deed.term, words, opposite, public_words=in_public),)


def _count_condition(name: str, operator: str, cut: str) -> Condition:
    noun = name.removesuffix("s") if cut == "1" else name
    amount = "no" if (operator, cut) == ("<=", "0") else f"{'over' if operator == '>' else 'at most'} {cut}"
    words = f"the agent {'takes' if name == 'turns' else 'makes'} {amount} {noun.replace('call', 'tool call')}"
    return Condition(HOW_MUCH, name, operator + cut, name + operator + cut, words, public_words=(words, ""))
