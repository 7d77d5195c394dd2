"""Clusters, run-level diagnostics, source manifests and lane results, as one list."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from evalglass_tui.model.run import LaneResult, SourceManifest
from evalglass_tui.model.scorecard import Cluster, Diagnostic
from evalglass_tui.present.advice import failing_means
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.layout import Piece, as_text, facts, long_text, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.slices import finding_words
from evalglass_tui.present.scores.detail import diagnostics
from evalglass_tui.present.text import line
from evalglass_tui.triage.groups import UndiagnosedGroup, messages, undiagnosed_groups
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import plural

_MEASURED = 200
_MESSAGES_SHOWN = 50


class Repeated(NamedTuple):
    """A run-level diagnostic, and how often the run gives it."""

    diagnostic: Diagnostic
    times: int


Group = Cluster | UndiagnosedGroup | Repeated | SourceManifest | LaneResult


class _Row(NamedTuple):
    severity: str
    size: int | None
    subject: str
    code: str
    message: str


def run_sections(items: Items) -> list[tuple[str, Sequence[Group]]]:
    run, head = items.run, items.run.record.head
    alike = {repr(diagnostic): diagnostic for diagnostic in head.scorecard.diagnostics}
    times = Counter(map(repr, head.scorecard.diagnostics))
    derived = head.scorecard.clusters is None and head.scorecard.populations is None
    return [
        ("Derived here: items with no diagnostic, which the run does not cluster", undiagnosed_groups(items)),
        ("Clusters, derived from the scores" if derived else "Clusters, recomputed from the scores", run.clusters),
        ("Run diagnostics", [Repeated(diagnostic, times[key]) for key, diagnostic in alike.items()]),
        ("Sources", head.source_manifests),
        ("Lanes", head.lane_results),
    ]


def clusters_listing(sections: Sequence[tuple[str, Sequence[Group]]]) -> Listing[Group]:
    sample = [_row(group) for _, groups in sections for group in groups[:_MEASURED]]
    subject_width, code_width = widest((r.subject for r in sample), 6), widest((r.code for r in sample), 4)
    columns = [
        Col("", 1),
        Col("count", widest((f"{row.size or 0:,}" for row in sample), 5), align="right"),
        Col("metric", min(subject_width, 18), subject_width),
        Col("code", min(code_width, 20), code_width),
        Col("message", 16, 400),
    ]

    def cells(group: Group) -> list[Cell]:
        row = _row(group)
        return [
            glyph(row.severity),
            None if row.size is None else f"{row.size:,}",
            row.subject,
            row.code,
            (row.message, "muted"),
        ]

    return Listing(columns, sections, cells, "Nothing fails, and nothing carries a diagnostic.", key=_key)


def _key(group: Group) -> Hashable:
    return type(group).__name__, *_row(group)[2:4]


def _row(group: Group) -> _Row:
    if isinstance(group, Cluster):
        return _Row(group.severity, group.count, group.metric, group.code, as_text(group.message))
    if isinstance(group, UndiagnosedGroup):
        return _Row("derived", group.count, group.metric, f"({group.trouble})", "no diagnostic")
    if isinstance(group, Repeated):
        entry = group.diagnostic
        return _Row(
            entry.severity, group.times, as_text(entry.location or "the run"), entry.code, as_text(entry.message)
        )
    if isinstance(group, LaneResult):
        return _Row(
            "info" if group.status == "ran" else "warning", None, group.lane, group.status, as_text(group.report)
        )
    whole = group.completeness.startswith("complete") and not group.rejected
    state = "complete" if whole else group.completeness
    message = f"{state}, {group.rejected or 0:,} rejected, data policy {group.data_policy}"
    return _Row("info" if whole else "warning", group.units_emitted, group.source, group.kind, message)


def _cluster_detail(items: Items, cluster: Cluster) -> Piece:
    distinct = messages(items.scores, cluster)
    counted = ((f"{count:,} ×", long_text(text or "(no message)")) for text, count in distinct[:_MESSAGES_SHOWN])
    hidden = len(distinct) - _MESSAGES_SHOWN
    where = f" on {plural(cluster.count, 'score')} of {cluster.metric}"
    return stack(
        line(badge(cluster.severity), "  ", (cluster.code, "strong"), where),
        facts(counted),
        line((f"and {plural(hidden, 'rarer message')}", "muted")) if hidden > 0 else None,
    )


def _derived_detail(items: Items, group: UndiagnosedGroup) -> Piece:
    metric = items.run.metrics[group.metric]
    means = f" Failing means {failing_means(items, metric)}." if group.trouble == "failing" else ""
    found = items.slices(group.metric, group.trouble).finding
    return stack(
        line(
            badge("derived"),
            "  ",
            (f"{group.count:,} {group.trouble}", "strong"),
            f" in {group.metric}, with no diagnostic.",
            means,
        ),
        line(f"Its {group.trouble} items ", finding_words(found)) if found else None,
    )


def group_detail(items: Items, group: Group) -> Piece:
    if isinstance(group, Cluster):
        return _cluster_detail(items, group)
    if isinstance(group, UndiagnosedGroup):
        return _derived_detail(items, group)
    if isinstance(group, Repeated):
        return stack(diagnostics([dict(group.diagnostic)]), line((f"Given {plural(group.times, 'time')}.", "muted")))
    fields = [
        (key.replace("_", " "), as_text(value)) for key, value in group if key != "diagnostics" and value is not None
    ]
    return spaced(facts(fields), diagnostics(map(dict, group.diagnostics)))
