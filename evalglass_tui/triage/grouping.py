"""The keys that a run can be broken down by: its metadata, and what its agent did."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.errors import UserError
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.scores import NO_ROWS, Codes, Rows
from evalglass_tui.triage.folding import Values, values_of
from evalglass_tui.triage.matching import metadata_key
from evalglass_tui.triage.query import AGENT_FIELDS, COUNTS, keyed, literal
from evalglass_tui.triage.transcripts.behaviour import Behaviour, behaviour_of
from evalglass_tui.triage.transcripts.deeds import Kind
from evalglass_tui.wording import first_few, suggestion

AGENT_PREFIX = "agent."
"""What goes before a key of the agent's if the metadata has one of the same name."""
_AGENT_KEYS = (*AGENT_FIELDS, *COUNTS)


class Grouping(NamedTuple):
    """A key, by which each example has any number of values."""

    key: str
    values_of: Callable[[Codes], Values]
    """Returns the values of the examples with some numbers."""
    start: str
    """The field and operator that open a filter's term about it."""
    behaviour: Behaviour | None = None
    """What the agent did, if the key is of that and no metadata."""

    def term_for(self, value: str | None) -> str:
        """Returns the term for the examples with a value or, given None, for those that have none."""
        if value is not None:
            return self.start + literal(value)
        return f"-{self.key}>=0" if self.start.endswith("=") else f"-{self.start}*"


def grouping_by(examples: Examples, typed: str) -> Grouping:
    """Returns the key that the user typed. Raises UserError if the examples have no such key."""
    if key := metadata_key(typed, examples) or metadata_key(typed.removeprefix("meta."), examples):
        return Grouping(key, partial(values_of, examples.metadata[key]), f"{keyed('meta', key)}:")
    if (key := typed.removeprefix(AGENT_PREFIX)) in _AGENT_KEYS and len(examples):
        behaviour = behaviour_of(examples)
        if not (attempts := _attempts_by_value(behaviour, key)):
            raise UserError(f"No transcript of this run records any {key}. {behaviour.caveat}".strip())
        start = f"{key}=" if key in COUNTS else f"{key}:"
        return Grouping(key, partial(_behaviour_values, behaviour, attempts), start, behaviour=behaviour)
    if not examples.metadata:
        why = "" if len(examples) else examples.why_missing
        raise UserError(f"The examples have no metadata to break down by. {why}".strip())
    known = [*examples.metadata.common_keys, *_AGENT_KEYS]
    advice = suggestion(typed, known) or f" There are: {first_few(examples.metadata, 12)}."
    raise UserError(f"No example has the metadata key {typed}.{advice}")


def agent_keys(behaviour: Behaviour) -> dict[str, int]:
    """Returns the keys of an agent's that have values, each with the number of those."""
    return {key: len(values) for key in _AGENT_KEYS if (values := _attempts_by_value(behaviour, key))}


def _attempts_by_value(behaviour: Behaviour, key: str) -> dict[str, Rows]:
    if key not in COUNTS:
        return {deed.name: behaviour.attempts_with(deed) for deed in behaviour.of_kind(cast(Kind, key))}
    counts = behaviour.counts[key]
    return {str(int(count)): np.flatnonzero(counts == count) for count in distinct_in(counts[~np.isnan(counts)])}


def _behaviour_values(behaviour: Behaviour, attempts: dict[str, Rows], numbers: Codes) -> Values:
    holders = {name: np.flatnonzero(behaviour.holders(own)[numbers]) for name, own in attempts.items()}
    holders = {name: places for name, places in holders.items() if len(places)}
    places = np.concatenate([NO_ROWS, *holders.values()])
    labels = np.repeat(np.arange(len(holders)), list(map(len, holders.values())))
    return Values(list(holders), places, labels, has_lists=len(distinct_in(places)) < len(places))
