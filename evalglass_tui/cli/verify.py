"""evalglass-tui verify and show"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
    warn,
)
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.present.runs.checks import verification_lines
from evalglass_tui.present.text import line, to_json
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.slices.slicer import Effort

_CHECK_KEYS = ("check", "status", "message", "metric", "stored", "recomputed")


def verify(paths: tuple[Path, ...], strict: bool, as_json: bool, runner: str | None, config: Path | None) -> int:
    out, rows, words, searched_in_vain = console(), [], Counter[str](), False
    unread: dict[Path, str] = {}
    for path in paths or (Path(),):
        try:
            catalog = Catalog(config, runner)
            for run in _verify_below(path, catalog, unread):
                rows.append(verification_row(run, catalog))
                words[run.status_word] += 1
                for text in () if as_json else verification_lines(run):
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
        out.print(line(", ".join(f"{count:,} {word}" for word, count in words.items())))
    if searched_in_vain or counts["unreadable"] or (strict and unread):
        return 2
    return int(bool(counts["contradicted"] or (strict and counts["unconfirmed"])))


def _verify_below(path: Path, catalog: Catalog, unread: dict[Path, str]) -> Iterator[RunSummary]:
    try:
        with showing_progress():
            refs = catalog.find_all(path, unread)
    except InputError as error:  # a file that no format takes
        refs = []
        yield RunSummary.unreadable(RunRef("", error.path), error)
    for ref in refs:
        try:
            with showing_progress():
                run: RunSummary = catalog.load(ref)
        except UserError as error:
            run = RunSummary.unreadable(ref, error)
        yield run


def verification_row(run: RunSummary, catalog: Catalog) -> dict[str, Any]:
    """Keys are a public interface: add, but never rename or remove."""
    own = catalog.format(run.ref.format) if run.ref.format else None
    return {
        "kind": own.kind if own else "run",
        "format": own.name if own else None,
        "path": str(run.path),
        "part": run.ref.part,
        "run_id": run.run_id if isinstance(run, Run) else None,
        "status": run.status,
        "verdict": run.verdict,
        "unfinished": run.unfinished._asdict() if run.unfinished else None,
        "checks": [{key: getattr(check, key) for key in _CHECK_KEYS} for check in run.checks],
        "notices": [notice.message for notice in run.notices],
    } | (own.verification_keys(run) if own and isinstance(run, Run) else {})


def show(path: Path, as_json: bool, runner: str | None, config: Path | None) -> None:
    print_run(path, Catalog(config, runner), as_json)


def print_run(path: Path, catalog: Catalog, as_json: bool = False) -> None:
    from evalglass_tui.cli.loading import read_history  # `verify` has no use for these
    from evalglass_tui.formats.history_reader import QUICK
    from evalglass_tui.notes.file import has_notes

    with showing_progress():
        run = catalog.load(catalog.find_one(path))
        presenter = catalog.format(run.ref.format).presenter()
        # The examples are read only to look for causes, which JSON gives only for a gate.
        explained = [metric.name for metric in presenter.explained(run) if metric.gate or not as_json]
        examples = catalog.examples(run).exportable if explained or has_notes(run) else Examples.none(run.scores)
        items = Items(run, examples, Effort.quick())
        for name in explained:
            items.rankings(name)
    if any(items.count(name, "failing") for name in explained):
        read_history(items, catalog, QUICK)
    for problem in items.notebook.contents.problems:
        warn(problem)
    if run.ref.role == "baseline" and path.is_dir():
        warn("there is no run here, so this is the baseline")
    if as_json:
        click.echo(to_json(verification_row(run, catalog) | presenter.document(items)))
    else:
        print_trimmed(console(), presenter.printed(items, console().width))
