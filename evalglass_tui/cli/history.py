"""evalglass-tui history"""

from pathlib import Path

import click
import numpy as np

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.loading import load_items, load_movers, read_history, warn_of_slips
from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
    warn,
)
from evalglass_tui.formats.history_reader import USUAL, Window
from evalglass_tui.json_codec import to_json
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.history.exports import history_document, printed_history
from evalglass_tui.present.history.overview import Overview
from evalglass_tui.triage.query import parse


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
    query, catalog = parse(query_text), Catalog(config, runner)
    loaded = load_items(path, catalog, include_forbidden, with_text=bool(query.terms))
    metrics = [metric_named([loaded.run], name) for name in dict.fromkeys(names)]
    found, chosen = read_history(loaded, catalog, Window(last) if last else USUAL, query), None
    if query.terms:
        listed = load_movers(loaded, catalog, None, False, include_forbidden, query) if query.needs_parent else loaded
        with showing_progress():
            rows = listed.select(query)
        warn_of_slips(listed, query)
        chosen = np.isin(np.arange(len(found.index)), found.index.of_row[rows[rows < len(loaded)]])
        if not chosen.any():
            warn("no item matches the filter")
    overview = Overview(loaded, found, metrics, chosen)
    if as_json:
        click.echo(to_json(history_document(overview), indent=None))  # indenting would give each value a line
    else:
        print_trimmed(console(), printed_history(overview))
