"""A run with everything that was recomputed about it. Screens and commands show only this."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from typing_extensions import TypeVar

from evalglass_tui.errors import UserError
from evalglass_tui.model.checks import Check, Notice, Status, overall_status
from evalglass_tui.model.clustering import Clustering
from evalglass_tui.model.metric import Metric, by_urgency
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.scores import Cluster, Mask, Rows, ScoreTable
from evalglass_tui.model.settings import ReviewSettings, SettingsFile

EVERY_KEY = ("",)
"""The value of `Run.input_keys` that matches any key, since every key starts with the empty string."""

Traits = tuple[str, ...]
"""Digests of an example: first of its question alone, and then of what tells it from others with that question."""

Habits = Mapping[str, Mapping[str, float]]
"""What an agent does, by example id: the share of its attempts with each deed, such as "tool:search".

If its calls were recorded, it also has its mean "calls" and, where they are known, "turns".
"""


class Revision(NamedTuple):
    """The commit that a run was made from."""

    commit: str
    """The commit's hash. A runner may record only the start of one."""
    is_dirty: bool | None = None
    """Whether there were uncommitted edits. None if that is not known."""
    source: Literal["recorded", "noted", "inferred"] = "recorded"
    """How the commit is known.

    The runner recorded it, watch or promote noted it, or it is inferred as the last commit before the time of the run.
    """
    subject: str = ""

    @property
    def is_inferred(self) -> bool:
        return self.source == "inferred"


class Commit(NamedTuple):
    sha: str
    subject: str
    time: float


def short_hash(commit: str) -> str:
    return commit[:7] if commit.isalnum() else commit


class Fingerprint(NamedTuple):
    """The runner's own digest of one thing that a run was made from. It decides whether two runs are comparable."""

    digest: str | None
    covers: str
    """Words for what it is a digest of. They follow "the runs differ in"."""
    must_agree: bool = True
    """Whether runs that differ in it are not comparable."""
    particulars: str = ""
    part: str = ""
    """The part of `RunInputs` that it is a digest of, if there is one."""

    @property
    def in_full(self) -> str:
        """What it covers, with any particulars in brackets."""
        return f"{self.covers} ({self.particulars})" if self.particulars else self.covers


class Fact(NamedTuple):
    """A labelled value for a run's header. The header leaves out one whose value is empty."""

    value: str
    tone: str = ""
    label: str = ""
    short: str = ""
    """A shorter text that takes the value's place on a narrow screen."""


class Setting(NamedTuple):
    """One thing that a run was made with, such as its model or its prompt."""

    shown: str
    """Its value, with credentials hidden."""
    digest: str
    """A digest of the whole value, so that a change in a hidden part is seen too."""


class Unfinished(NamedTuple):
    """How far a run got that is still going, or was stopped."""

    why: str
    done: int
    planned: int | None

    @property
    def progress(self) -> str:
        return f"{self.done:,} done" if self.planned is None else f"{self.done:,} of {self.planned:,} done"

    @property
    def why_and_how_far(self) -> str:
        """A phrase to follow "the run", as in "was cancelled, with 4 of 10 done"."""
        return f"{self.why}, with {self.progress}"


@dataclass(frozen=True, eq=False, kw_only=True)
class RunSummary:
    """A run without its scores: all that a header or a list of runs needs."""

    ref: RunRef
    run_id: str
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    notices: tuple[Notice, ...] = ()
    is_stored_only: bool = False
    """Whether it holds only what the run says of itself, unchecked, to show while the scores are read."""
    verdict: str | None = None
    """The gravest of the verdict that the run recorded and the results of the user's gates. None with neither."""
    recomputed_verdict: str | None = None
    verdict_label: str = ""
    """A text that is shown in place of the verdict's own word."""
    fingerprints: Mapping[str, Fingerprint] = field(default_factory=dict)
    settings: Mapping[str, Setting] = field(default_factory=dict)
    """The model, prompt and arguments that it was run with. A review shows those that changed."""
    revision: Revision | None = None
    """The commit, if the runner recorded it."""
    unfinished: Unfinished | None = None
    title: str = ""
    """A text that the header shows in place of the id."""
    public_name: str = ""
    """A name that stands for the id in a comment, where the id may hold a prompt or a command."""
    facts: tuple[Fact, ...] = ()
    """What the header says of the run, the most important first."""
    subtitle: str = ""
    """A text that the header shows in place of the size."""
    size: int = 0
    size_unit: str = "example"

    @classmethod
    def unreadable(cls, ref: RunRef, error: UserError) -> "RunSummary":
        return cls(ref=ref, run_id=ref.name, checks=(Check("record", "unreadable", str(error)),))

    @cached_property
    def status(self) -> Status:
        return "no_claims" if not self.checks and self.ref.features.may_claim_nothing else overall_status(self.checks)

    @property
    def how_it_was_read(self) -> str:
        """One line on what was taken for what, where reading the run took a guess. Every command prints it."""
        return ""

    @property
    def status_word(self) -> str:
        return self.ref.status_word(self.status)

    @property
    def lacks_only_history(self) -> bool:
        """Whether it is unconfirmed only because earlier runs are missing, and all its other checks are ok."""
        return self.status == "unconfirmed" and all(
            check.status == "ok" or check.needs_history for check in self.checks
        )

    @property
    def metric_names_and_labels(self) -> list[str]:
        labels = [metric.label for metric in self.metrics.values() if metric.label]
        return list(dict.fromkeys([*self.metrics, *labels]))

    @property
    def series_names(self) -> list[str]:
        """The names by which the settings can pick out its series: the whole name, its task, and its model."""
        return [self.run_id, *self.run_id.split(" / "), self.title]

    def metric_title(self, name: str) -> str:
        return self.metrics[name].title if name in self.metrics else name

    @property
    def trusted(self) -> bool:
        """Whether it has been checked and is not contradicted. Only then may anything of it be shown in green."""
        return self.status != "contradicted" and not self.is_stored_only

    @property
    def path(self) -> Path:
        return self.ref.path

    def differing_fingerprints(self, other: "RunSummary") -> dict[str, Fingerprint]:
        """Returns the fingerprints in which the two runs differ."""
        both = {**other.fingerprints, **self.fingerprints}
        ours, theirs = ({name: own.digest for name, own in run.fingerprints.items()} for run in (self, other))
        return {name: fingerprint for name, fingerprint in both.items() if ours.get(name, "") != theirs.get(name, "")}

    def incomparable_in(self, other: "RunSummary") -> dict[str, Fingerprint]:
        """Returns the differing fingerprints that keep the two runs from being compared."""
        return {
            name: fingerprint
            for name, fingerprint in self.differing_fingerprints(other).items()
            if fingerprint.must_agree
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Run(RunSummary):
    """A loaded run, with its scores. A format may subclass it to carry what only that format understands."""

    identity: str
    """A digest of its content."""
    scores: ScoreTable
    judge_call: Callable[[int], Mapping[str, Any] | None] | None = None
    """A function that returns what a judge said of the score in a row. A search looks in its `rationale`."""
    read_traits: Callable[[], Mapping[str, Traits]] = dict
    """A function that returns each example's traits, for a format in which editing the reference changes the id."""
    read_fleeting_ids: Callable[[], Mapping[str, str]] = dict
    """A function that returns each example's id, by the one that it has while its varying keys are part of that."""
    read_runs_beside: Callable[[Callable[[RunRef], bool]], Iterable["Run"]] = lambda is_wanted: ()
    """A function that loads the other runs in its folder which pass a test, newest first.

    They show which example an id stood for in an earlier run.
    """
    config_problem: str = ""
    """Why its project's config cannot be read just now. Its text and its data policy are then not known."""
    input_keys: tuple[str, ...] = ()
    """The prefixes of the metadata keys whose values are the examples' own text. A comment shows none of those."""
    written_keys: frozenset[str] = frozenset()
    """The metadata keys that the run itself wrote. They are results, and nobody's edit."""
    written: float | None = None
    """The modification time of its file when it was read, for a format whose reruns replace that file."""
    settings_file: SettingsFile | None = None
    """The user's settings, which have been applied to its metrics and its verdict."""
    newer_file: str = ""
    """The name of a file that those settings list and that was saved after the run, which makes the run stale."""
    clustering: Clustering | None = None
    headline: str = ""
    """The metric that the run itself puts first, if it names one."""
    scorer_failure_code: str = ""
    """The code of the finding on a score that its runner counted as 0 because the scorer failed."""
    former_ids: Mapping[str, str] = field(default_factory=dict)
    """For a parent whose ids are only positions: by each id that it took from its candidate, the id that it had."""
    habits: Habits = field(default_factory=dict)
    """What its agent did, for a run that keeps that in place of its transcripts."""
    as_read: "Run | None" = None
    """The run as its format gave it, if settings have been applied since."""
    verdict_keys: ClassVar[tuple[str, ...]] = ()
    """The keys of an example's context that would give its score away to someone who labels it."""

    def __post_init__(self) -> None:
        """Fills in what follows from the scores and the checks, so that no format can leave it out."""
        if not (self.checks or self.ref.features.may_claim_nothing):
            object.__setattr__(self, "checks", (Check("claims", "unconfirmed", "nothing in the run could be checked"),))
        doubts = defaultdict(list)
        for check in self.checks:
            if check.status != "ok":
                doubts[check.metric].append(check)
        metrics = {name: replace(metric, doubts=tuple(doubts[name])) for name, metric in self.metrics.items()}
        object.__setattr__(self, "metrics", metrics)
        object.__setattr__(self, "size", self.scores.example_count)

    @property
    def clusters(self) -> tuple[Cluster, ...]:
        return self.scores.clusters

    @cached_property
    def scored_metrics(self) -> list[Metric]:
        """The metrics that score items, the most urgent first. Cost and time are not among them."""
        metrics = by_urgency(self.metrics.values())
        return [metric for metric in metrics if not metric.is_usage and len(self.scores.counting_rows(metric.name))]

    @cached_property
    def _cluster_of_example(self) -> Rows | None:
        return self.clustering and self.clustering.numbers_of(self.scores.example.values)

    def clusters_at(self, rows: Rows) -> Rows | None:
        """Returns a number for each row, which the examples of one cluster share. None if none is declared."""
        numbers = self._cluster_of_example
        return None if numbers is None else numbers[self.scores.example.codes[rows]]

    @cached_property
    def scorer_has_failed(self) -> Mask:
        """For each score, whether it was counted as 0, in any of its repeats, only because the scorer failed."""
        findings, code = self.scores.findings, self.scorer_failure_code
        return findings.where([any(finding.code == code for finding in own) for own in findings.values])

    @property
    def review_settings(self) -> ReviewSettings:
        return self.settings_file.review if self.settings_file else ReviewSettings()

    @property
    def home(self) -> Path:
        """The folder in which we keep the user's notes, and what we record about its runs."""
        return self.ref.folder or self.ref.shown_path.parent

    @property
    def config_path(self) -> Path | None:
        """The config file of the project that it was made in, if it has one."""
        return None

    @property
    def output_folders(self) -> list[Path]:
        """The folders that the runner writes to besides the run's own files. A change there is no edit to the code."""
        return []

    @property
    def verification_keys(self) -> dict[str, Any]:
        """The keys that its format adds to a row of `verify --json`."""
        return {}

    @property
    def stray_homes(self) -> tuple[Path, ...]:
        """Other folders in which notes on it may have been written, at a time when its home could not be told."""
        return ()

    @property
    def saves_every_output(self) -> bool:
        """Whether an example that shows no output had none. If not, one may have been made, scored and not saved."""
        return True

    @property
    def outputs_key(self) -> str:
        """A key for the run's outputs. Runs that share it are taken to have the same ones, where those are unknown."""
        return self.identity

    @property
    def history_caveats(self) -> list[str]:
        """Sentences on what can differ between this run and others without being seen."""
        return []

    def is_row_number(self, example_id: str) -> bool:
        """Whether an id may be only the example's place in a file."""
        return False

    def input_key(self, example_id: str) -> str | None:
        """Returns what an example is known by besides its id, or None if that is its input.

        Stored notes depend on it.
        """
        return None

    def summary(self) -> RunSummary:
        """Returns the run without its scores, so that their memory can be freed."""
        return RunSummary(**{kept.name: getattr(self, kept.name) for kept in fields(RunSummary)})


def metric_named(runs: Sequence[RunSummary], name: str) -> Metric:
    """Returns the metric with this name, or else with this label. Raises UserError if there is none, or several."""
    metrics = {metric.name: metric for run in runs for metric in run.metrics.values()}
    if name in metrics:
        return metrics[name]
    labelled = [metric for metric in metrics.values() if metric.label and metric.label.casefold() == name.casefold()]
    if len(labelled) > 1:
        names = ", ".join(metric.name for metric in labelled)
        raise UserError(f"several metrics have the label {name}. Name one of {names}.")
    if not labelled:
        opening = "this run has no metric {}. It has" if len(runs) == 1 else "no run has a metric {}. They have"
        titles = ", ".join(metric.title for metric in metrics.values())
        raise UserError(f"{opening.format(name)}: {titles}")
    return labelled[0]


RunT = TypeVar("RunT", bound=Run, default=Run)
