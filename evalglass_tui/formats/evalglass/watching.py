"""What watch mode needs of an EvalGlass project: its files, its command, and the saved text of its runs."""

import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.baseline.baseline_file import read_log
from evalglass_tui.baseline.receipt import receipt_path
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import Stamp, absolute, stamp
from evalglass_tui.files.reading import file_digest
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.base import Command, RunText, WatchedProject
from evalglass_tui.formats.evalglass.review.capture import RunContext, capture
from evalglass_tui.formats.evalglass.review.context import context_key, examples_of, has_context, objects_of
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.code_files import CODE_SUFFIXES
from evalglass_tui.formats.evalglass.store.discovery import latest_ref, locate
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles
from evalglass_tui.formats.evalglass.store.history import latest_in
from evalglass_tui.formats.evalglass.store.layout import BASELINES, USUAL_PROJECT, VENDORED
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.record import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run

_SHOW_TRACEBACKS = "--debug"
_PYTHONS = ("python", "python3", "python3.14", "python3.13", "python3.12")

CONTEXT_BYTES = 256 << 20


def watched_project(project: Project) -> WatchedProject:
    specs = project.config.metrics
    files = ProjectFiles(project)
    reports = absolute(project.reports)
    datasets = [project.root / source.path for source in project.config.sources]
    named = [name for spec in specs for name in (spec.calibration, spec.rubric and spec.rubric.path) if name]
    used = [*(path for spec in specs for path in files.scoring(spec)), *files.application]
    folders = {own.parent for spec in specs if (own := project.evaluator_file(spec))} - {absolute(project.root)}
    code = [path for path in used if path.suffix in CODE_SUFFIXES or path.parent in folders]
    return WatchedProject(
        root=project.root,
        runs=list(map(latest_ref, latest_in(reports))),
        inputs=[*datasets, *(project.root / name for name in named), *code],
        possible_outputs=used,
        datasets=datasets,
        runs_folder=reports,
        baseline_files=(project.baseline_file, receipt_path(project.baseline_file)),
    )


def runner_command(config: Path) -> Command:
    """The vendored runner if the project has one, or else the installed one. They are not interchangeable."""
    root = config.parent
    folder = root.parent if root.name == USUAL_PROJECT else root
    arguments = ["run", "--config", os.path.relpath(config, folder), _SHOW_TRACEBACKS]
    if (root / VENDORED).is_dir():
        module = shlex.join([_recent_python(), "-m", f"{VENDORED}.harness.cli", *arguments])
        return Command(f"PYTHONPATH={shlex.quote(os.path.relpath(root, folder))} {module}", folder, _SHOW_TRACEBACKS)
    if not shutil.which("evalglass"):
        raise UserError(f"evalglass is not on the PATH, and there is no {root / VENDORED}. Use watch --exec COMMAND.")
    return Command(shlex.join(["evalglass", *arguments]), folder, _SHOW_TRACEBACKS)


def _recent_python() -> str:
    for name in filter(shutil.which, _PYTHONS):
        probe = [name, "-I", "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0:
            return name
    raise UserError("The vendored runner needs Python 3.12 or later on the PATH. Or use watch --exec COMMAND.")


def captured_text(run: EvalGlassRun) -> RunText:
    """Returns a new run's text with the step that saves it, or else with the reason why it cannot be saved."""
    try:
        context = capture(run)
    except UserError as error:
        return RunText(examples_of(run), why_unsaved=str(error))
    return RunText(context.examples, partial(keep, context), inputs=context.inputs)


def keep(context: RunContext, pinned: str | None) -> None:
    """A baseline's context is neither pruned nor replaced: a rerun with edited gold can give the same record."""
    state = StateFolder(context.project.root)
    projects = Projects()
    configs = (projects.read(path).project for path in projects.configs_in(state.root))
    files = {project.baseline for project in (context.project, *configs) if project and project.baseline}
    files |= set((state.root / BASELINES).glob("*.json"))
    baselines = {key for file in files for key in _context_keys(file, stamp(file))}
    baselines |= {identity for entry in read_log(state) for identity in (entry.identity, entry.previous) if identity}
    if not (context.run.identity in baselines and has_context(context.run)):
        context.save()
    _prune(state, {*baselines, *filter(None, [pinned])}, limits.ITERATIONS_KEPT, CONTEXT_BYTES)


@lru_cache(maxsize=32)
def _context_keys(baseline: Path, _: Stamp | None) -> tuple[str, ...]:
    cache = RunCache()
    keys = []
    with suppress(InputError):
        keys.append(file_digest(baseline))
        keys.append(context_key(open_run(locate(absolute(baseline), cache.projects), cache)))
    return tuple(keys)


def _prune(state: StateFolder, protected: Collection[str], most: int, most_bytes: int) -> None:
    """Keep the protected contexts, and the newest others that fit. A context that cannot be read stops all pruning."""
    with suppress(UserError, OSError):
        files, objects = state.digests_in("contexts"), state.digests_in("objects")
        uses = {identity: objects_of(state, identity) & objects.keys() for identity in files}
        needed = {digest for identity in uses.keys() & protected for digest in uses[identity]}
        size = 0
        others = sorted(files.keys() - protected, key=lambda identity: -files[identity].stat().st_mtime_ns)
        for place, identity in enumerate(others):
            size += sum(objects[digest].stat().st_size for digest in uses[identity] - needed)
            if place < most and size <= most_bytes:
                needed |= uses[identity]
            else:
                files[identity].unlink()
        released = {digest for used in uses.values() for digest in used}
        for digest in objects.keys() - needed:
            # A young object that no context names may be one that a promotion is about to name.
            if digest in released or time.time() - objects[digest].stat().st_mtime > 60:
                objects[digest].unlink()
