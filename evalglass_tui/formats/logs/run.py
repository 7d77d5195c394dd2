"""A loaded log, and the little that is kept of each example until its text is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import RunInputs, Scorer
from evalglass_tui.model.metadata import flat_metadata
from evalglass_tui.model.run import Run

Metadata = tuple[tuple[str, str], ...]
ExampleReader = Callable[[str], Example]
"""From an id to its example. It raises InputError if the file has changed."""

_LONGEST_VALUE = 120


class KeptExample(NamedTuple):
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


@dataclass(frozen=True, eq=False, kw_only=True)
class LogRun(Run):
    digests: Mapping[str, KeptExample]
    """By id, for each example whose text the log has."""
    open_text: Callable[[], ExampleReader]
    why_no_text: str = ""
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    set_by_hand: Sequence[str] = ()
    """The examples whose scores somebody has edited."""
    unchecked: Sequence[str] = ()
    """What a review of it cannot look at. Each reads on from "Not checked:"."""
    scorer_failure_code: str = ""
    """The diagnostic on a 0 that the runner gave because the scorer failed, and not the model."""
    has_own_ids: bool = False
    """The runner gave the ids. Otherwise each is a digest of the test, which stays the same under a new prompt."""

    @property
    def history_caveats(self) -> list[str]:
        return ["A log holds only the names and options of its scorers, so an edit to their code is not seen."]

    def inputs(self, with_contexts: bool) -> RunInputs:
        """Returns what the log says that it was made from."""
        kept = self.digests
        # A setting that is also a fingerprint chooses the examples or the scoring, and is no part of the application.
        settings = {
            key: one.shown for key, one in self.settings.items() if key.partition(".")[0] not in self.fingerprints
        }
        return RunInputs.held_by_the_run(
            self.metrics,
            scorers=self.scorers,
            examples={name: f"{one.input} {one.reference}" for name, one in kept.items()},
            contexts={name: _by_key(one.metadata) for name, one in kept.items()} if with_contexts else None,
            contexts_may_vary=True,
            gradings={name: one.grading for name, one in kept.items() if one.grading},
            scored_by_hand=self.set_by_hand,
            why_no_digest="whose text one of the logs does not hold",
            application=digest(settings),
            unchecked=self.unchecked,
        )

    def is_row_number(self, example_id: str) -> bool:
        return self.has_own_ids and example_id.isdecimal()

    def input_key(self, example_id: str) -> str | None:
        if not self.has_own_ids:
            return example_id
        return self.digests[example_id].input if example_id in self.digests else None


def _by_key(metadata: Metadata) -> dict[str, str]:
    """Returns metadata as a dict. A key can occur twice, once with a dot in its name and once by nesting."""
    values: dict[str, str] = {}
    for key, value in metadata:
        values[key] = f"{values[key]} {value}" if key in values else value
    return values
