"""Clusters, and what a run says about itself as a whole, as one list."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from evalglass_tui.model.scores import Cluster
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.layout import Piece, facts, long_text, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.detail import failing_means
from evalglass_tui.present.metrics.slices import finding_words
from evalglass_tui.present.text import line
from evalglass_tui.triage.clusters import UndiagnosedGroup, messages
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import as_text, plural

_MEASURED = 200
_MESSAGES_SHOWN = 50


class RunRemark(NamedTuple):
    """A row of the list. As an item, it is about the whole run, such as a source that was read only in part."""

    severity: str
    size: int | None
    subject: str
    code: str
    message: str
    detail: Callable[[], Piece] = lambda: None


Group = Cluster | UndiagnosedGroup | RunRemark
UNDIAGNOSED = "Derived here: items with no diagnostic, which the run does not cluster"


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


def _row(group: Group) -> RunRemark:
    if isinstance(group, Cluster):
        return RunRemark(group.severity, group.count, group.metric, group.code, as_text(group.message))
    if isinstance(group, UndiagnosedGroup):
        return RunRemark("derived", group.count, group.metric, f"({group.trouble})", "no diagnostic")
    return group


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
    means = f" Failing means {failing_means(metric)}." if group.trouble == "failing" else ""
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
    return group.detail()
