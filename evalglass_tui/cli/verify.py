"""evalglass-tui verify"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from evalglass_tui.cli.console import console, showing_progress, warn
from evalglass_tui.cli.options import ANY_PATH, config_option, json_option
from evalglass_tui.errors import UserError
from evalglass_tui.model.checks import Check
from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.verify import open_trial
from evalglass_tui.present.runs.documents import verification
from evalglass_tui.present.runs.printed import verification_lines
from evalglass_tui.present.text import line, to_json
from evalglass_tui.present.trials.printed import trial_row
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.verify.choose import find_all
from evalglass_tui.verify.run import open_run


@click.command(short_help="Recompute every claim of every run below each PATH.")
@click.argument("paths", metavar="PATH...", type=ANY_PATH, nargs=-1)
@click.option("--strict", is_flag=True, help="Also exit 1 if a run is unconfirmed, and 2 if a folder cannot be read.")
@json_option
@config_option
def verify(paths: tuple[Path, ...], strict: bool, as_json: bool, config: Path | None) -> int:
    """Recompute every claim of every run below each PATH.

    Exits 2 if a run is unreadable or a PATH holds none, else 1 if a run is contradicted, else 0. A red verdict that
    is honestly recorded verifies.
    """
    out, rows, searched_in_vain = console(), [], False
    unread: dict[Path, str] = {}
    for path in paths or (Path(),):
        try:
            for row in _verify_below(path, RunCache(config), unread):
                rows.append(row)
                for text in () if as_json else verification_lines(row):
                    out.print(text, soft_wrap=True)
        except UserError as error:
            warn(error)
            searched_in_vain = True
    for folder, cause in unread.items():
        warn(f"{folder} could not be read, so any run in it is not verified: {cause}")
    counts = Counter(row["status"] for row in rows)
    if as_json:
        click.echo(to_json({"runs": rows, "unread_folders": list(unread)}))
    elif len(rows) > 1:
        out.print(line(", ".join(f"{count:,} {status}" for status, count in counts.items())))
    if searched_in_vain or counts["unreadable"] or (strict and unread):
        return 2
    return int(bool(counts["contradicted"] or (strict and counts["unconfirmed"])))


def _verify_below(path: Path, cache: RunCache, unread: dict[Path, str]) -> Iterator[dict[str, Any]]:
    with showing_progress():
        refs = find_all(path, cache, unread)
    for ref in refs:
        try:
            with showing_progress():
                row = _verify(ref, cache)
        except UserError as error:
            row = verification(ref.path, None, [Check("record", "unreadable", str(error))], [])
        yield row | {"kind": "trial" if ref.role == "trial" else "run"}


def _verify(ref: RunRef, cache: RunCache) -> dict[str, Any]:
    if ref.role == "trial":
        return trial_row(open_trial(ref))
    run = open_run(ref, cache)
    return verification(run.path, run.run_id, run.checks, run.notices) | {"verdict": run.verdict}
