"""The file of a log's baseline: its lines, and how they are made from a run. It holds no text of an example.

The first line is the head. Each other is a list of a kind, a name and its fields. What an example is, what it scored
and what it answered are on lines of their own, so that git shows which of them changed.
A run's own text is typed Any, since pydantic's str cannot hold half a surrogate pair.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import is_inside
from evalglass_tui.files.reading import read_json_lines, read_start, validate
from evalglass_tui.files.state_folder import validate_versioned
from evalglass_tui.formats.logs.fields import digest, finite
from evalglass_tui.formats.logs.recognition import first_line
from evalglass_tui.formats.logs.run import KeptExample, LogRun, metadata_by_key
from evalglass_tui.json_codec import compact_json
from evalglass_tui.model.base import Count, Flag, Model, Number
from evalglass_tui.model.measurement import Direction
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Habits, Setting
from evalglass_tui.model.scores import ScoreTable, Severity, Status
from evalglass_tui.privacy import is_public_value, public_code, public_name, public_setting_name, without_credentials

FORMAT = "evalglass-tui.baseline/1"
_SALTED_DIGITS = 8


class Head(Model):
    """The first line, which says what run the baseline was made from."""

    runner: str
    name: Any
    series: str
    marks: tuple[str, ...] = ()
    """What tells it from other baselines of its series, where that is only a kind of run."""
    task: str
    identity: str
    origin: str = ""
    time: Number | None = None
    commit: str = ""
    log: Any = ""
    """The log's path from the baseline's folder, if it lay in the project."""
    unconfirmed: tuple[str, ...] = ()
    """The checks that the log could not confirm."""


class DigestLine(Model):
    """A setting, a fingerprint or a scorer."""

    digest: str
    value: Any = None
    """A setting's value if a comment could show it, or what a fingerprint covers."""
    metrics: tuple[Any, ...] = ()


class MetricLine(Model):
    """A metric. The fields after the first three are those of `Metric`."""

    value: Number | None = None
    n: Count
    total: Count
    aggregation: str = "mean"
    direction: Direction | None = None
    likely_direction: Direction | None = None
    is_run_level: Flag = False
    lacks_scores: Flag = False
    stderr: Number | None = None
    is_usage: Flag = False
    is_possible: Flag = False
    is_binary: Flag = False
    counts_passes: Flag = False
    negligible_change: Number = 0.0
    made_from: tuple[Any, ...] = ()
    group: str = ""
    caution: str = ""


class ExampleLine(Model):
    """The salted digests of an example's parts."""

    input: str
    reference: str = ""
    grading: str = ""
    metadata: dict[Any, str] = {}


class FullScore(Model):
    """A score that is more than a number."""

    value: Number | None = None
    status: Status | Literal["pooled"] = "scored"
    codes: dict[Any, Severity] = {}
    repeats: tuple[Number | None, ...] = ()


class OutputLine(Model):
    """What differs in nearly every run of an example: its output's salted digest, its cost and time, and its habits."""

    digest: str | None = None
    usage: dict[Any, Number] = {}
    did: dict[Any, Number] = {}
    """What an agent did, as in `Habits`, without any deed whose name a comment could not show."""


SHARED_FIELDS = tuple(MetricLine.model_fields)[3:]


def hidden(name: str) -> str:
    """Returns what stands for a name that may be private. A run that has the name can tell that it is the same."""
    return f"(hidden {digest(name)[:12]})"


def stored_name(name: str) -> str:
    """Returns an id or a key as it is stored: readable only if a pull request comment could show it."""
    return name if name.isdecimal() or public_name(name) == name else hidden(name)


def stored_code(code: str) -> str:
    return code if public_code(code) == code else hidden(code)


def stored_setting_name(name: str) -> str:
    return name if public_setting_name(name) == name else hidden(name)


def setting_digest(setting: Setting) -> str:
    """Returns the digest of a setting as it is shown. One of a hidden password would let it be guessed."""
    return digest(setting.shown)


class Salt:
    """Makes digests of one example's parts, which cannot be guessed by someone who lacks its input."""

    def __init__(self, run: LogRun, kept: KeptExample) -> None:
        self._metadata = {
            key: value
            for key, value in metadata_by_key(kept.metadata).items()
            if not run.review_settings.is_varying(key)
        }
        self._kept = kept
        self._salt = kept.input or digest(
            {key: value for key, value in self._metadata.items() if key.startswith(run.input_keys)}
        )

    def of(self, value: str) -> str:
        return digest(f"{self._salt} {value}")[:_SALTED_DIGITS] if value else ""

    def example_line(self) -> ExampleLine:
        metadata = {stored_name(key): self.of(f"{key} {value}") for key, value in self._metadata.items()}
        return ExampleLine.model_construct(
            input=self.of("input"),
            reference=self.of(self._kept.reference),
            grading=self.of(self._kept.grading),
            metadata=metadata,
        )


def baseline_bytes(run: LogRun, habits: Habits, path: Path, project: Path) -> bytes:
    """Returns the content of a run's baseline, for a file at `path`. Equal runs give equal bytes."""
    log = Path(os.path.relpath(run.path, path.parent)).as_posix()
    head = Head(
        runner=run.ref.format,
        name=run.public_name,
        series=digest(run.ref.series_in_baselines),
        marks=run.ref.variant.marks if run.ref.variant else (),
        task=digest(run.task),
        identity=run.identity,
        origin=run.ref.origin and digest(run.ref.origin),
        time=run.ref.time if run.ref.has_recorded_time else None,
        commit=run.revision.commit if run.revision and public_name(run.revision.commit) == run.revision.commit else "",
        log=log if is_inside(run.path, project) and without_credentials(log) == log else "",
        unconfirmed=tuple(dict.fromkeys(check.check for check in run.checks if check.status != "ok")),
    )
    lines = [{"format": FORMAT} | _fields(head), *_run_lines(run), *_example_lines(run, habits)]
    return "".join(compact_json(line) + "\n" for line in lines).encode()


def _fields(line: Model) -> dict[str, Any]:
    """Returns a line's fields, without those that have their default."""
    defaults = type(line).model_fields
    return {name: value for name, value in line if value != defaults[name].default}


def _run_lines(run: LogRun) -> Iterator[list[Any]]:
    for name, setting in sorted(run.settings.items()):
        is_public = is_public_value(name, setting.shown) or (
            name == "revision" and public_name(setting.shown) == setting.shown
        )
        line = DigestLine(digest=setting_digest(setting), value=setting.shown if is_public else None)
        yield ["setting", stored_setting_name(name), _fields(line)]
    for name, fingerprint in run.fingerprints.items():
        yield ["fingerprint", name, _fields(DigestLine(digest=fingerprint.digest or "", value=fingerprint.covers))]
    for name, scorer in sorted(run.scorers.items()):
        yield ["scorer", name, _fields(DigestLine(digest=scorer.settings, metrics=tuple(scorer.metrics)))]
    for name, metric in (run.as_read or run).metrics.items():  # the settings of the day are applied when it is read
        yield ["metric", name, _fields(_metric_line(metric))]


def _metric_line(metric: Metric) -> MetricLine:
    shared = {name: getattr(metric, name) for name in SHARED_FIELDS}
    return MetricLine(value=metric.measured.value, n=metric.measured.n, total=metric.measured.total, **shared)


def _example_lines(run: LogRun, habits: Habits) -> Iterator[list[Any]]:
    """Yields all the lines about examples: first what they are, then their scores, and then their outputs."""
    scores = run.scores
    rows_by_id = scores.example.rows_by_value(np.arange(len(scores)))
    # Shorter ids first, so that numbers are in order.
    names = {
        name: stored_name(name) for name in sorted({*rows_by_id, *run.digests}, key=lambda name: (len(name), name))
    }
    salts = {name: Salt(run, kept) for name, kept in run.digests.items()}
    yield from (
        ["example", stored, _fields(salts[name].example_line())] for name, stored in names.items() if name in salts
    )
    output_digest = run.inputs(with_contexts=False).output_digest
    outputs = []
    for done, (name, stored) in enumerate(names.items()):
        progress.report("making the baseline", done / len(names))
        values = {scores.metric[row]: _score(scores, row) for row in rows_by_id.get(name, ())}
        usage = {metric: values.pop(metric) for metric in list(values) if run.metrics[metric].is_usage}
        yield ["scores", stored, values]
        output = output_digest(name)
        did = {key: value for key, value in sorted(habits.get(name, {}).items()) if _has_a_public_name(key)}
        line = OutputLine(digest=output and salts[name].of(output), usage=usage, did=did)
        outputs.append(["output", stored, _fields(line)])
    yield from (line for line in outputs if line[2])


@cache
def _has_a_public_name(habit: str) -> bool:
    name = habit.partition(":")[2]
    return public_name(name) == name


def _score(scores: ScoreTable, row: int) -> Any:
    """Returns a score as a bare number or, if there is more to it, as the fields of a `FullScore`."""
    value = float(scores.value[row]) if scores.is_counted[row] else None
    repeats = scores.extras(row).get("repeats", ())
    if value is not None and not (repeats or scores.findings[row]):
        return int(value) if value in (0, 1) else value
    codes = {stored_code(finding.code): finding.severity for finding in scores.findings[row]}
    finite_repeats = tuple(map(finite, repeats))
    return _fields(FullScore(value=value, status=scores.status[row], codes=codes, repeats=finite_repeats))


def read_head(path: Path) -> Head:
    """Reads a baseline's first line. Raises InputError if that is damaged, or from a later release."""
    if read_start(path, 8).startswith("<<<<<<<"):  # the heads of any two promotions differ
        raise InputError(path, "a merge conflict. Take the other branch's baseline and receipt, and promote again")
    return validate_versioned(Head, first_line(path), [FORMAT], path)


@dataclass
class Lines:
    """The lines of a baseline after its head, by kind and name."""

    setting: dict[str, DigestLine] = field(default_factory=dict)
    fingerprint: dict[str, DigestLine] = field(default_factory=dict)
    scorer: dict[str, DigestLine] = field(default_factory=dict)
    metric: dict[str, MetricLine] = field(default_factory=dict)
    example: dict[str, ExampleLine] = field(default_factory=dict)
    scores: dict[str, dict[str, float | FullScore]] = field(default_factory=dict)
    output: dict[str, OutputLine] = field(default_factory=dict)


_MODEL_OF: dict[str, type[Model]] = {
    **dict.fromkeys(("setting", "fingerprint", "scorer"), DigestLine),
    "metric": MetricLine,
    "example": ExampleLine,
    "output": OutputLine,
}


def read_lines(path: Path) -> Lines:
    """Reads all but the head of a baseline. Raises InputError, with the line's number, for one that is damaged."""
    lines = Lines()
    for line, value in islice(read_json_lines(path, limits.SAVED_BYTES), 1, None):
        place = f"line {line.number:,}"
        match value:
            case [str(kind), str(name), dict(fields)] if kind == "scores" or kind in _MODEL_OF:
                by_name = getattr(lines, kind)
            case _:
                raise InputError(path, "not a line of a baseline. Restore the file from git, or promote again", place)
        if name in by_name:
            raise InputError(path, "a second line of this kind and name, as a merge can leave", place)
        try:
            by_name[name] = _read_scores(fields, path) if kind == "scores" else validate(_MODEL_OF[kind], fields, path)
        except InputError as error:
            raise InputError(path, f"{error.place}: {error.cause}".removeprefix(": "), place) from None
    return lines


def _read_scores(fields: dict[str, Any], path: Path) -> dict[str, float | FullScore]:
    return {
        metric: validate(FullScore, score, path) if (value := finite(score)) is None else value
        for metric, score in fields.items()
    }
