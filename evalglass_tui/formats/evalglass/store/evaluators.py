"""Which of a project's files decide a metric's scores, and which are the application that is being scored."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import absolute, files_below, is_inside, repository_of
from evalglass_tui.formats.evalglass.schema.config import MetricSpec, Project
from evalglass_tui.formats.evalglass.store.code_files import (
    CODE_SUFFIXES,
    MOST_FILES,
    code_digest,
    named_in_command,
    script_dependencies,
)
from evalglass_tui.formats.evalglass.store.layout import BASELINES, VENDORED
from evalglass_tui.wording import texts_in

_NO_HELPERS = ("test_*.py", "*_test.py", "conftest.py", "README*")
_APPLICATION_SUFFIXES = (*CODE_SUFFIXES, ".md", ".txt", ".yaml", ".yml")


def is_builtin(spec: MetricSpec) -> bool:
    return ":" not in spec.evaluator_ref


def application_digests(project: Project) -> Iterator[str]:
    """Of the task's code and prompts. A data file that it names may be one that it writes."""
    if not project.config.task:
        return
    for path in ProjectFiles(project).application:
        if path.suffix in _APPLICATION_SUFFIXES:
            with suppress(InputError):
                yield code_digest(path)


class ProjectFiles:
    """Looks at the disk once, so make a new one to see files that came or went."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._root = absolute(project.root)
        config = project.config
        self.task_scripts = named_in_command(config.task.argv, self._root) if config.task else []
        self.judge_scripts = named_in_command(config.judge.command, self._root) if config.judge else []
        # A review accounts for each of these in another way.
        data = (source.path for source in config.sources)
        calibrations = (spec.calibration for spec in config.metrics if spec.calibration)
        named = (*data, *calibrations, config.output.dir, config.baseline.path or BASELINES)
        paths = (project.config_path, *(self._root / name for name in named))
        self._not_code = [path for path in map(absolute, paths) if path != self._root]
        self._by_evaluator: dict[Path, list[Path]] = {}

    @cached_property
    def application(self) -> list[Path]:
        """The files named in `task.argv`, and those that they use."""
        scripts = [path for path in self.task_scripts if path not in self._not_code]
        return script_dependencies(scripts, self._root, self._not_code)

    @cached_property
    def vendored_runner(self) -> list[Path]:
        """It holds the built-in evaluators and the rules for gates."""
        return [path for path in islice(files_below(self._root / VENDORED), MOST_FILES) if path.suffix == ".py"]

    def scoring(self, spec: MetricSpec) -> list[Path]:
        """A metric's evaluator, judge, rubric and the files in its params. The evaluator's own file comes first."""
        own = self._project.evaluator_file(spec)
        if own and own not in self._by_evaluator:
            self._by_evaluator[own] = self._evaluator(own)
        return [
            *(self._by_evaluator[own] if own else ()),
            *(self._judge if spec.uses_judge else ()),
            *([absolute(self._root / spec.rubric.path)] if spec.rubric else ()),
            *(path for path in self._in_params[spec.name] if path not in self.task_scripts),
        ]

    @cached_property
    def _in_params(self) -> dict[str, list[Path]]:
        by_metric = {}
        for spec in self._project.config.metrics:
            named = named_in_command(list(texts_in(spec.params)), self._root)
            by_metric[spec.name] = [path for path in named if not any(map(path.is_relative_to, self._not_code))]
        return by_metric

    @cached_property
    def shared_with_application(self) -> list[Path]:
        """Files that an evaluator or judge loads, but that are or may be the application's: an edit could serve either.

        Packages at the top of the repository are among them, since those are often installed for the whole project.
        """
        specs = self._project.config.metrics
        repository = repository_of(self._root)
        scripts = [own for spec in specs if (own := self._project.evaluator_file(spec))]
        scripts += self._judge if any(spec.uses_judge for spec in specs) else ()
        scripts += (path for spec in specs for path in self._in_params[spec.name])
        loaded = script_dependencies(scripts, self._root, self._not_code, [repository, repository / "src"])
        scoring = {path for spec in specs for path in self.scoring(spec)}
        return [path for path in loaded if path not in scoring]

    @cached_property
    def _judge(self) -> list[Path]:
        return self._used_by([path for path in self.judge_scripts if path not in self._not_code])

    def _used_by(self, scripts: list[Path]) -> list[Path]:
        # Importing one module of the application's package runs its __init__.py, which may import all the rest.
        packages = (path for path in self.application if path.name == "__init__.py")
        return script_dependencies(scripts, self._root, [*self._not_code, *self.task_scripts, *packages])

    def _evaluator(self, own: Path) -> list[Path]:
        """In a folder that is kept for evaluators, any file could be a helper, even one that the code does not name."""
        used = self._used_by([own])
        if any(is_inside(path, own.parent) for path in (self._root, *self._not_code)):
            return used
        evaluators = (self._project.evaluator_file(spec) for spec in self._project.config.metrics)
        rubrics = (absolute(self._root / spec.rubric.path) for spec in self._project.config.metrics if spec.rubric)
        accounted_for = {*used, *evaluators, *rubrics, *self._judge, *self.application}
        others = (path for path in files_below(own.parent) if path not in accounted_for)
        return [*used, *islice((path for path in others if not any(map(path.match, _NO_HELPERS))), MOST_FILES)]
