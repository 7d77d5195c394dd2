"""Finds the config that a run was made with, and reads it with its calibration and rubric files."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import CONFIG_SUFFIXES, entries, exists, real
from evalglass_tui.files.reading import TOO_DEEP, read_json, read_text, validate
from evalglass_tui.formats.evalglass.rules.authority import effective_gating
from evalglass_tui.formats.evalglass.rules.fingerprints import config_digests, digest
from evalglass_tui.formats.evalglass.schema.config import Calibration, Config, Project
from evalglass_tui.formats.evalglass.store.layout import CONFIG, USUAL_PROJECT


class ProjectLookup(NamedTuple):
    """The outcome of looking for a project: the project, or why there is none."""

    project: Project | None
    problem: str = ""
    """Why there is no project."""
    root: Path | None = None
    """The project's folder, which is known even while its config cannot be read. None if there is no config."""


class Projects:
    """A cache of projects. It reads each config once, so make a new one to see edits."""

    def __init__(self, config: Path | None = None) -> None:
        self.chosen_config = config.absolute() if config else None
        self._lookups: dict[Path, ProjectLookup] = {}
        self._configs_by_folder: dict[Path, list[Path]] = {}

    def read(self, path: Path) -> ProjectLookup:
        if path not in self._lookups:
            try:
                self._lookups[path] = ProjectLookup(_read_project(path), root=_project_root(path))
            except InputError as error:
                self._lookups[path] = ProjectLookup(None, str(error), _project_root(path) if exists(path) else None)
        return self._lookups[path]

    def configs_in(self, folder: Path) -> list[Path]:
        """Returns the configs in a folder: evalglass.yaml, then any other YAML file that names an evaluator."""
        if folder not in self._configs_by_folder:
            configs = [entry for entry in entries(folder) if entry.name == CONFIG or _names_an_evaluator(entry)]
            self._configs_by_folder[folder] = sorted(configs, key=lambda path: path.name != CONFIG)
        return self._configs_by_folder[folder]

    def configs_above(self, folder: Path) -> Iterator[Path]:
        """Yields the configs from a folder upwards, nearest first, or only the user's config if one was named.

        It stops at an evalglass.yaml or at the top of the repository.
        """
        if self.chosen_config:
            yield self.chosen_config
            return
        for ancestor in (folder, *folder.parents):
            yield from self.configs_in(ancestor)
            if exists(ancestor / CONFIG):
                return
            yield from self.configs_in(ancestor / USUAL_PROJECT)
            if exists(ancestor / ".git"):
                return

    def nearest(self, folder: Path) -> Project | None:
        """Returns the project of the nearest readable config at or above a folder."""
        for path in self.configs_above(folder):
            if project := self.read(path).project:
                return project
        return None

    def for_run(self, record: Path, dimensions: Mapping[str, str]) -> ProjectLookup:
        """Returns a run's project: the one that rebuilds its `config` digest, or else the closest match."""

        def matching_dimensions(project: Project) -> set[str]:
            return {name for name, digest in project.digests.items() if dimensions.get(name) == digest}

        def closeness(project: Project) -> tuple[bool, int]:
            matching = matching_dimensions(project)
            return "config" in matching, len(matching)

        def is_default(path: Path) -> bool:
            return path == self.chosen_config or (path.name == CONFIG and path.parent in record.parents)

        lookups = {path: self.read(path) for path in self.configs_above(record.parent)}
        usable = [
            _as_read_by_release(project, dimensions.get("framework"))
            for path, (project, _, _) in lookups.items()
            if project and (is_default(path) or matching_dimensions(project) & {"config", "metric_spec"})
        ]
        if usable:
            closest = max(usable, key=closeness)
            return ProjectLookup(closest, root=closest.root)
        broken = (lookup for lookup in lookups.values() if lookup.problem)
        return next(broken, ProjectLookup(None, f"no {CONFIG} was found above the run; name one with --config"))


def _names_an_evaluator(path: Path) -> bool:
    try:
        return path.suffix in CONFIG_SUFFIXES and "evaluator_ref" in read_text(path, limits.CONFIG_BYTES)
    except InputError:
        return False


def _project_root(config: Path) -> Path:
    """Returns the folder to which a config's paths are relative: its own or, if it is a link, that of its target."""
    return real(config).parent if config.is_symlink() else config.parent


def _read_project(path: Path) -> Project:
    """Reads a config with its calibration and rubric files. Raises InputError if the config itself is unusable."""
    settings = _read_yaml(path)
    config = validate(Config, settings, path)
    root = _project_root(path)
    adapter = config.judge.adapter if config.judge else "fake"
    gating = {}
    rubrics = {}
    problems = []
    for spec in config.metrics:
        try:
            calibration = None
            if spec.calibration:
                file = root / spec.calibration
                calibration = validate(Calibration, read_json(file), file)
            gating[spec.name] = effective_gating(spec, calibration, adapter)
            if spec.rubric:
                # A BOM is not stripped, since the rubric's digest covers it.
                rubrics[spec.name] = read_text(root / spec.rubric.path, encoding="utf-8")
        except InputError as error:
            problems.append(str(error))
    try:
        digests = config_digests(config, gating, rubrics)
    except (TypeError, ValueError):
        raise InputError(path, "params, profile or options hold keys that cannot be written as JSON") from None
    return Project(path, root, config, settings, gating, digests, tuple(dict.fromkeys(problems)), rubrics)


def _as_read_by_release(project: Project, framework: str | None) -> Project:
    """Returns the project as the EvalGlass release with this fingerprint saw it.

    Release 0.1.0 did not tell a fake judge from a real one.
    """
    if framework != digest("evalglass@0.1.0"):
        return project
    gating = {name: replace(fields, judge_capability=None) for name, fields in project.gating.items()}
    return replace(project, gating=gating, digests=project.digests | config_digests(project.config, gating, {}))


def _read_yaml(path: Path) -> Any:
    """Parses a YAML file within the limits on size and depth, or raises InputError.

    It is `yaml.safe_load` in its two steps, so that aliases can be measured before they are expanded.
    """
    text = read_text(path, limits.CONFIG_BYTES)
    try:
        loader = yaml.SafeLoader(text)
        node = loader.get_single_node()
        if node is None:
            raise InputError(path, "the file is empty")
        size, depth = _size_and_depth(node, {})
        if size > limits.YAML_NODES:
            raise InputError(path, f"its aliases expand to more than the limit of {limits.YAML_NODES:,} values")
        if depth > limits.NESTING:
            raise InputError(path, TOO_DEEP)
        return loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(path, f"not YAML: {error.problem}", place) from None
    except RecursionError:
        raise InputError(path, f"{TOO_DEEP}, or an alias holds itself") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        # PyYAML raises the last three for a value that does not fit its tag.
        raise InputError(path, f"not YAML: {str(error).splitlines()[0]}") from None


def _size_and_depth(node: yaml.Node, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Returns how many values a node expands to, counting long text as several, and how deep they go.

    `known` remembers the nodes that have been measured, so that an alias costs nothing to measure again.
    """
    if id(node) not in known:
        if isinstance(node, yaml.ScalarNode):
            known[id(node)] = 1 + len(node.value) // 100, 0
        else:
            children = node.value
            if isinstance(node, yaml.MappingNode):
                children = [part for pair in node.value for part in pair]
            extents = [_size_and_depth(child, known) for child in children]
            total_size = sum(size for size, _ in extents)
            deepest = max((depth for _, depth in extents), default=0)
            known[id(node)] = 1 + total_size, 1 + deepest
    return known[id(node)]
