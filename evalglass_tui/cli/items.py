"""evalglass-tui items"""

import sys
from dataclasses import replace
from pathlib import Path

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.loading import load_items, load_movers, read_history, warn_of_slips
from evalglass_tui.cli.shared import (
    console,
    showing_progress,
    warn,
)
from evalglass_tui.formats.history_reader import QUICK, USUAL
from evalglass_tui.present.reviews.movers import mover_documents, movers_listing
from evalglass_tui.present.scores.exports import Export, file_pieces, item_documents, per_example_export
from evalglass_tui.present.scores.table import examples_listing, items_listing, means_in_brief
from evalglass_tui.triage.query import parse
from evalglass_tui.wording import plural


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
    query, catalog = parse(query_text), Catalog(config, runner)
    loaded = load_items(path, catalog, include_forbidden)
    if query.needs_history or (form == "table" and not per_example):
        read_history(loaded, catalog, USUAL if query.needs_history else QUICK, query)
    wants_parent = parent or previous or query.needs_parent
    movers = load_movers(loaded, catalog, parent, previous, include_forbidden, query) if wants_parent else None
    listed = loaded if movers is None else movers
    with showing_progress():
        rows = listed.select(query)
    warn_of_slips(listed, query)
    if per_example:
        own = rows[rows < len(loaded)]
        if len(own) < len(rows):
            warn(f"--per-example leaves out the {plural(len(rows) - len(own), 'item')} that only the parent has")
        listing = examples_listing(loaded, loaded.one_per_example(own))
        export = per_example_export(loaded, own, include_forbidden)
    elif movers is None:
        listing, export = items_listing(loaded, rows), Export(item_documents(loaded, rows, include_forbidden))
    else:
        listing, export = movers_listing(movers, rows), Export(mover_documents(movers, rows, include_forbidden))
    if form != "table":
        sys.stdout.buffer.writelines(file_pieces(export, as_csv=form == "csv"))
        return
    out = console()
    width = max(out.width, listing.least_width) if per_example else out.width  # no metric may be left out
    for text in replace(listing, empty="No item matches.").lines(width):
        out.print(text, soft_wrap=True)
    if query.terms and (means := means_in_brief(listed.means_of(rows))):
        warn(means)
