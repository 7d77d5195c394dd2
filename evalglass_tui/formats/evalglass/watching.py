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
from evalglass_tui.files.paths import BASELINES, Stamp, absolute, stamp
from evalglass_tui.files.reading import file_digest
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.base import Command, RunText, WatchedProject
from evalglass_tui.formats.evalglass.review.capture import RunContext, capture
from evalglass_tui.formats.evalglass.review.context import context_key, context_objects, examples_of, has_context
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.code_files import CODE_SUFFIXES
from evalglass_tui.formats.evalglass.store.discovery import latest_ref, locate
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles
from evalglass_tui.formats.evalglass.store.history import records_in
from evalglass_tui.formats.evalglass.store.layout import USUAL_PROJECT, VENDORED
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.record import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run

_SHOW_TRACEBACKS = "--debug"
_PYTHONS = ("python", "python3", "python3.14", "python3.13", "python3.12")

CONTEXT_BYTES = 256 << 20
"""The most space that saved contexts may take, not counting the protected ones."""


def watched_project(project: Project) -> WatchedProject:
    """Returns the files and folders of a project that watch mode follows."""
    specs = project.config.metrics
    files = ProjectFiles(project)
    reports = absolute(project.reports)
    datasets = [project.root / source.path for source in project.config.sources]
    calibrations_and_rubrics = [
        project.root / name for spec in specs for name in (spec.calibration, spec.rubric and spec.rubric.path) if name
    ]
    scoring_files = [path for spec in specs for path in files.scoring_files(spec)]
    used = [*scoring_files, *files.application]
    evaluator_files = filter(None, map(project.evaluator_file, specs))
    evaluator_folders = {file.parent for file in evaluator_files} - {absolute(project.root)}
    code = [path for path in used if path.suffix in CODE_SUFFIXES or path.parent in evaluator_folders]
    return WatchedProject(
        root=project.root,
        runs=list(map(latest_ref, records_in(reports))),
        inputs=[*datasets, *calibrations_and_rubrics, *code],
        possible_outputs=used,
        datasets=datasets,
        runs_folder=reports,
        baseline_files=(project.baseline_file, receipt_path(project.baseline_file)),
    )


def runner_command(config: Path) -> Command:
    """Returns the command that runs a config, or raises UserError if there is no runner.

    It uses the vendored runner if the project has one, or else the installed one. They are not interchangeable.
    """
    root = config.parent
    folder = root.parent if root.name == USUAL_PROJECT else root
    arguments = ["run", "--config", os.path.relpath(config, folder), _SHOW_TRACEBACKS]
    if (root / VENDORED).is_dir():
        invocation = shlex.join([_recent_python(), "-m", f"{VENDORED}.harness.cli", *arguments])
        python_path = shlex.quote(os.path.relpath(root, folder))
        return Command(f"PYTHONPATH={python_path} {invocation}", folder, _SHOW_TRACEBACKS)
    if not shutil.which("evalglass"):
        raise UserError(f"evalglass is not on the PATH, and there is no {root / VENDORED}. Use watch --exec COMMAND.")
    return Command(shlex.join(["evalglass", *arguments]), folder, _SHOW_TRACEBACKS)


def _recent_python() -> str:
    """Returns the name of a Python on the PATH that is 3.12 or later. Raises UserError if there is none."""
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
    return RunText(context.examples, partial(_save_and_prune, context), inputs=context.inputs)


def _save_and_prune(context: RunContext, pinned: str | None) -> None:
    """Saves a run's context, and prunes older ones except those of the baselines and of the `pinned` identity.

    A baseline's context is not replaced either, since a rerun with edited gold can give the same record.
    """
    state = StateFolder(context.project.root)
    projects = Projects()
    siblings = (projects.read(path).project for path in projects.configs_in(state.root))
    baseline_files = {project.baseline for project in (context.project, *siblings) if project and project.baseline}
    baseline_files |= set((state.root / BASELINES).glob("*.json"))
    baseline_keys = {key for file in baseline_files for key in _context_keys(file, stamp(file))}
    for entry in read_log(state):
        baseline_keys.update(filter(None, (entry.identity, entry.previous)))
    if not (context.run.identity in baseline_keys and has_context(context.run)):
        context.save()
    protected = {*baseline_keys, pinned} if pinned else baseline_keys
    _prune(state, protected, limits.ITERATIONS_KEPT, CONTEXT_BYTES)


@lru_cache(maxsize=32)
def _context_keys(baseline: Path, _: Stamp | None) -> tuple[str, ...]:
    """Returns the keys under which a baseline's context may be saved. The stamp only serves as a key of the cache."""
    cache = RunCache()
    keys = []
    with suppress(InputError):
        keys.append(file_digest(baseline))
        keys.append(context_key(open_run(locate(absolute(baseline), cache.projects), cache)))
    return tuple(keys)


def _prune(state: StateFolder, protected: Collection[str], most_contexts: int, most_bytes: int) -> None:
    """Deletes saved contexts, keeping the protected ones and the newest others that fit within both limits.

    Objects that no remaining context needs go too. A context that cannot be read stops all pruning.
    """
    with suppress(UserError, OSError):
        contexts = state.digests_in("contexts")
        objects = state.digests_in("objects")
        objects_by_context = {identity: context_objects(state, identity) & objects.keys() for identity in contexts}
        protected_contexts = objects_by_context.keys() & protected
        needed = {digest for identity in protected_contexts for digest in objects_by_context[identity]}
        size = 0
        newest_first = sorted(contexts.keys() - protected, key=lambda identity: -contexts[identity].stat().st_mtime_ns)
        for place, identity in enumerate(newest_first):
            size += sum(objects[digest].stat().st_size for digest in objects_by_context[identity] - needed)
            if place < most_contexts and size <= most_bytes:
                needed |= objects_by_context[identity]
            else:
                contexts[identity].unlink()
        named_by_a_context = {digest for used in objects_by_context.values() for digest in used}
        for digest in objects.keys() - needed:
            # A recent object that no context names is spared, since a promotion may be about to name it.
            if digest in named_by_a_context or time.time() - objects[digest].stat().st_mtime > 60:
                objects[digest].unlink()
