"""The `show` command, which prints the verified scorecard of one run."""

from pathlib import Path

import click

from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    warn,
    working,
)
from evalglass_tui.cli.verify import verification_row
from evalglass_tui.errors import UserError
from evalglass_tui.json_codec import to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.present.runs.overview import metrics_to_explain, overview_document, printed_run, regressed
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.slices.slicer import QUICK_EFFORT
from evalglass_tui.workspace.history_reader import QUICK_WINDOW
from evalglass_tui.workspace.workspace import Workspace


def show(path: Path, as_json: bool, lookup: Lookup) -> None:
    workspace = Workspace(lookup)
    with working(workspace):
        run = workspace.load(workspace.catalog.find_one(path))
        presenter = workspace.presenter(run.ref.format)
        items = Items(run, workspace.examples(run), QUICK_EFFORT)
        try:
            items.changes = workspace.changes(items) if presenter.explains_metrics else None
        except UserError as error:
            items.changes = {}
            workspace.warnings.append(f"no change is shown: {error}")
        regressions = regressed(items)
        metrics = metrics_to_explain(items) if presenter.explains_metrics else []
        explained = [  # JSON has causes only for red gates and regressions
            metric.name
            for metric in metrics
            if not as_json or (metric.has_gate and metric.needs_attention) or metric.name in regressions
        ]
        behaviour = items.behaviour()  # it is cached, so read it while progress is shown
        for name in explained:
            items.rankings(name)  # and so are these
        if any(items.count(name, "failing") for name in explained):
            workspace.history(items, QUICK_WINDOW)
    for problem in items.notebook.contents.problems:
        warn(problem)
    if as_json and behaviour and behaviour.caveat:
        warn(behaviour.caveat)
    if run.ref.role == "baseline" and path.is_dir():
        warn("there is no run here, so this is the baseline")
    if as_json:
        click.echo(to_json(verification_row(run, workspace) | presenter.extra_keys(run) | overview_document(items)))
    else:
        width = console().width
        print_trimmed(console(), presenter.show_text(items, width) or printed_run(items, width))
