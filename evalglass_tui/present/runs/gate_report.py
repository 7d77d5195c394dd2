"""What `gate` prints of a run: as text, as JSON, and as Markdown for a pull request."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from evalglass_tui.files.paths import short_path
from evalglass_tui.model.metric import Metric, by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.number_text import NO_VALUE, number, setting, span
from evalglass_tui.present.badges import badge, glyph, loud_badge
from evalglass_tui.present.layout import bullet, spaced, stack
from evalglass_tui.present.metrics.explanation import metric_summary
from evalglass_tui.present.metrics.gates import gate_sentences
from evalglass_tui.present.metrics.table import counted_of_total, metrics_listing
from evalglass_tui.present.reviews.exports import run_document
from evalglass_tui.present.runs.header import reading_line, status_badge
from evalglass_tui.present.runs.overview import metric_document
from evalglass_tui.present.text import join_parts, line, markdown_list, markdown_table, markdown_text
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import join_with_and, plural

_COUNTED = {"fail": "failed", "blocked": "could not be decided", "pass": "passed"}
_TITLES = ("Metric", "Value", "95% interval", "n", "Threshold", "Must pass", "Gate")


def gate_outcome(run: Run) -> str | None:
    """Returns pass, fail, blocked, contradicted, unfinished or stale. None for a sound run with no gate."""
    if run.status == "contradicted":
        return "contradicted"
    if run.unfinished:
        return "unfinished"
    if run.verdict == "pass" and run.newer_file:
        return "stale"
    return None if run.verdict == "informational" else run.verdict


def _gated(run: Run) -> list[Metric]:
    return [metric for metric in by_urgency(run.metrics.values()) if metric.result not in (None, "informational")]


def gate_headline(run: Run, outcome: str) -> str:
    """Returns the sentence that gives the reason for a `gate_outcome`."""
    if outcome == "contradicted":
        return "The run disagrees with its own scores, so no gate can pass. evalglass-tui verify says how."
    if run.unfinished:
        return f"The run {run.unfinished.why_and_how_far}, so no gate can pass."
    if outcome == "stale":
        return f"Its gates pass, but {run.newer_file} was saved after the run. Run it again."
    gated = _gated(run)
    results = Counter(str(metric.result) for metric in gated)
    if not gated:
        return f"The run's verdict is {outcome}."
    counts = [f"{plural(results[result], 'gate')} {word}" for result, word in _COUNTED.items() if results[result]]
    is_unexplained = outcome != "pass" and results["pass"] == len(gated)
    return f"{join_with_and(counts)}." + (" Another could not be decided." if is_unexplained else "")


def gate_cautions(run: Run) -> list[str]:
    """Returns what could make a pass mean less than it seems. None of it quotes an example."""
    cautions = [notice.message for notice in run.notices if notice.qualifies_scores or notice.stale]
    if run.status == "unconfirmed":
        cautions.append("not all of the run could be recomputed; evalglass-tui verify says what")
    return cautions


def printed_gates(items: Items, outcome: str) -> RenderableType:
    """Returns the text of `gate`. The slices of the red gates must have been ranked."""
    run = items.run
    gated = _gated(run)
    cautions = gate_cautions(run)
    return spaced(
        stack(
            line(loud_badge(outcome), "  ", gate_headline(run, outcome)),
            join_parts("  ", run.run_id, status_badge(run), (short_path(run.ref.shown_path), "muted")),
            reading_line(run),
        ),
        stack(*(bullet(glyph("warning"), caution) for caution in cautions)) if cautions else None,
        metrics_listing(gated, run.trusted, changes={}) if gated else None,
        *(
            metric_summary(items, metric) if metric.needs_attention else stack(*gate_sentences(metric, run.trusted))
            for metric in gated
        ),
    )


def gate_document(items: Items, outcome: str) -> dict[str, Any]:
    """Returns the JSON of `gate`. Keys are a public interface: never rename or remove one."""
    run = items.run
    return {
        "outcome": outcome,
        "headline": gate_headline(run, outcome),
        "run": run_document(run),
        "settings": str(run.settings_file.path) if run.settings_file else None,
        "metrics": {metric.name: metric_document(items, metric) for metric in _gated(run)},
        "notices": gate_cautions(run),
    }


def gate_markdown(run: Run, outcome: str) -> Iterator[str]:
    """Yields the lines of a comment for a pull request, which has no text of an example."""
    gated = _gated(run)
    yield f"### {badge(outcome).plain.title()}: {markdown_text(run.public_name or run.run_id)}"
    yield from ("", markdown_text(gate_headline(run, outcome)))
    if gated:
        yield from markdown_table(_TITLES, (_cells(metric) for metric in gated))
    yield from markdown_list("", [sentence.plain for metric in gated for sentence in gate_sentences(metric)])
    yield from markdown_list("Notices", [*gate_cautions(run), *filter(None, [run.how_it_was_read])])


def _cells(metric: Metric) -> list[str]:
    measured = metric.measured
    threshold = NO_VALUE if metric.threshold is None else setting(metric.threshold)
    figures = [number(measured.value), span(measured.interval), counted_of_total(measured).plain]
    must_pass = metric.user_gate.must_pass if metric.user_gate else None
    passing = f"{must_pass.kept - len(must_pass.ids):,} of {must_pass.kept:,}" if must_pass else NO_VALUE
    return [metric.title, *figures, threshold, passing, badge(metric.state).plain]
