"""evalglass-tui slices"""

from pathlib import Path

import click

from evalglass_tui.cli.console import console, print_trimmed
from evalglass_tui.cli.loading import load_items
from evalglass_tui.cli.options import config_option, forbidden_option, json_option, path_argument
from evalglass_tui.errors import UserError
from evalglass_tui.present import documents
from evalglass_tui.present.layout import spaced
from evalglass_tui.present.slices import method_note, slices_listing


@click.command(short_help="Find where in the metadata a metric's failures concentrate.")
@path_argument
@click.option("--metric", required=True, metavar="NAME")
@click.option("--unscored", is_flag=True, help="Rank by unscored items instead of failing ones.")
@json_option
@forbidden_option
@config_option
def slices(
    path: Path, metric: str, unscored: bool, as_json: bool, include_forbidden: bool, config: Path | None
) -> None:
    """Rank metadata values, and pairs of them, by how strongly a metric's failures concentrate there."""
    loaded, trouble = load_items(path, config, include_forbidden), "unscored" if unscored else "failing"
    if metric not in loaded.run.metrics:
        raise UserError(f"this run has no metric {metric}. It has: {', '.join(loaded.run.metrics)}")
    ranking = loaded.slices(metric, trouble)
    if as_json:
        click.echo(documents.to_json(documents.slices(metric, trouble, ranking)))
    else:
        print_trimmed(console(), spaced(slices_listing(ranking.slices, trouble), method_note(ranking)))
