"""Finds the config that a run was made with."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import CONFIG_SUFFIXES, entries, exists
from evalglass_tui.files.reading import read_text
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.config_file import as_read_by, project_root, read_project
from evalglass_tui.formats.evalglass.store.layout import CONFIG, USUAL_PROJECT


class Lookup(NamedTuple):
    project: Project | None
    problem: str = ""
    """Why there is none."""
    root: Path | None = None
    """The project's folder, which is known even while its config cannot be read. None if there is no config."""


class Projects:
    """Reads each config once, so make a new one to see edits."""

    def __init__(self, config: Path | None = None) -> None:
        self.chosen = config.absolute() if config else None
        self._read: dict[Path, Lookup] = {}
        self._in_folder: dict[Path, list[Path]] = {}

    def read(self, path: Path) -> Lookup:
        if path not in self._read:
            try:
                self._read[path] = Lookup(read_project(path), root=project_root(path))
            except InputError as error:
                self._read[path] = Lookup(None, str(error), project_root(path) if exists(path) else None)
        return self._read[path]

    def configs_in(self, folder: Path) -> list[Path]:
        """evalglass.yaml, then any other YAML file that names an evaluator."""
        if folder not in self._in_folder:
            found = [p for p in entries(folder) if p.name == CONFIG or _names_an_evaluator(p)]
            self._in_folder[folder] = sorted(found, key=lambda path: path.name != CONFIG)
        return self._in_folder[folder]

    def above(self, folder: Path) -> Iterator[Path]:
        """Configs from a folder upwards, nearest first, as far as an evalglass.yaml or the top of the repository."""
        if self.chosen:
            yield self.chosen
            return
        for ancestor in (folder, *folder.parents):
            yield from self.configs_in(ancestor)
            if exists(ancestor / CONFIG):
                return
            yield from self.configs_in(ancestor / USUAL_PROJECT)
            if exists(ancestor / ".git"):
                return

    def nearest(self, folder: Path) -> Project | None:
        return next((project for path in self.above(folder) if (project := self.read(path).project)), None)

    def for_run(self, record: Path, dimensions: Mapping[str, str]) -> Lookup:
        """The candidate that rebuilds the run's `config` digest, or else the closest match."""

        def matches(project: Project) -> set[str]:
            return {name for name, digest in project.digests.items() if dimensions.get(name) == digest}

        def is_default(path: Path) -> bool:
            return path == self.chosen or (path.name == CONFIG and path.parent in record.parents)

        lookups = {path: self.read(path) for path in self.above(record.parent)}
        usable = [
            as_read_by(project, dimensions.get("framework"))
            for path, (project, _, _) in lookups.items()
            if project and (is_default(path) or matches(project) & {"config", "metric_spec"})
        ]
        if usable:
            closest = max(usable, key=lambda project: ("config" in matches(project), len(matches(project))))
            return Lookup(closest, root=closest.root)
        broken = (lookup for lookup in lookups.values() if lookup.problem)
        return next(broken, Lookup(None, f"no {CONFIG} was found above the run; name one with --config"))


def _names_an_evaluator(path: Path) -> bool:
    try:
        return path.suffix in CONFIG_SUFFIXES and "evaluator_ref" in read_text(path, limits.CONFIG_BYTES)
    except InputError:
        return False
