"""evalglass-tui slices and breakdown"""

from pathlib import Path

import click

from evalglass_tui.cli.shared import (
    chosen_parent,
    console,
    print_trimmed,
    showing_progress,
    warn,
    working,
)
from evalglass_tui.errors import UserError
from evalglass_tui.json_codec import to_json
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.layout import spaced, stack
from evalglass_tui.present.metrics.breakdown import breakdown_document, breakdown_listing, breakdown_notes
from evalglass_tui.present.metrics.slices import printed_ranking, slices_document
from evalglass_tui.present.text import line
from evalglass_tui.review.breakdown import break_down
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.query import parse
from evalglass_tui.triage.slices.findings import MEAN, Ranking
from evalglass_tui.workspace.parents import usual_parent
from evalglass_tui.workspace.workspace import Workspace


def slices(
    path: Path,
    metric: str,
    failing: bool,
    unscored: bool,
    worse: bool,
    parent: Path | None,
    previous: bool,
    as_json: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    if failing + unscored + worse > 1:
        raise UserError("Give only one of --failing, --unscored and --worse.")
    if (parent or previous) and not worse:
        raise UserError("A parent is of use only with --worse.")
    workspace = Workspace(config, runner, include_forbidden)
    with working(workspace):
        loaded = workspace.open(path)
        chosen = metric_named([loaded.run], metric)
        choice = chosen_parent(workspace, loaded.run, parent, previous) or usual_parent(loaded.run)
        movers = workspace.movers(loaded, choice) if worse else None
    if movers is not None:
        ranking = _where_worse(movers, chosen.name)
    else:
        of = "unscored" if unscored else MEAN if chosen.has_no_failure_rule and not failing else "failing"
        with showing_progress():
            ranking = loaded.slices(chosen.name, of)
    if as_json:
        click.echo(to_json(slices_document(ranking)))
    else:
        print_trimmed(console(), printed_ranking(ranking))


def _where_worse(movers: Movers, metric: str) -> Ranking:
    found = movers.diff.metrics[metric]
    if not found.delta.n_paired or found.direction is None:
        cause = "its direction is unknown" if found.delta.n_paired else "no item has a score for it in both runs"
        raise UserError(f"Which items got worse in {metric} cannot be told: {cause}.")
    warn(f"{found.counts['worse']:,} worse and {found.counts['better']:,} better of {found.delta.n_paired:,}")
    with showing_progress():
        return movers.ranking(metric, "worse")


def breakdown(
    path: Path,
    key: str,
    names: tuple[str, ...],
    query_text: str,
    parent: Path | None,
    previous: bool,
    as_json: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    query = parse(query_text)
    workspace = Workspace(config, runner, include_forbidden)
    with working(workspace):
        loaded = workspace.open(path)
        metrics = [metric_named([loaded.run], name) for name in dict.fromkeys(names)]
        rows, movers = workspace.select(loaded, query, chosen_parent(workspace, loaded.run, parent, previous))
        diff = workspace.diff_if_possible(loaded.run) if movers is None else movers.diff
        own_rows = rows[rows < len(loaded)]
        found = break_down(loaded, key, metrics or by_urgency(loaded.run.metrics.values()), own_rows, diff)
    if as_json:
        click.echo(to_json(breakdown_document(found, query_text)))
    else:
        notes = [line((note, "muted")) for note in breakdown_notes(found)]
        print_trimmed(console(), spaced(breakdown_listing(found), stack(*notes) if notes else None))
