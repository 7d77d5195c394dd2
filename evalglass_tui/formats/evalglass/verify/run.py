"""Opens a run and checks every claim in it."""

from dataclasses import replace

from evalglass_tui import progress
from evalglass_tui.files.paths import modified_time
from evalglass_tui.formats.evalglass.rules.fingerprints import DIMENSIONS, GATING_DIMENSIONS, PARTICULARS
from evalglass_tui.formats.evalglass.rules.gates import recorded_gate
from evalglass_tui.formats.evalglass.rules.outages import with_own_messages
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
    count_population,
    derive_measurement,
)
from evalglass_tui.formats.evalglass.verify.seal import check_seal
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.model.gate import Gate, verdict_word
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Fingerprint

_ATTEMPTS = 3
_PART_OF_INPUTS = {"authority": "rules", "metric_spec": "definitions", "evaluator": "definitions"}


def open_run(ref: RunRef, cache: RunCache, with_parent: bool = True) -> EvalGlassRun:
    """Reads and verifies a run, trying again if it is rewritten meanwhile. Raises InputError if it is unreadable.

    If `with_parent` is false, the parent is not looked for, and a run with deltas stays unconfirmed.
    """
    for _ in range(_ATTEMPTS):
        before = folder_stamp(ref.path)
        run = verify_run(cache.record(ref.readable()), ref, cache, with_parent)
        if folder_stamp(ref.path) == before:
            return run
    # The files kept changing, so they may be of two honest runs. That must not be reported as a forgery.
    message = "the run was being rewritten while it was read"
    checks = [
        replace(check, status="unconfirmed", message=message) if check.check in ("seal", "scorecard_file") else check
        for check in run.checks
    ]
    return replace(run, checks=tuple(checks))


def verify_run(record: Record, ref: RunRef, cache: RunCache, with_parent: bool = True) -> EvalGlassRun:
    """Makes every check of a record that has been read, and returns the run with their outcomes."""
    project, why_no_config, root = cache.projects.for_run(ref.path, record.dimensions)
    verifier = Verifier(record, ref, project, cache)
    written = modified_time(ref.path) or 0.0
    check_seal(verifier)
    check_fingerprints(verifier, why_no_config, written)
    check_sections(verifier)
    baseline_state = check_comparability(verifier)
    metrics = {}
    for done, summary in enumerate(verifier.card.metrics):
        progress.report("recomputing", done / len(verifier.card.metrics))
        metrics[summary.metric] = _verify_metric(verifier, summary, baseline_state)
    recomputed_gates = [metric.recomputed_gate for metric in metrics.values()]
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
        # This comes last, since the checks need the messages as stored.
        scores=with_own_messages(record.scores.without_credentials()),
        metrics={name: with_shared_fields(metric, project) for name, metric in metrics.items()},
        checks=tuple(verifier.checks),
        notices=tuple(verifier.notices),
        verdict=record.scorecard.verdict.verdict,
        recomputed_verdict=verdict_word(gate.result for gate in recomputed_gates if gate)
        if all(recomputed_gates)
        else None,
        fingerprints=fingerprints,
        facts=header_facts(record.scorecard),
        judge_call=record.judge_call if record.evidence is not None else None,
        record=record,
        project=project,
        root=root,
        config_problem=why_no_config if root else "",
        written=written,
    )


def _verify_metric(verifier: Verifier, summary: Summary, baseline_state: str) -> EvalGlassMetric:
    """Checks one metric of the scorecard, and returns it with its recomputed numbers and gate."""
    name = summary.metric
    card = verifier.card
    measured = check_metric(verifier, summary)
    authority = check_authority(verifier, name, baseline_state)
    counted = count_population(verifier.scores, name)
    stored = card.population(name)
    recomputed_gate = check_gate(verifier, name, authority, measured)
    return EvalGlassMetric(
        name=name,
        aggregation=summary.aggregation,
        measured=measured,
        gate=recorded_gate(card.verdict, name),
        authority=authority or card.authority.get(name),
        recomputed_gate=recomputed_gate,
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
    """Returns a metric that has scores but no entry in the scorecard, derived from those scores."""
    measured = derive_measurement(verifier, name, "mean")
    counted = count_population(verifier.scores, name)
    claim = verifier.card.claim_specs.get(name, {})
    gate = Gate("informational")
    return EvalGlassMetric(name=name, measured=measured, gate=gate, population=counted, claim=claim, is_derived=True)
