"""What a team says in its settings file: which way its metrics are better, its gates, and which files matter."""

import fnmatch
import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from evalglass_tui.json_codec import readable_json
from evalglass_tui.model.base import Flag, Model, Number
from evalglass_tui.model.columns import ROLES, settings_key
from evalglass_tui.model.measurement import Direction

if TYPE_CHECKING:
    from evalglass_tui.model.metric import Metric

_DIRECTIONS: dict[str | None, Direction] = {"higher": "higher_is_better", "lower": "lower_is_better"}
_PERCENTAGE = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?%")
_METADATA_PREFIX = re.compile(r"^meta(data)?\.")
_IN_LOWER_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Text = Annotated[str, Field(strict=True, min_length=1)]
_Texts = Annotated[tuple[_Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


def _checked_margin(margin: Any) -> Any:
    is_amount = type(margin) in (int, float) and 0 <= margin < 1e300
    if not (is_amount or (isinstance(margin, str) and _PERCENTAGE.fullmatch(margin))):
        raise ValueError('should be a number from 0 up, as in 0.05, or a share of the parent\'s value, as in "5%"')
    return margin


class MetricSettings(Model):
    """What the settings say of one metric. A key that is not set is None. Receipts store these under these names."""

    direction: Annotated[Literal["higher", "lower", "none"], _IN_LOWER_CASE] | None = None
    at_least: Number | None = None
    at_most: Number | None = None
    statistic: Annotated[Literal["bound", "point"], _IN_LOWER_CASE] | None = None
    max_unscored: Annotated[Number, Field(ge=0, le=1)] | None = None
    must_pass: _Text | None = None
    margin: Annotated[Any, BeforeValidator(_checked_margin)] = None
    lead: Flag | None = None

    @property
    def threshold(self) -> float | None:
        return self.at_most if self.at_least is None else self.at_least

    @property
    def gate_direction(self) -> Direction | None:
        """The side of the threshold on which the gate passes."""
        if self.threshold is None:
            return None
        return "lower_is_better" if self.at_least is None else "higher_is_better"

    def direction_given(self, own: Direction | None) -> Direction | None:
        """Returns a metric's direction under these settings: as they state it, else its `own`, else the gate's."""
        return _DIRECTIONS.get(self.direction) if self.direction else own or self.gate_direction

    @property
    def has_gate(self) -> bool:
        return self.threshold is not None or self.must_pass is not None

    @property
    def given(self) -> dict[str, Any]:
        """The keys that are set, with their values."""
        return self.model_dump(exclude_none=True)

    def margin_at(self, value: float) -> float | None:
        """Returns the margin as an amount, for a parent with this value."""
        if isinstance(self.margin, str):
            return float(self.margin.removesuffix("%")) / 100 * abs(value)
        return None if self.margin is None else float(self.margin)


class ReviewSettings(Model):
    """The `[review]` table. Each key but `cluster` is a list of patterns."""

    varying: _Texts = ()
    scoring: _Texts = ()
    application: _Texts = ()
    cluster: _Text | None = None

    @property
    def cluster_key(self) -> str:
        """The metadata key whose values name the clusters, or "" if none is set."""
        return _METADATA_PREFIX.sub("", self.cluster or "")

    def is_varying(self, key: str) -> bool:
        """Whether a key of the context or metadata, or one that it lies under, is written afresh by each run."""
        bare_key = _METADATA_PREFIX.sub("", key)
        patterns = (_METADATA_PREFIX.sub("", pattern) for pattern in self.varying)
        return any(fits(bare_key, pattern) or fits(bare_key, f"{pattern}.*") for pattern in patterns)


class LabelSettings(Model):
    """The `[labels]` table."""

    record_name: Flag = True
    """Whether each label records git's user name."""


class TableSettings(Model):
    """The `[table]` table: which files are tables of scores, and which of their columns is what."""

    files: _Texts = ()
    id: _Text | None = None
    input: _Text | None = None
    output: _Text | None = None
    reference: _Text | None = None
    run: _Text | None = None
    id_part: _Texts = ()
    scores: _Texts = ()
    usage: _Texts = ()
    reason: _Texts = ()
    error: _Texts = ()
    metadata: _Texts = ()
    ignore: _Texts = ()

    @property
    def columns(self) -> tuple[tuple[str, str], ...]:
        """The role and the name of each column that is named."""
        named = ((role, getattr(self, settings_key(role)) or ()) for role in ROLES)
        return tuple((role, name) for role, names in named for name in ([names] if isinstance(names, str) else names))


class MetricTable(NamedTuple):
    """One `[metrics.NAME]` table."""

    name: str
    """A metric's name, or a pattern."""
    place: str
    """Where the table is in the file, for a message."""
    settings: MetricSettings
    only: str = ""
    """A pattern for the series that it is meant for. Empty if it is for all."""

    @property
    def is_pattern(self) -> bool:
        return "*" in self.name

    def is_for_series(self, names: Sequence[str]) -> bool:
        return not self.only or any(fits(name.casefold(), self.only.casefold()) for name in names)

    def is_for_metric(self, metric: "Metric") -> bool:
        """Whether the table names a metric. A floor for "*" is meant for sure scores, and not for cost or time."""
        is_no_score = metric.is_usage or metric.is_possible
        return fits(metric.name, self.name) and not (is_no_score and self.name.startswith("*"))


@dataclass(frozen=True)
class SettingsFile:
    """A settings file that has been read and validated."""

    path: Path
    tables: tuple[MetricTable, ...]
    review: ReviewSettings
    table: TableSettings
    labels: LabelSettings

    @property
    def folder(self) -> Path:
        """The folder that the patterns for files are relative to."""
        return self.path.parent

    def tables_for(self, series_names: Sequence[str], metric: "Metric | None" = None) -> list[MetricTable]:
        """Returns the tables that apply to a series, or to one of its metrics, the most specific last."""
        tables = (table for table in self.tables if metric is None or table.is_for_metric(metric))
        for_series = (table for table in tables if table.is_for_series(series_names))
        return sorted(for_series, key=lambda table: (not table.is_pattern, bool(table.only)))


def merged_settings(tables: Sequence[MetricTable]) -> MetricSettings:
    """Returns all that some tables set. For each key, the last table that sets it decides."""
    merged: dict[str, Any] = {}
    for table in tables:
        if table.settings.threshold is not None:
            merged |= {"at_least": None, "at_most": None}
        merged |= table.settings.given
    return MetricSettings(**merged)


class SettingsRecord(Model):
    """The settings that one run was held to, as a receipt stores them."""

    metrics: dict[Any, MetricSettings] = {}
    review: ReviewSettings = ReviewSettings()
    scoring_files: dict[Any, str] = {}
    """A digest for each file that `review.scoring` named."""
    meanings: dict[Any, str] = {}
    """For each of those that is Python, a digest that its comments and formatting do not change."""


def fits(name: str, pattern: str) -> bool:
    """Whether a whole name matches a pattern in which only * is special."""
    return fnmatch.fnmatchcase(name, "*".join(map(glob.escape, pattern.split("*"))))


def toml_key(name: str) -> str:
    """Returns a name as TOML writes it in a key, with quotes if it needs them."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else toml_text(name)


def toml_text(text: str) -> str:
    """Returns a text as a TOML string on one line."""
    quoted = readable_json(text.encode(errors="replace").decode())
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)


def setting_line(key: str, value: Any, metric: str | None = None) -> str:
    """Returns words for one line of the settings and its place: under a metric, or with none, under [review]."""
    table = "review" if metric is None else f"metrics.{toml_key(metric)}"
    return f"{key} = {readable_json(value)} under [{table}]"
