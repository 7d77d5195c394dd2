"""evalglass-tui label and agreement"""

import shlex
from dataclasses import replace
from pathlib import Path

import click

from evalglass_tui.cli.shared import (
    console,
    print_trimmed,
    showing_progress,
    warn,
    working,
)
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import NOTES_FILE, short_path
from evalglass_tui.json_codec import to_json
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import metric_named
from evalglass_tui.notes.agreement import Agreement
from evalglass_tui.notes.edits import NamedItems, Target
from evalglass_tui.notes.entries import FAIL, PASS
from evalglass_tui.notes.importing import prepare_import
from evalglass_tui.notes.notebook import Notebook, can_be_labelled, check_can_be_labelled
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import facts, section, spaced
from evalglass_tui.present.notes.agreement import agreement_document, agreement_listing, disputed_section
from evalglass_tui.present.notes.items import note_facts
from evalglass_tui.present.text import joined, line, safe
from evalglass_tui.triage.query import literal
from evalglass_tui.wording import first_few, plural
from evalglass_tui.workspace.workspace import Workspace


def label(
    path: Path,
    name: str | None,
    metric: str | None,
    passes: bool,
    fails: bool,
    tags: tuple[str, ...],
    note: str | None,
    clear: bool,
    table: Path | None,
    is_random: bool,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    is_edit = passes or fails or bool(tags) or note is not None or clear
    if table and (name is not None or is_edit):
        raise UserError("--import takes ids, labels, tags and notes from the file, so give none here.")
    if not table and (name is None or is_random):
        raise UserError("--random goes with --import." if is_random else "Give a PATH and an ID, or --import FILE.")
    if passes and fails:
        raise UserError("Give --pass or --fail, not both.")
    workspace = Workspace(config, runner, include_forbidden)
    with working(workspace):
        items = workspace.open(path)
    notebook = items.notebook
    metric = None if metric is None else metric_named([notebook.run], metric).name
    if table or is_edit:
        notebook.check_writable()
    if table:
        _import(notebook, table, metric, is_random)
    elif name is not None:
        target = NamedItems(notebook, [name]).target(name, metric, needs_metric=passes or fails)
        _print_said(_edit(target, PASS if passes else FAIL if fails else None, tags, note, clear), items.examples)
    if notebook.is_outdated and not notebook.is_in_use:
        warn(
            f"started {short_path(notebook.file.path)}. Commit it. "
            f'So that branches merge it with no conflict, add "{NOTES_FILE} merge=union" to .gitattributes.'
        )


def _edit(target: Target, verdict: str | None, tags: tuple[str, ...], note: str | None, clear: bool) -> Target:
    entries = target.clearing() if clear else []
    start = replace(target, is_cleared=clear)
    if verdict:
        entries += start.labelling(verdict)
    for tag in dict.fromkeys(tags):
        entries += start.tagging(tag)
    if note is not None:
        entries += start.noting(note)
    return replace(target, notebook=target.notebook.after_writing(entries))


def _print_said(target: Target, examples: Examples) -> None:
    notebook = target.notebook
    scores = target.notebook.run.scores
    has_repeats = len({scores.unit[row] for row in target.rows}) > 1
    said: list[Piece] = []
    for row in target.rows:
        title = joined("  ", (target.name, "strong"), scores.metric[row], scores.unit[row] if has_repeats else None)
        said += filter(None, [section(title, facts(note_facts(notebook, row, examples.is_withheld(row))))])
    print_trimmed(console(), spaced(*said) if said else line(f"{target.name} has no tag, note or label."))


def _import(notebook: Notebook, path: Path, metric: str | None, is_random: bool) -> None:
    with showing_progress():
        found = prepare_import(notebook, path, metric, is_random)
        notebook.file.append(found.entries)
    new = [plural(sum(entry.kind == kind for entry in found.entries), kind) for kind in ("label", "tag", "note")]
    click.echo(safe(f"Added {new[0]}, {new[1]} and {new[2]} to {short_path(notebook.file.path)}."))
    if known := found.labels - sum(entry.kind == "label" for entry in found.entries):
        warn(f"the notes file already had {known:,} of these labels")
    if found.blank_rows:
        warn(f"passed over {plural(found.blank_rows, 'row')} with no label, tag or note. An import only adds")
    if found.other_columns:
        warn(f"these columns were not read: {first_few(found.other_columns, 12)}")
    if found.changed_labels:
        warn(f"{plural(found.changed_labels, 'label')} replaced one that said the opposite")
    if found.over_stale_labels:
        outputs = plural(found.over_stale_labels, "output")
        warn(f"{outputs} changed after an earlier label. The import is taken to judge them as they are now")
    if found.labels and not is_random:
        warn("imported labels give no corrected pass rate unless they are of a random sample, and you add --random")


def agreement(
    path: Path,
    metric: str | None,
    as_json: bool,
    draft: Path | None,
    include_forbidden: bool,
    runner: str | None,
    config: Path | None,
) -> None:
    workspace = Workspace(config, runner, include_forbidden)
    with working(workspace):
        items = workspace.open(path)
    found = Agreement(items.notebook, _chosen_metric(items.notebook, metric))
    with showing_progress():
        _ = found.corrected
    advice = workspace.presenter(items.run.ref.format).draft_calibration(found, draft) if draft else ""
    if as_json:
        click.echo(to_json(agreement_document(found)))
    else:
        query = shlex.quote(f"metric:{literal(found.name)} is:disputed")
        disputed = disputed_section(items, found, f", which evalglass-tui items PATH --filter {query} lists")
        print_trimmed(console(), spaced(agreement_listing(found), disputed))
    if advice:
        warn(advice)


def _chosen_metric(notebook: Notebook, name: str | None) -> str:
    run = notebook.run
    if name is not None:
        check_can_be_labelled(run, metric := metric_named([run], name))
        return metric.name
    choices = notebook.labelled_metrics or [one.name for one in run.metrics.values() if can_be_labelled(run, one)]
    if len(choices) != 1:
        raise UserError(f"Name one with --metric: {', '.join(choices)}" if choices else "No metric here has items.")
    return choices[0]
