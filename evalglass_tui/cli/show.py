"""evalglass-tui show"""

from pathlib import Path

import click

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.loading import read_history
from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
    warn,
)
from evalglass_tui.cli.verify import verification_row
from evalglass_tui.formats.history_reader import QUICK
from evalglass_tui.json_codec import to_json
from evalglass_tui.model.examples import Examples
from evalglass_tui.notes.file import has_notes
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.slices.slicer import QUICK_EFFORT


def show(path: Path, as_json: bool, runner: str | None, config: Path | None) -> None:
    print_run(path, Catalog(config, runner), as_json)


def print_run(path: Path, catalog: Catalog, as_json: bool = False) -> None:
    with showing_progress():
        run = catalog.load(catalog.find_one(path))
        presenter = catalog.format(run.ref.format).presenter()
        # JSON gives causes only for a gate.
        explained = [metric.name for metric in presenter.explained(run) if metric.gate or not as_json]
        needs_examples = explained or has_notes(run) or (run.may_hold_forbidden_text and run.clusters)
        examples = catalog.examples(run).exportable if needs_examples else Examples.none(run.scores)
        items = Items(run, examples, QUICK_EFFORT)
        for name in explained:
            items.rankings(name)
    if any(items.count(name, "failing") for name in explained):
        read_history(items, catalog, QUICK)
    for problem in items.notebook.contents.problems:
        warn(problem)
    if run.ref.role == "baseline" and path.is_dir():
        warn("there is no run here, so this is the baseline")
    if as_json:
        click.echo(to_json(verification_row(run, catalog) | presenter.document(items)))
    else:
        print_trimmed(console(), presenter.printed(items, console().width))
