"""evalglass-tui compare"""

from pathlib import Path

import click

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
)
from evalglass_tui.comparing import comparison_of, items_with_text, load_side_by_side
from evalglass_tui.json_codec import to_json
from evalglass_tui.model.run import metric_named
from evalglass_tui.present.comparison.exports import comparison_document, comparison_markdown, printed_comparison
from evalglass_tui.present.comparison.page import full_width


def compare(
    paths: tuple[Path, ...],
    names: tuple[str, ...],
    form: str,
    as_json: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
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
