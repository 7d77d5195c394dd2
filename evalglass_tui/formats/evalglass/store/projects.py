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


def project_root(config: Path) -> Path:
    return real(config).parent if config.is_symlink() else config.parent


def read_project(path: Path) -> Project:
    settings = _read_yaml(path)
    config = validate(Config, settings, path)
    root = project_root(path)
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
                rubrics[spec.name] = read_text(root / spec.rubric.path, encoding="utf-8")  # its digest covers a BOM
        except InputError as error:
            problems.append(str(error))
    try:
        digests = config_digests(config, gating, rubrics)
    except (TypeError, ValueError):
        raise InputError(path, "params, profile or options hold keys that cannot be written as JSON") from None
    return Project(path, root, config, settings, gating, digests, tuple(dict.fromkeys(problems)))


def as_read_by(project: Project, framework: str | None) -> Project:
    """The project as the release with this fingerprint saw it: 0.1.0 did not tell a fake judge from a real one."""
    if framework != digest("evalglass@0.1.0"):
        return project
    gating = {name: replace(fields, judge_capability=None) for name, fields in project.gating.items()}
    return replace(project, gating=gating, digests=project.digests | config_digests(project.config, gating, {}))


def _read_yaml(path: Path) -> Any:
    """`yaml.safe_load` in its two steps, so that aliases can be measured before they are expanded."""
    text = read_text(path, limits.CONFIG_BYTES)
    try:
        loader = yaml.SafeLoader(text)
        node = loader.get_single_node()
        if node is None:
            raise InputError(path, "the file is empty")
        size, depth = _extent(node, {})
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
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three: a value unlike its tag
        raise InputError(path, f"not YAML: {str(error).splitlines()[0]}") from None


def _extent(node: yaml.Node, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """How many values a node expands to, counting long text as several, and how deep they go."""
    if id(node) not in known:
        if isinstance(node, yaml.ScalarNode):
            known[id(node)] = 1 + len(node.value) // 100, 0
        else:
            children = (
                [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value
            )
            extents = [_extent(child, known) for child in children]
            known[id(node)] = 1 + sum(size for size, _ in extents), 1 + max((depth for _, depth in extents), default=0)
    return known[id(node)]
