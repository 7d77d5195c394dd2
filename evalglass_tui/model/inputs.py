"""The one record of what a run was made from, as digests. Reviews, histories and watch mode all read it.

Each format makes its digests in its own way, and stored receipts and notes depend on how. So a digest is only ever
compared with another from the same format.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from evalglass_tui.json_codec import canonical_json
from evalglass_tui.model.base import Model
from evalglass_tui.model.settings import SettingsRecord

PARTS = {
    "rules": "decision policies",
    "definitions": "metric definitions",
    "evaluators": "evaluators and judges",
    "shared_files": "files shared with the application",
    "unknown_settings": "settings that are not known here",
    "examples": "reference answers",
    "contexts": "context and metadata",
    "outputs": "recorded outputs",
}
"""The fields of `RunInputs` that can be unknown or in doubt, each with the words by which a review names it."""

FROM_A_TASK = "task"
"""Stands in for the digest of an output that the runner's task command produced, which is saved nowhere."""

UNUSED = "unused"
"""Stands in for the meaning of a file of which a metric uses nothing."""

Anchor = Mapping[str, Mapping[str, float]]
"""By metric and by a digest of the id, the scores in which an earlier baseline differs from this one."""


class Scorer(NamedTuple):
    """One thing that decides scores, such as a scorer with its options."""

    settings: str
    """A digest of how it is set up."""
    metrics: Sequence[str]


class FirstStep(Model):
    """The entries that a trace would have in `RunInputs.examples` and `contexts`, had it only its first step."""

    example: str
    context: dict[Any, str] = {}


@dataclass(frozen=True, kw_only=True)
class RunInputs:
    """Digests of all that decides a run's scores and gates. A part is None where it is unknown."""

    # What scored the run.
    rules: Mapping[str, Mapping[str, Any]] | None = None
    """By metric: its gating fields and decision policy."""
    definitions: Mapping[str, Mapping[str, Any]] | None = None
    """By metric: its evaluator, type, direction, aggregation and the like."""
    evaluators: Mapping[str, Mapping[str, str]] | None = None
    """By metric: a digest for each file and each judge setting that decides its scores."""
    lists_every_file: bool = False
    """Whether `evaluators` is complete. In a version 1 receipt, it has only the files in an evaluator's own folder."""
    metrics_with_own_code: Collection[str] = ()
    """The metrics that the project's own evaluator or judge scores, so that `evaluators` should have their files."""
    scorers: Mapping[str, Scorer] = field(default_factory=dict)
    """The scorers whose set-up the run itself records, each under a name that can stand in a sentence."""
    lists_scorers: bool = True
    """Whether `scorers` and `gradings` are known. They are not in a record that was read back from disk."""
    shared_files: Mapping[str, str] | None = None
    """A digest for each file that an evaluator or judge loads and that may belong to the application."""
    meanings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By metric and file: a digest of the code in it that the metric may use, without comments, or else UNUSED."""
    unknown_settings: Mapping[str, str] | None = None
    """A digest for each key of the config whose effect we do not know."""
    not_digested: Sequence[str] | None = None
    """What else decides scores but has no digest, each with the reason."""

    settings: SettingsRecord | None = None
    """The user's settings at the time, which only a receipt knows."""

    # Its examples, by id.
    examples: Mapping[str, str] | None = None
    """A digest of the input, a space, and a digest of the reference."""
    contexts: Mapping[str, Mapping[str, str]] | None = None
    """A digest for each key of the context and metadata. An example with neither may be left out."""
    first_steps: Mapping[str, FirstStep] = field(default_factory=dict)
    """What an agent was given, for each trace of its steps. The later steps are its own doing, and no edit."""
    outputs: Mapping[str, str] | None = None
    """A digest of the recorded output, or FROM_A_TASK. An example that is left out is not checked for a false gain."""
    read_output: Callable[[str], str | None] | None = None
    """Reads an output and returns its digest, in place of `outputs` where digesting all of them would be slow."""
    gradings: Mapping[str, str] = field(default_factory=dict)
    """A digest of the assertions, where each example has its own."""
    scored_by_hand: Sequence[str] = ()
    """The examples whose scores somebody has edited."""
    line_number_ids: Collection[str] = ()
    """The ids that were made from the number of a line, because the row has none."""
    is_salted: bool = False
    """Whether each of an example's digests includes its input, so that all of them change when that does."""
    contexts_may_vary: bool = False
    """Whether the run itself can write to the metadata, so that a difference there may be nobody's edit."""
    contexts_may_be_results: bool = False
    """Whether nothing tells what an example was given from what the run wrote, so that a difference is no edit."""
    metrics_blind_to_context: Collection[str] = ()
    """The metrics whose evaluator is known to read neither context nor metadata."""
    why_no_digest: str = "whose text is not known for both runs"
    """A clause that describes the examples which `examples` lacks. It follows words such as "changes to 3 examples"."""

    anchor: Anchor = field(default_factory=dict)
    """What a baseline's receipt keeps of earlier ones, so that small falls cannot add up unseen."""

    # The application that was tested.
    application: str | None = None
    """A digest of what is known of the application, such as its model and prompt, or the stamps of its files."""
    newer_application: str = ""
    """The name of a file of the application that was saved after the run."""

    # How far all this can be believed.
    source: str = ""
    """Where the digests come from, as in "its receipt". Empty if nothing is known."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """By part: why it is unknown, or may not be what the run used."""
    edited_after_run: frozenset[str] = frozenset()
    """The parts whose files were saved after the run."""
    examples_are_a_guess: bool = False
    """Whether `examples` may not be those that the run had. A difference then counts, and its absence does not."""
    is_from_a_commit: bool = False
    """Whether they are those of a baseline's commit, which may also hold edits that were made after its run."""
    run_was_verified: bool = False
    """Whether a receipt says that the run was verified, which a baseline in a fresh clone cannot show by itself."""
    unchecked: Sequence[str] = ()
    """What a review of this run cannot look at. Each follows the words "Not checked:"."""
    notices: Sequence[str] = ()
    """Problems that were met while looking for the digests, such as a receipt that cannot be read."""

    @classmethod
    def held_by_the_run(cls, metrics: Collection[str], **parts: Any) -> "RunInputs":
        """Returns the record for a run with no project around it. A part that is left out is empty, not unknown."""
        nothing_by_metric: dict[str, Any] = {name: {} for name in metrics}
        empty: dict[str, Any] = {part: {} for part in PARTS}
        empty |= {"definitions": nothing_by_metric, "evaluators": nothing_by_metric}
        return cls(source="the run", lists_every_file=True, **(empty | parts))

    @property
    def is_from_a_receipt(self) -> bool:
        return self.settings is not None

    @property
    def without_doubtful_parts(self) -> "RunInputs":
        """A copy of the record in which every part that is in doubt is unknown."""
        unknown: dict[str, Any] = dict.fromkeys(self.doubts)
        return replace(self, **unknown)

    def by_first_steps(self, other: "RunInputs") -> "RunInputs":
        """Returns the record in which each trace is known by its first step alone, if the other record has that too."""
        steps = {name: step for name, step in self.first_steps.items() if name in other.first_steps}
        if not steps or self.examples is None or self.contexts is None:
            return self
        examples = {**self.examples, **{name: step.example for name, step in steps.items()}}
        return replace(
            self, examples=examples, contexts={**self.contexts, **{name: step.context for name, step in steps.items()}}
        )

    def output_digest(self, example_id: str) -> str | None:
        """Returns the digest of an example's output, or None if that is unknown. Raises InputError if unreadable."""
        digest = self.read_output(example_id) if self.read_output else (self.outputs or {}).get(example_id)
        return None if digest == FROM_A_TASK else digest

    def example_versions(self) -> Mapping[str, str]:
        """Returns, by id, one digest of all that an example's score is measured against."""
        examples = self.without_doubtful_parts.examples or {}
        if examples and self.first_steps:
            examples = {**examples, **{name: step.example for name, step in self.first_steps.items()}}
        if not self.gradings:
            return examples
        return {name: f"{digests} {self.gradings.get(name, '')}" for name, digests in examples.items()}

    def scoring_versions(self) -> dict[str, str]:
        """Returns, by metric, one text that changes whenever its scoring does. What is not known is left out."""
        evaluators = (self.without_doubtful_parts.evaluators or {}) if self.lists_every_file else {}
        versions = {metric: canonical_json(files) for metric, files in evaluators.items()}
        for _, scorer in sorted(self.scorers.items()):
            for metric in scorer.metrics:
                versions[metric] = versions.get(metric, "") + scorer.settings
        return versions

    def unknown_versions(self) -> tuple[str, ...]:
        """Returns which of "the examples" and "the scoring" could have been edited without their versions changing."""
        is_known = {
            "the examples": self.without_doubtful_parts.examples and not self.examples_are_a_guess,
            "the scoring": self.scoring_versions(),
        }
        return tuple(part for part, known in is_known.items() if not known)


def keys_that_differ(digests: Iterable[Mapping[str, str]]) -> list[str]:
    """Returns the keys for which any two runs have different digests."""
    first_digest: dict[str, str] = {}
    differing: dict[str, None] = {}
    for run_digests in digests:
        for key, digest in run_digests.items():
            if first_digest.setdefault(key, digest) != digest:
                differing[key] = None
    return list(differing)


def means_the_same(file: str, before: Mapping[str, str], after: Mapping[str, str]) -> bool:
    """Whether a file's meaning is known on both sides, and is the same."""
    return file in before and before[file] == after.get(file)


def input_part(digests: str) -> str:
    """Returns the digest of the input, from an entry of `RunInputs.examples`."""
    return digests.partition(" ")[0]


def reference_part(digests: str) -> str:
    """Returns the digest of the reference, from an entry of `RunInputs.examples`."""
    return digests.partition(" ")[2]
