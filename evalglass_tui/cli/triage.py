"""evalglass-tui items and slices"""

import sys
from dataclasses import replace
from pathlib import Path

import click

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import (
    config_option,
    console,
    forbidden_option,
    json_option,
    named_parent,
    parent_option,
    path_argument,
    previous_option,
    print_trimmed,
    runner_option,
    showing_progress,
    warn,
)
from evalglass_tui.comparing import movers_of
from evalglass_tui.errors import UserError
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.present.layout import spaced
from evalglass_tui.present.metrics.slices import method_note, ranking_listing, slices_document
from evalglass_tui.present.numbers import short_path
from evalglass_tui.present.scores.exports import csv_lines, item_documents, json_lines
from evalglass_tui.present.scores.table import items_listing
from evalglass_tui.present.text import to_json
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from evalglass_tui.triage.slices import Ranking


@click.command(short_help="List scores with their text, worst first.")
@path_argument
@click.option("--filter", "query_text", metavar="QUERY", default="", help="Keep only the items that match.")
@click.option("--format", "form", type=click.Choice(["table", "jsonl", "csv"]), default="table", show_default=True)
@forbidden_option
@runner_option
@config_option
def items(
    path: Path, query_text: str, form: str, include_forbidden: bool, runner: str | None, config: Path | None
) -> None:
    """List the latest run's scores with their text, one to a row, worst first.

    \b
    A filter is terms that must all hold; - negates one, a comma lists alternatives and * is a wildcard:
      metric:NAME  id:ID  status:error  code:CODE  severity:warning  meta.KEY:VALUE
      value<0.5  is:failing  is:unscored  word  "two words"  /regex/
    """
    query = parse(query_text)
    loaded = _load_items(path, Catalog(config, runner), include_forbidden)
    with showing_progress():
        rows = loaded.select(query)
    for slip in () if len(rows) else loaded.unknown_names(query):
        warn(slip)
    if form == "table":
        out = console()
        for text in replace(items_listing(loaded, rows), empty="No item matches.").lines(out.width):
            out.print(text)
    else:
        documents = item_documents(loaded, rows, include_forbidden)
        sys.stdout.buffer.writelines(
            text.encode() for text in (json_lines if form == "jsonl" else csv_lines)(documents)
        )


@click.command(short_help="Find where in the metadata a metric's failures concentrate.")
@path_argument
@click.option("--metric", required=True, metavar="NAME")
@click.option("--unscored", is_flag=True, help="Rank by unscored items instead of failing ones.")
@click.option("--worse", is_flag=True, help="Rank by the items that got worse than in the parent.")
@parent_option
@previous_option
@json_option
@forbidden_option
@runner_option
@config_option
def slices(
    path: Path,
    metric: str,
    unscored: bool,
    worse: bool,
    parent: Path | None,
    previous: bool,
    as_json: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    """Rank metadata values, and pairs of them, by how strongly a metric's failures concentrate there."""
    if worse and unscored:
        raise UserError("Give --worse or --unscored, not both.")
    if (parent or previous) and not worse:
        raise UserError("A parent is of use only with --worse.")
    catalog, trouble = Catalog(config, runner), "worse" if worse else "unscored" if unscored else "failing"
    loaded = _load_items(path, catalog, include_forbidden)
    if metric not in loaded.run.metrics:
        raise UserError(f"this run has no metric {metric}. It has: {', '.join(loaded.run.metrics)}")
    if worse:
        ranking = _where_worse(
            loaded, metric, catalog, named_parent(parent, previous, loaded.run.ref, runner), previous
        )
    else:
        ranking = loaded.slices(metric, trouble)
    if as_json:
        click.echo(to_json(slices_document(metric, trouble, ranking)))
    else:
        print_trimmed(console(), spaced(ranking_listing(ranking, trouble, loaded.why_no_slices), method_note(ranking)))


def _where_worse(candidate: Items, metric: str, catalog: Catalog, named: RunRef | None, previous: bool) -> Ranking:
    reviewer = catalog.format(candidate.run.ref.format).reviewer()
    with showing_progress():
        parent = reviewer.load_parent(reviewer.choose_parent(candidate.run, named, previous))
        movers = movers_of(Items(parent, Examples.none(parent.scores)), candidate)
    found = movers.diff.metrics[metric]
    if not found.delta.n_paired or found.direction is None:
        cause = "its direction is unknown" if found.delta.n_paired else "no item has a score for it in both runs"
        raise UserError(f"Which items got worse in {metric} cannot be told: {cause}.")
    if parent.status == "contradicted":
        warn("the parent is contradicted; see evalglass-tui verify")
    if differing := candidate.run.incomparable_in(parent):
        warn(f"the runs are not comparable: they differ in {', '.join(differing)}")
    counts = f"{found.counts['worse']:,} worse and {found.counts['better']:,} better of {found.delta.n_paired:,}"
    warn(f"{counts}, against {short_path(parent.ref.shown_path)}")
    return movers.ranking(metric, "worse")


def _load_items(path: Path, catalog: Catalog, include_forbidden: bool) -> Items:
    """Forbidden rows are dropped before filtering, so that a filter cannot be used to probe them."""
    with showing_progress():
        run = catalog.load(catalog.find_one(path))
        examples = catalog.examples(run)
    if run.status == "contradicted":
        warn("this run is contradicted; see evalglass-tui verify")
    if run.unfinished:
        warn(f"this run {run.unfinished.why_and_how_far}")
    if not len(examples):
        warn(f"no text is available. {examples.why_missing}")
    elif examples.caveat:
        warn(f"the text may not be what was scored: {examples.caveat}")
    for notice in run.notices:
        if notice.leaves_repository:
            warn(notice.message)
    if not include_forbidden and examples.forbidden.any():
        warn("the text of forbidden sources is left out; --include-forbidden lets it in")
        examples = examples.exportable()
    return Items(run, examples)
