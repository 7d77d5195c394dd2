"""evalglass-tui slices and breakdown"""

from pathlib import Path

import click

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.loading import load_items, load_movers, read_history, warn_of_slips
from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
    warn,
)
from evalglass_tui.comparing import diff_if_possible
from evalglass_tui.errors import UserError
from evalglass_tui.formats.history_reader import USUAL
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
    catalog = Catalog(config, runner)
    loaded = load_items(path, catalog, include_forbidden)
    chosen = metric_named([loaded.run], metric)
    if worse:
        ranking = _where_worse(load_movers(loaded, catalog, parent, previous, include_forbidden), chosen.name)
    else:
        of = "unscored" if unscored else MEAN if chosen.is_graded and not failing else "failing"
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
    query, catalog = parse(query_text), Catalog(config, runner)
    loaded = load_items(path, catalog, include_forbidden)
    metrics = [metric_named([loaded.run], name) for name in dict.fromkeys(names)]
    if query.needs_history:
        read_history(loaded, catalog, USUAL, query)
    wants_parent = parent or previous or query.needs_parent
    movers = load_movers(loaded, catalog, parent, previous, include_forbidden, query) if wants_parent else None
    listed, diff = (loaded, None) if movers is None else (movers, movers.diff)
    with showing_progress():
        if movers is None:
            diff = diff_if_possible(loaded.run, None, config)
        rows = listed.select(query)
        found = break_down(
            loaded, key, metrics or by_urgency(loaded.run.metrics.values()), rows[rows < len(loaded)], diff
        )
    warn_of_slips(listed, query)
    if as_json:
        click.echo(to_json(breakdown_document(found, query_text)))
    else:
        notes = [line((note, "muted")) for note in breakdown_notes(found)]
        print_trimmed(console(), spaced(breakdown_listing(found), stack(*notes) if notes else None))
