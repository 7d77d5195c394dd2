"""What a log says of itself: its task, model and settings, and the results that it stores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.json_stream import JsonStream
from evalglass_tui.files.paths import modified
from evalglass_tui.files.reading import open_bytes, open_text, parse_time, read_start
from evalglass_tui.formats.inspect_ai.archive import Archive, Member
from evalglass_tui.formats.logs.fields import Json, count, mapping, mappings, number, sequence, text
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, Release
from evalglass_tui.formats.logs.settings import model_fact, revision_fact
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Revision, Unfinished
from evalglass_tui.privacy import setting_without_credentials

NAME = "inspect"
HEADER = "header.json"
START = "_journal/start.json"
_USUAL_START = ("version", "status", "eval", "plan")
_MEANS = ("accuracy", "mean")


class StoredMetric(NamedTuple):
    label: str
    name: str
    """Without the prefix of the package that defines it."""
    group: str
    params: Json
    value: float

    @property
    def is_mean(self) -> bool:
        return not self.group and self.name in _MEANS


class Entry(NamedTuple):
    """The results of one scorer, or of one key of its values, under one reducer."""

    scorer: str
    name: str
    reducer: str | None
    metrics: tuple[StoredMetric, ...] = ()
    scored: int | None = None
    unscored: int | None = None

    @property
    def mean(self) -> StoredMetric | None:
        return next((metric for metric in self.metrics if metric.is_mean), None)


@dataclass(frozen=True)
class Header:
    fields: Json

    @classmethod
    def of(cls, fields: Any, path: Path) -> "Header":
        if not isinstance(mapping(fields, "eval").get("task"), str):
            raise InputError(path, "missing, so this is no Inspect AI log", "eval.task")
        return cls(fields)

    @cached_property
    def eval(self) -> Json:
        return mapping(self.fields, "eval")

    @property
    def config(self) -> Json:
        return mapping(self.eval, "config")

    @property
    def results(self) -> Json:
        return mapping(self.fields, "results")

    @property
    def status(self) -> str:
        """A zipped log has none until it ends."""
        return text(self.fields.get("status")) or "started"

    @property
    def task(self) -> str:
        return text(self.eval["task"])

    @property
    def model(self) -> str:
        return text(self.eval.get("model"))

    @cached_property
    def release(self) -> Release:
        return Release.named(mapping(self.eval, "packages").get("inspect_ai"))

    @property
    def epochs(self) -> int:
        return count(self.config.get("epochs")) or 1

    @property
    def selected(self) -> int | None:
        """How many examples were chosen to be run."""
        return len(sequence(mapping(self.eval, "dataset").get("sample_ids"))) or None

    @property
    def planned(self) -> int | None:
        """How many samples were to be run, counting each epoch."""
        return self.selected * self.epochs if self.selected else count(self.results.get("total_samples"))

    @property
    def revision(self) -> Revision | None:
        stored = mapping(self.eval, "revision")
        commit = text(stored.get("commit"))
        dirty = stored.get("dirty")
        return Revision(commit, dirty if isinstance(dirty, bool) else None) if commit else None

    @cached_property
    def entries(self) -> list[Entry]:
        """A log of version 1 has its only entry directly in its results."""
        if only := mapping(self.results, "scorer"):
            return [_entry({"name": only.get("name"), "metrics": self.results.get("metrics")})]
        return list(map(_entry, mappings(self.results.get("scores"))))

    @cached_property
    def scorers(self) -> dict[str, Json]:
        """By the name that scores have: a scorer that is used twice is numbered."""
        named: dict[str, Json] = {}
        for scorer in mappings(self.eval.get("scorers")):
            name = unqualified(scorer.get("name"))
            numbered = (f"{name}{n or ''}" for n in range(len(named) + 1))
            named[next(free for free in numbered if free not in named)] = scorer
        return named

    def metric_name(self, entry: Entry, key: str | None) -> str:
        reducers = {other.reducer for other in self.entries if other.scorer == entry.scorer and other.reducer}
        suffix = f",{entry.reducer}" if len(reducers) > 1 and entry.reducer else ""
        return entry.scorer + ("" if key is None else f"/{key}") + suffix

    def declared_metrics(self, scorer: str) -> list[str]:
        """Returns the names of the metrics that a scorer and its task ask for, with their packages."""
        return [
            *_declared_metrics(self.scorers.get(scorer, {}).get("metrics")),
            *_declared_metrics(self.eval.get("metrics")),
        ]

    def may_be_custom(self, scorer: str, metric: StoredMetric) -> bool:
        """Whether a metric with a built-in's name was declared as somebody's own."""
        own = [name for name in self.declared_metrics(scorer) if unqualified(name) == (metric.group or metric.name)]
        return any(not name.startswith("inspect_ai/") for name in own)

    def facts(self, left: Unfinished | None = None) -> tuple[Fact, ...]:
        status = f"{self.status}, {left.progress}" if left else self.status
        return (
            Fact(status, {"success": "muted", "error": "bad"}.get(self.status, "warn")),
            model_fact(self.model),
            revision_fact(self.revision),
            Fact(f"{self.epochs} epochs" if self.epochs > 1 else "", "muted"),
        )

    def ref(self, path: Path) -> RunRef:
        series = f"{self.task} / {self.model}"
        created = parse_time(self.eval.get("created"))
        time = created or modified(path)
        origin = text(self.eval.get("task_id"))
        name = f"{self.task} / {setting_without_credentials(self.model)}"
        return RunRef(
            NAME, path, name=name, time=time, folder=path.parent, series=series, features=LOG_FEATURES, origin=origin
        )


def unqualified(name: Any) -> str:
    return text(name).rpartition("/")[2]


def _entry(fields: Json) -> Entry:
    name = text(fields.get("name"))
    reducer = text(fields.get("reducer")) or None
    metrics = tuple(_metric(label, mapping(stored)) for label, stored in mapping(fields, "metrics").items())
    counts = count(fields.get("scored_samples")), count(fields.get("unscored_samples"))
    return Entry(text(fields.get("scorer")) or name, name, reducer, metrics, *counts)


def _metric(label: str, stored: Json) -> StoredMetric:
    name = text(stored.get("name", label))
    group = text(stored.get("group"))
    value = number(stored.get("value"))
    params = mapping(stored, "params") or mapping(stored, "options")
    return StoredMetric(
        label, name.removeprefix("" if group else "inspect_ai/"), group, params, math.nan if value is None else value
    )


def _declared_metrics(declared: Any) -> Iterator[str]:
    """They come as a list, as lists by key, or as a mix."""
    if isinstance(declared, dict) and isinstance(declared.get("name"), str):
        yield declared["name"]
    elif isinstance(declared, dict | list):
        for inner in declared.values() if isinstance(declared, dict) else declared:
            yield from _declared_metrics(inner)


def is_zipped(path: Path) -> bool:
    start = read_start(path, 8)
    return start.startswith("PK") or (path.suffix == ".eval" and not start.lstrip().startswith("{"))


def header_in(archive: Archive, members: dict[str, Member], path: Path) -> Header:
    if (member := members.get(HEADER) or members.get(START)) is None:
        raise InputError(path, f"a zip file with neither {HEADER} nor {START}, so it is no Inspect AI log")
    return Header.of(archive.json(member), path)


def read_header(path: Path, with_results: bool) -> Header:
    """Reads no sample, unless a JSON log has them before its header."""
    if is_zipped(path):
        with open_bytes(path, limits.INFLATED_BYTES) as file:
            archive = Archive(file, path)
            if not with_results and (first := archive.first_member()) and first.name == START:
                return Header.of(archive.json(first), path)
            return header_in(archive, archive.members(), path)
    fields = {}
    with open_text(path, limits.RECORD_BYTES) as text_file:
        stream = JsonStream(text_file, path)
        for key in stream.keys():  # noqa: SIM118
            if "eval" in fields and not with_results:
                break
            if key not in ("samples", "reductions") or not stream.at_list():
                fields[key] = stream.value()
            elif fields.keys() >= {"status", "eval", "results"} or tuple(fields)[: len(_USUAL_START)] == _USUAL_START:
                break
            else:  # the keys have been put in another order, so more of the header may follow
                for _ in stream.batches():
                    pass
    return Header.of(fields, path)
