"""Everything about one metric."""

from rich.console import Group

from evalglass_tui.model.report import Metric, Run
from evalglass_tui.model.scorecard import Population
from evalglass_tui.present.advice import advice, where_to_look
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.drawings import Axis, Tally, distribution
from evalglass_tui.present.gate_words import STATISTICS, explain, explain_change, reasons, sample_warning
from evalglass_tui.present.layout import Piece, SideBySide, as_text, bullet, facts, section, spaced, stack
from evalglass_tui.present.metrics.table import bar_tone, scale, threshold
from evalglass_tui.present.numbers import number, setting, share, span
from evalglass_tui.present.scores.table import items_listing
from evalglass_tui.present.text import block, line
from evalglass_tui.triage.items import Items

_WORST_SHOWN = 10
_METHODS = {"wilson": "Wilson", "student_t": "Student-t"}


def metric_summary(items: Items, metric: Metric) -> Group:
    trusted = items.run.trusted
    doubts = [bullet(glyph(c.status), (f"{c.check}: ", "muted"), c.message) for c in metric.doubts]
    return stack(
        explain(metric, trusted), advice(items, metric), reasons(metric), *doubts, sample_warning(metric.measured)
    )


def metric_detail(items: Items, metric: Metric) -> Group:
    run, scores = items.run, items.scores
    trusted = run.trusted
    confirmed = line(glyph("ok"), (" Recomputed from the scores; the stored numbers hold.", "muted"))
    return spaced(
        stack(
            metric_summary(items, metric),
            explain_change(metric.delta, trusted and not metric.doubts),
            confirmed if trusted and metric.authority and not metric.doubts else None,
        ),
        SideBySide(
            [
                _estimate(metric, trusted),
                section("Scores", distribution(scores.value[scores.counting_rows(metric.name)])),
                _population(metric.population),
                _definition(metric),
                _claim(run, metric),
            ],
            least_width=36,
        ),
        where_to_look(items, metric),
        _worst_items(items, metric),
    )


def _worst_items(items: Items, metric: Metric) -> Piece:
    rows = items.worst(metric.name, _WORST_SHOWN)
    return section("Worst items", items_listing(items, rows) if len(rows) else None)


def _estimate(metric: Metric, trusted: bool) -> Piece:
    measured, interval = metric.measured, metric.measured.interval
    if measured.value is None:
        return None
    if interval:
        method = f"{interval.level * 100:g}% {_METHODS.get(interval.method, interval.method)}"
    else:
        method = "one score" if measured.n == 1 and metric.aggregation == "mean" else f"a {metric.aggregation}"
    mark = threshold(metric)
    return section(
        "Estimate (derived)" if metric.derived else "Estimate",
        Axis(measured.value, interval, mark, scale(metric), bar_tone(metric, trusted)),
        facts(
            [
                (f"● {metric.aggregation}", f"{number(measured.value)}, n = {measured.n:,}"),
                ("─ interval", f"{span(interval)}, {method}" if interval else f"none for {method}"),
                ("┃ threshold", None if mark is None else setting(mark)),
            ]
        ),
    )


def _population(population: Population | None) -> Piece:
    if population is None:
        return None
    steps = [
        ("available", population.available, "muted"),
        ("selected", population.selector_matched, "muted"),
        ("eligible", population.eligible, "muted"),
        ("scored", population.scored_valid, "accent"),
        ("not evaluable", population.non_evaluable or None, "warn"),
        ("blocked", population.blocked or None, "warn"),
        ("skipped", population.skipped or None, "warn"),
        ("error", population.error or None, "bad"),
    ]
    rows = [(label, count, look) for label, count, look in steps if count is not None]
    outcomes = sum(count or 0 for _, count, _ in steps[3:])
    return section("Population", Tally(rows, max(outcomes, population.available or 0)))


def _definition(metric: Metric) -> Piece:
    spec, rule, display = metric.current_spec, metric.rule, metric.display
    if spec is None:
        return None
    bounds = f", {setting(spec.score_range[0])} to {setting(spec.score_range[1])}" if spec.score_range else ""
    policy = None
    if rule and rule.policy:
        missing = share(rule.policy.max_missing_fraction)
        policy = f"{STATISTICS[rule.statistic]}, n ≥ {rule.policy.min_n_effective:,}, unscored ≤ {missing}"
    attention = None
    if band := display.attention:
        limits = [
            f"{side} {setting(at)}" for side, at in (("below", band.below), ("above", band.above)) if at is not None
        ]
        attention = ", ".join(filter(None, [*limits, band.note]))
    return section(
        "Definition" if metric.proven_spec else "Definition (today's; edited since the run)",
        block(display.description) if display.description else None,
        facts(
            [
                ("type", f"{spec.score_type}{bounds}, {spec.direction.replace('_', ' ')}"),
                ("tier", spec.tier),
                ("evaluator", spec.evaluator_ref),
                ("policy", policy),
                ("attention", attention),
                ("applies to", as_text(spec.applies_to) if spec.applies_to else None),
                ("sources", ", ".join(f"{b.name} ({b.role})" for b in spec.sources) or None),
                ("workflow", display.workflow),
                ("owner", display.owner),
            ]
        ),
    )


def _claim(run: Run, metric: Metric) -> Piece:
    claim = run.scorecard.claim_specs.get(metric.name, {})
    texts = {key: "; ".join(map(as_text, v)) if isinstance(v, list) else as_text(v) for key, v in claim.items() if v}
    return section("Claim", facts((key.replace("_", " "), text) for key, text in texts.items()))
