"""A run's inputs as its project has them today: settings, evaluator and judge files, and examples."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.files.code_meaning import parse_modules
from evalglass_tui.files.paths import first_saved_after, stamp
from evalglass_tui.files.reading import code_digest
from evalglass_tui.formats.evalglass.review.rows import DIGITS, RowDigests
from evalglass_tui.formats.evalglass.rules.fingerprints import authority_fields, definition_fields, digest
from evalglass_tui.formats.evalglass.rules.gates import gate_rule
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import (
    BaselineSection,
    Config,
    Dataset,
    MetricSpec,
    Project,
    RunSection,
    Task,
    Trace,
)
from evalglass_tui.formats.evalglass.store.code_files import MOST_FILES
from evalglass_tui.formats.evalglass.store.code_in_use import meanings_in_use
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles, is_builtin
from evalglass_tui.formats.evalglass.store.layout import VENDORED
from evalglass_tui.json_codec import round_trip
from evalglass_tui.model.base import Model
from evalglass_tui.model.gate import DecisionPolicy
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.wording import first_few

_PARTS_FROM_SOURCES = ("examples", "contexts", "outputs")
_DOCUMENT_SUFFIXES = (".md", ".txt", ".json", ".yaml", ".yml", ".toml")


def todays_inputs(run: EvalGlassRun, project: Project, rows: RowDigests) -> RunInputs:
    """Returns a run's inputs from today's files, with a doubt for each part that may not be what the run used."""
    specs = project.config.metrics
    files = ProjectFiles(project)
    has_rules = run.proves("authority")
    has_definitions = run.proves("metric_spec")
    digests = _FileDigests(project)
    inputs = RunInputs(
        source="its project",
        rules={spec.name: _rule_fields(project, spec) for spec in specs} if has_rules else None,
        definitions={spec.name: round_trip(definition_fields(spec)) for spec in specs} if has_definitions else None,
        evaluators=_evaluator_digests(project, files, digests),
        lists_every_file=True,
        shared_files=digests.of(files.shared_with_application),
        meanings=_meanings(project, files),
        not_digested=[*_not_digestible(project, files), *digests.problems.values()],
        unknown_settings={key: _short_digest(value) for key, value in _unknown_settings(project).items()},
        examples=rows.examples or None,
        contexts=rows.contexts if rows.examples else None,
        first_steps=rows.first_steps,
        outputs=rows.outputs if rows.examples else None,
        application=digest([project.config.task, [stamp(path) for path in files.application]]),
        newer_application=newer_than_run(files.application, run, project),
    )
    config_edited = f"{project.config_path.name} has been edited since the run"
    doubts = {part: config_edited for part in ("rules", "definitions") if getattr(inputs, part) is None}
    if not run.proves("evaluator"):
        doubts["evaluators"] = "the config names other evaluators than the run used"
    elif any(spec.uses_judge or spec.rubric for spec in specs) and not run.proves("config"):
        doubts["evaluators"] = "the judge's settings and rubrics cannot be shown to be the run's"
    if rows.doubt or not rows.examples:
        doubts |= dict.fromkeys(_PARTS_FROM_SOURCES, rows.doubt or "no source can be read")

    scoring = [path for spec in specs for path in files.scoring_files(spec)]
    scoring += files.vendored_runner
    if project.config.judge and project.config.judge.adapter != "fake":
        scoring.append(project.config_path)  # no fingerprint covers all the settings of a real judge
    sources = [project.root / source.path for source in project.config.sources]
    newer_by_part = {"evaluators": newer_than_run(scoring, run, project)}
    newer_by_part |= dict.fromkeys(_PARTS_FROM_SOURCES, newer_than_run(sources, run, project))
    newer_by_part = {part: why for part, why in newer_by_part.items() if why}
    return replace(inputs, doubts=doubts | newer_by_part, edited_after_run=frozenset(newer_by_part))


def newer_than_run(paths: Iterable[Path], run: EvalGlassRun, project: Project) -> str:
    """Returns a clause that names the first of these files to be newer than the run, or "" if none is."""
    newer = first_saved_after(run.written, paths, project.config_path)
    return f"{_relative_name(newer, project)} is newer than the run" if newer else ""


def _unknown_settings(project: Project) -> dict[str, Any]:
    """Returns the config's settings that we do not know, by dotted key.

    A later EvalGlass may have settings that change scores or gates, and that no fingerprint covers.
    """
    raw = project.settings
    config = project.config
    sections: list[tuple[str, Any, type[Model]]] = [("", raw, Config)]
    for name, model in (("run", RunSection), ("baseline", BaselineSection), ("task", Task)):
        sections.append((f"{name}.", raw.get(name) or {}, model))
    raw_sources = [*(raw.get("datasets") or ()), *(raw.get("traces") or ())]
    for source, section in zip(config.sources, raw_sources, strict=True):
        sections.append((f"{source.name}.", section, Dataset if isinstance(source, Dataset) else Trace))
    for spec, section in zip(config.metrics, raw["metrics"], strict=True):
        sections.append((f"{spec.name}.", section, MetricSpec))
        sections.append((f"{spec.name}.decision_policy.", section.get("decision_policy") or {}, DecisionPolicy))
    return {
        f"{prefix}{key}": value
        for prefix, section, model in sections
        for key, value in section.items()
        if key not in model.model_fields
    }


def _relative_name(path: Path, project: Project) -> str:
    """Returns a path relative to the project's root, with forward slashes."""
    return Path(os.path.relpath(path, project.root)).as_posix()


def _short_digest(value: Any) -> str:
    """Returns a short digest that stands in for a setting, which may hold text or secrets."""
    return digest(round_trip(value))[:DIGITS]


def _rule_fields(project: Project, spec: MetricSpec) -> Any:
    """Returns a metric's gating fields and decision policy, as JSON values."""
    gating = project.gating[spec.name]
    rule = gate_rule(spec, gating)
    fields = authority_fields(spec, gating)
    fields["params"] = digest(spec.params)[:DIGITS] if spec.params else None  # they may hold text or secrets
    policy = None
    if rule.policy:
        policy = dict(rule.policy) | {"decision_statistic": rule.statistic, "threshold": rule.threshold}
    return round_trip(fields | {"decision_policy": policy})


class _FileDigests:
    """The digests of a project's files, each read once. Those that cannot be read are noted in `problems`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._digest_of = cache(code_digest)
        self.problems: dict[str, str] = {}

    def of(self, paths: Iterable[Path]) -> dict[str, str]:
        """Returns the digests of those of these files that can be read, by relative path."""
        digests = {}
        for path in paths:
            name = _relative_name(path, self._project)
            try:
                digests[name] = self._digest_of(path)
            except InputError:
                self.problems[name] = f"{name}: it cannot be read"
        return digests


def _meanings(project: Project, files: ProjectFiles) -> dict[str, dict[str, str]]:
    """Returns, by metric, what each file that scores it or is shared with the application means for it."""
    specs = project.config.metrics
    scoring = {spec.name: list(dict.fromkeys(files.scoring_files(spec))) for spec in specs}
    parsed = parse_modules(dict.fromkeys(chain(*scoring.values(), files.shared_with_application)))

    @cache  # many metrics may share one evaluator
    def in_use(own: tuple[Path, ...], whole: tuple[Path, ...], function: str) -> dict[str, str]:
        meanings = meanings_in_use([*own, *files.shared_with_application], parsed, whole, function)
        return {_relative_name(path, project): meaning for path, meaning in meanings.items()}

    return {
        spec.name: in_use(tuple(own), tuple(files.used_whole(spec)), spec.evaluator_ref.rpartition(":")[2])
        for spec in specs
        if (own := scoring[spec.name])
    }


def _not_digestible(project: Project, files: ProjectFiles) -> Iterator[str]:
    """Yields a phrase for each thing that decides scores but cannot be digested, with the reason."""
    judge = project.config.judge
    specs = project.config.metrics
    has_script = any(path.suffix not in _DOCUMENT_SUFFIXES for path in files.judge_scripts)
    if judge and judge.command and not has_script and any(spec.uses_judge for spec in specs):
        yield "the judge's program: judge.command names no script of the project"
    if names := [spec.name for spec in specs if len(files.scoring_files(spec)) >= MOST_FILES]:
        yield f"some files that score {first_few(names)}: only the first {MOST_FILES:,} are read"


def _evaluator_digests(project: Project, files: ProjectFiles, file_digests: _FileDigests) -> dict[str, dict[str, str]]:
    """Returns, by metric, the digests of the files and judge settings that decide its scores.

    A metric whose own evaluator cannot be read is left out.
    """
    runner = {}
    if files.vendored_runner:
        runner[f"{VENDORED}/"] = digest(file_digests.of(files.vendored_runner))
    judge = {
        f"judge.{key}": _short_digest(value)
        for key, value in (project.settings.get("judge") or {}).items()
        if key != "credential_env"
    }
    by_metric = {}
    for spec in project.config.metrics:
        digests = file_digests.of(files.scoring_files(spec)) | runner
        evaluator_file = project.evaluator_file(spec)
        if spec.uses_judge:
            digests |= judge
        if spec.rubric:
            digests["the rubric's settings"] = _short_digest(dict(spec.rubric))
        if is_builtin(spec) or (evaluator_file and _relative_name(evaluator_file, project) in digests):
            by_metric[spec.name] = digests
    return by_metric
