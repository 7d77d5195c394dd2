"""From a log to a run: its metrics, the check of its totals, and what its own summary hides."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.inspect_ai.header import Header
from evalglass_tui.formats.inspect_ai.log import Sample, read_log
from evalglass_tui.formats.inspect_ai.scores import UNREADABLE, add_scores, keys_without_a_metric
from evalglass_tui.formats.logs.fields import count, mapping, mappings, text
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.scoreboard import Scoreboard, error_finding
from evalglass_tui.formats.logs.settings import comparable, public_run_name, revision_fact, settings_of
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fingerprint, Setting, Unfinished
from evalglass_tui.stats.claims import comparison
from evalglass_tui.wording import first_few, plural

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
    named = list(log.every_sample())
    samples = [sample for _, sample in named]
    unfinished = _unfinished(header, samples)
    board.checks += _totals(header, samples, unfinished)
    _say_what_is_hidden(board, header, samples)
    add_scores(board, log)
    for unit in ("tokens", "cost", "seconds"):
        board.add_usage(unit, ((name, getattr(sample, unit)) for name, sample in named if not sample.error))
    idle = list(keys_without_a_metric(log))
    own = replace(header.ref(ref.path), role=ref.role)
    return LogRun(
        ref=own,
        scorer_failure_code=UNREADABLE,
        run_id=own.name,
        title=header.task,
        public_name=public_run_name(header.task, header.model),
        has_own_ids=True,
        identity=log.identity,
        scores=board.table(ref.path),
        metrics=board.metrics,
        checks=tuple(board.checks),
        notices=tuple(board.notices),
        facts=header.facts(unfinished),
        unfinished=unfinished,
        fingerprints=_fingerprints(header),
        settings=_settings(header),
        revision=header.revision,
        scorers=dict(_scorers(header, list(board.metrics))),
        set_by_hand=list(dict.fromkeys(name for name, one in named if any(s.earlier for s in one.scores.values()))),
        unchecked=[f"changes in {first_few(idle)}: the task gives these keys no metric"] if idle else [],
        digests=log.digests,
        open_text=log.text_opener({name.partition(",")[0]: one.direction for name, one in board.metrics.items()}),
        why_no_text="No sample has been written yet." if header.status == "started" else _NO_SAMPLES,
    )


def _unfinished(header: Header, samples: list[Sample]) -> Unfinished | None:
    if header.status == "success":
        return None
    ended = sum(not (sample.error and sample.error.code == _CANCELLED) for sample in samples)
    done = ended or count(header.results.get("completed_samples")) or 0
    return Unfinished(_WHY_UNFINISHED.get(header.status, "did not succeed"), done, header.planned)


def _totals(header: Header, samples: list[Sample], unfinished: Unfinished | None) -> Iterator[Check]:
    results = header.results
    is_whole = unfinished is None
    if not header.entries:
        why = f"it {unfinished.why}" if unfinished else "nothing was scored"
        yield Check("results", "unconfirmed", f"the log stores no results, as {why}; the figures come from its samples")
    total = count(results.get("total_samples"))
    completed = count(results.get("completed_samples"))
    if not samples or total is None or completed is None:
        return
    sound = sum(not s.error for s in samples)
    with_scores = sum(bool(s.scores) for s in samples)
    if completed == with_scores and header.release.may_precede(0, 3, 252):
        sound = with_scores
    stored = {"completed_samples": completed}
    found = {"completed_samples": sound}
    stops_early = "early_stopping" in results or "logged_samples" in results
    if len(samples) > total or (is_whole and not stops_early):
        stored["total_samples"], found["total_samples"] = total, len(samples)
    check = comparison("totals", None, stored, found, "the samples give the stored counts")
    if check.status != "ok" and (stops_early or not is_whole):
        check = replace(check, status="unconfirmed", message=f"the run was stopped early, and {check.message}")
    yield check
    if is_whole and check.status == "ok" and len(samples) < (header.planned or 0):
        message = f"{plural(header.planned or 0, 'sample')} were selected, and the log holds {len(samples):,}"
        yield Check("selection", "unconfirmed", message)


def _say_what_is_hidden(board: Scoreboard, header: Header, samples: list[Sample]) -> None:
    if failure := text(mapping(header.fields, "error").get("message")):
        board.notices.append(Notice(f"the run ended with {error_finding(failure).message}"))  # kept out of reviews
    if errored := [sample for sample in samples if sample.error]:
        are_scored = any(sample.scores for sample in errored) and not header.release.may_precede(0, 3, 248)
        effect = "Inspect counts those that got a score" if are_scored else "Inspect leaves them out of its figures"
        board.warn(f"{len(errored):,} of {plural(len(samples), 'sample')} ended in an error; {effect}")
    if limited := sum(bool(sample.limit) for sample in samples):
        board.warn(f"{limited:,} of {plural(len(samples), 'sample')} hit a limit, which Inspect scores like any other")
    declined = sum(any(score.value != score.value for score in sample.scores.values()) for sample in samples)
    if declined:
        board.warn(f"a scorer gave no value for {plural(declined, 'sample')}, which Inspect leaves out of its figures")
    if endless := sum(any(score.value in (math.inf, -math.inf) for score in one.scores.values()) for one in samples):
        board.warn(f"an infinite score in {plural(endless, 'sample')} is left out here, though Inspect counts it")
    whole = count(mapping(header.eval, "dataset").get("samples"))
    selected = header.selected
    selected = selected or count(header.config.get("limit"))
    if whole and selected and selected < whole:
        board.warn(f"only {selected:,} of the dataset's {whole:,} examples were chosen to run, as with --limit")
    if edited := sum(any(score.earlier for score in sample.scores.values()) for sample in samples):
        board.warn(f"the scores of {plural(edited, 'sample')} were edited by hand")
    if header.fields.get("invalidated"):
        board.warn("some samples are marked as invalidated, and still count")
    if header.release.numbers is None:
        board.notices.append(Notice("the log does not say which release wrote it, so the rules of any were accepted"))


def _compared(header: Header) -> dict[str, tuple[Any, str]]:
    """What two logs must agree in, each with its value and what it covers."""
    options = {name: mapping(scorer, "options") for name, scorer in header.scorers.items()}
    return {
        "task": (header.task, "the task's name"),
        "task_version": (text(header.eval.get("task_version", 0)), "the version that the task declares"),
        "dataset": (text(mapping(header.eval, "dataset").get("name")), "the dataset's name"),
        "scorer_options": (options, "the options of the scorers"),
        "epochs": (str(header.epochs), "how often each example is run"),
    }


def _fingerprints(header: Header) -> dict[str, Fingerprint]:
    return {name: Fingerprint(comparable(value), covers) for name, (value, covers) in _compared(header).items()}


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
    return settings_of(settings | {name: value for name, (value, _) in _compared(header).items()})


def _scorers(header: Header, metrics: list[str]) -> Iterator[tuple[str, Scorer]]:
    for name, scorer in header.scorers.items():
        settings = [scorer.get("options"), header.config.get("epochs_reducer") or ["mean"]]
        if name.startswith("model_graded") and not mapping(scorer, "options").get("model"):
            role = text(mapping(scorer, "options").get("model_role", "grader"))
            settings.append(mapping(header.eval, "model_roles").get(role, header.model))  # else it grades itself
        own = [metric for metric in metrics if re.split("[/,]", metric)[0] == name]
        yield f"the scorer {name}, its reducer or its grading model", Scorer(comparable(settings), own)
