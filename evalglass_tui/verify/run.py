"""Opens a run and puts every claim in it to the test."""

from dataclasses import replace

from evalglass_tui import progress
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import modified
from evalglass_tui.model.gate import Gate
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.report import Metric, Run
from evalglass_tui.model.run import Record
from evalglass_tui.model.scorecard import Summary
from evalglass_tui.rules.gates import recorded_gate, verdict_word
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.store.seal import folder_stamp
from evalglass_tui.verify.authority import check_authority
from evalglass_tui.verify.clusters import check_clusters
from evalglass_tui.verify.comparability import check_comparability
from evalglass_tui.verify.deltas import check_deltas
from evalglass_tui.verify.evidence import check_evidence
from evalglass_tui.verify.examples import check_examples
from evalglass_tui.verify.fingerprints import check_fingerprints
from evalglass_tui.verify.gates import check_gate, check_verdict, proven_rule
from evalglass_tui.verify.measurements import check_metric, check_sections, derive, population
from evalglass_tui.verify.seal import check_seal
from evalglass_tui.verify.verifier import Verifier

_ATTEMPTS = 3


def open_run(ref: RunRef, cache: RunCache) -> Run:
    """Raises InputError if the record is unreadable."""
    if ref.role == "trial":
        raise UserError(f"{ref.shown_path} is an Ontave trial, and this needs a run with scores. Try show.")
    for _ in range(_ATTEMPTS):
        before = folder_stamp(ref.path)
        run = verify_run(cache.record(ref.path), ref, cache)
        if folder_stamp(ref.path) == before:
            return run
    # Files of two honest runs, read across a rerun, must not pass for a forgery.
    message = "the run was being rewritten while it was read"
    checks = [
        replace(check, status="unconfirmed", message=message) if check.check in ("seal", "scorecard_file") else check
        for check in run.checks
    ]
    return replace(run, checks=tuple(checks))


def verify_run(record: Record, ref: RunRef, cache: RunCache) -> Run:
    project, no_config = cache.projects.for_run(ref.path, record.dimensions)
    verifier, written = Verifier(record, ref, project, cache), modified(ref.path) or 0.0
    check_seal(verifier)
    check_fingerprints(verifier, no_config, written)
    check_sections(verifier)
    baseline_state = check_comparability(verifier)
    metrics = {}
    for done, summary in enumerate(verifier.card.metrics):
        progress.report("recomputing", done / len(verifier.card.metrics))
        metrics[summary.metric] = _verify_metric(verifier, summary, baseline_state)
    gates = [metric.recomputed_gate for metric in metrics.values()]
    metrics |= {name: _sub_metric(verifier, name) for name in record.scores.metric.values if name not in metrics}
    check_verdict(verifier)
    clusters = check_clusters(verifier)
    check_evidence(verifier)
    check_examples(verifier)
    check_deltas(verifier)
    doubts = [check for check in verifier.checks if check.status != "ok"]
    return Run(
        ref=ref,
        record=record,
        project=project,
        checks=tuple(verifier.checks),
        notices=tuple(verifier.notices),
        metrics={name: replace(m, doubts=tuple(c for c in doubts if c.metric == name)) for name, m in metrics.items()},
        clusters=clusters,
        recomputed_verdict=verdict_word(gate.result for gate in gates if gate) if all(gates) else None,
        written=written,
    )


def _verify_metric(verifier: Verifier, summary: Summary, baseline_state: str) -> Metric:
    name, card = summary.metric, verifier.card
    measured = check_metric(verifier, summary)
    authority = check_authority(verifier, name, baseline_state)
    counted, stored = population(verifier.scores, name), card.population(name)
    return Metric(
        name=name,
        aggregation=summary.aggregation,
        measured=measured,
        gate=recorded_gate(card.verdict, name),
        authority=authority or card.authority.get(name),
        recomputed_gate=check_gate(verifier, name, authority, measured),
        current_spec=verifier.current_spec(name),
        proven_spec=verifier.proven_spec(name),
        rule=proven_rule(verifier, name),
        population=stored.model_copy(update=counted.model_dump(exclude_none=True)) if stored else counted,
        delta=card.deltas.get(name),
        derived=card.estimate(name) is None,
    )


def _sub_metric(verifier: Verifier, name: str) -> Metric:
    counted = population(verifier.scores, name)
    return Metric(name, "mean", derive(verifier, name, "mean"), Gate("informational"), population=counted, derived=True)
