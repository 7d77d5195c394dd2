"""evalglass-tui compare"""

from pathlib import Path

import click

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import (
    ANY_PATH,
    config_option,
    console,
    forbidden_option,
    form_option,
    json_option,
    print_trimmed,
    runner_option,
    showing_progress,
)
from evalglass_tui.comparing import comparison_of, items_with_text, load_side_by_side
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.comparison.exports import comparison_document, comparison_markdown, printed_comparison
from evalglass_tui.present.comparison.page import full_width
from evalglass_tui.present.text import to_json


@click.command(short_help="Put two or more runs side by side, and say which is best, tied or behind.")
@click.argument("paths", metavar="PATH...", type=ANY_PATH, nargs=-1)
@click.option("--metric", "names", multiple=True, metavar="NAME", help="Only this metric, in full. May be repeated.")
@form_option
@json_option
@forbidden_option
@runner_option
@config_option
def compare(
    paths: tuple[Path, ...],
    names: tuple[str, ...],
    form: str,
    as_json: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    """Compare two or more runs in every metric, on the examples that count in all of them.

    A PATH stands for each of its latest runs, so one folder of logs, or one file with several columns, is enough.
    With --metric, it also lists the examples on which the runs disagree. It exits 0 whoever is best.
    """
    catalog = Catalog(config, runner)
    with showing_progress():
        runs = load_side_by_side([ref for path in paths or (Path(),) for ref in catalog.find_current(path)], catalog)
        wanted = list(dict.fromkeys(metric_named(runs, name).name for name in names))
        comparison = comparison_of(runs, catalog, wanted)
    if as_json or form == "json":
        click.echo(to_json(comparison_document(comparison, bool(names))))
    elif form == "markdown":
        click.echo("\n".join(comparison_markdown(comparison)))
    else:
        with showing_progress():
            sides = [items_with_text(run, catalog, include_forbidden) for run in runs] if names else []
        out = console()
        out.width = max(out.width, full_width(comparison))  # no run may be cut
        print_trimmed(out, printed_comparison(comparison, sides))
