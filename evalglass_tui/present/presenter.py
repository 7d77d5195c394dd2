"""The hooks through which a format adds to what the explorer and the commands show of its runs."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, get_args

from rich.console import RenderableType

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import MetricT
from evalglass_tui.model.run import RunSummary, RunT
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.metrics.table import metrics_listing
from evalglass_tui.present.runs.checks import CheckRow
from evalglass_tui.present.scores.clusters import Group
from evalglass_tui.present.text import Part
from evalglass_tui.present.views import Form, RunsView, View
from evalglass_tui.triage.clusters import Cause
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.transcripts.behaviour import known_behaviour

if TYPE_CHECKING:
    from evalglass_tui.notes.agreement import Agreement
    from evalglass_tui.review.concerns import Waivable

StandardTab = Literal["Metrics", "Items", "Diff", "History", "Labels", "Clusters", "Checks"]
Tab = StandardTab | View[Any] | RunsView[Any]
Signs = Sequence[tuple[Part, Part]]
METRIC_SIGNS: Signs = (
    ("├──●──┤ ┃", "interval, value and threshold, to scale; dots show the whole range"),
    ("✓ ✗ ! ~", "after a change: improvement, regression, a review would stop, within noise"),
    ("╎", "in a diff, the margin: how far a metric may fall"),
    ("▼ ▲ ○ ● − +", "in a diff: worse, better, lost, regained, dropped, added"),
)
"""The signs of the Metrics and Diff tabs, which mean the same in every format."""


class ReviewOutput(NamedTuple):
    """What `diff` prints of a review in each form."""

    text: Callable[[], RenderableType]
    markdown: Callable[[], Iterable[str]]
    document: Callable[[], dict[str, Any]]


class Presenter(Generic[RunT, MetricT]):
    """How one format's runs are shown.

    The defaults show all that the run model holds. A format overrides what it can add to.
    """

    tabs: ClassVar[Sequence[Tab]] = get_args(StandardTab)
    """The explorer's tabs, in order. Every format has Items, since the other tabs and the filter lead there."""
    signs: ClassVar[Signs] = (
        *METRIC_SIGNS,
        ("YOURS", "a gate from your settings, and not the runner's"),
    )
    """The signs that the help explains, each with its meaning."""
    explains_metrics: ClassVar[bool] = True
    """Whether `show` looks for the causes of failures in the most urgent metrics."""
    has_calibration_files: ClassVar[bool] = False
    """Whether the runner reads a file that `draft_calibration` can write."""

    def metric_panels(self, metric: MetricT) -> Sequence[Piece]:
        """Returns the sections that it adds to a metric's detail."""
        return ()

    def what_if(self, run: RunT, metric: MetricT) -> Form:
        """Returns the form for trying other settings of a gate. A format whose runner has gates gives its own."""
        from evalglass_tui.present.metrics.what_if import users_what_if_form

        return users_what_if_form(run, metric)

    def cluster_sections(self, run: RunT, clusters: Sequence[Cause]) -> list[tuple[str, Sequence[Group]]]:
        """Returns the title and rows of each section of the Clusters tab."""
        return [("Failures, by the evaluator's message", clusters)]

    def has_clusters(self, items: Items) -> bool:
        """Whether the Clusters tab has anything that the Metrics tab does not say, going by what has been read."""
        behaviour = known_behaviour(items.examples)
        return bool(items.run.clusters or (behaviour and behaviour.of_kind("tool-error")))

    def check_sections(self, run: RunT) -> list[tuple[str, Sequence[CheckRow]]]:
        """Returns the sections that the Checks tab lists besides checks and notices."""
        return []

    def summary_detail(self, summary: RunSummary) -> Piece:
        """Returns the figures to show for the run under the cursor in a list of runs."""
        return metrics_listing(summary.metrics.values(), summary.trusted, changes={}) if summary.metrics else None

    def show_text(self, items: Items, width: int) -> RenderableType | None:
        """Returns what `show` prints in place of the usual text, or None to keep that."""
        return None

    def report_sections(self, run: RunT, is_public: bool) -> list[tuple[str, Piece]]:
        """Returns the sections that it adds to a report. With `is_public`, they may quote nothing of the run."""
        return []

    def extra_keys(self, run: RunT) -> dict[str, Any]:
        """Returns the keys that it adds to `show --json`. Keys are a public interface: never rename or remove one."""
        return {}

    def own_review(self, run: RunT, other: RunT | None, previous: bool, waivers: frozenset[str]) -> "Waivable":
        """Reviews a run that holds its own parent. `other` and `previous` are the user's --parent and --previous."""
        raise UserError("This run has no review of its own.")

    def own_output(self, review: Any) -> ReviewOutput:
        """Returns the forms of a review that `own_review` made."""
        raise NotImplementedError

    def draft_calibration(self, agreement: "Agreement", path: Path) -> str:
        """Writes a study of agreement to a new file for the runner, and returns what the user has to know about it."""
        raise UserError("This run's runner reads no calibration file. For the figures, use --json.")


PRESENTER = Presenter[Any, Any]()
"""The presenter for formats that add nothing of their own."""
