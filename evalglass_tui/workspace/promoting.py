"""Prepares the promotion of a candidate to the baseline, and the step that takes one back."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from evalglass_tui.baseline.promotion import Promotion, Undo, prepare_undo
from evalglass_tui.baseline.receipt import Lineage
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import absolute, exists
from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.model.run import Run
from evalglass_tui.review.concerns import Concern
from evalglass_tui.review.review import ReviewOptions, review
from evalglass_tui.settings.file import find_settings
from evalglass_tui.settings.named_files import settings_record
from evalglass_tui.triage.items import Items
from evalglass_tui.workspace.parents import PREVIOUS
from evalglass_tui.workspace.workspace import Workspace


def promotion_of(
    workspace: Workspace,
    candidate: Run | Items,
    to: Path | None = None,
    options: ReviewOptions | None = None,
    waivers: frozenset[str] = frozenset(),
) -> Promotion:
    """Reviews a candidate against its baseline, and writes nothing. `to` is the file that the user named."""
    run = candidate if isinstance(candidate, Run) else candidate.run
    draft = workspace.format(run.ref.format).draft_baseline(run, to)
    replaces = draft.file.digests()  # before the baseline is read, so that a change in between is refused
    base = workspace.base(run, options.base) if options and options.base else None
    try:
        on_disk = draft.find_parent()
        ref = (base and base.baseline) or on_disk
        parent = workspace.loader.earlier(ref, run, "parent") if ref else None
    except InputError as error:
        raise UserError(f"{error}\nA file that is not a run is never replaced. Move it away to promote.") from None
    parents = [Lineage.of(on_disk)] if on_disk else []
    parents += [base.lineage(draft.file.path)] if base else []
    reviewed = workspace.review(candidate, parent, options, waivers)
    if parent is None and base is None and not run.ref.features.needs_baseline:
        concerns = (*reviewed.concerns, *_regressions_since_the_previous_run(workspace, run))
        reviewed = replace(reviewed, concerns=concerns).waiving(waivers)
    settings = settings_record(run, run.settings_file)
    return Promotion(draft, reviewed, replaces, parents, settings, partial(workspace.note_revision, run))


def _regressions_since_the_previous_run(workspace: Workspace, run: Run) -> list[Concern]:
    """Returns the regressions that `diff` finds until there is a baseline, which a first one would bury."""
    try:
        previous = workspace.parent(run, PREVIOUS, with_text=False).run
    except UserError:
        return []
    reviewed = review(previous, run, workspace.format(run.ref.format), partial(workspace.examples, run))
    return [replace(own, against=PREVIOUS.name) for own in reviewed.concerns if own.code == "regression"]


def undo_at(workspace: Workspace, path: Path, to: Path | None = None) -> Undo:
    """Returns the step that takes back the last promotion of the project at a path."""
    try:
        refs = [ref for ref in workspace.catalog.find_current(path) if ref.features.has_baseline]
    except UserError:  # a project's baseline can be restored even if its runs are gone
        if not exists(path):
            raise
        refs = []
    with_baselines = (name for name in FORMATS if workspace.format(name).features.has_baseline)
    name = workspace.catalog.runner if workspace.catalog.runner in FORMATS else None
    format = workspace.format(name or (refs[0].format if refs else next(with_baselines)))
    settings = find_settings(refs[0].path.parent if refs else absolute(path), workspace.loader.named_settings)
    return prepare_undo(format.baseline_file(path, to, refs, settings))
