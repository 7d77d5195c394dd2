"""The files that the settings name, as those that score a run or those of the application."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.errors import InputError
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
from evalglass_tui.model.settings import SettingsFile, SettingsRecord


def files_named(settings: SettingsFile, patterns: Iterable[str], runs: Iterable[Path] = ()) -> list[Path]:
    """Returns the files that some patterns match, and those in a folder that one names.

    Our own files are left out, and so are those that lie beside one of the `runs` and have its suffix.
    """
    like_a_run = {(run.parent, run.suffix) for run in runs}
    files = (file for pattern in patterns for file in _matches(settings, pattern))
    return [
        file
        for file in dict.fromkeys(files)
        if file != settings.path
        and file.name != NOTES_FILE
        and file.parent != settings.folder / BASELINES
        and (file.parent, file.suffix) not in like_a_run
    ]


def _matches(settings: SettingsFile, pattern: str) -> list[Path]:
    top = repository_of(settings.folder)
    if not absolute(settings.folder / pattern).is_relative_to(top):
        raise InputError(settings.path, f"{pattern} leads outside {top}", "review")

    def found() -> Iterator[Path]:
        if (settings.folder / pattern).is_dir():
            yield from files_below(absolute(settings.folder / pattern))
        for name in glob.iglob(pattern, root_dir=settings.folder, recursive=True):  # noqa: PTH207
            path = absolute(settings.folder / name)
            is_left_over = "*" in pattern and any(map(is_scratch, set(Path(name).parts) - set(Path(pattern).parts)))
            if path.is_file() and not is_left_over:
                yield path

    files = sorted(islice(found(), limits.NAMED_FILES + 1))
    if len(files) > limits.NAMED_FILES:
        raise InputError(
            settings.path, f"{pattern} matches more than the limit of {limits.NAMED_FILES:,} files", "review"
        )
    return files


def relative_name(settings: SettingsFile, path: Path) -> str:
    """Returns a path as the settings would name it."""
    return Path(os.path.relpath(path, settings.folder)).as_posix()


def saved_after(run: Run, settings: SettingsFile, patterns: Iterable[str]) -> str:
    """Returns the name of a file that the patterns match and that was saved after a run, or "" if there is none."""
    written = run.written or modified_time(run.path) or 0
    newer = first_saved_after(written, files_named(settings, patterns, [run.path]), settings.path)
    return relative_name(settings, newer) if newer else ""


def scoring_digests(run: Run, settings: SettingsFile) -> dict[str, dict[str, str]]:
    """Returns, by pattern, the digests that the files which decide a run's scores have today."""
    return {
        pattern: {
            relative_name(settings, file): code_digest(file) for file in files_named(settings, [pattern], [run.path])
        }
        for pattern in settings.review.scoring
    }


def with_named_files(inputs: RunInputs, run: Run) -> RunInputs:
    """Returns the inputs of a run that has just been made, with today's state of the files that the settings name."""
    settings = run.settings_file
    if settings is None:
        return inputs
    stamps = [stamp(file) for file in files_named(settings, settings.review.application, [run.path])]
    application = inputs.application and f"{inputs.application} {stamps}"
    return replace(
        inputs, application=application, settings=SettingsRecord(scoring_files=scoring_digests(run, settings))
    )
