"""Reads evalglass.yaml with its calibration and rubric files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import real
from evalglass_tui.files.reading import TOO_DEEP, read_json, read_text, validate
from evalglass_tui.formats.evalglass.rules.authority import effective_gating
from evalglass_tui.formats.evalglass.rules.fingerprints import config_digests, digest
from evalglass_tui.formats.evalglass.schema.config import Calibration, Config, Project


def project_root(config: Path) -> Path:
    return real(config).parent if config.is_symlink() else config.parent


def read_project(path: Path) -> Project:
    settings = _read_yaml(path)
    config = validate(Config, settings, path)
    root = project_root(path)
    adapter = config.judge.adapter if config.judge else "fake"
    gating, rubrics, problems = {}, {}, []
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
