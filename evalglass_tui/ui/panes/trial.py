"""The tabs that show one Ontave trial."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.message import Message

from evalglass_tui.ontave.definition import Difference
from evalglass_tui.ontave.evaluation import Trace
from evalglass_tui.ontave.trial import TaskResult, Trial
from evalglass_tui.present.layout import Piece, stack
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.text import line
from evalglass_tui.present.trials.calls import call_detail, calls_listing
from evalglass_tui.present.trials.extraction import MatchRow, match_detail, matches_listing
from evalglass_tui.present.trials.schema import part_detail, schema_listing
from evalglass_tui.present.trials.summary import CAVEAT, budget, why
from evalglass_tui.present.trials.tasks import task_detail, tasks_listing
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.panes.base import Pane
from evalglass_tui.ui.widgets.text_view import TextView


class _SummedUp(Pane[Trial]):
    """With a few lines above its list."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs)
        self.summary = TextView()
        self.summary.can_focus = False
        self.summary.add_class("summary")

    def compose(self) -> ComposeResult:
        yield self.summary
        yield from super().compose()


class TasksPane(_SummedUp):
    TITLE = "Tasks"
    BINDINGS = [Binding("enter", "open", "why", tooltip="Expected against proposed")]

    class Opened(Message):
        pass

    def listing(self, data: Trial) -> Listing[TaskResult]:
        return tasks_listing(data)

    def detail(self, data: Trial, item: TaskResult) -> Piece:
        return task_detail(data, item)

    def rebuild(self, data: Trial) -> None:
        """The cursor starts on the task that decides the result."""
        marks = ("regressed", "still_failing", "not_run", "new_capability", "kept")
        belied = {check.metric for check in data.checks if check.status == "contradicted"}
        telling = min(data.tasks, key=lambda task: (task.id not in belied, marks.index(task.mark)), default=None)
        self.summary.show(stack(why(data), line((CAVEAT, "muted"))))
        self.swap_in(data, self.listing(data), self.table.item_key or (telling and telling.id))

    def action_open(self) -> None:
        if self.table.item and any(side.lists for side in self.table.item.sides):
            self.post_message(self.Opened())
        else:
            self.action_zoom()


class MatchesPane(Pane[tuple[Trial, TaskResult]]):
    TITLE = "Matches"
    has_tab = False

    def listing(self, data: tuple[Trial, TaskResult]) -> Listing[MatchRow]:
        return matches_listing(data[1], data[0].trusted)

    def detail(self, data: tuple[Trial, TaskResult], item: MatchRow) -> Piece:
        return match_detail(data[1], item, data[0].trusted)


class SchemaPane(Pane[Trial]):
    TITLE = "Schema"

    def listing(self, data: Trial) -> Listing[Difference]:
        return schema_listing(data)

    def detail(self, data: Trial, item: Difference) -> Piece:
        return part_detail(item)


class CallsPane(_SummedUp):
    TITLE = "Calls"

    def listing(self, data: Trial) -> Listing[Trace]:
        return calls_listing(data)

    def detail(self, data: Trial, item: Trace) -> Piece:
        return call_detail(item)

    def rebuild(self, data: Trial) -> None:
        self.summary.show(budget(data))
        super().rebuild(data)
