"""The `slices`, `breakdown` and `confusion` commands, which show in which groups of examples a metric does badly."""

from functools import partial
from pathlib import Path

import click

from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
    warn,
    working,
)
from evalglass_tui.errors import UserError
from evalglass_tui.json_codec import to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.layout import spaced, stack
from evalglass_tui.present.metrics.breakdown import breakdown_document, breakdown_listing, breakdown_notes
from evalglass_tui.present.metrics.confusion import confusion_document, printed_confusion
from evalglass_tui.present.metrics.slices import printed_ranking, slices_document
from evalglass_tui.present.text import line
from evalglass_tui.review.breakdown import break_down
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.confusion import best_fitting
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
    lookup: Lookup,
) -> None:
    if failing + unscored + worse > 1:
        raise UserError("Give only one of --failing, --unscored and --worse.")
    if (parent or previous) and not worse:
        raise UserError("A parent is of use only with --worse.")
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        items = workspace.open(path)
        sliced_metric = metric_named([items.run], metric)
        choice = workspace.chosen_parent(items.run.ref, parent, previous) or usual_parent(items.run)
        movers = workspace.movers(items, choice) if worse else None
    if movers is not None:
        ranking = _worse_slices(movers, sliced_metric.name)
    else:
        if unscored:
            sliced_by = "unscored"
        elif sliced_metric.has_no_failure_rule and not failing:
            sliced_by = MEAN
        else:
            sliced_by = "failing"
        with showing_progress():
            ranking = items.slices(sliced_metric.name, sliced_by)
    if as_json:
        click.echo(to_json(slices_document(ranking)))
    else:
        print_trimmed(console(), printed_ranking(ranking))


def _worse_slices(movers: Movers, metric: str) -> Ranking:
    """Returns the ranked slices of the items that got worse in a metric, and prints how many moved each way."""
    metric_diff = movers.diff.metrics[metric]
    pairs = metric_diff.delta.n_paired
    if not pairs or metric_diff.direction is None:
        cause = "its direction is unknown" if pairs else "no item has a score for it in both runs"
        raise UserError(f"Which items got worse in {metric} cannot be told: {cause}.")
    warn(f"{metric_diff.counts['worse']:,} worse and {metric_diff.counts['better']:,} better of {pairs:,}")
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
    lookup: Lookup,
) -> None:
    query = parse(query_text)
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        items = workspace.open(path)
        metrics = [metric_named([items.run], name) for name in dict.fromkeys(names)]
        _, candidate_rows, movers = workspace.select(
            items, query, workspace.chosen_parent(items.run.ref, parent, previous)
        )
        diff = workspace.diff_if_possible(items.run) if movers is None else movers.diff
        result = break_down(items, key, metrics or by_urgency(items.run.metrics.values()), candidate_rows, diff)
    if as_json:
        click.echo(to_json(breakdown_document(result, query_text)))
    else:
        notes = [line((note, "muted")) for note in breakdown_notes(result)]
        print_trimmed(console(), spaced(breakdown_listing(result), stack(*notes) if notes else None))


def confusion(path: Path, name: str | None, as_json: bool, include_forbidden: bool, lookup: Lookup) -> None:
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        items = workspace.open(path)
        metrics = [metric_named([items.run], name)] if name else items.run.scored_metrics
        if not metrics:
            raise UserError("No item of this run has a score.")
        matrix = best_fitting(partial(items.confusion, metric.name) for metric in metrics)
    if as_json:
        click.echo(to_json(confusion_document(matrix)))
    else:
        print_trimmed(console(), printed_confusion(matrix))
