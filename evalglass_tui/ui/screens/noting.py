"""The keys for tags, notes, labels and agreement, which work on whatever item or metric is under the cursor."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, cast

from textual.app import ComposeResult
from textual.binding import Binding

from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.notes.edits import Target
from evalglass_tui.notes.entries import USUAL_TAGS, Entry, tag_name
from evalglass_tui.notes.notebook import NOTHING_TO_LABEL, Notebook, check_can_be_labelled, metrics_to_label
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import SideBySide, facts, section
from evalglass_tui.present.notes.items import note_facts
from evalglass_tui.present.text import Part, line
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.dialogs.base import Dialog, Prompt
from evalglass_tui.ui.note_writer import ItemAtCursor, NoteWriter
from evalglass_tui.ui.panes.base import ComputedPane, Pane, ShowItems
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.ui.widgets.text_view import TextView

_TAG_KEYS = 9
"""How many tags the menu offers, on the keys 1 to 9."""
_POLL_SECONDS = 1
"""How often the notes are checked for changes made from outside."""


class Choice(NamedTuple):
    """What was chosen in the tag menu. `value` is the tag or the label, if the action has one."""

    action: Literal["tag", "untag", "new tag", "label", "clear"]
    value: str = ""


class TagMenu(Dialog[Choice]):
    """The menu that T opens, in which one key tags, labels or clears an item."""

    BINDINGS = [
        *(Binding(str(number + 1), f"tag({number})", show=False) for number in range(_TAG_KEYS)),
        Binding("t", "choose('new tag', '')", show=False),
        Binding("p", "choose('label', 'pass')", show=False),
        Binding("f", "choose('label', 'fail')", show=False),
        Binding("c", "choose('clear', '')", "clear its tags, notes and label"),
    ]

    def __init__(self, target: Target) -> None:
        super().__init__(target.title)
        self._target = target
        # Tags are sorted by name, or a tag's key would change as it is used.
        notebook_tags = sorted(target.notebook.tag_names[:_TAG_KEYS])
        item_tags = (name for notes in target.item_notes for name in notes.tag_names)
        others = [name for name in dict.fromkeys([*item_tags, *notebook_tags]) if name not in USUAL_TAGS]
        self._tags: Sequence[str] = [*USUAL_TAGS, *sorted(others[: _TAG_KEYS - len(USUAL_TAGS)])]

    def compose_body(self) -> ComposeResult:
        def key_list(rows: Sequence[tuple[str, Part]]) -> Piece:
            return facts((line((key, "key")), line(words)) for key, words in rows)

        def tag_words(tag: str) -> Part:
            return line(tag, (" (take it off)", "muted") if self._target.already_has("tag", tag) else None)

        tags = [(str(number), tag_words(tag)) for number, tag in enumerate(self._tags, 1)]
        labels = section("Label its output", key_list([("p", "pass"), ("f", "fail")])) if self._target.metric else None
        tag_section = section("Tag it", key_list([*tags, ("t", "a tag of your own")]))
        yield TextView(SideBySide([tag_section, labels], least_width=30))

    def action_tag(self, place: int) -> None:
        if place < len(self._tags):
            tag = self._tags[place]
            self.dismiss(Choice("untag" if self._target.already_has("tag", tag) else "tag", tag))

    def action_choose(self, action: Literal["new tag", "label", "clear"], value: str) -> None:
        if action != "label" or self._target.metric:
            self.dismiss(Choice(action, value))


class NotingScreen(TabbedScreen):
    """A tabbed screen on which a run's items can be tagged, noted and labelled."""

    BINDINGS = [
        Binding("u", "undo", "Undo the last tag, note or label", show=False),
        Binding("U", "list_unseen", "List the failures that nobody has seen", show=False),
        Binding("L", "label", "Label a random sample of the metric", show=False),
        Binding("A", "look_into('Labels')", "Compare the metric's evaluator with the labels", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.items: Items | None = None
        self._writer = NoteWriter()
        self._last_tag = ""
        self._being_reread: Notebook | None = None
        """The notebook that a job is replacing. It stays set if the job fails, so only a new notebook is tried."""

    def on_mount(self) -> None:
        self.set_interval(_POLL_SECONDS, self._reread_notes_if_outdated)

    def items_changed(self) -> None:
        """Updates the panes and bars after the run's history or notes have changed."""
        with self.app.batch_update():
            for pane in self.panes:
                pane.items_changed()
            self.refresh_bars()

    def _reread_notes_if_outdated(self) -> None:
        """Reads the notes again if they have changed on disk, as by a command, another explorer, or git."""
        items = self.items
        if items is None or items.notebook is self._being_reread:
            return
        old_notebook = items.notebook
        if not old_notebook.is_outdated:
            return

        def arrived(notebook: Notebook) -> None:
            self._being_reread = None
            if items.notebook is old_notebook:
                items.notebook = notebook
                self.items_changed()

        self._being_reread = old_notebook
        self.jobs.start("read the notes", old_notebook.up_to_date, arrived, holds_keys=False)

    def _notes_changed(self) -> None:
        """Updates the panes and bars after the user has written or undone something."""
        if self.items is not None:
            self.items.refresh_notebook()
        with self.app.batch_update():
            for pane in self.panes:
                if pane is self.pane:
                    pane.notes_changed_here()
                else:
                    pane.items_changed()
            self.refresh_bars()

    def _write(
        self, item: ItemAtCursor, edit: Callable[[Target], Sequence[Entry]], outcome: str, moves_on: bool
    ) -> None:
        """Writes the entries that `edit` makes for an item, and tells the user.

        `outcome` follows the item's id in the message, as in "q-17 tagged bug". With `moves_on`, the cursor goes to the
        next row, if it is still on the item.
        """
        target = item.target()
        pane = self.pane
        entries = edit(target)
        description = f"{target.name} {outcome}"
        self._writer.write(item, entries, description, partial(self._go_back, pane, pane.table.item_key))
        if moves_on and pane.item_at_cursor == item:
            pane.action_step(1)
        self._notes_changed()
        self.notify(f"{description}. Press u to undo." if entries else f"Nothing to change on {target.name}.")

    def _go_back(self, pane: Pane[Any], key: Hashable) -> None:
        """Puts the cursor back on a row, if its pane is in view and still lists it."""
        if pane is self.pane and pane.table.listing.index_of(key) is not None:
            pane.go_to_row(key)

    def _tag(self, item: ItemAtCursor, typed: str) -> None:
        self._write(item, lambda target: target.tag_entries(typed), f"tagged {tag_name(typed)}", moves_on=True)
        self._last_tag = tag_name(typed)

    def _item_at_cursor(self) -> ItemAtCursor:
        """Returns the item to write on. Raises UserError if there is none, or if the list is about to change."""
        if self.pane.is_being_filtered:
            raise UserError("Nothing was written: the list is still being filtered.")
        if (item := self.pane.item_at_cursor) is None:
            raise UserError("Move to an item first.")
        return item

    def action_tag(self) -> None:
        with self.pane.reporting_errors():
            item = self._item_at_cursor()
            self.app.push_screen(TagMenu(item.target()), partial(self._apply_choice, item))

    def _apply_choice(self, item: ItemAtCursor, choice: Choice | None) -> None:
        action, value = choice or (None, "")
        with self.pane.reporting_errors():
            if action == "tag":
                self._tag(item, value)
            elif action == "new tag":
                self.app.push_screen(Prompt(f"New tag for {item.target().title}", partial(self._tag, item)))
            elif action == "label":
                self._write(item, lambda target: target.label_entries(value), f"labelled {value}", moves_on=True)
            elif action == "untag":
                self._write(
                    item, lambda target: target.untag_entries(value), f"no longer tagged {value}", moves_on=False
                )
            elif action == "clear":
                self._write(item, Target.clear_entries, "cleared", moves_on=False)

    def action_tag_again(self) -> None:
        if not self._last_tag:
            self.action_tag()
            return
        with self.pane.reporting_errors():
            self._tag(self._item_at_cursor(), self._last_tag)

    def action_note(self) -> None:
        with self.pane.reporting_errors():
            item = self._item_at_cursor()
            target = item.target()

            def save(text: str) -> None:
                self._write(item, lambda target: target.note_entries(text), "noted", moves_on=False)

            self.app.push_screen(Prompt(f"Note on {target.title}", save, facts(note_facts(target.notebook, item.row))))

    def action_undo(self) -> None:
        with self.pane.reporting_errors():
            if not self._writer.written:
                raise UserError(
                    "Nothing has been tagged, noted or labelled since this run was opened. T then c clears an item."
                )
            undone = self._writer.undo()
            self._notes_changed()
            if undone.go_back:
                undone.go_back()
            self.notify(f"Undone: {undone.description}.")

    def action_list_unseen(self) -> None:
        self.post_message(ShowItems("is:unseen"))

    def _metric_in_view(self) -> tuple[Items, Metric]:
        """Returns the run's items and the metric to label.

        That is the metric under the cursor, or else the first that has labels or could have them.
        """
        if (items := self.items) is None or items.examples.is_being_read:
            raise UserError("No run has been read yet. Try again in a moment.")
        run = items.run
        names = (self.pane.current_metric, *metrics_to_label(items.notebook))
        name = next((name for name in names if name in run.metrics), None)
        if name is None:
            raise UserError(NOTHING_TO_LABEL)
        check_can_be_labelled(run, run.metrics[name])
        return items, run.metrics[name]

    async def action_look_into(self, title: str) -> None:
        """Opens the pane with this title on the metric in view."""
        with self.pane.reporting_errors():
            _, metric = self._metric_in_view()
            await self._look_into(title, metric.name)

    async def _look_into(self, title: str, metric: str) -> None:
        pane = cast(ComputedPane[Any], self.pane_titled(title))
        if self.pane is not pane:
            pane.choose(metric)
            await self.drill(pane)

    def action_label(self) -> None:
        from evalglass_tui.notes.sample import Sample
        from evalglass_tui.present.notes.question import why_output_is_unsaved
        from evalglass_tui.ui.screens.labelling import LabellingScreen, Queue

        with self.pane.reporting_errors():
            items, metric = self._metric_in_view()
            items.notebook.check_writable()
            items.notebook.check_text_is_sure()
            listed_rows = self.pane.rows_to_label(items, metric.name)
            other_queues = [Queue(listed_rows)] if listed_rows else []

            def draw_sample() -> Queue:
                drawn = Queue.drawn(Sample.of(items.notebook.up_to_date(), metric.name))
                if drawn.rows and drawn.first_with_an_output(items) == len(drawn.rows):
                    raise UserError(f"There is no output to label. {why_output_is_unsaved(items, drawn.rows[0])}")
                return drawn

            def start(drawn: Queue) -> None:
                if self.app.screen is self:
                    self.app.push_screen(LabellingScreen(items, metric, self._writer, [drawn, *other_queues]), finished)

            async def finished(has_labelled: bool | None) -> None:
                self._notes_changed()
                if has_labelled:
                    await self._look_into("Labels", metric.name)

            self.jobs.start("draw a sample", draw_sample, start)
