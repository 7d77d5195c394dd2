"""The `items` and `history` commands, which list a run's items and follow them back through earlier runs."""

import sys
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    warn,
    working,
)
from evalglass_tui.json_codec import to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.history.exports import history_document, printed_history
from evalglass_tui.present.history.overview import Overview
from evalglass_tui.present.reviews.movers import mover_documents, movers_listing
from evalglass_tui.present.scores.exports import Export, file_pieces, item_documents, per_example_export
from evalglass_tui.present.scores.table import examples_listing, items_listing, means_in_brief
from evalglass_tui.triage.query import parse
from evalglass_tui.wording import plural
from evalglass_tui.workspace.history_reader import QUICK_WINDOW, Window
from evalglass_tui.workspace.workspace import Workspace


def items(
    path: Path,
    query_text: str,
    form: str,
    per_example: bool,
    parent: Path | None,
    previous: bool,
    include_forbidden: bool,
    lookup: Lookup,
) -> None:
    query = parse(query_text)
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        run_items = workspace.open(path)
        if form == "table" and not per_example and not query.needs_history:  # for the table's history column
            workspace.history(run_items, QUICK_WINDOW)
        choice = workspace.chosen_parent(run_items.run.ref, parent, previous)
        rows, candidate_rows, movers = workspace.select(run_items, query, choice)
    if per_example:
        if len(candidate_rows) < len(rows):
            left_out = plural(len(rows) - len(candidate_rows), "item")
            warn(f"--per-example leaves out the {left_out} that only the parent has")
        listing = examples_listing(run_items, run_items.one_per_example(candidate_rows))
        export = per_example_export(run_items, candidate_rows, include_forbidden)
    elif movers is None:
        listing = items_listing(run_items, rows)
        export = Export(item_documents(run_items, rows, include_forbidden))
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
    if query.terms:
        searched = run_items if movers is None else movers
        if means := means_in_brief(searched.means_of(rows)):
            warn(means)


def history(
    path: Path,
    names: tuple[str, ...],
    query_text: str,
    last: int | None,
    as_json: bool,
    include_forbidden: bool,
    lookup: Lookup,
) -> None:
    query = parse(query_text)
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        run_items = workspace.open(path, with_text=bool(query.terms))
        metrics = [metric_named([run_items.run], name) for name in dict.fromkeys(names)]
        window = Window(last) if last else None
        run_history = workspace.history(run_items, window, warns_of_skips=not query.needs_history)
        candidate_rows = workspace.select(run_items, query).own_rows if query.terms else None
    is_chosen = None
    if candidate_rows is not None:
        is_chosen = np.isin(np.arange(len(run_history.index)), run_history.index.of_row[candidate_rows])
        if not is_chosen.any():
            warn("no item matches the filter")
    overview = Overview(run_items, run_history, metrics, is_chosen)
    if as_json:
        click.echo(to_json(history_document(overview), indent=None))  # indenting would give each value a line
    else:
        print_trimmed(console(), printed_history(overview))
