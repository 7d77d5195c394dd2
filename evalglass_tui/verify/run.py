"""Opens a run and puts every claim in it to the test."""

from dataclasses import replace

from evalglass_tui import progress
from evalglass_tui.errors import UserError
from evalglass_tui.model.gate import Gate
from evalglass_tui.model.location import Location
from evalglass_tui.model.report import MetricReport, RunReport
from evalglass_tui.model.run import Run
from evalglass_tui.model.scorecard import Summary
from evalglass_tui.rules.aggregates import population
from evalglass_tui.rules.gates import recorded_gate, verdict_word
from evalglass_tui.store.files import modified
from evalglass_tui.store.seal import folder_stamp
from evalglass_tui.store.shelf import Shelf
from evalglass_tui.verify.authority import check_authority
from evalglass_tui.verify.case import Case
from evalglass_tui.verify.clusters import check_clusters
from evalglass_tui.verify.comparability import check_comparability
from evalglass_tui.verify.deltas import check_deltas
from evalglass_tui.verify.evidence import check_evidence
from evalglass_tui.verify.examples import check_examples
from evalglass_tui.verify.fingerprints import check_fingerprints
from evalglass_tui.verify.gates import check_gate, check_verdict, proven_rule
from evalglass_tui.verify.measurements import check_metric, check_sections, derive
from evalglass_tui.verify.seal import check_seal

_ATTEMPTS = 3


def open_run(location: Location, shelf: Shelf) -> RunReport:
    """Raises InputError if the record is unreadable."""
    if location.kind == "trial":
        raise UserError(f"{location.shown_path} is an Ontave trial, and this needs a run with scores. Try show.")
    for _ in range(_ATTEMPTS):
        before = folder_stamp(location.path)
        report = verify_run(shelf.run(location.path), location, shelf)
        if folder_stamp(location.path) == before:
            return report
    # Files of two honest runs, read across a rerun, must not pass for a forgery.
    message = "the run was being rewritten while it was read"
    checks = [
        replace(check, status="unconfirmed", message=message) if check.check in ("seal", "scorecard_file") else check
        for check in report.checks
    ]
    return replace(report, checks=tuple(checks))


def verify_run(run: Run, location: Location, shelf: Shelf) -> RunReport:
    project, no_config = shelf.projects.for_run(location.path, run.dimensions)
    case, written = Case(run, location, project, shelf), modified(location.path) or 0.0
    check_seal(case)
    check_fingerprints(case, no_config, written)
    check_sections(case)
    baseline_state = check_comparability(case)
    metrics = {}
    for done, summary in enumerate(case.card.metrics):
        progress.report("recomputing", done / len(case.card.metrics))
        metrics[summary.metric] = _verify_metric(case, summary, baseline_state)
    gates = [metric.recomputed_gate for metric in metrics.values()]
    metrics |= {name: _sub_metric(case, name) for name in run.scores.metric.values if name not in metrics}
    check_verdict(case)
    clusters = check_clusters(case)
    check_evidence(case)
    check_examples(case)
    check_deltas(case)
    doubts = [check for check in case.checks if check.status != "ok"]
    return RunReport(
        location=location,
        run=run,
        project=project,
        checks=tuple(case.checks),
        notices=tuple(case.notices),
        metrics={name: replace(m, doubts=tuple(c for c in doubts if c.metric == name)) for name, m in metrics.items()},
        clusters=clusters,
        recomputed_verdict=verdict_word(gate.result for gate in gates if gate) if all(gates) else None,
        written=written,
    )


def _verify_metric(case: Case, summary: Summary, baseline_state: str) -> MetricReport:
    name, card = summary.metric, case.card
    measured = check_metric(case, summary)
    authority = check_authority(case, name, baseline_state)
    counted, stored = population(case.run.scores, name), card.population(name)
    return MetricReport(
        name=name,
        aggregation=summary.aggregation,
        measured=measured,
        gate=recorded_gate(card.verdict, name),
        authority=authority or card.authority.get(name),
        recomputed_gate=check_gate(case, name, authority, measured),
        declared=case.declared(name),
        spec=case.spec(name),
        rule=proven_rule(case, name),
        population=stored.model_copy(update=counted.model_dump(exclude_none=True)) if stored else counted,
        delta=card.deltas.get(name),
        derived=card.estimate(name) is None,
    )


def _sub_metric(case: Case, name: str) -> MetricReport:
    counted = population(case.run.scores, name)
    return MetricReport(
        name, "mean", derive(case, name, "mean"), Gate("informational"), population=counted, derived=True
    )
