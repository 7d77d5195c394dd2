"""A loaded log, and the little that is kept of each example until its text is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.model.examples import Example
from evalglass_tui.model.metadata import flat_metadata
from evalglass_tui.model.run import Run

Metadata = tuple[tuple[str, str], ...]
ExampleReader = Callable[[str], Example]
"""From an id to its example. It raises InputError if the file has changed."""

_LONGEST_VALUE = 120


class ExampleDigests(NamedTuple):
    """Enough of an example to slice by, and to tell whether it was edited."""

    metadata: Metadata = ()
    input: str = ""
    reference: str = ""
    grading: str = ""
    """Of the assertions, where each example has its own."""


def brief_metadata(metadata: Any) -> Metadata:
    """A long value is no group to slice by, so only its start and its digest are kept."""
    return tuple(
        (key, value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE // 2]}… {digest(value)}")
        for key, value in sorted(flat_metadata(metadata))
    )


class Scoring(NamedTuple):
    """One thing that decides scores, such as a scorer with its options."""

    settings: str
    metrics: Sequence[str]


@dataclass(frozen=True, eq=False, kw_only=True)
class LogRun(Run):
    digests: Mapping[str, ExampleDigests]
    """By id, for each example whose text the log has."""
    open_text: Callable[[], ExampleReader]
    why_no_text: str = ""
    scoring: Mapping[str, Scoring] = field(default_factory=dict)
    set_by_hand: Sequence[str] = ()
    """The examples whose scores somebody has edited."""
    unchecked: Sequence[str] = ()
    """What a review of it cannot look at. Each reads on from "Not checked:"."""
    scorer_failure_code: str = ""
    """The diagnostic on a 0 that the runner gave because the scorer failed, and not the model."""
    has_own_ids: bool = False
    """The runner gave the ids. Otherwise each is a digest of the test, which stays the same under a new prompt."""

    def is_row_number(self, example_id: str) -> bool:
        return self.has_own_ids and example_id.isdecimal()

    def input_key(self, example_id: str) -> str | None:
        if not self.has_own_ids:
            return example_id
        return self.digests[example_id].input if example_id in self.digests else None
