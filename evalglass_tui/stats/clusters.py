"""Gives a run's means the intervals that they have if its examples are clustered."""

from dataclasses import replace

from evalglass_tui.model.clustering import Clustering
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run, RunT
from evalglass_tui.stats.estimates import count_units, measure
from evalglass_tui.wording import plural, three_digits


def as_clustered(run: RunT, clustering: Clustering | None) -> RunT:
    """Returns a run whose examples lie in these clusters. With None, it returns the run as it is."""
    if clustering is None:
        return run
    run = replace(run, clustering=clustering)
    return replace(run, metrics={name: _clustered(run, metric, clustering.key) for name, metric in run.metrics.items()})


def _clustered(run: Run, metric: Metric, key: str) -> Metric:
    """Returns a metric with the interval of its clusters. Where the runner's gate reads its own, that one stays."""
    measured = metric.measured
    if measured.interval is None:
        return metric
    rows = run.scores.counting_rows(metric.name)
    values = run.scores.value[rows]
    clusters = run.clusters_at(rows)
    by_cluster = measure(
        values,
        measured.total,
        "mean",
        binary=metric.is_binary,
        score_range=(0, float("inf")) if metric.is_usage else metric.score_range,
        level=measured.interval.level,
        clusters=clusters,
    )
    words = f"{plural(count_units(values, clusters), 'cluster')}, by {key}"
    remarks = tuple(remark for remark in metric.remarks if remark[0] != "clustered")
    if not (metric.authority and metric.authority.can_gate):
        return replace(metric, measured=by_cluster, remarks=(*remarks, ("clustered", words)))
    if interval := by_cluster.interval:
        words += f", give {three_digits(interval.lower)} to {three_digits(interval.upper)}"
    return replace(metric, remarks=(*remarks, ("clustered", f"{words}. The runner's gate takes no account of them.")))
