"""Which of a project's files decide a metric's scores, and which are the application that is being scored."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import BASELINES, absolute, files_below, is_inside, repository_of
from evalglass_tui.files.reading import code_digest
from evalglass_tui.formats.evalglass.schema.config import MetricSpec, Project
from evalglass_tui.formats.evalglass.store.code_files import (
    CODE_SUFFIXES,
    MOST_FILES,
    files_named_in_command,
    script_dependencies,
)
from evalglass_tui.formats.evalglass.store.layout import VENDORED
from evalglass_tui.wording import texts_in

_NOT_HELPERS = ("test_*.py", "*_test.py", "conftest.py", "README*")
"""Patterns for the files in an evaluator's folder that are not taken to be its helpers."""
_APPLICATION_SUFFIXES = (*CODE_SUFFIXES, ".md", ".txt", ".yaml", ".yml")


def is_builtin(spec: MetricSpec) -> bool:
    """Whether a metric's evaluator is one of EvalGlass's own."""
    return ":" not in spec.evaluator_ref


def application_digests(project: Project) -> Iterator[str]:
    """Yields the digests of the task's code and prompts. Data files are left out, since the task may write them."""
    if not project.config.task:
        return
    for path in ProjectFiles(project).application:
        if path.suffix in _APPLICATION_SUFFIXES:
            with suppress(InputError):
                yield code_digest(path)


class ProjectFiles:
    """A project's files, sorted by what they do. It looks at the disk once, so make a new one to see changes."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._root = absolute(project.root)
        config = project.config
        self.task_scripts = files_named_in_command(config.task.argv, self._root) if config.task else []
        self.judge_scripts = files_named_in_command(config.judge.command, self._root) if config.judge else []
        # These paths are never counted as code, since a review accounts for each of them in another way.
        data = (source.path for source in config.sources)
        calibrations = (spec.calibration for spec in config.metrics if spec.calibration)
        named = (*data, *calibrations, config.output.dir, config.baseline.path or BASELINES)
        paths = (project.config_path, *(self._root / name for name in named))
        self._not_code = [path for path in map(absolute, paths) if path != self._root]
        self._files_by_evaluator: dict[Path, list[Path]] = {}

    @cached_property
    def application(self) -> list[Path]:
        """The files named in `task.argv`, and those that they use."""
        scripts = [path for path in self.task_scripts if path not in self._not_code]
        return script_dependencies(scripts, self._root, self._not_code)

    @cached_property
    def vendored_runner(self) -> list[Path]:
        """The code of the project's own copy of EvalGlass, with the built-in evaluators and the rules for gates."""
        return [path for path in islice(files_below(self._root / VENDORED), MOST_FILES) if path.suffix == ".py"]

    def scoring_files(self, spec: MetricSpec) -> list[Path]:
        """Returns a metric's evaluator, judge, rubric and the files in its params, with the evaluator's file first."""
        evaluator = self._project.evaluator_file(spec)
        if evaluator and evaluator not in self._files_by_evaluator:
            self._files_by_evaluator[evaluator] = self._evaluator_files(evaluator)
        files = list(self._files_by_evaluator[evaluator]) if evaluator else []
        if spec.uses_judge:
            files += self._judge_files
        if spec.rubric:
            files.append(absolute(self._root / spec.rubric.path))
        files += [path for path in self._files_in_params[spec.name] if path not in self.task_scripts]
        return files

    @cached_property
    def _files_in_params(self) -> dict[str, list[Path]]:
        """The files that each metric's params name, by metric."""
        by_metric = {}
        for spec in self._project.config.metrics:
            named = files_named_in_command(list(texts_in(spec.params)), self._root)
            by_metric[spec.name] = [path for path in named if not any(map(path.is_relative_to, self._not_code))]
        return by_metric

    def used_whole(self, spec: MetricSpec) -> list[Path]:
        """Returns those of a metric's files of which any part may be used, since no evaluator's code names them."""
        named = [*self._files_in_params[spec.name], *(self.judge_scripts if spec.uses_judge else ())]
        named += [absolute(self._root / spec.rubric.path)] if spec.rubric else []
        return [*named, *(path for path in self.scoring_files(spec) if path not in self._named_by_code)]

    @cached_property
    def _named_by_code(self) -> set[Path]:
        evaluators = filter(None, map(self._project.evaluator_file, self._project.config.metrics))
        return {*self._dependencies_of(list(evaluators)), *self._judge_files}

    @cached_property
    def shared_with_application(self) -> list[Path]:
        """Files that an evaluator or judge loads, but that are or may be the application's: an edit could serve either.

        Packages at the top of the repository are among them, since those are often installed for the whole project.
        """
        specs = self._project.config.metrics
        repository = repository_of(self._root)
        scripts = list(filter(None, map(self._project.evaluator_file, specs)))
        if any(spec.uses_judge for spec in specs):
            scripts += self._judge_files
        scripts += (path for spec in specs for path in self._files_in_params[spec.name])
        loaded = script_dependencies(scripts, self._root, self._not_code, [repository, repository / "src"])
        scoring = {path for spec in specs for path in self.scoring_files(spec)}
        return [path for path in loaded if path not in scoring]

    @cached_property
    def _judge_files(self) -> list[Path]:
        """The files named in `judge.command`, and those that they use."""
        return self._dependencies_of([path for path in self.judge_scripts if path not in self._not_code])

    def _dependencies_of(self, scripts: list[Path]) -> list[Path]:
        """Returns these scripts and what they use, leaving out the task's scripts and the application's packages."""
        # Importing one module of the application's package runs its __init__.py, which may import all the rest.
        packages = (path for path in self.application if path.name == "__init__.py")
        return script_dependencies(scripts, self._root, [*self._not_code, *self.task_scripts, *packages])

    def _evaluator_files(self, evaluator: Path) -> list[Path]:
        """Returns an evaluator's file, what it uses, and its possible helpers.

        In a folder that is kept for evaluators, any file could be a helper, even one that the code does not name.
        """
        used = self._dependencies_of([evaluator])
        if any(is_inside(path, evaluator.parent) for path in (self._root, *self._not_code)):
            return used
        evaluators = (self._project.evaluator_file(spec) for spec in self._project.config.metrics)
        rubrics = (absolute(self._root / spec.rubric.path) for spec in self._project.config.metrics if spec.rubric)
        accounted_for = {*used, *evaluators, *rubrics, *self._judge_files, *self.application}
        others = (path for path in files_below(evaluator.parent) if path not in accounted_for)
        helpers = (path for path in others if not any(map(path.match, _NOT_HELPERS)))
        return [*used, *islice(helpers, MOST_FILES)]
