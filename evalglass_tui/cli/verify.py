"""The `verify` command, which recomputes the claims of every run below some paths."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from evalglass_tui.cli.shared import (
    console,
    showing_progress,
    warn,
)
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.json_codec import to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.present.runs.checks import verification_lines
from evalglass_tui.present.text import line
from evalglass_tui.workspace.workspace import Workspace

_CHECK_KEYS = ("check", "status", "message", "metric", "stored", "recomputed")


def verify(paths: tuple[Path, ...], strict: bool, as_json: bool, lookup: Lookup) -> int:
    out = console()
    rows = []
    word_counts: Counter[str] = Counter()
    searched_in_vain = False
    unread: dict[Path, str] = {}
    for path in paths or (Path(),):
        try:
            workspace = Workspace(lookup)
            for run in _verify_below(path, workspace, unread):
                rows.append(verification_row(run, workspace))
                word_counts[run.status_word] += 1
                if not as_json:
                    for text in verification_lines(run):
                        out.print(text, soft_wrap=True)
        except UserError as error:
            warn(error)
            searched_in_vain = True
    for folder, cause in unread.items():
        warn(f"{folder} could not be read, so any run in it is not verified: {cause}")
    status_counts = Counter(row["status"] for row in rows)
    if as_json:
        click.echo(to_json({"runs": rows, "unread_folders": list(unread)}))
    elif len(rows) > 1:
        out.print(line(", ".join(f"{count:,} {word}" for word, count in word_counts.items())))
    if searched_in_vain or status_counts["unreadable"] or (strict and unread):
        return 2
    if status_counts["contradicted"] or (strict and status_counts["unconfirmed"]):
        return 1
    return 0


def _verify_below(path: Path, workspace: Workspace, unread: dict[Path, str]) -> Iterator[RunSummary]:
    """Yields each run at or below a path once it is verified. An unreadable run gives a summary that says why."""
    try:
        with showing_progress():
            refs = workspace.catalog.find_all(path, unread)
    except InputError as error:  # a file that no format takes
        refs = []
        yield RunSummary.unreadable(RunRef("", error.path), error)
    for ref in refs:
        try:
            with showing_progress():
                run: RunSummary = workspace.loader.subject(ref)
        except UserError as error:
            run = RunSummary.unreadable(ref, error)
        yield run


def verification_row(run: RunSummary, workspace: Workspace) -> dict[str, Any]:
    """Returns the result of verifying a run, as JSON.

    Its keys are a public interface: add, but never rename or remove.
    """
    format = workspace.format(run.ref.format) if run.ref.format else None
    return {
        "kind": format.kind if format else "run",
        "format": format.name if format else None,
        "path": str(run.path),
        "part": run.ref.part,
        "run_id": run.run_id if isinstance(run, Run) else None,
        "status": run.status,
        "verdict": run.verdict,
        "unfinished": run.unfinished._asdict() if run.unfinished else None,
        "checks": [{key: getattr(check, key) for key in _CHECK_KEYS} for check in run.checks],
        "notices": [notice.message for notice in run.notices],
    } | (run.verification_keys if isinstance(run, Run) else {})
