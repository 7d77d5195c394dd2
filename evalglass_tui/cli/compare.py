"""The `compare` command, which sets several runs side by side."""

from pathlib import Path

import click

from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
    working,
)
from evalglass_tui.json_codec import to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.present.comment import as_comment
from evalglass_tui.present.comparison.exports import comparison_document, comparison_markdown, printed_comparison
from evalglass_tui.present.comparison.page import full_width
from evalglass_tui.workspace import comparing
from evalglass_tui.workspace.workspace import Workspace


def compare(
    paths: tuple[Path, ...],
    names: tuple[str, ...],
    form: str,
    as_json: bool,
    include_forbidden: bool,
    lookup: Lookup,
) -> None:
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        refs = [ref for path in paths or (Path(),) for ref in workspace.catalog.find_current(path, in_each_folder=True)]
        comparison = comparing.compare(workspace, refs, names)
    if as_json or form == "json":
        click.echo(to_json(comparison_document(comparison, bool(names))))
    elif form == "markdown":
        click.echo(as_comment(comparison_markdown(comparison)))
    else:
        with showing_progress():
            sides = [workspace.items(run, "parent") for run in comparison.runs] if names else []
        out = console()
        out.width = max(out.width, full_width(comparison))  # no run may be cut
        print_trimmed(out, printed_comparison(comparison, sides))
