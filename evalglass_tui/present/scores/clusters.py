"""Clusters, and what a run says about itself as a whole, as one list."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.detail import failing_means, findings
from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.passages import long_text
from evalglass_tui.present.text import line
from evalglass_tui.triage.clusters import DERIVED, Cause, Hit
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import first_few, plural

_MEASURED = 200
_MESSAGES_SHOWN = 50
_QUOTED = 120


class RunRemark(NamedTuple):
    """A row of the list. As an item, it is about the whole run, such as a source that was read only in part."""

    severity: str
    size: int | None
    subject: str
    code: str
    message: str
    detail: Callable[[], Piece] = lambda: None


Group = Cause | RunRemark
UNDIAGNOSED = "Derived here: items with no diagnostic, which the run does not cluster"


def clusters_listing(run: RunSummary, sections: Sequence[tuple[str, Sequence[Group]]]) -> Listing[Group]:
    sample = [_row(group) for _, groups in sections for group in groups[:_MEASURED]]
    subject_width = widest((r.subject for r in sample), 6, 60)
    code_width = widest((r.code for r in sample), 4)
    titles = widest((run.metric_title(row.subject) for row in sample), 6, 60)
    columns = [
        Col("", 1),
        Col("items", widest((f"{row.size or 0:,}" for row in sample), 5), align="right"),
        Col("metric", min(subject_width, 14), subject_width, preferred=titles),
        Col("what", 26, max(26, widest((row.message for row in sample), 4, 400))),
        Col("code", min(code_width, 18), code_width),
    ]

    def cells(group: Group) -> list[Cell]:
        row = _row(group)
        count = len(group.metrics) if isinstance(group, Cause) else 1

        def subject(width: int) -> Text:
            is_cut = count > 1 and cell_len(row.subject) > width
            return line(f"{count:,} metrics") if is_cut else metric_name(run, row.subject, width)

        return [
            glyph(row.severity),
            None if row.size is None else f"{row.size:,}",
            subject,
            row.message,
            (row.code, "muted"),
        ]

    return Listing(columns, sections, cells, "Nothing fails, and nothing carries a diagnostic.", key=_key)


def _key(group: Group) -> Hashable:
    return (group.hits[0].metric, group.hits[0].kind) if isinstance(group, Cause) else group[2:4]


def _code(hit: Hit) -> str:
    return f"({hit.code})" if hit.severity == DERIVED else hit.code


def _row(group: Group) -> RunRemark:
    if isinstance(group, RunRemark):
        return group
    first = group.hits[0]
    others = len({hit.kind for hit in group.hits}) - 1
    title = f"{first.code}, with no diagnostic" if first.severity == DERIVED else group.title or _unlike_messages(group)
    code = "" if first.severity == DERIVED else first.code + (f" +{others}" if others else "")
    subject = ", ".join(group.metrics) if len(group.metrics) < 3 else plural(len(group.metrics), "metric")
    return RunRemark(first.severity, group.size, subject, code, title)


def _unlike_messages(cause: Cause) -> str:
    if len(cause.messages) < 2:
        return ""
    commonest = " · ".join(f"{n:,} × {text[:_QUOTED]}" for text, n in cause.messages[:3] if n > 1)
    return f"({plural(len(cause.messages), 'different message')}) {commonest}".strip()


def _messages(cause: Cause) -> Piece:
    counted = ((f"{n:,} ×", long_text(text or "(no message)")) for text, n in cause.messages[:_MESSAGES_SHOWN])
    more = and_more(len(cause.messages) - _MESSAGES_SHOWN, ", all rarer. Enter lists every item.")
    return section("Messages", facts(counted), more)


def group_detail(items: Items, group: Group) -> Piece:
    if isinstance(group, RunRemark):
        return group.detail()
    first = group.hits[0]
    metric = items.run.metrics.get(group.hits[0].metric)
    where = first_few(map(items.run.metric_title, group.metrics), 12)
    if first.severity == DERIVED and metric:
        means = f" In {metric.title}, failing means {failing_means(metric)}." if first.code == "failing" else ""
        words = line((f"{group.size:,} {first.code}", "strong"), f" in {where}, with no diagnostic.", means)
        opening: Piece = stack(line(badge(DERIVED), "  ", words), *findings(items, metric, first.code))
    else:
        count = plural(group.size, "item"), "strong"
        opening = line(badge(first.severity), "  ", count, f" of {where}  ", (f"code:{first.code}", "muted"))
    each = facts((items.run.metric_title(hit.metric), f"{hit.count:,} × {_code(hit)}") for hit in group.hits)
    return spaced(opening, _messages(group), section("Metrics", each) if len(group.hits) > 1 else None)
