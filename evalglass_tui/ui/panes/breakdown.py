"""The Breakdown pane: every metric for each value of a metadata key. It is opened from the Metrics tab."""

from collections.abc import Iterator
from functools import partial

from textual.binding import Binding

from evalglass_tui.model.metric import by_urgency
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.metrics.breakdown import breakdown_listing, group_detail
from evalglass_tui.review.breakdown import Breakdown, GroupFigures, break_down
from evalglass_tui.triage.folding import list_elements
from evalglass_tui.triage.grouping import AGENT_PREFIX, agent_keys
from evalglass_tui.triage.items import ORDERS, Items
from evalglass_tui.triage.transcripts.behaviour import Behaviour
from evalglass_tui.ui.dialogs.palette import Command, Palette
from evalglass_tui.ui.jobs import Jobs
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.base import ComputedPane, Drill, ShowItems
from evalglass_tui.wording import plural

_KEYS_OFFERED = 200


class BreakdownPane(ComputedPane[Breakdown]):
    TITLE = "Breakdown"
    BINDINGS = [
        Binding("enter", "open", "items", tooltip="List the group's items"),
        Binding("B", "choose_key", "other key", tooltip="Break down by another key"),
    ]

    def __init__(self, jobs: Jobs, options: Options) -> None:
        super().__init__(jobs)
        self._options = options
        self._first_metric = ""

    def choose_key_for(self, metric: str) -> None:
        """Asks for a key, unless there is only one, and then shows the breakdown with this metric first."""
        self._first_metric = metric
        if self.items is not None:
            self.jobs.start("find what to break down by", self.items.behaviour, self._offer_keys)

    def _offer_keys(self, behaviour: Behaviour | None) -> None:
        commands = list(self._commands_for_keys(behaviour))
        if len(commands) > 1:
            self.app.push_screen(Palette(commands, "Break down by…"))
        elif commands:
            _, run_command = commands[0]
            run_command()
        elif self.items is not None:
            why = "" if len(self.items.examples) else self.items.examples.why_missing
            self.notify(f"The examples have no metadata to break down by. {why}")

    def _commands_for_keys(self, behaviour: Behaviour | None) -> Iterator[Command]:
        """Yields a palette command for each metadata key, and then for each of an agent's.

        Keys with the fewest values come first, except that those with a single value come last.
        """
        if self.items is None:
            return
        metadata = self.items.examples.metadata
        values = {key: metadata.values_of(key) for key in metadata.common_keys}
        keys = sorted(values, key=lambda key: (len(values[key]) < 2, len(values[key])))
        for key in keys[:_KEYS_OFFERED]:
            has_lists = list_elements(values[key][0]) is not None
            contents = "lists" if has_lists else plural(len(values[key]), "value")
            yield f"{key} ({contents})", partial(self._break_down_by, key)
        for key, values_known in (agent_keys(behaviour) if behaviour else {}).items():
            yield (
                f"{key} (from the transcripts, {plural(values_known, 'value')})",
                partial(self._break_down_by, AGENT_PREFIX + key),
            )

    def _break_down_by(self, key: str) -> None:
        self.choose(key)
        if not self.display:
            self.post_message(Drill(self))

    def work_out(self, items: Items, chosen: str) -> tuple[Breakdown, Listing[GroupFigures]]:
        metrics = sorted(by_urgency(items.run.metrics.values()), key=lambda metric: metric.name != self._first_metric)
        diff = self._options.new_workspace().diff_if_possible(items.run, self._options.parent)
        breakdown = break_down(items, chosen, metrics, items.order(ORDERS[-1]), diff)
        return breakdown, breakdown_listing(breakdown)

    def detail(self, data: Breakdown, item: GroupFigures) -> Piece:
        return group_detail(data, item)

    def action_open(self) -> None:
        if row := self.table.item:
            self.post_message(ShowItems(row.filter))

    def action_choose_key(self) -> None:
        self.choose_key_for(self.table.item.metric.name if self.table.item else self._first_metric)
