"""What an agent does in each example, in the form that a review compares and a baseline stores."""

from collections import defaultdict

import numpy as np

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Habits
from evalglass_tui.model.scores import Floats, Rows
from evalglass_tui.triage.transcripts.behaviour import CALLS, Behaviour
from evalglass_tui.triage.transcripts.deeds import Deed

_PLACES = 4


def habit_key(deed: Deed) -> str:
    """Returns what stands for a deed in `Habits`. Baselines store it."""
    return f"{deed.kind}:{deed.name}"


def habits_of(behaviour: Behaviour, examples: Examples) -> Habits:
    """Returns what the agent does in each example that has a transcript or a reason to stop."""
    ids = list(examples.ids())
    owners = behaviour.owners[behaviour.numbers]
    habits: dict[str, dict[str, float]] = defaultdict(dict)

    def add(key: str, attempts: Rows, amounts: Floats, out_of: Rows) -> None:
        """Adds each example's total of the amounts, divided by its entry in `out_of`."""
        holders, places = np.unique(owners[attempts], return_inverse=True)
        means = np.bincount(places, amounts) / out_of[holders]
        for owner, mean in zip(holders.tolist(), means.tolist(), strict=True):
            habits[ids[owner]][key] = round(mean, _PLACES)

    # An attempt that broke off before its first step tells why it stopped, and nothing of the tools.
    with_steps = np.bincount(owners, ~np.isnan(behaviour.counts[CALLS])).astype(np.intp)
    everyone = np.bincount(owners)
    for deed, (attempts, _) in behaviour.deeds.items():
        if not deed.message:
            attempts = attempts if deed.kind == "stop" else attempts[~np.isnan(behaviour.counts[CALLS][attempts])]
            add(habit_key(deed), attempts, np.ones(len(attempts)), everyone if deed.kind == "stop" else with_steps)
    for key, counts in behaviour.counts.items():
        attempts = np.flatnonzero(~np.isnan(counts))
        add(key, attempts, counts[attempts], np.bincount(owners[attempts]))
    return dict(habits)
