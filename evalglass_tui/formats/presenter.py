"""What the explorer and `show` ask of a format."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Literal, cast, get_args

from rich.console import RenderableType

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import MetricT, by_urgency
from evalglass_tui.model.run import RunSummary, RunT
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.metrics.detail import cautions_about, metric_detail, past_and_findings
from evalglass_tui.present.metrics.names import titled
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.notes.unseen import unseen_document, unseen_words
from evalglass_tui.present.runs.checks import CheckRow, checks_in_brief, notice_state
from evalglass_tui.present.runs.header import run_header
from evalglass_tui.present.scores.clusters import Group, clusters_listing
from evalglass_tui.present.text import Part
from evalglass_tui.present.views import Form, RunsView, View
from evalglass_tui.triage.clusters import Cause, causes
from evalglass_tui.triage.items import Items

StandardTab = Literal["Metrics", "Clusters", "Items", "Diff", "Checks", "History"]
Tab = StandardTab | View[Any] | RunsView[Any]
Signs = Sequence[tuple[Part, Part]]

_CLUSTERS_PRINTED = 10
_UNGATED_EXPLAINED = 5


class Presenter(Generic[RunT, MetricT]):
    """The defaults show all that the run model holds. A format overrides what it can add to."""

    tabs: ClassVar[Sequence[Tab]] = get_args(StandardTab)
    """Every format has Items, since the other tabs and the filter lead there."""
    signs: ClassVar[Signs] = (
        ("├──●──┤", "interval and value, to scale"),
        ("▼ ▲ ○ ● − +", "in a diff: worse, better, lost, regained, dropped, added"),
    )
    """For the help."""

    def metric_summary(self, items: Items, metric: MetricT) -> Piece:
        """The few lines that `show` prints of a metric that needs attention."""
        return stack(*past_and_findings(items, metric), *cautions_about(metric))

    def metric_detail(self, items: Items, metric: MetricT) -> Piece:
        return metric_detail(items, metric, stack(titled(metric, "strong"), self.metric_summary(items, metric)))

    def what_if(self, run: RunT, metric: MetricT) -> Form:
        """Asked only about a metric that has a gate."""
        raise UserError("Other settings cannot be tried for this gate.")

    def cluster_sections(self, run: RunT, clusters: Sequence[Cause]) -> list[tuple[str, Sequence[Group]]]:
        return [("Clusters, derived from the scores", clusters)]

    def check_sections(self, run: RunT) -> list[tuple[str, Sequence[CheckRow]]]:
        """What the Checks tab lists besides checks and notices."""
        return []

    def summary_detail(self, summary: RunSummary) -> Piece:
        """For the run under the cursor of a list."""
        return metrics_listing(summary.metrics.values(), summary.trusted) if summary.metrics else None

    def explained(self, run: RunT) -> list[MetricT]:
        """The metrics whose causes `show` looks for: red gates or, where there are no gates, the first few scores."""
        metrics = [cast(MetricT, metric) for metric in by_urgency(run.metrics.values())]
        scored = [m for m in metrics if m.gate is None and not m.is_usage and len(run.scores.counting_rows(m.name))]
        first = {metric.name for metric in scored[:_UNGATED_EXPLAINED]}
        return [metric for metric in metrics if metric.needs_attention or metric.name in first]

    def printed(self, items: Items, width: int) -> RenderableType:
        """What `show` prints. The metrics that it explains have been ranked."""
        run = cast(RunT, items.run)
        urgent = [metric for metric in self.explained(run) if metric.needs_attention]
        others = [(m.title, past_and_findings(items, m)) for m in self.explained(run) if not m.needs_attention]
        clusters = [cause for cause in causes(items) if cause.codes()] if run.clusters else []
        hidden = len(clusters) - _CLUSTERS_PRINTED
        return spaced(
            stack(run_header(run, width), unseen_words(items)),
            metrics_listing(run.metrics.values(), run.trusted),
            *(self.metric_summary(items, metric) for metric in urgent),
            section("Causes", facts((name, stack(*sentences)) for name, sentences in others if sentences)),
            section(
                "Clusters",
                clusters_listing(run, [("", clusters[:_CLUSTERS_PRINTED])]) if clusters else None,
                and_more(hidden, ", which show --json lists"),
            ),
            stack(
                checks_in_brief(run, {metric.name for metric in urgent}),
                *(bullet(glyph(notice_state(notice)), notice.message) for notice in run.notices),
            ),
        )

    def document(self, items: Items) -> dict[str, Any]:
        """What `show --json` adds to a row of `verify`. Keys are a public interface: never rename or remove one."""
        run = items.run
        return {
            "identity": run.identity,
            "recomputed_verdict": run.recomputed_verdict,
            "examples": run.size,
            "metrics": {name: self.metric_document(items, cast(MetricT, one)) for name, one in run.metrics.items()},
            "clusters": run.clusters,
            "notes": unseen_document(items),
        }

    def metric_document(self, items: Items, metric: MetricT) -> dict[str, Any]:
        figures = {key: getattr(metric.measured, key) for key in ("value", "n", "total", "interval")}
        return figures | {
            "aggregation": metric.aggregation,
            "derived": metric.is_derived,
            "direction": metric.direction,
        }
