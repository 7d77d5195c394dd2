"""Makes the panes that a format asks for on the screen of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalglass_tui.formats.base import Format
from evalglass_tui.model.ref import RunRef
from evalglass_tui.present.runs.checks import checks_view
from evalglass_tui.present.views import RunsView, View
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import Pane


@dataclass
class PaneMaker:
    """Makes a run screen's panes by title. Each pane's module is imported only then, to keep the start quick."""

    jobs: Jobs
    format: Format[Any]
    options: Options
    started_on: Sequence[RunRef]

    def __post_init__(self) -> None:
        self.presenter = self.options.new_workspace().presenter(self.format.name)
        self.tabs = {tab if isinstance(tab, str) else tab.title: tab for tab in self.presenter.tabs}

    def make(self, title: str) -> Pane[Any]:
        jobs = self.jobs
        options = self.options
        presenter = self.presenter
        can_diff = "Diff" in self.tabs
        tab = checks_view(presenter.check_sections) if title == "Checks" else self.tabs.get(title, title)
        match tab:
            case "Metrics":
                from evalglass_tui.ui.panes.metrics import MetricsPane

                return MetricsPane(jobs, presenter)
            case "Clusters":
                from evalglass_tui.ui.panes.clusters import ClustersPane

                return ClustersPane(jobs, presenter)
            case "Items":
                from evalglass_tui.ui.panes.scores import ItemsPane

                return ItemsPane(jobs, can_diff, options)
            case "Diff":
                from evalglass_tui.ui.panes.diff import DiffPane

                return DiffPane(jobs, self.format.features, options)
            case "History":
                from evalglass_tui.ui.panes.history import HistoryPane

                return HistoryPane(jobs, options, can_diff)
            case "Breakdown":
                from evalglass_tui.ui.panes.breakdown import BreakdownPane

                return BreakdownPane(jobs, options)
            case "Tools" | "Confusion":
                from evalglass_tui.ui.panes.of_a_metric import ConfusionPane, ToolsPane

                return ToolsPane(jobs) if tab == "Tools" else ConfusionPane(jobs)
            case "Watch":
                from evalglass_tui.ui.panes.timeline import TimelinePane

                return TimelinePane(jobs, can_diff)
            case "Labels":
                from evalglass_tui.ui.panes.agreement import AgreementPane

                return AgreementPane(jobs, presenter)
            case RunsView() as runs:
                from evalglass_tui.ui.panes.runs import RunsViewPane

                return RunsViewPane(jobs, runs, self.started_on, options)
            case View() as view:
                from evalglass_tui.ui.panes.view import OuterViewPane, ViewPane

                return OuterViewPane(jobs, view, view.inner) if view.inner else ViewPane(jobs, view)
        raise KeyError(title)
