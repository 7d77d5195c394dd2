"""The files that the settings name, and the record of the settings that a receipt keeps with their digests."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.code_meaning import meaning_of, parse_modules
from evalglass_tui.files.paths import (
    BASELINES,
    NOTES_FILE,
    absolute,
    files_below,
    first_saved_after,
    is_scratch,
    modified_time,
    repository_of,
    stamp,
)
from evalglass_tui.files.reading import code_digest
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import SettingsFile, SettingsRecord, merged_settings


def files_named(settings: SettingsFile, patterns: Iterable[str], runs: Collection[Path] = ()) -> list[Path]:
    """Returns the files that some patterns match, and those in a folder that one names.

    The files of the `runs` and our own are left out. A pattern that asks for no suffix, such as `**`, also leaves out
    what lies with those runs, since that may be the next.
    """
    like_a_run = {(run.parent, run.suffix) for run in runs}
    run_folders = {run.parent for run in runs} - {settings.folder}

    def is_ours(file: Path) -> bool:
        return (
            file in runs
            or file == settings.path
            or file.name == NOTES_FILE
            or file.parent == settings.folder / BASELINES
        )

    def is_among_runs(file: Path) -> bool:
        return file.parent in run_folders or (file.parent, file.suffix) in like_a_run

    files = (
        file
        for pattern in patterns
        for file in _matches(settings, pattern)
        if not is_ours(file) and (pattern.endswith(file.suffix or file.name) or not is_among_runs(file))
    )
    return list(dict.fromkeys(files))


def _matches(settings: SettingsFile, pattern: str) -> list[Path]:
    top = repository_of(settings.folder)
    place = "table" if pattern in settings.table.files else "review"
    if not absolute(settings.folder / pattern).is_relative_to(top):
        raise InputError(settings.path, f"{pattern} leads outside {top}", place)

    def found() -> Iterator[Path]:
        if os.path.isdir(settings.folder / pattern):  # noqa: PTH112
            yield from files_below(absolute(settings.folder / pattern))
        for name in glob.iglob(pattern, root_dir=settings.folder, recursive=True):  # noqa: PTH207
            path = absolute(settings.folder / name)
            is_left_over = "*" in pattern and any(map(is_scratch, set(Path(name).parts) - set(Path(pattern).parts)))
            if path.is_file() and not is_left_over:
                yield path

    files = sorted(islice(found(), limits.NAMED_FILES + 1))
    if len(files) > limits.NAMED_FILES:
        raise InputError(settings.path, f"{pattern} matches more than the limit of {limits.NAMED_FILES:,} files", place)
    return files


def relative_name(settings: SettingsFile, path: Path) -> str:
    """Returns a path as the settings would name it."""
    return Path(os.path.relpath(path, settings.folder)).as_posix()


def saved_after(run: Run, settings: SettingsFile, patterns: Iterable[str]) -> str:
    """Returns the name of a file that the patterns match and that was saved after a run, or "" if there is none."""
    written = run.written or modified_time(run.path) or 0
    newer = first_saved_after(written, files_named(settings, patterns, [run.path]), settings.path)
    return relative_name(settings, newer) if newer else ""


def names_of_files(run: Run, settings: SettingsFile, patterns: Iterable[str]) -> list[str]:
    """Returns the names of the files that some patterns match today."""
    return [relative_name(settings, file) for file in files_named(settings, patterns, [run.path])]


def scoring_digests(run: Run, settings: SettingsFile) -> dict[str, str]:
    """Returns the digests that the files which decide a run's scores have today."""
    names = sorted(names_of_files(run, settings, settings.review.scoring))
    return {name: code_digest(settings.folder / name) for name in names}


def with_named_files(inputs: RunInputs, run: Run) -> RunInputs:
    """Returns the inputs of a run that has just been made, with today's state of the files that the settings name."""
    settings = run.settings_file
    if settings is None:
        return inputs
    stamps = [stamp(file) for file in files_named(settings, settings.review.application, [run.path])]
    application = inputs.application and f"{inputs.application} {stamps}"
    return replace(inputs, application=application, settings=settings_record(run, settings))


def settings_record(run: Run, settings: SettingsFile | None) -> SettingsRecord:
    """Returns what some settings hold a run to, with today's digests of the files that score it."""
    if settings is None:
        return SettingsRecord()
    tables = {name: settings.tables_for(run.series_names, metric) for name, metric in run.metrics.items()}
    metrics = {name: merged_settings(own) for name, own in tables.items() if own}
    digests = scoring_digests(run, settings)
    modules = parse_modules([settings.folder / name for name in digests])
    meanings = {name: meaning_of(modules[path].body) for name in digests if (path := settings.folder / name) in modules}
    return SettingsRecord(metrics=metrics, review=settings.review, scoring_files=digests, meanings=meanings)
