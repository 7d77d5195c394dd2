"""What `show` and `verify` print."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Group
from rich.text import Text

from evalglass_tui.model.checks import Check, overall
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.layout import bullet, section, spaced, stack
from evalglass_tui.present.metrics.detail import metric_summary
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.numbers import short_path
from evalglass_tui.present.runs.checks import tally
from evalglass_tui.present.runs.header import run_header
from evalglass_tui.present.scores.clusters import clusters_listing
from evalglass_tui.present.text import line
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.urgency import by_urgency, needs_attention
from evalglass_tui.wording import plural

_CLUSTERS_PRINTED = 10


def printed_scorecard(items: Items, width: int) -> Group:
    run = items.run
    trusted = run.trusted
    urgent = [metric for metric in by_urgency(run.metrics.values()) if needs_attention(metric)]
    named = {metric.name for metric in urgent}
    hidden = len(run.clusters) - _CLUSTERS_PRINTED
    return spaced(
        run_header(run, width),
        metrics_listing(run.metrics.values(), trusted),
        *(metric_summary(items, metric) for metric in urgent),
        section(
            "Clusters",
            clusters_listing([("", run.clusters[:_CLUSTERS_PRINTED])]) if run.clusters else None,
            line((f"and {plural(hidden, 'smaller cluster')}", "muted")) if hidden > 0 else None,
        ),
        stack(
            checks_in_brief(run.checks, named),
            *(bullet(glyph("stale" if notice.stale else "notice"), notice.message) for notice in run.notices),
        ),
    )


def checks_in_brief(checks: Sequence[Check], already_told: Collection[str] = ()) -> Group:
    doubts = [check for check in checks if check.status != "ok" and check.metric not in already_told]
    return stack(
        line(badge(overall(checks)), f": {tally(checks)}"),
        *(bullet(glyph(c.status), _about(c.check, c.metric), c.message) for c in doubts),
    )


def verification_lines(row: dict[str, Any]) -> Iterator[Text]:
    """One row of `verify --json`, for people."""
    status = badge(row["status"])
    status.align("left", 15)
    verdict = (
        f"  ({'stored ' if row['status'] == 'contradicted' else ''}verdict: {row['verdict']})"
        if "verdict" in row
        else ""
    )
    yield line(status, short_path(Path(row["path"])), (verdict, "muted"))
    for check in row["checks"]:
        if check["status"] != "ok":
            yield line("    ", glyph(check["status"]), " ", _about(check["check"], check["metric"]), check["message"])
    for notice in row["notices"]:
        yield line((f"    · {notice}", "muted"))


def _about(check: str, subject: str | None) -> tuple[str, str]:
    return f"{subject} {check}: " if subject else f"{check}: ", "muted"
