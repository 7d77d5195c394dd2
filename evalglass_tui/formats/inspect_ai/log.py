"""Reads a log one sample at a time, and keeps of each only what its scores take."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.json_stream import JsonStream
from evalglass_tui.files.reading import CHANGED, open_bytes, open_text
from evalglass_tui.formats.inspect_ai.archive import Archive, Member
from evalglass_tui.formats.inspect_ai.header import Header, header_in, is_zipped, read_header
from evalglass_tui.formats.inspect_ai.transcript import Directions, example_of, input_digest, without_events
from evalglass_tui.formats.logs.fields import Json, count, digest, finite, mapping, mappings, text
from evalglass_tui.formats.logs.run import ExampleReader, KeptExample, Metadata, brief_metadata
from evalglass_tui.formats.logs.scoreboard import error_finding, finding
from evalglass_tui.model.examples import Example
from evalglass_tui.model.scores import Finding

Reductions = dict[tuple[str, str | None], dict[str, Any]]
"""By scorer and reducer, the stored value of each example."""

_REDUCTIONS = "reductions.json"
_REPORT_EVERY = 64
_NO_GROUPS: dict[str, str] = {}


class Score(NamedTuple):
    value: Any
    reason: str = ""
    """A short word for why it has no value, such as `excluded`."""
    earlier: tuple[tuple[str, "Score | None"], ...] = ()
    """For each edit, oldest first: when it was made, and the score that it replaced."""

    def before(self, moment: str) -> "Score | None":
        return next((score for edited, score in self.earlier if edited >= moment), self)


class Sample(NamedTuple):
    """One epoch of one example."""

    epoch: int
    scores: dict[str, Score]
    error: Finding | None
    limit: Finding | None
    tokens: float | None
    cost: float | None
    seconds: float | None
    groups: dict[str, str]
    """The metadata that stored metrics group by, as Inspect words it."""
    member: Member | None


@dataclass(eq=False)
class Log:
    path: Path
    header: Header
    identity: str = ""
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    """By id, in the order of their epochs."""
    digests: dict[str, KeptExample] = field(default_factory=dict)
    reductions: Reductions = field(default_factory=dict)

    def __post_init__(self) -> None:
        params = (metric.params for entry in self.header.entries for metric in entry.metrics)
        self._group_keys = {key for own in params for key in _group_keys(own)}
        self._same_metadata: dict[Metadata, Metadata] = {}

    def every_sample(self) -> Iterator[tuple[str, Sample]]:
        return ((name, sample) for name, samples in self.samples.items() for sample in samples)

    def add(self, fields: Any, place: str, member: Member | None = None) -> None:
        """Of two samples with one id and epoch, the later stays."""
        name, epoch = _name_and_epoch(fields, self.path, place)
        sample = _sample(fields, epoch, self._group_keys, self.header, member)
        if epochs := self.samples.get(name):
            self.samples[name] = sorted([*(s for s in epochs if s.epoch != epoch), sample], key=lambda s: s.epoch)
            if self.samples[name][0] is not sample:
                return
        else:
            self.samples[name] = [sample]
        metadata = brief_metadata(fields.get("metadata"))
        metadata = self._same_metadata.setdefault(metadata, metadata)  # many examples have the same
        self.digests[name] = KeptExample(metadata, input_digest(fields), digest(fields.get("target")))

    def text_opener(self, directions: Directions) -> Callable[[], ExampleReader]:
        """It holds on to no score."""
        path = self.path
        identity = self.identity
        members = {name: [s.member for s in samples if s.member] for name, samples in self.samples.items()}

        def read(name: str) -> Example:
            with open_bytes(path, limits.INFLATED_BYTES) as file:
                return example_of(name, list(map(Archive(file, path).json, members[name])), path, directions)

        return (lambda: read) if all(members.values()) else lambda: _json_text(path, identity, directions)


def read_log(path: Path) -> Log:
    log = _read_zipped(path) if is_zipped(path) else _read_json(path)
    for stored in mappings(log.header.results.get("sample_reductions")):  # where early releases keep them
        log.reductions[_reduction_key(stored)] = _reduced_values(mappings(stored.get("samples")))
    return log


def _read_zipped(path: Path) -> Log:
    with open_bytes(path, limits.INFLATED_BYTES) as file:
        archive = Archive(file, path)
        members = archive.members()
        log = Log(path, header_in(archive, members, path))
        log.identity = hashlib.sha256(str([(m.checksum, m.size) for m in members.values()]).encode()).hexdigest()
        for done, (name, member) in enumerate(members.items()):
            if done % _REPORT_EVERY == 0:
                progress.report("reading samples", done / len(members))
            if name.startswith("samples/") and name.endswith(".json"):
                log.add(archive.json(member), name, member)
        if _REDUCTIONS in members:
            try:
                log.reductions = _read_reductions(JsonStream(archive.text(members[_REDUCTIONS]), path))
            except (InputError, UnicodeDecodeError) as error:
                raise InputError(path, getattr(error, "cause", "not UTF-8 text"), _REDUCTIONS) from None
    return log


def _read_json(path: Path) -> Log:
    log = Log(path, read_header(path, with_results=True))
    fields = {}
    with open_text(path, limits.RECORD_BYTES) as file:
        stream = JsonStream(file, path)
        for key in stream.keys():  # noqa: SIM118
            if key == "samples" and stream.at_list():
                for index, _ in enumerate(stream.elements()):
                    log.add(stream.value(), f"samples[{index}]")
            elif key == "reductions":
                log.reductions = _read_reductions(stream)
            else:
                fields[key] = stream.value()
        log.header, log.identity = Header.of(fields, path), stream.digest()  # fields may follow the samples too
    return log


def _json_text(path: Path, identity: str, directions: Directions) -> ExampleReader:
    """A JSON log has no index, so all its text is read at once."""
    found: dict[str, dict[int, Json]] = {}
    with open_text(path, limits.RECORD_BYTES) as file:
        stream = JsonStream(file, path)
        for key in stream.keys():  # noqa: SIM118
            if key == "samples" and stream.at_list():
                for _ in stream.elements():
                    name, epoch = _name_and_epoch(sample := stream.value(), path, "samples")
                    found.setdefault(name, {})[epoch] = without_events(sample)
            elif key == "reductions":
                _read_reductions(stream)
            else:
                stream.value()
        if stream.digest() != identity:
            raise InputError(path, CHANGED)
    return lambda name: example_of(name, [sample for _, sample in sorted(found[name].items())], path, directions)


def _read_reductions(stream: JsonStream) -> Reductions:
    """They repeat each explanation, so they can be nearly as large as the samples."""
    reductions: Reductions = {}
    if not stream.at_list():
        stream.value()
        return reductions
    for _ in stream.elements():
        fields = {}
        values: dict[str, Any] = {}
        for key in stream.inner_keys():
            if key == "samples":
                for batch in stream.batches():
                    values |= _reduced_values(mappings(batch))
            else:
                fields[key] = stream.value()
        reductions[_reduction_key(fields)] = values
    return reductions


def _reduction_key(fields: Json) -> tuple[str, str | None]:
    return text(fields.get("scorer")), text(fields.get("reducer")) or None


def _reduced_values(samples: Iterable[Json]) -> dict[str, Any]:
    return {str(sample.get("sample_id")): _value(sample) for sample in samples}


def _name_and_epoch(fields: Any, path: Path, place: str) -> tuple[str, int]:
    if type(fields) is not dict or type(fields.get("id")) not in (int, str):
        raise InputError(path, "should be a sample, with an id that is a number or text", place)
    return str(fields["id"]), count(fields.get("epoch")) or 1


def _group_keys(params: Json) -> Iterator[str]:
    for own in (params, mapping(params, "metric", "params")):
        yield from (own[key] for key in ("cluster", "group_key") if isinstance(own.get(key), str))


def _sample(fields: Json, epoch: int, group_keys: set[str], header: Header, member: Member | None) -> Sample:
    stored = mapping(fields, "scores")
    if not stored and "score" in fields and header.entries:  # version 1
        stored = {header.entries[0].scorer: fields["score"]}
    scores = {name: _score(score) for name, score in stored.items() if type(score) is dict}
    error = fields.get("error")
    limit = fields.get("limit")
    metadata = mapping(fields, "metadata")
    usage = mapping(fields, "model_usage").values()
    return Sample(
        epoch,
        scores,
        error_finding(text(mapping(error).get("message", error))) if error else None,
        _limit(mapping(limit)) if limit else None,
        _total(usage, "total_tokens"),
        _total(usage, "total_cost"),
        finite(fields.get("working_time", fields.get("total_time"))),
        {key: str(metadata[key]) for key in group_keys if key in metadata} if group_keys else _NO_GROUPS,
        member,
    )


def _total(usage: Iterable[Any], key: str) -> float | None:
    """Over all the models that a sample used, graders included."""
    total = None
    for own in usage:
        if type(own) is dict and key in own:
            total = finite((total or 0) + (finite(own[key]) or 0))
    return total


def _limit(limit: Json) -> Finding:
    kind = text(limit.get("type")) or "unknown"
    size = finite(limit.get("limit"))
    return finding(f"limit.{kind}", "warning", f"stopped at the {kind} limit" + (f" of {size:g}" if size else ""))


def _value(score: Json) -> Any:
    """Some releases write NaN as null, and then leave the null out."""
    value = score.get("value")
    return math.nan if value is None else value


def _score(score: Json) -> Score:
    history = score.get("history")
    reason = score.get("reason")
    return Score(_value(score), text(reason)[:60] if reason else "", _edits(mappings(history)) if history else ())


def _edits(history: list[Json]) -> tuple[tuple[str, Score | None], ...]:
    """The first entry is the original, unless the score was added by hand."""
    edits: list[tuple[str, Score | None]] = []
    current: Score | None = None
    for place, entry in enumerate(history):
        if place or entry.get("provenance"):
            edits.append((text(mapping(entry, "provenance").get("timestamp")), current))
        if entry.get("value") != "UNCHANGED":
            current = Score(_value(entry), text(entry.get("reason")))
    return tuple(edits)
