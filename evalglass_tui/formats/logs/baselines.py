"""Where the baselines of logs are kept, which of them a run takes, and what a promotion or an undo writes to."""

import re
from collections.abc import Mapping, Sequence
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
    short_path,
)
from evalglass_tui.files.reading import file_digest
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.logs.baseline_lines import Head, baseline_bytes, read_head, read_lines, stored_name
from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.logs.folders import are_one_suite
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, is_a_baseline
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import Committed, RunRef, naming_committed_files
from evalglass_tui.privacy import HIDDEN
from evalglass_tui.settings.file import folder_for_new_settings, places_for
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.transcripts.habits import habits_of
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


def _baselines_in(project: Path, committed: Committed | None = None) -> dict[Path, Head]:
    """Returns the head of each baseline in a project. Raises InputError for a damaged one, as it may be any series'."""
    folder = project / BASELINES
    files = entries(committed.copy_of(folder) if committed else folder)
    with naming_committed_files(committed):
        return {
            folder / file.name: read_head(file)
            for file in files
            if file.suffix == _SUFFIX and (is_a_baseline(file) or exists(receipt_path(file)))
        }


def _project_folder(run: LogRun, committed: Committed | None = None) -> Path:
    """Returns the folder that has a run's settings and baselines, or else the one in which to put the first.

    Baselines whose settings file was deleted still count, or deleting it would get round them.
    """
    if run.settings_file:
        return run.settings_file.folder
    for place in places_for(run.home, None):
        if _baselines_in(place.parent, committed):
            return place.parent
    return folder_for_new_settings(run.home)


def _own_baselines(run: LogRun, heads: Mapping[Path, Head], committed: Committed | None) -> list[Path]:
    """Returns the baselines of a run's own series. There are several only if some are copies."""
    key = digest(run.ref.series_in_baselines), digest(run.task)
    of_series = {path: head for path, head in heads.items() if (head.series, head.task) == key}
    variant = run.ref.variant
    if variant is None:
        return list(of_series)
    if variant.is_of_examples:
        *of_examples, of_name = variant.marks
        alike = [path for path, head in of_series.items() if are_one_suite({*of_examples}, {*head.marks[:-1]})]
        return _with_marks([of_name], {path: of_series[path] for path in alike or of_series}) or alike
    matching = _with_marks(variant.marks, of_series)
    if not matching:  # it was edited, so its baseline is the one that is left over, unless a sibling's may be
        of_siblings = [_with_marks(marks, of_series) for marks in variant.of_siblings]
        left = [path for path in of_series if not any(path in taken for taken in of_siblings)]
        matching = left if all(of_siblings) else []
    of_its_suite = [path for path in matching if _shares_examples(baseline_ref(path, heads[path], committed), run)]
    is_clear = len({heads[path].marks for path in of_its_suite}) == 1
    return of_its_suite if is_clear else []


def _with_marks(marks: Sequence[str], heads: Mapping[Path, Head]) -> list[Path]:
    """Returns the baselines that have the first of these marks which any has."""
    by_mark = ([path for path, head in heads.items() if mark in head.marks] for mark in marks)
    return next(filter(None, by_mark), [])


def find_baseline(run: LogRun, committed: Committed | None = None) -> RunRef:
    """Returns the baseline of a run's series or, for a new series, the only one of its task.

    Raises NoBaseline if there is neither.
    """
    if run.ref.role == "baseline":
        return run.ref
    project = _project_folder(run, committed)
    heads = {path: head for path, head in _baselines_in(project, committed).items() if head.runner == run.ref.format}
    if own := _own_baselines(run, heads, committed):
        usual = _usual_path(run, project)  # the others are copies, as with --to
        path = usual if usual in own else own[0]
        return baseline_ref(path, heads[path], committed)
    refs = {path: baseline_ref(path, head, committed) for path, head in heads.items()}
    # A task that is known by its description may have been described anew, and then has its old examples.
    of_task = [ref for path, ref in refs.items() if heads[path].task == digest(run.task)] or [
        ref for ref in refs.values() if ref.series == digest(run.ref.series_in_baselines) and _shares_examples(ref, run)
    ]
    if run.ref.variant and not run.task:  # nothing but its examples says what was evaluated
        of_task = [ref for ref in of_task if _shares_examples(ref, run)]
    if len(of_task) == 1:
        why = f"this series has no baseline of its own, so its parent is {of_task[0].path.name}"
        return replace(of_task[0], why_chosen=why)
    if of_task:
        names = first_few(short_path(ref.path) for ref in of_task)
        raise NoBaseline(f"This series has no baseline, and its task has several: {names}.")
    raise NoBaseline("There is no baseline for this run yet; promote makes the first.")


def _shares_examples(baseline: RunRef, run: LogRun) -> bool:
    with naming_committed_files(baseline.committed):
        if run.ref.variant and run.ref.variant.is_of_examples:
            return not set(run.ref.variant.marks).isdisjoint(read_head(baseline.readable()).marks)
        stored = read_lines(baseline.readable()).scores.keys()
    return not stored.isdisjoint(map(stored_name, run.digests)) or not (stored and run.digests)


def _usual_path(run: LogRun, project: Path) -> Path:
    """Returns a path that is named after a run's task and model, and that no other series would get."""
    words = "-".join(re.findall(r"[a-z0-9_]+", run.public_name.replace(HIDDEN, "").lower()))[:_LONGEST_NAME].strip("-")
    # Two suites can have one prompt and no description, so a variant's name also depends on its examples.
    apart = [run.ref.variant.marks, min(run.digests, default="")] if run.ref.variant else []
    key = digest([run.ref.format, run.ref.series_in_baselines, run.task, *apart])[:6]
    return project / BASELINES / f"{words or run.ref.format}-{key}{_SUFFIX}"


def draft_baseline(run: LogRun, examples: Examples, to: Path | None, is_latest: bool) -> BaselineDraft:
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
        project = _project_folder(run)
        path = usual.path if usual and not usual.why_chosen else _usual_path(run, project)
        if not is_inside(path, project):
            raise UserError(f"{path} leads outside the project, to {real(path)}. Confirm with --to.")

    def find_parent() -> RunRef | None:
        """Returns the baseline to review against. Promoting to a new file must not get round the review."""
        return baseline_ref(path, read_head(path)) if exists(path) else usual

    behaviour = Items(run, examples).behaviour()
    return BaselineDraft(
        file=BaselineFile(path, StateFolder(project)),
        content=baseline_bytes(run, habits_of(behaviour, examples) if behaviour else {}, path, project),
        inputs=RunInputs(source="the baseline"),  # the baseline itself has the digests of the examples and scorers
        find_parent=find_parent,
        is_latest=is_latest,
        why_unfit="an unfinished run cannot be a baseline" if run.unfinished else "",
        new_settings=None if settings or to else project / SETTINGS_FILE,
    )


def with_receipt(inputs: RunInputs, baseline: RunRef) -> RunInputs:
    """Returns a baseline's inputs with what its receipt adds, or with a notice of why that is not known."""
    try:
        with naming_committed_files(baseline.committed):
            receipt = read_receipt(baseline.readable(receipt_path(baseline.path)), file_digest(baseline.readable()))
    except InputError as error:
        return replace(inputs, notices=[f"a receipt is ignored: {error}"])
    return replace(inputs, settings=receipt.settings, anchor=receipt.anchor)


def last_promoted_file(to: Path | None, runs: Sequence[RunRef], settings: Path | None) -> BaselineFile:
    """Returns the file whose promotion is to be undone: `to`, or else the last that one of these series went to."""
    if to:
        return BaselineFile(absolute(to), StateFolder(settings.parent if settings else absolute(to).parent))
    if settings is None:
        raise UserError(f"No promotion is left to undo: no {SETTINGS_FILE} was found. For another file, add --to.")
    state = StateFolder(settings.parent)
    series = {ref.series if ref.role == "baseline" else digest(ref.series_in_baselines) for ref in runs}
    heads = {path: head for path, head in _baselines_in(state.root).items() if head.series in series}
    marked = [path for ref in runs if ref.variant for path in _with_marks(ref.variant.marks, heads)]
    by_name = {(file := BaselineFile(path, state)).name: file for path in marked or heads}
    promotions = []
    for file in by_name.values():
        with suppress(UserError):
            promotions.append(file.last_promotion())
    newest = next((entry for entry in reversed(read_log(state)) if entry in promotions), None)
    if newest is None and len(by_name) != 1:
        raise UserError(f"No promotion of these runs to {short_path(state.root / BASELINES)} is left to undo.")
    return by_name[newest.target] if newest else next(iter(by_name.values()))
