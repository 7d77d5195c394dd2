"""A run's tools as a list and as JSON: the calls, the errors, and the results with and without each."""

from typing import Any, NamedTuple

from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import NO_VALUE, number, share, span
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, bullet, facts, section, spaced
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.metrics.repeats import rate_document, rate_words
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.repeats import Rate, tries_of
from evalglass_tui.triage.transcripts.behaviour import Behaviour
from evalglass_tui.triage.transcripts.tools import Results, Tool, tools_of
from evalglass_tui.wording import plural

_TOOLS_IN_BRIEF = 8
_NO_CAUSE = "The attempts that call a tool may differ in other ways too. Slices test whether a gap is beyond chance."


class Toolbox(NamedTuple):
    """The tools of a run, with the results of one metric."""

    behaviour: Behaviour
    metric: Metric
    tools: list[Tool]
    results: Results

    @classmethod
    def of(cls, items: Items, behaviour: Behaviour, metric: Metric) -> "Toolbox":
        results = Results(behaviour, items.examples, tries_of(items.run, metric))
        return cls(behaviour, metric, tools_of(behaviour), results)

    def shown(self, rate: Rate | None) -> str:
        if rate is None:
            return NO_VALUE
        return share(rate.value) if self.results.are_pass_rates else number(rate.value)


def tools_listing(toolbox: Toolbox, most: int | None = None) -> Listing[Tool]:
    tools = toolbox.tools[:most]
    word = "pass" if toolbox.results.are_pass_rates else "mean"

    def cells(tool: Tool) -> list[Cell]:
        errors = (f"{tool.errors:,}", "bad" if tool.errors else "muted")
        repeated = (f"{tool.repeated_calls:,}", "warn" if tool.repeated_calls else "muted")
        results = map(toolbox.shown, toolbox.results.split_by(tool.called))
        commonest = next((error.message for error in toolbox.behaviour.errors_of(tool.name)), "")
        return [tool.name, f"{tool.calls:,}", errors, repeated, f"{tool.examples:,}", *results, (commonest, "muted")]

    def count_column(title: str, field: str, drop_order: int = 0) -> Col:
        width = widest((f"{getattr(tool, field):,}" for tool in tools), len(title))
        return Col(title, width, align="right", drop_order=drop_order)

    name_width = widest((tool.name for tool in tools), 4, 60)
    columns = [
        Col("tool", min(name_width, 20), name_width),
        count_column("calls", "calls"),
        count_column("errors", "errors"),
        count_column("repeated", "repeated_calls", 2) if any(tool.repeated_calls for tool in tools) else Col("", 0),
        count_column("examples", "examples", 1),
        Col(f"{word} with", 9, align="right"),
        Col("without", 7, align="right"),
        Col("commonest error", 15 * any(tool.errors for tool in tools), 120, drop_order=3),
    ]
    return Listing(
        columns,
        [("", tools)],
        cells,
        toolbox.behaviour.caveat or "The run records no tool call.",
        key=lambda tool: tool.name,
    )


def tools_section(toolbox: Toolbox, where_the_rest_is: str) -> Piece:
    """Returns the first few tools under a title, or None if no tool was called."""
    caveat = bullet(("▲", "warn"), toolbox.behaviour.caveat) if toolbox.behaviour.caveat else None
    if not toolbox.tools:
        return caveat
    title = line(("Tools", "heading"), (f", and {toolbox.metric.title} with and without each", "muted"))
    more = and_more(len(toolbox.tools) - _TOOLS_IN_BRIEF, where_the_rest_is)
    return section(title, tools_listing(toolbox, _TOOLS_IN_BRIEF), more, caveat)


def tool_detail(toolbox: Toolbox, tool: Tool) -> Piece:
    behaviour = toolbox.behaviour
    counts = [
        f"{plural(tool.calls, 'call')} in {plural(tool.examples, 'example')}",
        (f"{tool.errors:,} failed", "bad") if tool.errors else "none failed",
        (f"{tool.repeated_calls:,} with the arguments of an earlier call", "warn") if tool.repeated_calls else None,
    ]

    def in_full(rate: Rate | None) -> str:
        if rate is None:
            return "no attempt"
        figures = (
            rate_words(rate) if toolbox.results.are_pass_rates else f"{number(rate.value)} ({span(rate.interval)})"
        )
        return f"{figures} over {plural(rate.n, 'attempt')}"

    with_it, without_it = map(in_full, toolbox.results.split_by(tool.called))
    if_failed = in_full(toolbox.results.split_by(tool.failed)[0]) if tool.errors else None
    results = facts([("with it", with_it), ("where it fails", if_failed), ("without it", without_it)])
    what = "Pass rate in" if toolbox.results.are_pass_rates else "Mean of"
    return spaced(
        line((tool.name, "strong"), "  ", join_parts(", ", *counts)),
        section(f"{what} {toolbox.metric.title}", results),
        section(
            "Errors", facts((f"{behaviour.times(one):,} ×", one.message) for one in behaviour.errors_of(tool.name))
        ),
        line((f"{behaviour.caveat} {_NO_CAUSE}".strip(), "muted")),
    )


def tools_document(items: Items, behaviour: Behaviour) -> list[dict[str, Any]]:
    """Returns the tools as JSON. Keys are a public interface: add, but never rename or remove."""
    with_passes = [metric for metric in items.run.scored_metrics if not metric.has_no_failure_rule]
    results = {metric.name: Results(behaviour, items.examples, tries_of(items.run, metric)) for metric in with_passes}

    def pass_rates(tool: Tool) -> dict[str, Any]:
        splits = {name: map(rate_document, own.split_by(tool.called)) for name, own in results.items()}
        return {name: dict(zip(("with", "without"), split, strict=True)) for name, split in splits.items()}

    return [tool._asdict() | {"pass_rates": pass_rates(tool)} for tool in tools_of(behaviour)]
