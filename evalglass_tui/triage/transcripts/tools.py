"""Each tool of a run: its calls, its errors, and how the attempts did with and without it."""

from typing import NamedTuple

import numpy as np

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.scores import Mask
from evalglass_tui.triage.repeats import Rate, Tries
from evalglass_tui.triage.transcripts.behaviour import CALLS, Behaviour
from evalglass_tui.triage.transcripts.deeds import Deed


class Tool(NamedTuple):
    name: str
    calls: int
    errors: int
    repeated_calls: int
    """The calls that have the same arguments as an earlier one of their attempt."""
    examples: int
    """The number of examples that call it in any attempt."""

    @property
    def called(self) -> Deed:
        return Deed("tool", self.name)

    @property
    def failed(self) -> Deed:
        return Deed("tool-error", self.name)


def tools_of(behaviour: Behaviour) -> list[Tool]:
    """Returns the tools that were called: those with the most errors first, and then the busiest."""
    tools = (
        Tool(
            deed.name,
            calls=behaviour.times(deed),
            errors=behaviour.times(Deed("tool-error", deed.name)),
            repeated_calls=behaviour.times(Deed("repeated-call", deed.name)),
            examples=behaviour.count_examples(deed),
        )
        for deed in behaviour.of_kind("tool")
    )
    return sorted(tools, key=lambda tool: (-tool.errors, -tool.calls, tool.name))


class Results:
    """The scores of one metric, joined to the attempts that got them."""

    def __init__(self, behaviour: Behaviour, examples: Examples, tries: Tries) -> None:
        self._behaviour = behaviour
        self._tries = tries
        self._numbers = examples.of_score[tries.rows]
        first, end = (np.searchsorted(behaviour.numbers, self._numbers, side) for side in ("left", "right"))
        self._has_transcript = behaviour.holders(~np.isnan(behaviour.counts[CALLS]))[self._numbers]
        # Where the scores do not line up with the attempts, each score goes with all the attempts of its example.
        self._is_lined_up = end - first == tries.repeats
        self._attempts = (first + tries.places)[self._is_lined_up]

    @property
    def are_pass_rates(self) -> bool:
        return self._tries.passed is not None

    def split_by(self, deed: Deed) -> tuple[Rate | None, Rate | None]:
        """Returns the result of the attempts that show a deed, and of those that do not. Either may have none."""
        attempts = self._behaviour.attempts_with(deed)
        shows_it: Mask = self._behaviour.holders(attempts)[self._numbers]
        shows_it[self._is_lined_up] = np.isin(self._attempts, attempts)
        return self._tries.result(shows_it), self._tries.result(~shows_it & self._has_transcript)
