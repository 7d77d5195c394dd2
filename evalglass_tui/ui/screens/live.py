"""A run's screen, with what watching adds: marks on what moved, and diffs against iterations."""

from evalglass_tui.errors import UserError
from evalglass_tui.model.location import RunRef
from evalglass_tui.present.watching import item_marks, metric_marks
from evalglass_tui.review.comparing import ParentChoice
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.timeline import TimelinePane
from evalglass_tui.ui.screens.run import RunScreen
from evalglass_tui.watch.timeline import Iteration
from evalglass_tui.watch.watcher import Watcher


class LiveScreen(RunScreen):
    def __init__(self, ref: RunRef | None, options: Options) -> None:
        super().__init__(ref, options)
        self._swapped_in: Items | None = None
        self._iteration_choice = ParentChoice("an earlier iteration", lambda run, cache: self._earlier_iteration())

    def take_from(self, watcher: Watcher) -> None:
        shown, movers = watcher.follower.shown, watcher.follower.movers
        if shown is None or shown is self._swapped_in:
            return
        self._swapped_in, self.ref = shown, shown.run.ref
        self.metrics.marks = {} if movers is None else metric_marks(movers)
        self.items.marks = None if movers is None else (shown, item_marks(movers))
        if movers is not None and self._iteration_choice not in self.diff.choices:
            self.diff.choices.insert(0, self._iteration_choice)
        self.swap_in(shown)

    def _earlier_iteration(self) -> Items | RunRef:
        assert self.watcher is not None
        timeline = self.watcher.follower.timeline
        if iteration := timeline.pinned or timeline.previous:
            pinned = " (pinned)" if iteration is timeline.pinned else ""
            self._iteration_choice.name = f"iteration #{iteration.number}{pinned}"
            return timeline.recall(iteration)
        raise UserError("There has been no earlier iteration.")

    def on_timeline_pane_pinned(self) -> None:
        self.diff.prefer(self._iteration_choice)

    def on_timeline_pane_picked(self, message: TimelinePane.Picked) -> None:
        assert self.watcher is not None
        timeline, iteration = self.watcher.follower.timeline, message.iteration
        chosen: Iteration = timeline.previous or iteration if iteration is timeline.iterations[-1] else iteration
        self.compare_once(None, ParentChoice(f"iteration #{chosen.number}", lambda run, cache: timeline.recall(chosen)))
