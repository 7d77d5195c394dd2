"""Gathers what a report says, and writes it."""

from copy import copy
from dataclasses import dataclass, field
from pathlib import Path

from evalglass_tui.errors import NoParent, UserError
from evalglass_tui.files.writing import make_folder, write_whole
from evalglass_tui.model.scores import Rows
from evalglass_tui.present.report.material import Material
from evalglass_tui.present.report.page import make_report
from evalglass_tui.review.concerns import Waivable
from evalglass_tui.review.movers import ReviewedMovers
from evalglass_tui.review.review import ReviewOptions
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from evalglass_tui.workspace.parents import ParentChoice, usual_parent
from evalglass_tui.workspace.workspace import Workspace


@dataclass(frozen=True)
class ReportRequest:
    """What the user wants a report of."""

    items: Items
    parent: ParentChoice | None = None
    """The parent that was named. With none it is the usual one, and the run is reported alone if it has none."""
    options: ReviewOptions = field(default_factory=ReviewOptions)
    waivers: frozenset[str] = frozenset()
    query: str = ""
    rows: Rows | None = None
    """The rows that the filter keeps, if it has been applied already."""


def gather(workspace: Workspace, request: ReportRequest, with_text: bool = True) -> Material:
    """Returns a run with its history and its review. Forbidden text is left out unless the workspace includes it."""
    items = copy(request.items.exportable(workspace.include_forbidden))  # the explorer may be changing its history
    history = request.items.history
    items.history = history if history and history.is_complete else workspace.history(items, warns_of_skips=False)
    run = items.run
    query = parse(request.query)
    review: Waivable | None = None
    movers = None
    if run.ref.features.holds_its_parent:
        review = workspace.judge(run, request.parent, request.options, request.waivers)
    else:
        try:
            parent = workspace.parent(run, usual_parent(run, request.parent)).exportable(workspace.include_forbidden)
        except NoParent as error:
            if request.parent or request.waivers or request.options != ReviewOptions() or query.needs_parent:
                raise
            workspace.warnings.append(f"the run is reported alone. {error} Name a parent with --parent PATH.")
        else:
            review = workspace.review(items, parent.run, request.options, request.waivers)
            movers = ReviewedMovers.of(review, parent, items)
    if movers is None and query.needs_parent:
        raise UserError("This run holds its own parent, so its report cannot be filtered by how items moved.")
    searched = items if movers is None else movers
    rows = searched.select(query) if request.rows is None and query.terms else request.rows
    slips = searched.filter_warnings(query)
    presenter = workspace.presenter(run.ref.format)
    return Material(items, presenter, review, movers, rows, request.query, slips, is_public=not with_text)


def write_report(material: Material, path: Path) -> str:
    """Writes a report, and returns sentences on what is in it."""
    report = make_report(material)
    make_folder(path.parent)
    write_whole(path, [report.html])
    return report.contents
