"""The `report` command, which writes a run and its review as one HTML file."""

from pathlib import Path

import click

from evalglass_tui.cli.shared import warn_of_unused_waivers, working
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import REPORT_SUFFIXES
from evalglass_tui.lookup import Lookup
from evalglass_tui.present.text import safe
from evalglass_tui.review.concerns import checked_waivers
from evalglass_tui.review.review import ReviewOptions
from evalglass_tui.triage.query import parse
from evalglass_tui.workspace.reporting import ReportRequest, gather, write_report
from evalglass_tui.workspace.workspace import Workspace


def report(
    path: Path,
    output: Path,
    parent: Path | None,
    previous: bool,
    base: str,
    query_text: str,
    no_text: bool,
    include_forbidden: bool,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    lookup: Lookup,
) -> None:
    if no_text and include_forbidden:
        raise UserError("Give --no-text or --include-forbidden, not both.")
    if output.suffix.lower() not in REPORT_SUFFIXES:  # so that a slip cannot put a report in the place of a run
        raise UserError(f"--output {output}: the name must end in .html.")
    parse(query_text)  # so that a slip is told before a large run is read
    allowed = checked_waivers(waivers)
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        ref = workspace.catalog.find_candidate(path)
        named = workspace.chosen_parent(ref, parent, previous, base)
        workspace.read_ahead(ref, named)
        items = workspace.open(ref)
        options = ReviewOptions(require_improvement, strict, base)
        request = ReportRequest(items, named, options, allowed, query_text)
        material = gather(workspace, request, with_text=not no_text)
        contents = write_report(material, output)
    if material.review:
        warn_of_unused_waivers(material.review)
    click.echo(safe(f"Wrote {output}. {contents}"))
