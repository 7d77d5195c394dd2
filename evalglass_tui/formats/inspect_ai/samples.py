"""What is kept of one sample of an Inspect log: its scores, its usage, its metadata and what befell it."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from evalglass_tui.formats.inspect_ai.archive import Member
from evalglass_tui.formats.inspect_ai.header import Header
from evalglass_tui.formats.inspect_ai.transcript import with_attachments
from evalglass_tui.formats.logs.fields import Json, finite, mapping, mappings, number, sequence, text, whole_number
from evalglass_tui.formats.logs.incidents import fallback_finding, retry_finding, stop_findings
from evalglass_tui.formats.logs.outcomes import error_finding, finding
from evalglass_tui.formats.logs.run import Metadata, brief_metadata
from evalglass_tui.model.scores import Finding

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


def sample_of(fields: Json, epoch: int, group_keys: set[str], header: Header, member: Member | None) -> Sample:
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


def given_and_written_metadata(sample: Json) -> tuple[Metadata, Metadata]:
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


def score_value(score: Json) -> Any:
    """Returns a score's value, or NaN if it has none. Some releases write NaN as null, and then leave the null out."""
    value = score.get("value")
    return math.nan if value is None else value


def _score(score: Json) -> Score:
    history = score.get("history")
    reason = score.get("reason")
    short_reason = text(reason)[:60] if reason else ""
    edits = _edits(mappings(history)) if history else ()
    return Score(score_value(score), short_reason, edits, _likelihood(mapping(score, "metadata")))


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
            current = Score(score_value(entry), text(entry.get("reason")))
    return tuple(edits)
