"""What a promotion of an EvalGlass run writes, and where."""

import codecs
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from evalglass_tui import limits
from evalglass_tui.baseline.baseline_file import BaselineFile, identity_of
from evalglass_tui.baseline.promotion import BaselineDraft
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import absolute, exists, is_inside, real
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.evalglass.review.capture import capture
from evalglass_tui.formats.evalglass.review.context import delete_context, has_context
from evalglass_tui.formats.evalglass.review.inputs_lookup import candidate_inputs
from evalglass_tui.formats.evalglass.review.rows import TodaysRows
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.store.discovery import locate
from evalglass_tui.formats.evalglass.store.examples import is_still_latest
from evalglass_tui.formats.evalglass.store.history import history_copies
from evalglass_tui.formats.evalglass.store.layout import MANIFEST, SEALED_FILES
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.model.ref import RunRef

_UNSEALED = "the candidate is not sealed, so its write may be unfinished"
_COST_OF_REMOVAL = (
    "EvalGlass will miss its baseline: while baseline.path names that file, every run exits 2. "
    "Remove the setting, or promote another run."
)


def baseline_file(project: Project | None, to: Path | None) -> BaselineFile:
    """Returns the file that a promotion writes: `to` if the user gave that, or else the config's baseline."""
    if to:
        path = absolute(to)
    elif project is None:
        raise UserError("No config was found, so the baseline's path is unknown. Name it with --to FILE.")
    else:
        path = absolute(project.baseline_file)
        if not is_inside(path, project.root):
            raise UserError(f"The config's baseline leads outside the project, to {real(path)}. Confirm with --to.")
    if real(path).name in SEALED_FILES and exists(real(path).with_name(MANIFEST)):
        raise UserError(f"{path} is part of a sealed run. Name another file with --to.")
    state = StateFolder(project.root if project else path.parent)
    return BaselineFile(path, state, partial(delete_context, state), _COST_OF_REMOVAL)


def draft_baseline(candidate: EvalGlassRun, to: Path | None, projects: Projects) -> BaselineDraft:
    """Returns what a promotion of the candidate would store, and writes nothing. Raises UserError if it cannot."""
    if candidate.config_problem:  # the log and the copies would go where a later undo does not look
        raise UserError(f"Nothing is promoted while the config cannot be read: {candidate.config_problem}")
    project = candidate.project
    file = baseline_file(project, to)
    content = _reviewed_bytes(candidate)
    notes = list(_config_advice(project, file)) if project and to is None else []
    context = None
    try:
        context = capture(candidate)
    except UserError as error:
        if not has_context(candidate):
            notes.append(f"its text is not saved: {error}")
    inputs = (
        context.inputs if context and not has_context(candidate) else candidate_inputs(candidate, notes, TodaysRows())
    )

    def find_parent() -> RunRef | None:
        """Returns the baseline to review against, or None if there is none yet.

        Promoting to a new file must not get round the review, so the config's baseline then stands in.
        """
        paths = [file.path, project.baseline_file] if project else [file.path]
        return next((locate(absolute(path), projects) for path in paths if exists(path)), None)

    return BaselineDraft(
        file=file,
        content=content,
        inputs=inputs,
        find_parent=find_parent,
        is_latest=is_still_latest(candidate) if candidate.sealed else candidate.ref.role == "latest",
        notes=notes,
        why_unfit=why_not_loadable(candidate.record) if candidate.sealed else _UNSEALED,
        save_text=context.save if context else lambda: None,
    )


def why_not_loadable(record: Record) -> str:
    """Returns why EvalGlass could not load the record as its baseline, or "" if it could.

    With a baseline that it cannot load, every later run exits 2.
    """
    scores = record.scores
    for field, column in (("metric", scores.metric), ("evaluator_version", scores.version)):
        is_unfit = column.where([not (isinstance(value, str) and value) for value in column.values])
        if is_unfit.any():
            row = int(np.argmax(is_unfit))
            return (
                f"EvalGlass could not load it as a baseline, since {field} must be text that is not empty, and "
                f"scores[{row}] ({scores.metric[row]}) has {scores.score(row).get(field)!r:.40}. "
                "Mend the evaluator and run it again"
            )
    return ""


def _config_advice(project: Project, baseline: BaselineFile) -> Iterator[str]:
    """Yields a note on what the config lacks for EvalGlass itself to compare with this baseline, if anything."""
    settings = project.config.baseline
    if not (settings.path and settings.comparison_requested):
        wanted = f"baseline: {{path: {settings.path or baseline.name}, comparison_requested: true}}"
        yield f"for EvalGlass itself to compare with this baseline, {project.config_path.name} needs {wanted}"


def _reviewed_bytes(candidate: EvalGlassRun) -> bytes:
    """Returns the bytes of the record that was reviewed. Raises UserError if they are gone.

    They come from the run's folder or, if a rerun has landed there, from its copy in the history.
    """
    identity = candidate.identity
    reports = candidate.ref.folder
    history = history_copies(reports) if reports else []
    copies = [run.path for run in history if run.identity == identity]
    for path in (candidate.path, *copies):
        with suppress(InputError):
            content = read_bytes(path, limits.RECORD_BYTES)
            if identity_of(content) == identity:
                return content.removeprefix(codecs.BOM_UTF8)  # an editor may have added a BOM, which is not valid JSON
    raise UserError(f"{candidate.path} was replaced after it was reviewed, and no copy is left. Review the new run.")
