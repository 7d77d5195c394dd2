"""Reads an Inspect log one sample at a time, and keeps of each only what is needed to recompute the scores."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.json_stream import JsonStream
from evalglass_tui.files.reading import CHANGED, open_bytes, open_text
from evalglass_tui.formats.inspect_ai.archive import Archive, Member
from evalglass_tui.formats.inspect_ai.header import Header, is_zipped, read_header, read_zipped_header
from evalglass_tui.formats.inspect_ai.transcript import (
    Marks,
    example_of,
    input_digest,
    with_attachments,
    without_events,
)
from evalglass_tui.formats.logs.fields import (
    Json,
    digest,
    finite,
    mapping,
    mappings,
    number,
    sequence,
    text,
    whole_number,
)
from evalglass_tui.formats.logs.incidents import fallback_finding, retry_finding, stop_findings
from evalglass_tui.formats.logs.run import ExampleReader, KeptExample, Metadata, TextOpener, brief_metadata
from evalglass_tui.formats.logs.scoreboard import error_finding, finding
from evalglass_tui.model.examples import Example
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Finding

Reductions = dict[tuple[str, str | None], dict[str, Any]]
"""The stored value of each example after its epochs were reduced, by scorer and reducer and then by id."""

_REDUCTIONS = "reductions.json"
_REPORT_EVERY = 64
_NO_GROUPS: dict[str, str] = {}


class Likelihood(NamedTuple):
    """What a perplexity scorer records in a score's metadata."""

    tokens: float
    log_probability: float


class Score(NamedTuple):
    """What one scorer gave one sample."""

    value: Any
    reason: str = ""
    """A short word for why it has no value, such as `excluded`."""
    edits: tuple[tuple[str, "Score | None"], ...] = ()
    """The edits made by hand, oldest first. Each is its time, and the score that it replaced."""
    likelihood: Likelihood | None = None

    def as_it_was_before(self, moment: str) -> "Score | None":
        """Returns the score as it was before a timestamp, or None if it was only added by hand after that."""
        return next((score for edit_time, score in self.edits if edit_time >= moment), self)


class Sample(NamedTuple):
    """One epoch of one example."""

    epoch: int
    scores: dict[str, Score]
    error: Finding | None
    limit: Finding | None
    incidents: tuple[Finding, ...]
    tokens: float | None
    cost: float | None
    seconds: float | None
    groups: dict[str, str]
    """The metadata that stored metrics group by, with each value turned into text as Inspect does."""
    member: Member | None
    """Where the sample is in a zipped log, or None in a JSON log."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What befell the sample, which bears on all of its scores."""
        return (*filter(None, (self.error, self.limit)), *self.incidents)


@dataclass(eq=False)
class Log:
    """What is kept of a log: its header, the scores of its samples and its stored reductions."""

    path: Path
    header: Header
    identity: str = ""
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    """The samples of each example, by id and in the order of their epochs."""
    digests: dict[str, KeptExample] = field(default_factory=dict)
    written_metadata: dict[str, Metadata] = field(default_factory=dict)
    reductions: Reductions = field(default_factory=dict)
    scorers_of_verdicts: set[str] = field(default_factory=set)
    """The scorers whose values, or some keys of them, were found to be words such as "pass" and "fail"."""

    def __post_init__(self) -> None:
        metrics = (metric for entry in self.header.entries for metric in entry.metrics)
        self._group_keys = {key for metric in metrics for key in keys_named(metric.params, "cluster", "group_key")}
        self._same_metadata: dict[Metadata, Metadata] = {}

    def every_sample(self) -> Iterator[tuple[str, Sample]]:
        """Yields each sample with the id of its example."""
        return ((name, sample) for name, samples in self.samples.items() for sample in samples)

    def add(self, fields: Any, place: str, member: Member | None = None) -> None:
        """Adds a sample from its JSON. Of two samples with the same id and epoch, the later one stays."""
        name, epoch = _id_and_epoch(fields, self.path, place)
        sample = _sample(fields, epoch, self._group_keys, self.header, member)
        if epochs := self.samples.get(name):
            other_epochs = [other for other in epochs if other.epoch != epoch]
            self.samples[name] = sorted([*other_epochs, sample], key=attrgetter("epoch"))
            if self.samples[name][0] is not sample:  # the digests are those of the first epoch
                return
        else:
            self.samples[name] = [sample]
        metadata, written = _given_and_written_metadata(fields)
        if written:
            self.written_metadata[name] = written
        metadata = self._same_metadata.setdefault(metadata, metadata)  # examples with equal metadata share one copy
        self.digests[name] = KeptExample(metadata, input_digest(fields), digest(fields.get("target")))

    def text_opener(self) -> TextOpener:
        """Returns a function that opens a reader of the examples' text. It keeps no score in memory."""
        path = self.path
        identity = self.identity
        scorers_of_verdicts = self.scorers_of_verdicts
        members = {
            name: [sample.member for sample in samples if sample.member] for name, samples in self.samples.items()
        }

        def read_from_archive(marks: Marks, name: str) -> Example:
            with open_bytes(path, limits.INFLATED_BYTES) as file:
                epochs = list(map(Archive(file, path).json, members[name]))
                return example_of(name, epochs, path, marks)

        def open_text(metrics: Mapping[str, Metric]) -> ExampleReader:
            means = {name.partition(",")[0]: metric for name, metric in metrics.items() if not metric.is_run_level}
            marks = Marks({name: metric.direction for name, metric in means.items()}, scorers_of_verdicts)
            if all(members.values()):
                return partial(read_from_archive, marks)
            return _json_example_reader(path, identity, marks)

        return open_text


def read_log(path: Path) -> Log:
    log = _read_zipped(path) if is_zipped(path) else _read_json(path)
    for stored in mappings(log.header.results.get("sample_reductions")):  # where early releases keep them
        log.reductions[_reduction_key(stored)] = _reduced_values(mappings(stored.get("samples")))
    return log


def _read_zipped(path: Path) -> Log:
    with open_bytes(path, limits.INFLATED_BYTES) as file:
        archive = Archive(file, path)
        members = archive.members()
        log = Log(path, read_zipped_header(archive, members, path))
        checksums_and_sizes = [(member.checksum, member.size) for member in members.values()]
        log.identity = hashlib.sha256(str(checksums_and_sizes).encode()).hexdigest()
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
        log.header = Header.of(fields, path)  # made again, since some of its fields may follow the samples
        log.identity = stream.digest()
    return log


def _json_example_reader(path: Path, identity: str, marks: Marks) -> ExampleReader:
    """Returns a reader of a JSON log's examples. Such a log has no index, so all its text is read at once."""
    samples_by_id: dict[str, dict[int, Json]] = {}
    with open_text(path, limits.RECORD_BYTES) as file:
        stream = JsonStream(file, path)
        for key in stream.keys():  # noqa: SIM118
            if key == "samples" and stream.at_list():
                for _ in stream.elements():
                    sample = stream.value()
                    name, epoch = _id_and_epoch(sample, path, "samples")
                    samples_by_id.setdefault(name, {})[epoch] = without_events(sample)
            elif key == "reductions":
                _read_reductions(stream)
            else:
                stream.value()
        if stream.digest() != identity:
            raise InputError(path, CHANGED)

    def read(name: str) -> Example:
        epochs = [sample for _, sample in sorted(samples_by_id[name].items())]
        return example_of(name, epochs, path, marks)

    return read


def _read_reductions(stream: JsonStream) -> Reductions:
    """Reads the stored reductions in batches, and keeps only their values.

    They repeat each explanation, so they can be nearly as large as the samples.
    """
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
    return {str(sample.get("sample_id")): _score_value(sample) for sample in samples}


def _id_and_epoch(fields: Any, path: Path, place: str) -> tuple[str, int]:
    if type(fields) is not dict or type(fields.get("id")) not in (int, str):
        raise InputError(path, "should be a sample, with an id that is a number or text", place)
    return str(fields["id"]), whole_number(fields.get("epoch")) or 1


def keys_named(params: Json, *names: str) -> Iterator[str]:
    """Yields the metadata keys that these options of a metric, or of any metric that it wraps, name."""
    yield from (params[key] for key in names if isinstance(params.get(key), str))
    for wrapped in params.values():
        yield from keys_named(mapping(wrapped, "params"), *names)


def _sample(fields: Json, epoch: int, group_keys: set[str], header: Header, member: Member | None) -> Sample:
    stored = mapping(fields, "scores")
    if not stored and "score" in fields and header.entries:  # a log of version 1 has a single score
        stored = {header.entries[0].scorer: fields["score"]}
    scores = {name: _score(score) for name, score in stored.items() if type(score) is dict}
    error = fields.get("error")
    limit = fields.get("limit")
    metadata = mapping(fields, "metadata")
    usage = mapping(fields, "model_usage").values()
    return Sample(
        epoch=epoch,
        scores=scores,
        error=error_finding(text(mapping(error).get("message", error))) if error else None,
        limit=_limit_finding(mapping(limit)) if limit else None,
        incidents=tuple(_incidents(fields)),
        tokens=_total_usage(usage, "total_tokens"),
        cost=_total_usage(usage, "total_cost"),
        seconds=finite(fields.get("working_time", fields.get("total_time"))),
        groups={key: str(metadata[key]) for key in group_keys if key in metadata} if group_keys else _NO_GROUPS,
        member=member,
    )


def _given_and_written_metadata(sample: Json) -> tuple[Metadata, Metadata]:
    """Returns the metadata that the dataset gave a sample, and the entries that solvers then added or changed."""
    final = mapping(sample, "metadata")
    events = sample.get("events") or mapping(sample, "transcript").get("events")
    start = next((event for event in sequence(events) if mapping(event).get("event") == "sample_init"), None)
    if not mapping(start, "sample") or (given := mapping(start, "sample", "metadata")) == final:
        return brief_metadata(final), ()
    as_given, as_left = (brief_metadata(with_attachments(metadata, sample)) for metadata in (given, final))
    return as_given, tuple(sorted(set(as_left).difference(as_given)))


def _incidents(sample: Json) -> Iterator[Finding]:
    for choice in mappings(mapping(sample, "output").get("choices"))[:1]:
        yield from stop_findings(text(choice.get("stop_reason")))
    for error in mappings(sample.get("error_retries"))[-1:]:
        yield retry_finding(text(error.get("message")))
    for fallback in mappings(sample.get("model_fallbacks")):
        yield fallback_finding(text(fallback.get("fallback_model")))


def _total_usage(usage: Iterable[Any], key: str) -> float | None:
    """Returns the sum of one kind of usage over all the models that a sample used, graders included."""
    total = None
    for model_usage in usage:
        if type(model_usage) is dict and key in model_usage:
            total = finite((total or 0) + (finite(model_usage[key]) or 0))
    return total


def _limit_finding(limit: Json) -> Finding:
    kind = text(limit.get("type")) or "unknown"
    size = finite(limit.get("limit"))
    of_size = f" of {size:g}" if size else ""
    return finding(f"limit.{kind}", "warning", f"stopped at the {kind} limit{of_size}")


def _score_value(score: Json) -> Any:
    """Returns a score's value, or NaN if it has none. Some releases write NaN as null, and then leave the null out."""
    value = score.get("value")
    return math.nan if value is None else value


def _score(score: Json) -> Score:
    history = score.get("history")
    reason = score.get("reason")
    short_reason = text(reason)[:60] if reason else ""
    edits = _edits(mappings(history)) if history else ()
    return Score(_score_value(score), short_reason, edits, _likelihood(mapping(score, "metadata")))


def _likelihood(metadata: Json) -> Likelihood | None:
    if "sum_log_probs" not in metadata:
        return None
    tokens = whole_number(metadata.get("num_tokens"))
    log_probability = number(metadata["sum_log_probs"])
    return None if tokens is None or log_probability is None else Likelihood(tokens, log_probability)


def _edits(history: list[Json]) -> tuple[tuple[str, Score | None], ...]:
    """Returns the time of each edit in a score's history, with the score that it replaced.

    The history's first entry is the original, unless the score was added by hand.
    """
    edits: list[tuple[str, Score | None]] = []
    current: Score | None = None
    for place, entry in enumerate(history):
        if place or entry.get("provenance"):
            edits.append((text(mapping(entry, "provenance").get("timestamp")), current))
        if entry.get("value") != "UNCHANGED":
            current = Score(_score_value(entry), text(entry.get("reason")))
    return tuple(edits)
