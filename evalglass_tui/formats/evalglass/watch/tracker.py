"""Which files an EvalGlass run is made from, how to tell that it is finished, and the command that makes it."""

import os
import shlex
import shutil
import subprocess
from functools import partial
from pathlib import Path

from evalglass_tui.baseline.receipt import receipt_path
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import Stamp, absolute, exists, real, stamp
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.formats.evalglass.review.capture import capture
from evalglass_tui.formats.evalglass.review.context import examples_of
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.code_files import CODE_SUFFIXES
from evalglass_tui.formats.evalglass.store.discovery import configs_among, latest_ref
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles
from evalglass_tui.formats.evalglass.store.history import latest_in
from evalglass_tui.formats.evalglass.store.layout import MARKER, SEALED_FILES, USUAL_PROJECT, VENDORED
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.run_cache import RunCache
from evalglass_tui.formats.evalglass.verify.run import verify_run
from evalglass_tui.formats.evalglass.watch.retention import keep
from evalglass_tui.formats.tracker import Command, RunText, Tracker, WatchedProject
from evalglass_tui.model.ref import RunRef

_SHOW_TRACEBACKS = "--debug"
_PYTHONS = ("python", "python3", "python3.14", "python3.13", "python3.12")


class EvalGlassTracker(Tracker[EvalGlassRun]):
    def __init__(self, format: Format[EvalGlassRun]) -> None:
        super().__init__(format)
        self._read_at: tuple[Path, Stamp | None] | None = None
        self._project: Project | None = None
        """As its config last read well."""

    def files(self, ref: RunRef) -> list[Path]:
        return [ref.path.with_name(name) for name in SEALED_FILES]

    def may_be_finished(self, ref: RunRef) -> bool:
        return exists(ref.path.with_name(MARKER))

    def may_be_half_written(self, run: EvalGlassRun) -> bool:
        return any(check.status != "ok" for check in run.checks if check.check in ("seal", "scorecard_file"))

    def text_of(self, run: EvalGlassRun) -> RunText:
        try:
            context = capture(run)
        except UserError as error:
            return RunText(examples_of(run), None, str(error))
        return RunText(context.examples, partial(keep, context), inputs=context.inputs)

    def configs(self, search: Search) -> list[Path]:
        projects = Projects(self.format.config)
        below = [projects.chosen] if projects.chosen else configs_among(search.files, projects)
        found = below or list(projects.above(search.top))
        targets = {real(config) for config in found if not config.is_symlink()}
        return [config for config in found if not (config.is_symlink() and real(config) in targets)]

    def config_of(self, run: EvalGlassRun) -> Path | None:
        return run.project.config_path if run.project else None

    def project(self, config: Path) -> WatchedProject | None:
        if self._read_at != (config, stamp(config)):
            self._read_at, self._project = (config, stamp(config)), Projects().read(config).project or self._project
        if (project := self._project) is None:
            return None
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

    def verify_again(self, run: EvalGlassRun) -> EvalGlassRun:
        return verify_run(run.record, run.ref, RunCache(self.format.config))

    def own_command(self, config: Path) -> Command:
        """The vendored runner if the project has one, or else the installed one. They are not interchangeable."""
        root = config.parent
        folder = root.parent if root.name == USUAL_PROJECT else root
        arguments = ["run", "--config", os.path.relpath(config, folder), _SHOW_TRACEBACKS]
        if (root / VENDORED).is_dir():
            module = shlex.join([_recent_python(), "-m", f"{VENDORED}.harness.cli", *arguments])
            return Command(
                f"PYTHONPATH={shlex.quote(os.path.relpath(root, folder))} {module}", folder, _SHOW_TRACEBACKS
            )
        if not shutil.which("evalglass"):
            raise UserError(
                f"evalglass is not on the PATH, and there is no {root / VENDORED}. Use watch --exec COMMAND."
            )
        return Command(shlex.join(["evalglass", *arguments]), folder, _SHOW_TRACEBACKS)


def _recent_python() -> str:
    for name in filter(shutil.which, _PYTHONS):
        probe = [name, "-I", "-c", "import sys; sys.exit(sys.version_info < (3, 12))"]
        if subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode == 0:
            return name
    raise UserError("The vendored runner needs Python 3.12 or later on the PATH. Or use watch --exec COMMAND.")
