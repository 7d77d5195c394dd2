"""A loaded log, and the little that is kept of each example until its text is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import RunInputs, Scorer
from evalglass_tui.model.metadata import flat_metadata
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.wording import words_in_name

Metadata = tuple[tuple[str, str], ...]
ExampleReader = Callable[[str], Example]
"""A function that reads the example with an id. It raises InputError if the file has changed."""

TextOpener = Callable[[Mapping[str, Metric]], ExampleReader]
"""A function that returns a reader, once text is wanted. The metrics' directions say which grades are passes."""

_LONGEST_VALUE = 120
_WORDS_FOR_FRESH_VALUES = {
    *("time", "timestamp", "elapsed", "duration", "latency", "seconds", "ms", "at", "date", "cost", "id", "uuid"),
}


class KeptExample(NamedTuple):
    """What stays in memory of an example: enough to slice by, and digests that show whether it was edited."""

    metadata: Metadata = ()
    input: str = ""
    reference: str = ""
    grading: str = ""
    """A digest of the assertions, in a format where each example has its own."""


def brief_metadata(metadata: Any) -> Metadata:
    """Returns metadata as flat, sorted pairs.

    A long value is no group to slice by, so only its start and its digest are kept.
    """
    return tuple(
        (key, value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE // 2]}… {digest(value)}")
        for key, value in sorted(flat_metadata(metadata))
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class LogRun(Run):
    """A run that was read from a runner's log."""

    digests: Mapping[str, KeptExample]
    """What is kept of each example whose text the log has, by id."""
    open_text: TextOpener | None
    """None for a baseline, which holds no text and gives `read_output` instead."""
    written_metadata: Mapping[str, Metadata] = field(default_factory=dict)
    """What the run added to each example's metadata, or changed in it. It can be filtered by, and is no edit."""
    why_no_text: str = ""
    task: str = ""
    """A key for what was evaluated, whatever the model or prompt. A new series may take its task's only baseline."""
    read_output: Callable[[str], str | None] | None = None
    """Returns the digest of an example's output, for a run whose text is not at hand."""
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    set_by_hand: Sequence[str] = ()
    """The examples whose scores somebody has edited."""
    unchecked: Sequence[str] = ()
    """What a review of this run cannot look at. Each phrase follows the words "Not checked:"."""
    unread_metrics: Sequence[str] = ()
    """The metrics of which the runner could read no score, and counted each as 0."""
    dataset_size: int = 0
    """How many examples its dataset has, of which it may have run only some. 0 if that is unknown."""
    has_own_ids: bool = False
    """Whether the runner gave the ids. Otherwise each is a digest of the test, which a new prompt does not change."""
    has_unsure_ids: bool = False
    """Whether any id may stand for another example in the next run, so that examples are paired by their input."""
    metadata_may_be_results: bool = False
    """Whether the run may have written any of the metadata, and does not say which."""

    def __post_init__(self) -> None:
        super().__post_init__()
        keys = frozenset(key for metadata in self.written_metadata.values() for key, _ in metadata)
        object.__setattr__(self, "written_keys", keys)
        if not self.size and any(metric.lacks_scores for metric in self.metrics.values()):
            object.__setattr__(self, "subtitle", "figures only")

    @property
    def history_caveats(self) -> list[str]:
        return ["A log holds only the names and options of its scorers, so an edit to their code is not seen."]

    def inputs(self, with_contexts: bool) -> RunInputs:
        """Returns what the log says that it was made from."""
        # A setting that is also a fingerprint chooses the examples or the scoring, and is no part of the application.
        settings = {
            key: setting.shown
            for key, setting in self.settings.items()
            if key.partition(".")[0] not in self.fingerprints
        }
        contexts = (
            {name: metadata_by_key(kept.metadata) for name, kept in self.digests.items()} if with_contexts else None
        )
        reader = cache(lambda: self.open_text and self.open_text(self.metrics))

        def read_output(name: str) -> str | None:
            return self._output_digest(read(name)) if name in self.digests and (read := reader()) else None

        return RunInputs.held_by_the_run(
            self.metrics,
            scorers=self.scorers,
            examples={name: f"{kept.input} {kept.reference}" for name, kept in self.digests.items()},
            contexts=contexts,
            contexts_may_vary=True,
            contexts_may_be_results=self.metadata_may_be_results,
            read_output=self.read_output or read_output,
            gradings={name: kept.grading for name, kept in self.digests.items() if kept.grading},
            scored_by_hand=self.set_by_hand,
            why_no_digest="whose text one of the logs does not hold",
            application=digest(settings),
            unchecked=self.unchecked,
        )

    def _output_digest(self, example: Example) -> str | None:
        """Returns a digest of all that the application did for an example, or None if the log holds nothing of that.

        A scorer may read what the run wrote into the metadata. Times and ids are left out, as no two runs share them.
        """
        done = [(attempt.output, attempt.choices, attempt.conversation) for attempt in example.attempts]
        if not any(output is not None or choices or conversation for output, choices, conversation in done):
            return None
        written = self.written_metadata.get(example.example_id, ())
        results = [pair for pair in written if _WORDS_FOR_FRESH_VALUES.isdisjoint(words_in_name(pair[0]))]
        return digest([done, example.also_scored, *results])

    def is_row_number(self, example_id: str) -> bool:
        return self.has_own_ids and example_id.isdecimal()

    def input_key(self, example_id: str) -> str | None:
        if not self.has_own_ids:
            return example_id
        return self.digests[example_id].input if example_id in self.digests else None


def metadata_by_key(metadata: Metadata) -> dict[str, str]:
    """Returns metadata as a dict. A key can occur twice, once with a dot in its name and once by nesting."""
    values: dict[str, str] = {}
    for key, value in metadata:
        values[key] = f"{values[key]} {value}" if key in values else value
    return values
