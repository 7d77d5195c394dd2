"""Turns an Inspect log into a run: its metrics and settings, the check of its totals, and what its summary hides."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.inspect_ai.header import Header, unqualified
from evalglass_tui.formats.inspect_ai.log import Log, keys_named, read_log
from evalglass_tui.formats.inspect_ai.outcomes import UNREADABLE
from evalglass_tui.formats.inspect_ai.samples import Sample
from evalglass_tui.formats.inspect_ai.scores import add_scores, put_headline_first
from evalglass_tui.formats.logs.fields import mapping, mappings, text, whole_number
from evalglass_tui.formats.logs.incidents import warn_of_incidents
from evalglass_tui.formats.logs.outcomes import error_finding
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.scoreboard import Scoreboard
from evalglass_tui.formats.logs.settings import (
    public_run_name,
    revision_fact,
    scoring_digest,
    settings_of,
)
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.clustering import Clustering
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fingerprint, Setting, Unfinished
from evalglass_tui.stats.claims import comparison_check
from evalglass_tui.stats.clusters import as_clustered
from evalglass_tui.wording import plural

_WHY_UNFINISHED = {
    "started": "is still running, or crashed",
    "cancelled": "was cancelled",
    "error": "ended in an error",
}
_CANCELLED = "error.CancelledError"
_NO_SAMPLES = "The log has no samples, as when it is written with --no-log-samples."


def open_log(ref: RunRef) -> LogRun:
    log = read_log(ref.path)
    board = Scoreboard()
    header = log.header
    samples_with_ids = list(log.every_sample())
    samples = [sample for _, sample in samples_with_ids]
    unfinished = _unfinished(header, samples)
    board.checks += _total_checks(header, samples, unfinished)
    _add_notices(board, header, samples)
    add_scores(board, log)
    headline = put_headline_first(board, log)
    for unit in ("tokens", "cost", "seconds"):
        board.add_usage(unit, ((name, getattr(sample, unit)) for name, sample in samples_with_ids if not sample.error))
    fresh_ref = replace(header.ref(ref.path), role=ref.role)
    clustering = _clustering(log)
    run = LogRun(
        ref=fresh_ref,
        scorer_failure_code=UNREADABLE,
        run_id=fresh_ref.name,
        title=header.task,
        task=header.task,
        public_name=public_run_name(header.task, header.model),
        unread_metrics=board.unread,
        has_own_ids=True,
        dataset_size=header.dataset_size,
        identity=log.identity,
        scores=board.table(ref.path),
        metrics={name: replace(own, rubric=_rubric(header, name)) for name, own in board.metrics.items()},
        checks=tuple(board.checks),
        notices=tuple(board.notices),
        facts=header.facts(unfinished),
        unfinished=unfinished,
        fingerprints=_fingerprints(header),
        settings=_settings(header) | settings_of({"cluster": clustering.key if clustering else None}),
        revision=header.revision,
        scorers=dict(_scorers(header, list(board.metrics))),
        set_by_hand=list(dict.fromkeys(name for name, sample in samples_with_ids if _is_edited(sample))),
        headline=headline,
        written_metadata=log.written_metadata,
        digests=log.digests,
        open_text=log.text_opener(),
        why_no_text="No sample has been written yet." if header.status == "started" else _NO_SAMPLES,
    )
    return as_clustered(run, clustering)


def _clustering(log: Log) -> Clustering | None:
    """Returns the clusters of the first metric that has a `cluster` option."""
    options = (metric.params for entry in log.header.entries for metric in entry.metrics)
    key = next((key for params in options for key in keys_named(params, "cluster")), None)
    cluster_of = {name: sample.groups[key] for name, sample in log.every_sample() if key and key in sample.groups}
    return Clustering(key, cluster_of) if key and cluster_of else None


def _is_edited(sample: Sample) -> bool:
    return any(score.edits for score in sample.scores.values())


def _unfinished(header: Header, samples: list[Sample]) -> Unfinished | None:
    """Returns why a run stopped and how far it got, or None if it succeeded."""
    if header.status == "success":
        return None
    ended = sum(not (sample.error and sample.error.code == _CANCELLED) for sample in samples)
    done = ended or whole_number(header.results.get("completed_samples")) or 0
    return Unfinished(_WHY_UNFINISHED.get(header.status, "did not succeed"), done, header.planned)


def _total_checks(header: Header, samples: list[Sample], unfinished: Unfinished | None) -> Iterator[Check]:
    """Yields the checks of the stored sample counts against the samples that the log holds."""
    results = header.results
    is_whole = unfinished is None
    if not header.entries:
        why = f"it {unfinished.why}" if unfinished else "nothing was scored"
        yield Check("results", "unconfirmed", f"the log stores no results, as {why}; the figures come from its samples")
    total = whole_number(results.get("total_samples"))
    completed = whole_number(results.get("completed_samples"))
    if not samples or total is None or completed is None:
        return
    recounted = sum(not sample.error for sample in samples)
    with_scores = sum(bool(sample.scores) for sample in samples)
    if completed == with_scores and header.release.may_precede(0, 3, 252):
        recounted = with_scores  # older releases may count a sample as completed when it has a score
    stored = {"completed_samples": completed}
    recomputed = {"completed_samples": recounted}
    stops_early = "early_stopping" in results or "logged_samples" in results
    if len(samples) > total or (is_whole and not stops_early):
        stored["total_samples"] = total
        recomputed["total_samples"] = len(samples)
    check = comparison_check("totals", None, stored, recomputed, "the samples give the stored counts")
    if check.status != "ok" and (stops_early or not is_whole):
        check = replace(check, status="unconfirmed", message=f"the run was stopped early, and {check.message}")
    yield check
    if is_whole and check.status == "ok" and len(samples) < (header.planned or 0):
        message = f"{plural(header.planned or 0, 'sample')} were selected, and the log holds {len(samples):,}"
        yield Check("selection", "unconfirmed", message)


def _add_notices(board: Scoreboard, header: Header, samples: list[Sample]) -> None:
    """Adds a notice for each thing that the stored results do not show, such as errors, limits and edits."""
    if failure := text(mapping(header.fields, "error").get("message")):
        # This is a plain notice and no warning, which keeps the error's text out of reviews.
        board.notices.append(Notice(f"the run ended with {error_finding(failure).message}"))
    if errored := [sample for sample in samples if sample.error]:
        are_scored = any(sample.scores for sample in errored) and not header.release.may_precede(0, 3, 248)
        effect = "Inspect counts those that got a score" if are_scored else "Inspect leaves them out of its figures"
        board.warn(f"{len(errored):,} of {plural(len(samples), 'sample')} ended in an error; {effect}")
    elif header.errored and not samples:
        board.warn(f"{plural(header.errored, 'sample')} ended in an error; Inspect leaves them out of its figures")
    if limited := sum(bool(sample.limit) for sample in samples):
        board.warn(f"{limited:,} of {plural(len(samples), 'sample')} hit a limit, which Inspect scores like any other")
    warn_of_incidents(board, [sample.incidents for sample in samples], "sample")
    unscored = sum(any(score.value != score.value for score in sample.scores.values()) for sample in samples)
    if unscored:
        board.warn(f"a scorer gave no value for {plural(unscored, 'sample')}, which Inspect leaves out of its figures")
    infinite = sum(any(score.value in (math.inf, -math.inf) for score in sample.scores.values()) for sample in samples)
    if infinite:
        board.warn(f"an infinite score in {plural(infinite, 'sample')} is left out here, though Inspect counts it")
    dataset_size = header.dataset_size
    selected = header.selected or whole_number(header.config.get("limit"))
    if dataset_size and selected and selected < dataset_size:
        board.warn(f"only {selected:,} of the dataset's {dataset_size:,} examples were chosen to run, as with --limit")
    if edited := sum(map(_is_edited, samples)):
        board.warn(f"the scores of {plural(edited, 'sample')} were edited by hand")
    if header.fields.get("invalidated"):
        board.warn("some samples are marked as invalidated, and still count")
    if header.release.numbers is None:
        board.notices.append(Notice("the log does not say which release wrote it, so the rules of any were accepted"))


def _fingerprinted_values(header: Header) -> dict[str, tuple[Any, str]]:
    """Returns what two logs must agree in to be comparable: by name, each value and words for what it covers."""
    options = {name: mapping(scorer, "options") for name, scorer in header.scorers.items()}
    return {
        "task": (header.task, "the task's name"),
        "task_version": (text(header.eval.get("task_version", 0)), "the version that the task declares"),
        "dataset": (text(mapping(header.eval, "dataset").get("name")), "the dataset's name"),
        "scorer_options": (options, "the options of the scorers"),
        "epochs": (str(header.epochs), "how often each example is run"),
    }


def _fingerprints(header: Header) -> dict[str, Fingerprint]:
    return {
        name: Fingerprint(scoring_digest(value), covers, part="scorers" if name == "scorer_options" else "")
        for name, (value, covers) in _fingerprinted_values(header).items()
    }


def _settings(header: Header) -> dict[str, Setting]:
    plan = mapping(header.fields, "plan")
    steps = [(text(step.get("solver")), mapping(step, "params")) for step in mappings(plan.get("steps"))]
    limits = {key: value for key, value in header.config.items() if re.search("(^|_)limit$", key)}
    settings = {
        "model": header.model,
        "solvers": ", ".join(solver for solver, _ in steps),
        "solver": {f"{place}.{solver}": params for place, (solver, params) in enumerate(steps, 1)},
        "generate": mapping(header.eval, "model_generate_config") | mapping(plan, "config"),
        **{key: header.eval.get(key) for key in ("task_args", "model_args", "model_roles")},
        **limits,
        "revision": revision_fact(header.revision).value or None,
    }
    return settings_of(settings | {name: value for name, (value, _) in _fingerprinted_values(header).items()})


def _scorer_of(metric: str) -> str:
    return re.split("[/,]", metric)[0]


def _rubric(header: Header, metric: str) -> str:
    """Returns what the task told a metric's grading model, if it told it anything of its own."""
    options = mapping(header.scorers.get(_scorer_of(metric), {}), "options")
    return "\n\n".join(options[key] for key in ("instructions", "template") if isinstance(options.get(key), str))


def _scorers(header: Header, metrics: list[str]) -> Iterator[tuple[str, Scorer]]:
    """Yields each scorer's description, with a digest of its settings and the names of its metrics."""
    for name, scorer in header.scorers.items():
        settings = [scorer.get("options"), header.config.get("epochs_reducer") or ["mean"]]
        kind = unqualified(scorer.get("name"))
        if "score_name" in scorer:  # another scorer can then take its place under the same name
            settings.append(kind)
        if kind.startswith("model_graded") and not mapping(scorer, "options").get("model"):
            role = text(mapping(scorer, "options").get("model_role", "grader"))
            # If no model has the role, the model under test grades itself.
            settings.append(mapping(header.eval, "model_roles").get(role, header.model))
        scorer_metrics = [metric for metric in metrics if _scorer_of(metric) == name]
        yield f"the scorer {name}, its reducer or its grading model", Scorer(scoring_digest(settings), scorer_metrics)
