"""What the small scorecard file claims, to have something on screen at once."""

from evalglass_tui.model.location import RunRef
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.report import Metric, Preview
from evalglass_tui.rules.gates import recorded_gate
from evalglass_tui.store.run_cache import RunCache


def preview(ref: RunRef, cache: RunCache) -> Preview | None:
    card = cache.scorecard(ref.path)
    if card is None:
        return None
    project = cache.projects.nearest(ref.path.parent)
    metrics = {}
    for summary in card.metrics:
        name, estimate = summary.metric, card.estimate(summary.metric)
        total = sum((summary.status_counts or {}).values()) or summary.included_count
        metrics[name] = Metric(
            name=name,
            aggregation=summary.aggregation,
            measured=Measurement(summary.value, summary.included_count, total, estimate.interval if estimate else None),
            gate=recorded_gate(card.verdict, name),
            authority=card.authority.get(name),
            current_spec=project.config.metric(name) if project else None,
            delta=card.deltas.get(name),
        )
    return Preview(ref, card, metrics)
