"""What is watched: the runs at or below a path, and the files that they are made from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import Stamp, absolute, exists, real, stamp
from evalglass_tui.model.config import Project
from evalglass_tui.review.receipt import receipt_path
from evalglass_tui.store.code_files import CODE_SUFFIXES, files_below
from evalglass_tui.store.discovery import places_below
from evalglass_tui.store.evaluators import ProjectFiles, own_file
from evalglass_tui.store.history import latest_in
from evalglass_tui.store.layout import CONFIG_SUFFIXES, EVALUATION, RECORD, SEALED_FILES, TRIAL_FILES, TRIAL_FOLDERS
from evalglass_tui.store.projects import Projects
from evalglass_tui.store.seal import folder_stamp
from evalglass_tui.store.trials import trial_stamp

Stamps = tuple[Stamp | None, ...]
_SEARCH_SECONDS = 3
_MOST_ALSO = 20_000


@dataclass(frozen=True)
class FileSnapshot:
    """The files at one moment."""

    runs: dict[Path, Stamps]
    """By record file, or a trial's evaluation.json."""
    inputs: dict[Path, Stamp | None]
    config: Path | None
    baseline: Stamp | None
    folders: dict[Path, int]
    """Where a change to any of this would show, with inodes."""
    possible_outputs: frozenset[Path]
    """Inputs only because a script or a command names them. It may as well write them as read them."""


class WatchScope:
    def __init__(
        self, top: Path, config: Path | None = None, also: Sequence[Path] = (), ignored: Sequence[Path] = ()
    ) -> None:
        top, self.chosen = absolute(top), config
        self.top = top.parent if top.name in (*SEALED_FILES, *TRIAL_FILES) or top.suffix in CONFIG_SUFFIXES else top
        self._also, self._ignored = list(map(absolute, also)), list(map(absolute, ignored))
        self.configs: list[Path] = []
        self.project: Project | None = None
        """As its config last read well."""
        self.in_use: Path | None = None
        """The config of the run on show."""
        self._read_at: tuple[Path, Stamp | None] | None = None
        self._records: list[Path] = []
        self._search_due = 0.0

    def check(self) -> None:
        """Raises UserError for a path that no run will ever appear in."""
        self.snapshot()
        if missing := [path for path in (self._also if self.configs else (*self._also, self.top)) if not exists(path)]:
            raise UserError(f"{missing[0]}: no such file or folder")

    def snapshot(self) -> FileSnapshot:
        if time.monotonic() > self._search_due:
            self._search()
        config = self.in_use or next(iter(self.configs), None)
        if config and self._read_at != (config, stamp(config)):
            self._read_at = config, stamp(config)
            self.project = Projects().read(config).project or self.project
        trials = [path for path in self._records if path.name == EVALUATION]
        reports = {record.parent.parent for record in self._records if record.name == RECORD}
        reports |= {self.project.reports} if self.project else set()
        records = {*self._records, self.top / RECORD, *(r for folder in reports for r in latest_in(absolute(folder)))}
        whole_project = self.project is not None and self.project.config_path.is_relative_to(self.top)
        runs = {
            record: (trial_stamp if record.name == EVALUATION else folder_stamp)(record)
            for record in records
            if exists(record) and (whole_project or record.is_relative_to(self.top))
        }
        certain, possible_outputs = self._inputs(config, reports | {trial.parent for trial in trials})
        inputs = {path: stamp(path) for path in (*certain, *sorted(possible_outputs))}
        baseline = self.project.baseline_file if self.project else None
        watched = {self.top, *reports, *(path.parent for path in (*runs, *inputs, *filter(None, [baseline])))}
        watched |= {trial.with_name(name) for trial in trials for name in TRIAL_FOLDERS}
        folders = dict(map(_nearest_folder, watched))
        return FileSnapshot(runs, inputs, config, stamp(baseline) if baseline else None, folders, possible_outputs)

    def _search(self) -> None:
        began, projects = time.monotonic(), Projects(self.chosen)
        below, self._records = places_below(self.top, projects)
        found = [projects.chosen] if projects.chosen else below or list(projects.above(self.top))
        targets = {real(config) for config in found if not config.is_symlink()}
        self.configs = [config for config in found if not (config.is_symlink() and real(config) in targets)]
        took = time.monotonic() - began  # a small tree is searched again sooner than a large one
        self._search_due = time.monotonic() + max(_SEARCH_SECONDS if self.configs else 0, 20 * took)

    def _inputs(self, config: Path | None, reports: set[Path]) -> tuple[list[Path], frozenset[Path]]:
        """Those that are surely inputs, and the possible outputs."""
        project, used = self.project, list[Path]()
        paths = [real(config) if config.is_symlink() else config] if config else []
        if project:
            specs = project.config.metrics
            named = [source.path for source in project.config.sources]
            named += [name for spec in specs for name in (spec.calibration, spec.rubric and spec.rubric.path) if name]
            paths += [project.root / name for name in named]
            files = ProjectFiles(project)
            used = [*(path for spec in specs for path in files.scoring(spec)), *files.application]
            evaluator_folders = {own.parent for spec in specs if (own := own_file(project, spec))}
            evaluator_folders.discard(absolute(project.root))
            paths += [path for path in used if path.suffix in CODE_SUFFIXES or path.parent in evaluator_folders]
        baseline = [project.baseline_file, receipt_path(project.baseline_file)] if project else []
        output = [*self._ignored, *map(absolute, (*reports, *baseline))]
        for extra in self._also:
            below = islice(files_below(extra), _MOST_ALSO) if extra.is_dir() else [extra]
            paths += [path for path in below if not any(map(path.is_relative_to, output))]
        certain, others = (
            [path for path in map(absolute, group) if not any(map(path.is_relative_to, self._ignored))]
            for group in (paths, used)
        )
        return certain, frozenset(others).difference(certain)


def _nearest_folder(folder: Path) -> tuple[Path, int]:
    """A folder that does not exist yet is awaited in the one above it."""
    return next((above, found.inode) for above in (folder, *folder.parents) if (found := stamp(above)))
