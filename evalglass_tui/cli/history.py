"""evalglass-tui history"""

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
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.history.exports import history_document, printed_history
from evalglass_tui.present.history.overview import Overview
from evalglass_tui.triage.query import parse
from evalglass_tui.workspace.history_reader import Window
from evalglass_tui.workspace.workspace import Workspace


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
