"""Reads what an Inspect log says of itself: its task, model and settings, and the results that it stores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.json_stream import JsonStream
from evalglass_tui.files.paths import modified_time
from evalglass_tui.files.reading import open_bytes, open_text, parse_time, read_start
from evalglass_tui.formats.inspect_ai.archive import Archive, Member
from evalglass_tui.formats.logs.fields import Json, mapping, mappings, number, sequence, text, whole_number
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, Release
from evalglass_tui.formats.logs.settings import model_fact, revision_fact
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fact, Revision, Unfinished
from evalglass_tui.privacy import setting_without_credentials

NAME = "inspect"
_HEADER_MEMBER = "header.json"
_START_MEMBER = "_journal/start.json"
"""The member that holds a zipped log's header until the run ends."""
_USUAL_START = ("version", "status", "eval", "plan")
"""The first keys of a JSON log as Inspect writes it, with the whole header before the samples."""
_MEANS = ("accuracy", "mean")


class StoredMetric(NamedTuple):
    """One figure in an entry of a log's results, such as its accuracy or standard error."""

    label: str
    """Its key in the entry."""
    name: str
    """Its name, without the prefix `inspect_ai/` of a built-in metric."""
    group: str
    """The metric that gave this figure as one of several, such as `grouped` or `ci`. Otherwise empty."""
    params: Json
    value: float

    @property
    def is_mean(self) -> bool:
        return not self.group and self.name in _MEANS


class Entry(NamedTuple):
    """The results of one scorer, or of one key of its values, under one reducer."""

    scorer: str
    name: str
    """The scorer's name, or the key's."""
    reducer: str | None
    metrics: tuple[StoredMetric, ...] = ()
    scored: int | None = None
    unscored: int | None = None

    @property
    def mean(self) -> StoredMetric | None:
        """The first of its metrics that is a plain mean, if any."""
        return next((metric for metric in self.metrics if metric.is_mean), None)


@dataclass(frozen=True)
class Header:
    """The fields of a log other than its samples and reductions."""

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
        """The run's status. A zipped log stores none until it ends, and counts as "started"."""
        return text(self.fields.get("status")) or "started"

    @property
    def task(self) -> str:
        return text(self.eval["task"])

    @property
    def model(self) -> str:
        return text(self.eval.get("model"))

    @cached_property
    def release(self) -> Release:
        return Release.parse(mapping(self.eval, "packages").get("inspect_ai"))

    @property
    def epochs(self) -> int:
        return whole_number(self.config.get("epochs")) or 1

    @property
    def dataset_size(self) -> int:
        """How many examples there were before any was chosen, or 0 if the log does not say."""
        return whole_number(mapping(self.eval, "dataset").get("samples")) or 0

    @property
    def selected(self) -> int | None:
        """How many examples were chosen to be run."""
        return len(self.selected_ids) or None

    @cached_property
    def selected_ids(self) -> list[str]:
        return list(map(str, sequence(mapping(self.eval, "dataset").get("sample_ids"))))

    @property
    def has_shuffled_positions(self) -> bool:
        """Whether the ids may be places in a shuffled dataset, which say nothing of what each example is."""
        is_shuffled = mapping(self.eval, "dataset").get("shuffled") or self.config.get("sample_shuffle")
        return bool(is_shuffled) and self.selected_ids == [str(place + 1) for place in range(len(self.selected_ids))]

    @property
    def errored(self) -> int:
        """How many samples of a finished run ended in an error, going by the stored counts."""
        total, completed = (whole_number(self.results.get(f"{kind}_samples")) for kind in ("total", "completed"))
        is_counted = self.status == "success" and "early_stopping" not in self.results
        return max(0, total - completed) if is_counted and total and completed is not None else 0

    @property
    def planned(self) -> int | None:
        """How many samples were to be run, counting each epoch."""
        return self.selected * self.epochs if self.selected else whole_number(self.results.get("total_samples"))

    @property
    def revision(self) -> Revision | None:
        stored = mapping(self.eval, "revision")
        commit = text(stored.get("commit"))
        if not commit:
            return None
        dirty = stored.get("dirty")
        return Revision(commit, dirty if isinstance(dirty, bool) else None)

    @cached_property
    def entries(self) -> list[Entry]:
        """The entries of the stored results. A log of version 1 has its only entry directly in its results."""
        if scorer := mapping(self.results, "scorer"):
            return [_entry({"name": scorer.get("name"), "metrics": self.results.get("metrics")})]
        return list(map(_entry, mappings(self.results.get("scores"))))

    @cached_property
    def scorers(self) -> dict[str, Json]:
        """The declared scorers, by the name that their scores have.

        That is the `score_name` which a rescoring gave it, or else its own, with a number for a second use.
        """
        declared = mappings(self.eval.get("scorers"))
        taken = {text(scorer.get("score_name")) for scorer in declared}
        named: dict[str, Json] = {}
        for scorer in declared:
            numbered = (f"{unqualified(scorer.get('name'))}{n or ''}" for n in count())
            name = text(scorer.get("score_name")) or next(free for free in numbered if free not in taken)
            named[name] = scorer
            taken.add(name)
        return named

    def metric_name(self, entry: Entry, key: str | None) -> str:
        """Returns the name of an entry's metric: `scorer/key,reducer`, without the parts that it does not need."""
        reducers = {other.reducer for other in self.entries if other.scorer == entry.scorer and other.reducer}
        key_part = "" if key is None else f"/{key}"
        reducer_part = f",{entry.reducer}" if len(reducers) > 1 and entry.reducer else ""
        return entry.scorer + key_part + reducer_part

    def declared_metrics(self, scorer: str) -> list[str]:
        """Returns the names of the metrics that a scorer and its task ask for, with their packages."""
        return [
            *_declared_metrics(self.scorers.get(scorer, {}).get("metrics")),
            *_declared_metrics(self.eval.get("metrics")),
        ]

    def may_be_custom(self, scorer: str, metric: StoredMetric) -> bool:
        """Whether a metric with a built-in's name may be another, as in a log that some other program wrote.

        It may if it was declared from outside Inspect's package, or if only other metrics were declared.
        """
        declared = self.declared_metrics(scorer)
        namesakes = [name for name in declared if unqualified(name) == (metric.group or metric.name)]
        return any(not name.startswith("inspect_ai/") for name in namesakes) if namesakes else bool(declared)

    def facts(self, unfinished: Unfinished | None = None) -> tuple[Fact, ...]:
        status = f"{self.status}, {unfinished.progress}" if unfinished else self.status
        return (
            Fact(status, {"success": "muted", "error": "bad"}.get(self.status, "warn")),
            model_fact(self.model),
            revision_fact(self.revision),
            Fact(f"{self.epochs} epochs" if self.epochs > 1 else "", "muted"),
        )

    def ref(self, path: Path) -> RunRef:
        series = f"{self.task} / {self.model}"
        created = parse_time(self.eval.get("created"))
        time = created or modified_time(path)
        origin = text(self.eval.get("task_id"))
        name = f"{self.task} / {setting_without_credentials(self.model)}"
        return RunRef(
            NAME, path, name=name, time=time, folder=path.parent, series=series, features=LOG_FEATURES, origin=origin
        )


def unqualified(name: Any) -> str:
    """Returns a name without its package, as `match` for `inspect_ai/match`."""
    return text(name).rpartition("/")[2]


def _entry(fields: Json) -> Entry:
    name = text(fields.get("name"))
    reducer = text(fields.get("reducer")) or None
    metrics = tuple(_metric(label, mapping(stored)) for label, stored in mapping(fields, "metrics").items())
    scored = whole_number(fields.get("scored_samples"))
    unscored = whole_number(fields.get("unscored_samples"))
    return Entry(text(fields.get("scorer")) or name, name, reducer, metrics, scored, unscored)


def _metric(label: str, stored: Json) -> StoredMetric:
    name = text(stored.get("name", label))
    group = text(stored.get("group"))
    value = number(stored.get("value"))
    params = mapping(stored, "params") or mapping(stored, "options")
    if not group:
        name = name.removeprefix("inspect_ai/")
    return StoredMetric(label, name, group, params, math.nan if value is None else value)


def _declared_metrics(declared: Any) -> Iterator[str]:
    """Yields the names of the metrics in a declaration, which is a list, lists by key, or a mix of those."""
    if isinstance(declared, dict) and isinstance(declared.get("name"), str):
        yield declared["name"]
    elif isinstance(declared, dict | list):
        entries = declared.values() if isinstance(declared, dict) else declared
        for inner in entries:
            yield from _declared_metrics(inner)


def is_zipped(path: Path) -> bool:
    start = read_start(path, 8)
    return start.startswith("PK") or (path.suffix == ".eval" and not start.lstrip().startswith("{"))


def read_zipped_header(archive: Archive, members: dict[str, Member], path: Path) -> Header:
    """Reads the header of a zipped log, or the one that it started with if it has not ended."""
    if (member := members.get(_HEADER_MEMBER) or members.get(_START_MEMBER)) is None:
        cause = f"a zip file with neither {_HEADER_MEMBER} nor {_START_MEMBER}, so it is no Inspect AI log"
        raise InputError(path, cause)
    return Header.of(archive.json(member), path)


def read_header(path: Path, with_results: bool) -> Header:
    """Reads a log's header, and no sample unless a JSON log has them before its header.

    Without `with_results`, it may stop as soon as it has the `eval` field.
    """
    if is_zipped(path):
        with open_bytes(path, limits.INFLATED_BYTES) as file:
            archive = Archive(file, path)
            if not with_results and (first := archive.first_member()) and first.name == _START_MEMBER:
                return Header.of(archive.json(first), path)
            return read_zipped_header(archive, archive.members(), path)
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
