"""Turns a log's baseline back into a run. A candidate lends it the names and digests that the two share."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from evalglass_tui.errors import InputError
from evalglass_tui.formats.logs.baseline_lines import (
    SHARED_FIELDS,
    ExampleLine,
    FullScore,
    Head,
    Lines,
    MetricLine,
    Salt,
    read_head,
    read_lines,
    setting_digest,
    stored_code,
    stored_name,
    stored_setting_name,
)
from evalglass_tui.formats.logs.fields import digest, text
from evalglass_tui.formats.logs.outcomes import Outcome
from evalglass_tui.formats.logs.positions import may_have_moved, moved_ids
from evalglass_tui.formats.logs.run import KeptExample, LogRun
from evalglass_tui.formats.logs.scoreboard import Scoreboard
from evalglass_tui.model.checks import Check
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fingerprint, Revision, Setting
from evalglass_tui.model.scores import Finding
from evalglass_tui.stats.claims import comparison_check
from evalglass_tui.stats.estimates import measure
from evalglass_tui.stats.unpaired import with_stored_interval
from evalglass_tui.wording import plural

NOT_KEPT = "(not kept)"


@dataclass(frozen=True, eq=False, kw_only=True)
class BaselineRun(LogRun):
    """A run that was read from a baseline, with the lines that it was made from."""

    head: Head
    lines: Lines


def open_baseline(ref: RunRef) -> BaselineRun:
    """Reads a baseline, and checks each of its metrics against its scores. Raises InputError if it is damaged."""
    path = ref.readable()
    return _run(ref, read_head(path), read_lines(path), {}, {})


def in_terms_of(baseline: BaselineRun, candidate: LogRun) -> BaselineRun:
    """Returns a baseline that can be compared with a candidate as its log could.

    Wherever a stored digest is one that the candidate would get, the candidate's own name or digest takes its place.
    """
    head = baseline.head
    lines = baseline.lines
    ids = _by_stored(candidate.scores.example.values, stored_name)
    moved = {}
    if may_have_moved(candidate):
        as_stored = {name: _kept(Salt(candidate, kept).example_line()) for name, kept in candidate.digests.items()}
        moved = moved_ids(baseline.digests, as_stored, candidate)
    ids |= moved
    codes = _by_stored({cluster.code for cluster in candidate.clusters}, stored_code)
    run = _run(baseline.ref, head, lines, ids, codes)
    salts = {name: Salt(candidate, candidate.digests[name]) for name in run.digests if name in candidate.digests}
    stored_ids = {name: stored for stored, name in ids.items()}
    candidates_output = candidate.inputs(with_contexts=False).output_digest

    def read_output(name: str) -> str | None:
        line = lines.output.get(stored_ids.get(name, name))
        output = candidates_output(name) if line and name in salts else None
        if line is None or output is None:
            return None
        return output if salts[name].of(output) == line.digest else line.digest

    shared = {name: _example(run.digests[name], candidate.digests[name], salt) for name, salt in salts.items()}
    reworded = sum(kept.input != candidate.digests[name].input for name, kept in shared.items())
    unchecked = f"other changes to the {plural(reworded, 'example')} whose input changed: the parent's log is not here"
    ref = replace(
        run.ref,
        folder=candidate.ref.folder,
        origin=candidate.ref.origin if digest(candidate.ref.origin) == head.origin else head.origin,
    )
    return replace(
        run,
        ref=ref,
        digests={**run.digests, **shared},
        settings=_settings(run.settings, candidate.settings),
        read_output=read_output,
        former_ids={new: old for old, new in moved.items()},
        why_no_text="A baseline holds only scores and digests, and the log that it was made from is not here.",
        unchecked=[unchecked] if reworded else [],
        scorer_failure_code=candidate.scorer_failure_code,
        has_own_ids=candidate.has_own_ids,
        input_keys=candidate.input_keys,
    )


def _kept(line: ExampleLine) -> KeptExample:
    return KeptExample(tuple(line.metadata.items()), line.input, line.reference, line.grading)


def _by_stored(names: Iterable[str], as_stored: Callable[[str], str]) -> dict[str, str]:
    """Returns those of some names that a baseline hides, by what it stores for them."""
    return {stored: name for name in names if (stored := as_stored(name)) != name}


def _example(stored: KeptExample, candidates: KeptExample, salt: Salt) -> KeptExample:
    """Returns an example's digests, each equal to the candidate's unless that part was edited."""
    now = salt.example_line()
    if now.input != stored.input:  # the salt differs too, so nothing can be said of the other parts
        return candidates._replace(input=stored.input)
    was = dict(stored.metadata)
    metadata = candidates.metadata
    if was != now.metadata:
        unchanged = {key for key, value in now.metadata.items() if was.get(key) == value}
        keys = _by_stored(dict(metadata), stored_name)
        metadata = (
            *((key, value) for key, value in metadata if stored_name(key) in unchanged),
            *((keys.get(key, key), value) for key, value in was.items() if key not in unchanged),
        )
    reference = candidates.reference if now.reference == stored.reference else stored.reference
    grading = candidates.grading if now.grading == stored.grading else stored.grading
    return KeptExample(metadata, candidates.input, reference, grading)


def _settings(stored: Mapping[str, Setting], candidates: Mapping[str, Setting]) -> dict[str, Setting]:
    names = _by_stored(candidates, stored_setting_name)
    settings = {names.get(name, name): setting for name, setting in stored.items()}
    is_same = {
        name
        for name in settings.keys() & candidates.keys()
        if settings[name].digest == setting_digest(candidates[name])
    }
    return settings | {name: candidates[name] for name in is_same}


def _run(ref: RunRef, head: Head, lines: Lines, ids: Mapping[str, str], codes: Mapping[str, str]) -> BaselineRun:
    """Returns the run in a baseline's lines. `ids` and `codes` give the real names of some that are hidden there."""
    outcomes: dict[str, dict[str, Outcome]] = {name: {} for name in lines.metric}
    by_example: list[tuple[str, Mapping[str, float | FullScore]]] = list(lines.scores.items())
    by_example += ((name, line.usage) for name, line in lines.output.items())
    for name, scores in by_example:
        for metric_name, score in scores.items():
            if metric_name not in outcomes:
                raise InputError(ref.readable(), f"it has scores of {metric_name}, and no line for that metric")
            outcomes[metric_name][ids.get(name, name)] = _outcome(score, codes)
    board = Scoreboard()
    for name, line in lines.metric.items():
        metric = _metric(name, line, outcomes[name])
        board.add(metric, outcomes[name])
        stored = {"value": line.value, "n": line.n, "total": line.total}
        recomputed = {key: getattr(metric.measured, key) for key in stored}
        board.checks.append(comparison_check("aggregate", name, stored, recomputed, "its scores give the stored value"))
    board.checks += (Check(check, "unconfirmed", "it could not be confirmed in the log") for check in head.unconfirmed)

    return BaselineRun(
        ref=replace(ref, origin=head.origin),
        head=head,
        lines=lines,
        run_id=str(head.name),
        title=str(head.name).partition(" / ")[0],
        public_name=str(head.name),
        identity=head.identity,
        scores=board.table(ref.readable()),
        metrics=board.metrics,
        checks=tuple(board.checks),
        revision=Revision(head.commit) if head.commit else None,
        settings={name: Setting(text(line.value) or NOT_KEPT, line.digest) for name, line in lines.setting.items()},
        fingerprints={name: Fingerprint(line.digest, text(line.value)) for name, line in lines.fingerprint.items()},
        scorers={name: Scorer(line.digest, tuple(map(text, line.metrics))) for name, line in lines.scorer.items()},
        digests={ids.get(name, name): _kept(line) for name, line in lines.example.items()},
        habits={ids.get(name, name): line.did for name, line in lines.output.items() if line.did},
        read_output=lambda name: None,
        open_text=None,
        why_no_text="A baseline holds only scores and digests.",
    )


def _outcome(score: float | FullScore, codes: Mapping[str, str]) -> Outcome:
    if not isinstance(score, FullScore):
        return Outcome(score)
    findings = tuple(Finding(codes.get(code, code), severity, "") for code, severity in score.codes.items())
    return Outcome(score.value, score.status, findings, score.repeats)


def _metric(name: str, line: MetricLine, outcomes: Mapping[str, Outcome]) -> Metric:
    """Returns a metric that is measured again from its scores. A figure has none, and is taken as it is stored."""
    score_range = (0.0, 1.0) if line.counts_passes else None
    measured = Measurement(line.value, line.n, line.total)
    if not line.is_run_level:
        values = np.array([outcome.value for outcome in outcomes.values() if outcome.value is not None], dtype=float)
        within = (0.0, math.inf) if line.is_usage else score_range
        measured = measure(values, len(outcomes), "mean", binary=line.is_binary, score_range=within)
    shared = {field: getattr(line, field) for field in SHARED_FIELDS}
    return with_stored_interval(Metric(name=name, measured=measured, score_range=score_range, **shared))
