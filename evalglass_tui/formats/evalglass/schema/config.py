"""A project's configuration, with the runner's defaults filled in."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, WrapValidator, model_validator

from evalglass_tui.files.paths import absolute
from evalglass_tui.formats.evalglass.schema.scorecard import Aggregation
from evalglass_tui.model.base import Model
from evalglass_tui.model.gate import DecisionPolicy, Finite
from evalglass_tui.model.measurement import Direction

DataPolicy = Literal["forbidden", "missing", "unknown", "redacted", "permitted"]
Name = Annotated[str, BeforeValidator(lambda value: value if isinstance(value, list | dict) else str(value))]
"""A scalar as text. YAML reads `version: 2` as a number and `id: 2026-01-05` as a date."""
Words = Annotated[tuple[Name, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
"""A command's words. A single string is taken as one word."""
USUAL_BASELINE = "baselines/main.json"


def _with_defaults(data: Any, **defaults: Any) -> Any:
    """Returns the data with each missing or empty key set to its default.

    The runner does this for an id, a name, a version and `emits`.
    """
    if not isinstance(data, dict):
        return data
    return data | {key: default for key, default in defaults.items() if data.get(key) in (None, "", [])}


def _unset_if_invalid(value: Any, validate: Any) -> Any:
    """Returns a validated value, or None if it is invalid.

    A slip in a cosmetic setting must not cost the whole config.
    """
    try:
        return validate(value)
    except ValidationError:
        return None


class Source(Model):
    """A file of examples: a dataset or a trace file."""

    path: Name
    name: Name
    data_policy: DataPolicy = "unknown"

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, data: Any) -> Any:
        return _with_defaults(data, name=data.get("path"), version="0") if isinstance(data, dict) else data


class Dataset(Source):
    status: Literal["proposed", "validated", "retired"] = "proposed"
    version: Name


class Trace(Source):
    format: Literal["local", "opentelemetry", "openinference"] = "local"
    unit: Literal["call", "step", "trajectory", "session"] = "call"


class Lane(Model):
    """An optional integration of the runner, such as a backend from which it fetches traces."""

    name: Name
    enabled: bool = False
    data_policy: DataPolicy = "unknown"
    options: dict[Any, Any] = {}


class Judge(Model):
    adapter: str = "fake"
    default_value: Finite | None = None
    endpoint: str | None = None
    model: str | None = None
    response_format: Any = "json_object"
    max_output_tokens: int = 400
    command: Words = ()


class Task(Model):
    """The command that runs the application to produce the outputs."""

    argv: Words = ()


class Attention(Model):
    """The bounds beyond which a score deserves a look."""

    below: Finite | None = None
    above: Finite | None = None
    note: Name | None = None


class Display(Model):
    """A metric's cosmetic settings, which decide no score and no gate."""

    label: Name | None = None
    workflow: Name | None = None
    tier: Name | None = None
    description: Name | None = None
    owner: Name | None = None
    order: Annotated[Finite | None, WrapValidator(_unset_if_invalid)] = None
    attention: Annotated[Attention | None, WrapValidator(_unset_if_invalid)] = None


class Rubric(Model):
    path: Name
    version: Name
    prompt_ref: Name | None = None
    model_ref: Name | None = None
    parser_version: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, data: Any) -> Any:
        fields = {"path": data} if isinstance(data, str) else data
        return _with_defaults(fields, version="1")


class Binding(Model):
    """A source to which a metric is limited, with the role that it plays."""

    name: Name
    role: str = "candidate"


class MetricSpec(Model):
    """One metric's entry in the config."""

    name: Name
    evaluator_ref: str
    lens: Annotated[
        Literal["reference", "non_reference"],
        BeforeValidator(lambda lens: "non_reference" if lens == "judge" else lens),
    ]
    score_type: Literal["binary", "continuous", "categorical"]
    version: Name
    granularity: str = "call"
    direction: Direction = "higher_is_better"
    aggregation: Aggregation = "mean"
    score_range: tuple[float, float] | None = None
    emits: tuple[Name, ...]
    profile: Any = None
    required_evidence: tuple[str, ...] = ()
    prerequisites: Any = None

    metric_status: Literal["informational", "draft", "calibrating", "gating", "retired"] = "informational"
    threshold: Finite | None = None
    threshold_approval: Literal["proposed", "approved"] = "proposed"
    requires_baseline: bool = False
    judge_calibration: str | None = None
    calibration: Name | None = None
    decision_policy: DecisionPolicy | None = None

    params: dict[Any, Any] = {}
    applies_to: dict[Name, Any] = {}
    sources: tuple[Binding, ...] = ()
    dataset: Any = None
    rubric: Rubric | None = None
    display: Display = Field(default_factory=Display)

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, data: Any) -> Any:
        return _with_defaults(data, version="1", emits=[data.get("name")]) if isinstance(data, dict) else data

    @property
    def is_judge(self) -> bool:
        """Whether the metric requires a judge's evidence, which is what subjects it to the rules on calibration."""
        return "judge" in self.required_evidence

    @property
    def uses_judge(self) -> bool:
        """Whether a judge decides its scores, going by its required evidence or by its evaluator."""
        return self.is_judge or self.evaluator_ref.startswith("judge_score")

    @property
    def tier(self) -> str:
        """The kind of metric: its display tier if one is set, or else "judge", "reference" or "runtime"."""
        if self.display.tier:
            return self.display.tier
        if self.uses_judge:
            return "judge"
        return "reference" if self.lens == "reference" else "runtime"


class RunSection(Model):
    id: Name = "run"

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, data: Any) -> Any:
        return _with_defaults(data, id="run")


class OutputSection(Model):
    dir: Name = "reports"


class BaselineSection(Model):
    path: Name | None = None
    comparison_requested: bool = False


class Config(Model):
    """The contents of evalglass.yaml."""

    run: RunSection = Field(default_factory=RunSection)
    output: OutputSection = Field(default_factory=OutputSection)
    baseline: BaselineSection = Field(default_factory=BaselineSection)
    datasets: tuple[Dataset, ...] = ()
    traces: tuple[Trace, ...] = ()
    judge: Judge | None = None
    task: Task | None = None
    lanes: tuple[Lane, ...] = ()
    metrics: tuple[MetricSpec, ...]

    @property
    def sources(self) -> tuple[Dataset | Trace, ...]:
        return (*self.datasets, *self.traces)

    @cached_property
    def _by_name(self) -> dict[str, MetricSpec]:
        return {spec.name: spec for spec in reversed(self.metrics)}

    def metric(self, name: str) -> MetricSpec | None:
        """Returns the first metric with this name."""
        return self._by_name.get(name)


class CalibrationState(Model):
    status: str


class ApprovedThreshold(Model):
    value: Finite


class Calibration(Model):
    """A judge's calibration file."""

    calibration: CalibrationState
    threshold: ApprovedThreshold | None = None


@dataclass(frozen=True)
class Gating:
    """A metric's gating fields, after its calibration file and the judge adapter have been applied."""

    metric_status: str
    threshold: float | None
    threshold_approval: str
    judge_calibration: str | None
    requires_baseline: bool
    judge_capability: str | None


@dataclass(frozen=True, eq=False)
class Project:
    """A config file as it is today, with the files that it points to."""

    config_path: Path
    root: Path
    """The folder to which the config's paths are relative: its own or, if it is a link, that of its target."""
    config: Config
    settings: dict[Any, Any]
    """The config as it was parsed, unknown keys included."""
    gating: dict[str, Gating]
    """Each metric's gating fields. A metric whose calibration file cannot be read is left out."""
    digests: dict[str, str]
    """The fingerprints that could be rebuilt from today's files, by dimension."""
    problems: tuple[str, ...]
    """The errors met in reading its calibration and rubric files."""
    rubrics: dict[str, str]
    """The text of each metric's rubric."""

    @property
    def reports(self) -> Path:
        """The folder to which the runner writes its runs."""
        return self.root / self.config.output.dir

    @property
    def baseline(self) -> Path | None:
        """The baseline that the config names, if it names one."""
        return self.root / self.config.baseline.path if self.config.baseline.path else None

    @property
    def baseline_file(self) -> Path:
        """The file that a promotion writes and a review reads: the config's baseline, or else the usual path."""
        return self.baseline or self.root / USUAL_BASELINE

    def evaluator_file(self, spec: MetricSpec) -> Path | None:
        """Returns the Python file that a metric's `evaluator_ref` names, or None if it names no file."""
        name = spec.evaluator_ref.rpartition(":")[0].removeprefix("file:")
        return absolute(self.root / name) if name.endswith(".py") else None

    def rebuilds(self, recorded: Mapping[str, str], *dimensions: str) -> bool:
        """Whether these fingerprints of a run come out the same today, which proves that it used this config."""
        return all(name in self.digests and self.digests[name] == recorded.get(name) for name in dimensions)
