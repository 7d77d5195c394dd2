"""evalglass-tui items and history"""

import sys
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from evalglass_tui.cli.shared import (
    chosen_parent,
    console,
    print_trimmed,
    warn,
    working,
)
from evalglass_tui.json_codec import to_json
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.history.exports import history_document, printed_history
from evalglass_tui.present.history.overview import Overview
from evalglass_tui.present.reviews.movers import mover_documents, movers_listing
from evalglass_tui.present.scores.exports import Export, file_pieces, item_documents, per_example_export
from evalglass_tui.present.scores.table import examples_listing, items_listing, means_in_brief
from evalglass_tui.triage.query import parse
from evalglass_tui.wording import plural
from evalglass_tui.workspace.history_reader import QUICK, Window
from evalglass_tui.workspace.workspace import Workspace


def items(
    path: Path,
    query_text: str,
    form: str,
    per_example: bool,
    parent: Path | None,
    previous: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    query = parse(query_text)
    workspace = Workspace(config, runner, include_forbidden)
    with working(workspace):
        loaded = workspace.open(path)
        if form == "table" and not per_example and not query.needs_history:  # for the table's history column
            workspace.history(loaded, QUICK)
        rows, movers = workspace.select(loaded, query, chosen_parent(workspace, loaded.run, parent, previous))
    if per_example:
        own = rows[rows < len(loaded)]
        if len(own) < len(rows):
            warn(f"--per-example leaves out the {plural(len(rows) - len(own), 'item')} that only the parent has")
        listing = examples_listing(loaded, loaded.one_per_example(own))
        export = per_example_export(loaded, own, include_forbidden)
    elif movers is None:
        listing = items_listing(loaded, rows)
        export = Export(item_documents(loaded, rows, include_forbidden))
    else:
        listing = movers_listing(movers, rows)
        export = Export(mover_documents(movers, rows, include_forbidden))
    if form != "table":
        sys.stdout.buffer.writelines(file_pieces(export, as_csv=form == "csv"))
        return
    out = console()
    width = max(out.width, listing.least_width) if per_example else out.width  # no metric may be left out
    for text in replace(listing, empty="No item matches.").lines(width):
        out.print(text, soft_wrap=True)
    if query.terms and (means := means_in_brief((loaded if movers is None else movers).means_of(rows))):
        warn(means)


def history(
    path: Path,
    names: tuple[str, ...],
    query_text: str,
    last: int | None,
    as_json: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    query = parse(query_text)
    workspace = Workspace(config, runner, include_forbidden)
    with working(workspace):
        loaded = workspace.open(path, with_text=bool(query.terms))
        metrics = [metric_named([loaded.run], name) for name in dict.fromkeys(names)]
        found = workspace.history(loaded, Window(last) if last else None, warns_of_skips=not query.needs_history)
        rows = workspace.select(loaded, query).rows if query.terms else None
    chosen = None
    if rows is not None:
        chosen = np.isin(np.arange(len(found.index)), found.index.of_row[rows[rows < len(loaded)]])
        if not chosen.any():
            warn("no item matches the filter")
    overview = Overview(loaded, found, metrics, chosen)
    if as_json:
        click.echo(to_json(history_document(overview), indent=None))  # indenting would give each value a line
    else:
        print_trimmed(console(), printed_history(overview))
