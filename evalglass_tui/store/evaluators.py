"""The files that a metric's evaluator is made of. They are read, never run."""

import codecs
import hashlib
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from evalglass_tui.model.config import MetricSpec, Project
from evalglass_tui.store.files import entries, is_inside, read_bytes
from evalglass_tui.store.layout import OUR_FOLDER

_MOST_HELPERS = 2000
_SCRATCH_ENDINGS = ("~", ".pyc", ".swp", ".swx", ".tmp", ".bak", ".orig")


def is_builtin(spec: MetricSpec) -> bool:
    return ":" not in spec.evaluator_ref


def own_file(project: Project, spec: MetricSpec) -> Path | None:
    name = spec.evaluator_ref.rpartition(":")[0]
    return project.root / name if name.endswith(".py") else None


def evaluator_files(project: Project, spec: MetricSpec) -> list[Path]:
    """Its own file, then whatever lies with it and could be a helper. Other metrics' evaluators are among those."""
    own = own_file(project, spec)
    if own is None:
        return []
    shared = [project.root, project.reports, *(project.root / source.path for source in project.config.sources)]
    if any(is_inside(path, own.parent) for path in shared):
        beside: Iterator[Path] = (
            path for path in entries(own.parent) if path.suffix == ".py" and not is_scratch(path.name)
        )
    else:
        beside = files_below(own.parent)
    return [own, *(path for path in islice(beside, _MOST_HELPERS) if path != own)]


def files_below(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if not is_scratch(name))
        yield from (Path(folder, name) for name in sorted(files) if not is_scratch(name))


def is_scratch(name: str) -> bool:
    """What Python, editors and tools leave lying about. Vim probes a folder with a file called 4913."""
    known = name in ("__pycache__", "node_modules", "4913", OUR_FOLDER)
    return known or name.startswith((".", "#")) or name.endswith(_SCRATCH_ENDINGS)


def read_code(path: Path) -> bytes:
    """The same on every checkout, whatever its line ends."""
    return read_bytes(path).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")


def code_digest(path: Path) -> str:
    return hashlib.sha256(read_code(path)).hexdigest()
