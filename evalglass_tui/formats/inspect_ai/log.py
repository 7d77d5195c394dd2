"""Reads an Inspect log one sample at a time, and keeps of each only what is needed to recompute the scores."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.json_stream import JsonStream
from evalglass_tui.files.reading import CHANGED, open_bytes, open_text
from evalglass_tui.files.spool import Place, Spool
from evalglass_tui.formats.inspect_ai.archive import Archive, Member
from evalglass_tui.formats.inspect_ai.header import Header, is_zipped, read_header, read_zipped_header
from evalglass_tui.formats.inspect_ai.samples import Sample, given_and_written_metadata, sample_of, score_value
from evalglass_tui.formats.inspect_ai.transcript import (
    Marks,
    example_of,
    input_digest,
    without_bulk,
)
from evalglass_tui.formats.logs.fields import (
    Json,
    digest,
    mapping,
    mappings,
    text,
    whole_number,
)
from evalglass_tui.formats.logs.run import ExampleReader, KeptExample, Metadata, TextOpener
from evalglass_tui.model.examples import Example
from evalglass_tui.model.metric import Metric

Reductions = dict[tuple[str, str | None], dict[str, Any]]
"""The stored value of each example after its epochs were reduced, by scorer and reducer and then by id."""

_REDUCTIONS = "reductions.json"
_REPORT_EVERY = 64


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
        sample = sample_of(fields, epoch, self._group_keys, self.header, member)
        if epochs := self.samples.get(name):
            other_epochs = [other for other in epochs if other.epoch != epoch]
            self.samples[name] = sorted([*other_epochs, sample], key=attrgetter("epoch"))
            if self.samples[name][0] is not sample:  # the digests are those of the first epoch
                return
        else:
            self.samples[name] = [sample]
        metadata, written = given_and_written_metadata(fields)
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
    """Returns a reader of a JSON log's examples. Such a log has no index, so its text is first copied to a spool."""
    spool = Spool()
    samples_by_id: dict[str, dict[int, Place]] = {}
    with open_text(path, limits.RECORD_BYTES) as file:
        stream = JsonStream(file, path)
        for key in stream.keys():  # noqa: SIM118
            if key == "samples" and stream.at_list():
                for _ in stream.elements():
                    sample = stream.value()
                    name, epoch = _id_and_epoch(sample, path, "samples")
                    samples_by_id.setdefault(name, {})[epoch] = spool.put(without_bulk(sample))
            elif key == "reductions":
                _read_reductions(stream)
            else:
                stream.value()
        if stream.digest() != identity:
            raise InputError(path, CHANGED)

    def read(name: str) -> Example:
        epochs = [spool.get(place) for _, place in sorted(samples_by_id[name].items())]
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
    return {str(sample.get("sample_id")): score_value(sample) for sample in samples}


def _id_and_epoch(fields: Any, path: Path, place: str) -> tuple[str, int]:
    if type(fields) is not dict or type(fields.get("id")) not in (int, str):
        raise InputError(path, "should be a sample, with an id that is a number or text", place)
    return str(fields["id"]), whole_number(fields.get("epoch")) or 1


def keys_named(params: Json, *names: str) -> Iterator[str]:
    """Yields the metadata keys that these options of a metric, or of any metric that it wraps, name."""
    yield from (params[key] for key in names if isinstance(params.get(key), str))
    for wrapped in params.values():
        yield from keys_named(mapping(wrapped, "params"), *names)
