"""Writes a report of what the explorer has in view."""

from functools import partial

from evalglass_tui.errors import UserError
from evalglass_tui.review.review import ReviewOptions
from evalglass_tui.triage.items import Items
from evalglass_tui.ui.dialogs.export import Destination, ReportDialog
from evalglass_tui.ui.options import Options
from evalglass_tui.ui.panes.diff import DiffPane
from evalglass_tui.ui.screens.tabbed import TabbedScreen
from evalglass_tui.workspace.parents import ParentChoice, usual_parent
from evalglass_tui.workspace.reporting import ReportRequest, gather, write_report
from evalglass_tui.workspace.workspace import Workspace


def offer_report(screen: TabbedScreen, items: Items | None, diff: DiffPane | None, options: Options) -> None:
    """Asks where to write a report, and writes it in the background. `diff` is the Diff tab, if it has been made."""
    pane = screen.pane
    query, rows = pane.filtered or ("", None)
    is_catching_up = pane.is_being_filtered or (query and pane.data is not pane.newest_data)
    if items is None or items.examples.is_being_read or is_catching_up:
        raise UserError("There is nothing to report yet.")
    parent = diff.parent_choice if diff else options.parent
    has_forbidden = items.has_forbidden
    if diff and pane in diff.with_inner_pane and (pair := diff.data) is not None:
        items = pair.candidate
        parent = ParentChoice(diff.parent_choice.name, lambda format, run: pair.parent, pair.review.base)
        has_forbidden = pair.has_forbidden
    elif parent == usual_parent(items.run):  # without a name, a run that has no parent is reported alone
        parent = None
    request = ReportRequest(items, parent, ReviewOptions(base=parent.base if parent else ""), query=query, rows=rows)

    def write(destination: Destination) -> str:
        workspace = Workspace(options.lookup, destination.include_forbidden, is_for_screen=True)
        contents = write_report(gather(workspace, request, destination.with_text), destination.path)
        return f"Wrote {destination.path}. {contents}"

    def answered(destination: Destination | None) -> None:
        if destination:
            screen.jobs.start(
                f"report {destination.path}", partial(write, destination), screen.notify, holds_keys=False
            )

    subject = "the items that the filter keeps" if query else "this run"
    screen.app.push_screen(
        ReportDialog(f"Write a report of {subject}", has_forbidden, options.include_forbidden), answered
    )
