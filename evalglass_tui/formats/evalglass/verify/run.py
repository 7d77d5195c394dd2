"""Opens a run and puts every claim in it to the test."""

from dataclasses import replace

from evalglass_tui import progress
from evalglass_tui.files.paths import modified
from evalglass_tui.formats.evalglass.rules.fingerprints import DIMENSIONS, GATING_DIMENSIONS, PARTICULARS
from evalglass_tui.formats.evalglass.rules.gates import recorded_gate
from evalglass_tui.formats.evalglass.run import EvalGlassMetric, EvalGlassRun, header_facts, with_shared_fields
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.schema.scorecard import Summary
from evalglass_tui.formats.evalglass.store.record import RunCache
from evalglass_tui.formats.evalglass.store.seal import folder_stamp
from evalglass_tui.formats.evalglass.verify.deltas import check_deltas
from evalglass_tui.formats.evalglass.verify.evidence import check_evidence
from evalglass_tui.formats.evalglass.verify.fingerprints import check_comparability, check_examples, check_fingerprints
from evalglass_tui.formats.evalglass.verify.gates import check_authority, check_gate, check_verdict, proven_rule
from evalglass_tui.formats.evalglass.verify.measurements import (
    check_clusters,
    check_metric,
    check_sections,
    derive,
    population,
)
from evalglass_tui.formats.evalglass.verify.seal import check_seal
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.gates.deciding import verdict_word
from evalglass_tui.model.gate import Gate
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fingerprint

_ATTEMPTS = 3
_PART_OF_INPUTS = {"authority": "rules", "metric_spec": "definitions"}


def open_run(ref: RunRef, cache: RunCache, with_parent: bool = True) -> EvalGlassRun:
    """Raises InputError if the record is unreadable. Without its parent, a run with deltas stays unconfirmed."""
    for _ in range(_ATTEMPTS):
        before = folder_stamp(ref.path)
        run = verify_run(cache.record(ref.path), ref, cache, with_parent)
        if folder_stamp(ref.path) == before:
            return run
    # Files of two honest runs, read across a rerun, must not pass for a forgery.
    message = "the run was being rewritten while it was read"
    checks = [
        replace(check, status="unconfirmed", message=message) if check.check in ("seal", "scorecard_file") else check
        for check in run.checks
    ]
    return replace(run, checks=tuple(checks))


def verify_run(record: Record, ref: RunRef, cache: RunCache, with_parent: bool = True) -> EvalGlassRun:
    project, no_config, root = cache.projects.for_run(ref.path, record.dimensions)
    verifier = Verifier(record, ref, project, cache)
    written = modified(ref.path) or 0.0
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
    check_clusters(verifier)
    check_evidence(verifier)
    check_examples(verifier)
    check_deltas(verifier, with_parent)
    fingerprints = {
        name: Fingerprint(
            record.dimensions.get(name),
            covers,
            must_agree=name in GATING_DIMENSIONS,
            particulars=PARTICULARS.get(name, ""),
            part=_PART_OF_INPUTS.get(name, ""),
        )
        for name, covers in DIMENSIONS.items()
    }
    return EvalGlassRun(
        ref=ref,
        run_id=record.run_id,
        identity=record.identity,
        scores=record.scores.without_credentials(),  # only now, since the checks need the messages as stored
        metrics={name: with_shared_fields(metric, project) for name, metric in metrics.items()},
        checks=tuple(verifier.checks),
        notices=tuple(verifier.notices),
        verdict=record.scorecard.verdict.verdict,
        recomputed_verdict=verdict_word(gate.result for gate in gates if gate) if all(gates) else None,
        fingerprints=fingerprints,
        facts=header_facts(record.scorecard),
        judge_call=record.judge_call if record.evidence is not None else None,
        record=record,
        project=project,
        root=root,
        config_problem=no_config if root else "",
        written=written,
    )


def _verify_metric(verifier: Verifier, summary: Summary, baseline_state: str) -> EvalGlassMetric:
    name = summary.metric
    card = verifier.card
    measured = check_metric(verifier, summary)
    authority = check_authority(verifier, name, baseline_state)
    counted = population(verifier.scores, name)
    stored = card.population(name)
    return EvalGlassMetric(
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
        delta_ignores_repeats=name in card.deltas and verifier.scores.has_repeats(name),
        is_derived=card.estimate(name) is None,
        claim=card.claim_specs.get(name, {}),
    )


def _sub_metric(verifier: Verifier, name: str) -> EvalGlassMetric:
    """It has scores, but no entry in the scorecard."""
    measured = derive(verifier, name, "mean")
    counted = population(verifier.scores, name)
    claim = verifier.card.claim_specs.get(name, {})
    gate = Gate("informational")
    return EvalGlassMetric(name=name, measured=measured, gate=gate, population=counted, claim=claim, is_derived=True)
