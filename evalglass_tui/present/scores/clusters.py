"""Clusters of items, and a run's remarks about itself as a whole, as one list."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len
from rich.text import Text

from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.detail import failure_rule_words
from evalglass_tui.present.metrics.explanation import findings
from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.passages import long_text
from evalglass_tui.present.text import line
from evalglass_tui.triage.clusters import DERIVED, Cause, Hit, ToolFailure
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import any_of, literal
from evalglass_tui.wording import first_few, plural

_ROWS_MEASURED = 200
_MESSAGES_SHOWN = 50
_CHARACTERS_QUOTED = 120


class RunRemark(NamedTuple):
    """A row of the list that is about the whole run, such as a source that was read only in part.

    Clusters are also turned into this shape to be drawn.
    """

    severity: str
    size: int | None
    subject: str
    code: str
    message: str
    detail: Callable[[], Piece] = lambda: None


Group = Cause | ToolFailure | RunRemark
TOOL_ERRORS = "Tool errors, by tool and message"
_TOOL_ERROR = "tool-error"
UNDIAGNOSED = "Failures with no message from the evaluator"


def clusters_listing(run: RunSummary, sections: Sequence[tuple[str, Sequence[Group]]]) -> Listing[Group]:
    sample = [_as_row(group) for _, groups in sections for group in groups[:_ROWS_MEASURED]]
    subject_width = widest((row.subject for row in sample), 6, 60)
    code_width = widest((row.code for row in sample), 4) if any(row.code for row in sample) else 0
    title_width = widest((run.metric_title(row.subject) for row in sample), 6, 60)
    columns = [
        Col("", 1),
        Col("items", widest((f"{row.size or 0:,}" for row in sample), 5), align="right"),
        Col("metric", min(subject_width, 14), subject_width, preferred=title_width),
        Col("what", 26, max(26, widest((row.message for row in sample), 4, 400))),
        Col("code", min(code_width, 18), code_width),
    ]

    def cells(group: Group) -> list[Cell]:
        row = _as_row(group)
        count = 1 if isinstance(group, RunRemark) else len(group.metrics)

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

    return Listing(columns, sections, cells, _why_empty(run), key=_group_key)


def _why_empty(run: RunSummary) -> str:
    figures = [metric.title for metric in run.metrics.values() if metric.is_run_level and not metric.made_from]
    if figures:
        return f"Nothing carries a diagnostic. The run does not show which items fail in {first_few(figures)}."
    return "Nothing fails, and nothing carries a diagnostic."


def _group_key(group: Group) -> Hashable:
    if isinstance(group, Cause):
        return group.hits[0].metric, group.hits[0].kind
    return group.deed if isinstance(group, ToolFailure) else (group.subject, group.code)


def _shown_code(hit: Hit) -> str:
    """Returns a hit's code, in brackets if it was derived here and is not the run's own."""
    return f"({hit.code})" if hit.severity == DERIVED else hit.code


def _as_row(group: Group) -> RunRemark:
    if isinstance(group, RunRemark):
        return group
    if isinstance(group, ToolFailure):
        return RunRemark(_severity(group), group.examples, _metrics_in_brief(group.metrics), "", group.deed.value)
    first = group.hits[0]
    others = len({hit.kind for hit in group.hits}) - 1
    if first.severity == DERIVED:
        title = f"{first.code}, with {_what_it_lacks(group)}"
        code = ""
    else:
        title = group.title or _commonest_messages(group)
        code = f"{first.code} +{others}" if others else first.code
    return RunRemark(first.severity, group.size, _metrics_in_brief(group.metrics), code, title)


def _metrics_in_brief(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) < 3 else plural(len(names), "metric")


def _what_it_lacks(cause: Cause) -> str:
    return "no diagnostic or tool error" if cause.excludes_tool_errors else "no diagnostic"


def _severity(failure: ToolFailure) -> str:
    """Returns "error" if most examples with a tool's error are in trouble, and "info" if the agent always coped."""
    return "error" if 2 * failure.failing > failure.examples else "warning" if failure.failing else "info"


def filter_of(items: Items, group: Cause | ToolFailure) -> str:
    """Returns the filter that lists a cluster's items."""
    if isinstance(group, Cause):
        return group.filter
    has_others = 0 < len(group.metrics) < len(items.run.metrics)
    return f"{any_of('metric:', group.metrics)} {group.deed.term}" if has_others else group.deed.term


def tool_failure_documents(failure: ToolFailure) -> Iterator[dict[str, Any]]:
    """Yields a tool's error for `show --json`, once for each metric and with the keys that other clusters have."""
    deed = failure.deed
    for metric, count in failure.items_by_metric.items():
        keys = {"metric": metric, "code": _TOOL_ERROR, "severity": _severity(failure), "count": count}
        yield keys | {"message": deed.value, "tool": deed.name, "filter": f"metric:{literal(metric)} {deed.term}"}


def _tool_failure_detail(failure: ToolFailure) -> Piece:
    size = f" failed {plural(failure.calls, 'time')} in {plural(failure.examples, 'example')}"
    outcome = f"{failure.failing:,} of them {'has' if failure.failing == 1 else 'have'} a failing or unscored item."
    return spaced(
        line(badge(_severity(failure)), "  ", (failure.deed.name, "strong"), f"{size}. {outcome}"),
        long_text(failure.deed.message),
        line(("… stands for what differs from call to call.", "muted")) if "…" in failure.deed.message else None,
    )


def _commonest_messages(cause: Cause) -> str:
    """Returns a title for a cause whose messages differ: their number and the commonest. It is "" for just one."""
    if len(cause.messages) < 2:
        return ""
    commonest = " · ".join(f"{n:,} × {text[:_CHARACTERS_QUOTED]}" for text, n in cause.messages[:3] if n > 1)
    return f"({plural(len(cause.messages), 'different message')}) {commonest}".strip()


def _messages_section(cause: Cause) -> Piece:
    counted = ((f"{n:,} ×", long_text(text or "(no message)")) for text, n in cause.messages[:_MESSAGES_SHOWN])
    more = and_more(len(cause.messages) - _MESSAGES_SHOWN, ", all rarer. Enter lists every item.")
    return section("Messages", facts(counted), more)


def group_detail(items: Items, group: Group) -> Piece:
    """Returns a row of the list in full: for a cluster, its size, its messages and the metrics that it is in."""
    if isinstance(group, RunRemark):
        return group.detail()
    if isinstance(group, ToolFailure):
        return _tool_failure_detail(group)
    first = group.hits[0]
    metric = items.run.metrics.get(group.hits[0].metric)
    metric_titles = first_few(map(items.run.metric_title, group.metrics), 12)
    if first.severity == DERIVED and metric:
        failure_rule = (
            f" In {metric.title}, failing means {failure_rule_words(metric)}." if first.code == "failing" else ""
        )
        words = line(
            (f"{group.size:,} {first.code}", "strong"),
            f" in {metric_titles}, with {_what_it_lacks(group)}.",
            failure_rule,
        )
        opening: Piece = stack(line(glyph(DERIVED), " ", words), *findings(items, metric, first.code))
    else:
        count = (plural(group.size, "item"), "strong")
        opening = line(badge(first.severity), "  ", count, f" of {metric_titles}  ", (f"code:{first.code}", "muted"))
    per_metric = facts(
        (items.run.metric_title(hit.metric), f"{hit.count:,} × {_shown_code(hit)}") for hit in group.hits
    )
    return spaced(opening, _messages_section(group), section("Metrics", per_metric) if len(group.hits) > 1 else None)
