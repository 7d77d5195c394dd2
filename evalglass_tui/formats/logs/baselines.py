"""Where the baselines of logs are kept, which of them a run takes, and what a promotion or an undo writes to."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from evalglass_tui.baseline.baseline_file import BaselineFile, read_log
from evalglass_tui.baseline.promotion import BaselineDraft
from evalglass_tui.baseline.receipt import read_receipt, receipt_path
from evalglass_tui.errors import InputError, NoBaseline, UserError
from evalglass_tui.files.paths import (
    BASELINES,
    SETTINGS_FILE,
    absolute,
    entries,
    exists,
    is_inside,
    real,
    repository_of,
    short_path,
)
from evalglass_tui.files.reading import file_digest
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.logs.baseline_lines import Head, baseline_bytes, read_head
from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, is_a_baseline
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import Committed, RunRef
from evalglass_tui.wording import first_few

_SUFFIX = ".jsonl"
_LONGEST_NAME = 60


def baseline_ref(path: Path, head: Head, committed: Committed | None = None) -> RunRef:
    return RunRef(
        head.runner,
        path,
        "baseline",
        name=str(head.name),
        time=head.time,
        folder=path.parent,
        series=head.series,
        features=LOG_FEATURES,
        committed=committed,
    )


def _baselines_in(project: Path, committed: Committed | None = None) -> Iterator[tuple[Path, Head]]:
    """Yields each baseline of a project. Raises InputError for a damaged one, which could be that of any series."""
    folder = project / BASELINES
    for file in entries(committed.copy_of(folder) if committed else folder):
        if file.suffix == _SUFFIX and (is_a_baseline(file) or exists(receipt_path(file))):
            try:
                yield folder / file.name, read_head(file)
            except InputError as error:
                raise (committed.reworded(error) if committed else error) from None


def find_baseline(run: LogRun, committed: Committed | None = None) -> RunRef:
    """Returns the baseline of a run's series or, for a new series, the only one of its task.

    Raises NoBaseline if there is neither.
    """
    if run.settings_file is None:
        raise NoBaseline("There is no baseline yet; promote makes the first.")
    project = run.settings_file.folder
    heads = {path: head for path, head in _baselines_in(project, committed) if head.runner == run.ref.format}
    of_task = [path for path, head in heads.items() if head.task == digest(run.task)]
    of_series = [path for path, head in heads.items() if head.series == digest(run.ref.series)]
    if own := [path for path in of_series if path in of_task]:
        usual = _usual_path(run, project)  # the others are copies, as with --to
        path = usual if usual in own else own[0]
        return baseline_ref(path, heads[path], committed)
    for paths in (of_series, of_task):  # a series may give its task another description
        if len(paths) == 1:
            why = f"this series has no baseline of its own, so its parent is that of {heads[paths[0]].name}"
            ref = baseline_ref(paths[0], heads[paths[0]], committed)
            return ref if paths is of_series else replace(ref, why_chosen=why)
    if of_task:
        names = first_few(short_path(path) for path in of_task)
        raise NoBaseline(f"This series has no baseline, and its task has several: {names}.")
    raise NoBaseline(
        f"There is no baseline for this run in {short_path(project / BASELINES)} yet; promote makes the first."
    )


def _usual_path(run: LogRun, project: Path) -> Path:
    """Returns a path that is named after a run's task and model, and that no other series would get."""
    words = "-".join(re.findall(r"[a-z0-9_]+", run.public_name.lower()))[:_LONGEST_NAME].strip("-")
    key = digest([run.ref.format, run.ref.series, run.task])[:6]
    return project / BASELINES / f"{words or run.ref.format}-{key}{_SUFFIX}"


def _new_project_folder(run: LogRun) -> Path:
    """Returns where to put a first settings file, so that it is found for this run and for those to come."""
    top = repository_of(run.home)
    is_in_repository = exists(top / ".git")
    here = Path.cwd()
    if run.home.is_relative_to(here) and (here.is_relative_to(top) or not is_in_repository):
        return here
    return top


def draft_baseline(run: LogRun, to: Path | None, is_latest: bool) -> BaselineDraft:
    """Returns what a promotion of a run would store, and writes nothing. `to` is the file that the user named."""
    if run.ref.role == "baseline":
        raise UserError(f"{run.path} is a baseline already. Name the log of the run to promote.")
    settings = run.settings_file
    try:
        usual = find_baseline(run)
    except NoBaseline:
        usual = None
    if to:
        path = absolute(to)
        project = settings.folder if settings else path.parent
    else:
        project = settings.folder if settings else _new_project_folder(run)
        is_own = usual is not None and (usual.series, read_head(usual.path).task) == (
            digest(run.ref.series),
            digest(run.task),
        )
        path = usual.path if usual and is_own else _usual_path(run, project)
        if not is_inside(path, project):
            raise UserError(f"{path} leads outside the project, to {real(path)}. Confirm with --to.")

    def find_parent() -> RunRef | None:
        """Returns the baseline to review against. Promoting to a new file must not get round the review."""
        return baseline_ref(path, read_head(path)) if exists(path) else usual

    return BaselineDraft(
        file=BaselineFile(path, StateFolder(project)),
        content=baseline_bytes(run, path, project),
        inputs=RunInputs(source="the baseline"),  # the baseline itself has the digests of the examples and scorers
        find_parent=find_parent,
        is_latest=is_latest,
        why_unfit="an unfinished run cannot be a baseline" if run.unfinished else "",
        new_settings=None if settings or to else project / SETTINGS_FILE,
    )


def with_receipt(inputs: RunInputs, baseline: RunRef) -> RunInputs:
    """Returns a baseline's inputs with what its receipt adds, or with a notice of why that is not known."""
    try:
        receipt = read_receipt(baseline.readable(receipt_path(baseline.path)), file_digest(baseline.readable()))
    except InputError as error:
        cause = baseline.committed.reworded(error) if baseline.committed else error
        return replace(inputs, notices=[f"a receipt is ignored: {cause}"])
    return replace(inputs, settings=receipt.settings, anchor=receipt.anchor)


def last_promoted_file(to: Path | None, runs: Sequence[RunRef], settings: Path | None) -> BaselineFile:
    """Returns the file whose promotion is to be undone: `to`, or else the last that one of these series went to."""
    if to:
        return BaselineFile(absolute(to), StateFolder(settings.parent if settings else absolute(to).parent))
    if settings is None:
        raise UserError(f"No promotion is left to undo: no {SETTINGS_FILE} was found. For another file, add --to.")
    state = StateFolder(settings.parent)
    series = {ref.series if ref.role == "baseline" else digest(ref.series) for ref in runs}
    by_name = {
        (file := BaselineFile(path, state)).name: file
        for path, head in _baselines_in(state.root)
        if head.series in series
    }
    promotions = []
    for file in by_name.values():
        with suppress(UserError):
            promotions.append(file.last_promotion())
    newest = next((entry for entry in reversed(read_log(state)) if entry in promotions), None)
    if newest is None and len(by_name) != 1:
        raise UserError(f"No promotion of these runs to {short_path(state.root / BASELINES)} is left to undo.")
    return by_name[newest.target] if newest else next(iter(by_name.values()))
