"""A run's screen, with what watching adds: marks on what moved, and diffs against iterations."""

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import Location
from evalglass_tui.present.watching import item_marks, metric_marks
from evalglass_tui.review.comparing import Choice
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.timeline import TimelinePane
from evalglass_tui.ui.screens.run import RunScreen
from evalglass_tui.watch.timeline import Iteration
from evalglass_tui.watch.watcher import Watcher


class LiveScreen(RunScreen):
    def __init__(self, location: Location | None, options: Options) -> None:
        super().__init__(location, options)
        self._swapped_in: Items | None = None
        self._iteration_choice = Choice("an earlier iteration", lambda report, shelf: self._earlier_iteration())

    def take_from(self, watcher: Watcher) -> None:
        shown, movers = watcher.follower.shown, watcher.follower.movers
        if shown is None or shown is self._swapped_in:
            return
        self._swapped_in, self.location = shown, shown.report.location
        self.metrics.marks = {} if movers is None else metric_marks(movers)
        self.items.marks = None if movers is None else (shown, item_marks(movers))
        if movers is not None and self._iteration_choice not in self.diff.choices:
            self.diff.choices.insert(0, self._iteration_choice)
        self.swap_in(shown)

    def _earlier_iteration(self) -> Items | Location:
        assert self.watcher is not None
        timeline = self.watcher.follower.timeline
        if iteration := timeline.pinned or timeline.previous:
            self._iteration_choice.name = f"iteration #{iteration.number}{' (pinned)' * (iteration is timeline.pinned)}"
            return timeline.recall(iteration)
        raise UserError("There has been no earlier iteration.")

    def on_timeline_pane_pinned(self) -> None:
        self.diff.prefer(self._iteration_choice)

    def on_timeline_pane_picked(self, message: TimelinePane.Picked) -> None:
        assert self.watcher is not None
        timeline, iteration = self.watcher.follower.timeline, message.iteration
        chosen: Iteration = timeline.previous or iteration if iteration is timeline.iterations[-1] else iteration
        self.compare_once(None, Choice(f"iteration #{chosen.number}", lambda report, shelf: timeline.recall(chosen)))
