"""What watch mode needs of an EvalGlass project: the files that a run is made from, and the command that makes it."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from evalglass_tui.baseline.receipt import receipt_path
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute
from evalglass_tui.formats.base import Command, WatchedProject
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.code_files import CODE_SUFFIXES
from evalglass_tui.formats.evalglass.store.discovery import latest_ref
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles
from evalglass_tui.formats.evalglass.store.history import latest_in
from evalglass_tui.formats.evalglass.store.layout import USUAL_PROJECT, VENDORED

_SHOW_TRACEBACKS = "--debug"
_PYTHONS = ("python", "python3", "python3.14", "python3.13", "python3.12")


def watched_project(project: Project) -> WatchedProject:
    specs, files, reports = project.config.metrics, ProjectFiles(project), absolute(project.reports)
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
