"""The `init` and `gate` commands, which start a settings file and hold a run to its gates."""

import os
from pathlib import Path

import click

from evalglass_tui.cli.shared import console, print_trimmed, warn, working
from evalglass_tui.errors import NoRunFound, UserError
from evalglass_tui.files.paths import SETTINGS_FILE, absolute, short_path
from evalglass_tui.files.writing import write_new
from evalglass_tui.json_codec import to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Run
from evalglass_tui.notes.file import has_notes
from evalglass_tui.present.comment import as_comment
from evalglass_tui.present.junit import gate_junit
from evalglass_tui.present.runs.gate_report import gate_document, gate_markdown, gate_outcome, printed_gates
from evalglass_tui.present.text import safe
from evalglass_tui.settings.file import nearest_settings
from evalglass_tui.settings.starter import starter_text
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.slices.slicer import QUICK_EFFORT
from evalglass_tui.wording import first_few
from evalglass_tui.workspace.workspace import Workspace


def init(folder: Path, lookup: Lookup) -> None:
    if lookup.settings:
        raise UserError(f"init writes {SETTINGS_FILE} in the folder that it is given, so it takes no --settings.")
    path = absolute(folder) / SETTINGS_FILE
    if os.path.lexists(path):
        raise UserError(f"{short_path(path)} exists, and is never overwritten.")
    workspace = Workspace(lookup)
    with working(workspace):
        runs = _latest_runs(workspace, folder)
    above = nearest_settings(path.parent)
    if above and runs:
        raise UserError(f"These runs have settings, in {above}. A new file would hide those gates and baselines.")
    write_new(path, starter_text(runs).encode())
    click.echo(safe(f"Wrote {short_path(path)}. It changes nothing until you take the # from a line."))
    if not runs:
        warn("no run was found there, so the file names no metric")


def _latest_runs(workspace: Workspace, folder: Path) -> list[Run]:
    """Returns the latest runs below a folder that can be read and that settings apply to, without any settings."""
    try:
        refs = workspace.catalog.find_current(folder)
    except NoRunFound:
        return []
    runs = []
    for ref in refs:
        try:
            runs += [] if ref.features.holds_its_parent else [workspace.format(ref.format).load(ref, "subject")]
        except UserError as error:
            workspace.warnings.append(f"left out: {error}")
    return runs


def gate(path: Path, form: str, as_json: bool, lookup: Lookup) -> int:
    workspace = Workspace(lookup)
    with working(workspace):
        run = workspace.load(workspace.catalog.find_candidate(path))
        outcome = gate_outcome(run)
        if outcome is None:
            raise UserError(_why_no_gate(run))
        red = (
            [metric.name for metric in run.metrics.values() if metric.needs_attention]
            if as_json or form in ("text", "json")
            else []
        )
        items = Items(
            run, workspace.examples(run) if red or has_notes(run) else Examples.none(run.scores), QUICK_EFFORT
        )
        for name in red:
            items.rankings(name)  # they are cached, so compute them while progress is shown
    if as_json or form == "json":
        click.echo(to_json(gate_document(items, outcome)))
    elif form == "junit":
        click.echo(gate_junit(run, outcome))
    elif form == "markdown":
        click.echo(as_comment(gate_markdown(run, outcome)))
    else:
        print_trimmed(console(), printed_gates(items, outcome))
    return int(outcome != "pass")


def _why_no_gate(run: Run) -> str:
    if any(metric.user_gate for metric in run.metrics.values()):
        return f"The examples of {short_path(run.path)} are not here, so those that must pass cannot be told."
    opening = f"{run.run_id} has no gate, so it neither passes nor fails."
    if run.verdict and run.config_path:
        return f"{opening} evalglass-tui show says what keeps each metric from gating."
    if run.settings_file is None:
        return f"{opening} To set one, start with evalglass-tui init."
    where = short_path(run.settings_file.path)
    elsewhere = [table.only for table in run.settings_file.tables if table.only and table.settings.has_gate]
    others = f" The gates there are only for {first_few(dict.fromkeys(elsewhere))}." if elsewhere else ""
    return f"{opening} Give one of its metrics at_least, at_most or must_pass in {where}.{others}"
