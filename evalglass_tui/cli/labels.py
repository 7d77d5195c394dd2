"""The `label` and `agreement` commands, which record the user's judgements and compare an evaluator with them."""

import shlex
from collections import Counter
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
from evalglass_tui.lookup import Lookup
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
from evalglass_tui.present.text import join_parts, line, safe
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
    lookup: Lookup,
) -> None:
    is_edit = passes or fails or bool(tags) or note is not None or clear
    if table and (name is not None or is_edit):
        raise UserError("--import takes ids, labels, tags and notes from the file, so give none here.")
    if not table and (name is None or is_random):
        raise UserError("--random goes with --import." if is_random else "Give a PATH and an ID, or --import FILE.")
    if passes and fails:
        raise UserError("Give --pass or --fail, not both.")
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        items = workspace.open(path)
    notebook = items.notebook
    metric = None if metric is None else metric_named([notebook.run], metric).name
    if table or is_edit:
        notebook.check_writable()
    if table:
        _import_table(notebook, table, metric, is_random)
    elif name is not None:
        target = NamedItems(notebook, [name]).target(name, metric, needs_metric=passes or fails)
        verdict = None
        if passes or fails:
            verdict = PASS if passes else FAIL
        edited = _write_edits(target, verdict, tags, note, clear)
        _print_notes(edited, items.examples)
    if notebook.is_outdated and not notebook.is_in_use:
        warn(
            f"started {short_path(notebook.file.path)}. Commit it. "
            f'So that branches merge it with no conflict, add "{NOTES_FILE} merge=union" to .gitattributes.'
        )


def _write_edits(target: Target, verdict: str | None, tags: tuple[str, ...], note: str | None, clear: bool) -> Target:
    """Writes the edits to the notes file, and returns the target with a notebook that includes them."""
    entries = target.clear_entries() if clear else []
    after_clearing = replace(target, is_cleared=clear)
    if verdict:
        entries += after_clearing.label_entries(verdict)
    for tag in dict.fromkeys(tags):
        entries += after_clearing.tag_entries(tag)
    if note is not None:
        entries += after_clearing.note_entries(note)
    return replace(target, notebook=target.notebook.write(entries))


def _print_notes(target: Target, examples: Examples) -> None:
    """Prints the tags, notes and label of each of a target's scores."""
    notebook = target.notebook
    scores = target.notebook.run.scores
    has_repeats = len({scores.unit[row] for row in target.rows}) > 1
    sections: list[Piece] = []
    for row in target.rows:
        title = join_parts("  ", (target.name, "strong"), scores.metric[row], scores.unit[row] if has_repeats else None)
        notes = facts(note_facts(notebook, row, examples.is_withheld(row)))
        if notes is not None:
            sections.append(section(title, notes))
    print_trimmed(console(), spaced(*sections) if sections else line(f"{target.name} has no tag, note or label."))


def _import_table(notebook: Notebook, path: Path, metric: str | None, is_random: bool) -> None:
    """Adds the entries of a CSV or JSON Lines file to the notes, and reports what was added and passed over."""
    with showing_progress():
        imported = prepare_import(notebook, path, metric, is_random)
        notebook.file.append(imported.entries)
    added = Counter(entry.kind for entry in imported.entries)
    labels = plural(added["label"], "label")
    tags = plural(added["tag"], "tag")
    notes = plural(added["note"], "note")
    click.echo(safe(f"Added {labels}, {tags} and {notes} to {short_path(notebook.file.path)}."))
    if known_labels := imported.labels - added["label"]:
        warn(f"the notes file already had {known_labels:,} of these labels")
    if imported.blank_rows:
        warn(f"passed over {plural(imported.blank_rows, 'row')} with no label, tag or note. An import only adds")
    if imported.other_columns:
        warn(f"these columns were not read: {first_few(imported.other_columns, 12)}")
    if imported.changed_labels:
        warn(f"{plural(imported.changed_labels, 'label')} replaced one that said the opposite")
    if imported.over_stale_labels:
        outputs = plural(imported.over_stale_labels, "output")
        warn(f"{outputs} changed after an earlier label. The import is taken to judge them as they are now")
    if imported.labels and not is_random:
        warn("imported labels give no corrected pass rate unless they are of a random sample, and you add --random")


def agreement(
    path: Path,
    metric: str | None,
    as_json: bool,
    draft: Path | None,
    include_forbidden: bool,
    lookup: Lookup,
) -> None:
    workspace = Workspace(lookup, include_forbidden)
    with working(workspace):
        items = workspace.open(path)
    result = Agreement(items.notebook, _chosen_metric(items.notebook, metric))
    with showing_progress():
        _ = result.corrected_pass_rate  # it is cached, so compute it while progress is shown
    advice = workspace.presenter(items.run.ref.format).draft_calibration(result, draft) if draft else ""
    if as_json:
        click.echo(to_json(agreement_document(result)))
    else:
        query = shlex.quote(f"metric:{literal(result.name)} is:disputed")
        disputed = disputed_section(items, result, f", which evalglass-tui items PATH --filter {query} lists")
        print_trimmed(console(), spaced(agreement_listing(result), disputed))
    if advice:
        warn(advice)


def _chosen_metric(notebook: Notebook, name: str | None) -> str:
    """Returns the metric that was named, else the only one that has labels, else the only one that can have them."""
    run = notebook.run
    if name is not None:
        metric = metric_named([run], name)
        check_can_be_labelled(run, metric)
        return metric.name
    choices = notebook.labelled_metrics
    if not choices:
        choices = [metric.name for metric in run.metrics.values() if can_be_labelled(run, metric)]
    if len(choices) != 1:
        raise UserError(f"Name one with --metric: {', '.join(choices)}" if choices else "No metric here has items.")
    return choices[0]
