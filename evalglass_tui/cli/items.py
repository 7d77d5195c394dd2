"""evalglass-tui items"""

import sys
from dataclasses import replace
from pathlib import Path

import click

from evalglass_tui.cli.console import console, showing_progress, warn
from evalglass_tui.cli.loading import load_items
from evalglass_tui.cli.options import config_option, forbidden_option, path_argument
from evalglass_tui.present.exports import csv_lines, item_documents, json_lines
from evalglass_tui.present.items import items_listing
from evalglass_tui.triage.query import parse


@click.command(short_help="List scores with their text, worst first.")
@path_argument
@click.option("--filter", "query_text", metavar="QUERY", default="", help="Keep only the items that match.")
@click.option("--format", "form", type=click.Choice(["table", "jsonl", "csv"]), default="table", show_default=True)
@forbidden_option
@config_option
def items(path: Path, query_text: str, form: str, include_forbidden: bool, config: Path | None) -> None:
    """List the latest run's scores with their text, one to a row, worst first.

    \b
    A filter is terms that must all hold; - negates one, a comma lists alternatives and * is a wildcard:
      metric:NAME  id:ID  status:error  code:CODE  severity:warning  meta.KEY:VALUE
      value<0.5  is:failing  is:unscored  word  "two words"  /regex/
    """
    query = parse(query_text)
    loaded = load_items(path, config, include_forbidden)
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
