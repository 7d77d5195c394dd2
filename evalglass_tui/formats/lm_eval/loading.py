"""Turns a results file and its samples into a run, and checks each group's figures against those of its tasks."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import exists
from evalglass_tui.formats.lm_eval.examples import example_of
from evalglass_tui.formats.lm_eval.results import Figure, Results, is_from_the_harness
from evalglass_tui.formats.lm_eval.samples import Samples, read_samples
from evalglass_tui.formats.lm_eval.tasks import add_as_stored, add_task, stored_remarks
from evalglass_tui.formats.logs.fields import digest, mapping, text, whole_number
from evalglass_tui.formats.logs.run import ExampleReader, LogRun
from evalglass_tui.formats.logs.scoreboard import AS_STORED, Scoreboard
from evalglass_tui.formats.logs.settings import (
    DATASET,
    model_fact,
    public_run_name,
    revision_fact,
    scoring_digest,
    settings_of,
)
from evalglass_tui.model.checks import Check
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import EVERY_KEY, Fact, Revision, Setting
from evalglass_tui.stats.claims import agree, describe_differences
from evalglass_tui.wording import first_few, plural

_SCORING_KEYS = ("metric_list", "filter_list", "process_results", "output_type")
_PROMPTING_KEYS = ("num_fewshot", "repeats", "generation_kwargs", "description", "doc_to_text")
_DATASET_KEYS = ("dataset_path", "dataset_name", "dataset_kwargs", "test_split", "validation_split", "doc_to_target")
_RUN_KEYS = ("limit", "gen_kwargs", "random_seed", "numpy_seed", "torch_seed", "fewshot_seed", "num_fewshot")


def open_results(ref: RunRef) -> LogRun:
    results = Results.read(ref.path)
    board = Scoreboard()
    if not is_from_the_harness(results.fields):
        raise InputError(ref.path, "it lacks results, versions or config, so it is not from lm-evaluation-harness")
    possible_files = {task: results.samples_file(task) for task in results.tasks}
    files = {task: file for task, file in possible_files.items() if file and exists(file)}
    logged = (task for task in results.tasks if task in files or results.inline_samples(task))
    samples = {task: read_samples(results, task, files.get(task)) for task in logged}
    board.checks += _missing_samples_checks(results, [task for task in results.tasks if task not in samples])
    _warn_of_limits(board, results)
    for task in results.tasks:
        if task in samples:
            add_task(board, results, task, samples[task])
        else:
            for figure in results.figures[task]:
                add_as_stored(board, results, figure, {})
    groups = [name for name in results.figures if results.is_group(name)]
    for group in groups:
        _add_group(board, results, group)
    board.put_first([figure.name for group in groups for figure in results.figures[group]], "Groups")
    fresh_ref = results.ref()
    task_of = {name: task for task, task_samples in samples.items() for name in task_samples.digests}

    def open_text(metrics: Mapping[str, Metric]) -> ExampleReader:
        pass_metrics = {
            name for name, metric in metrics.items() if metric.is_binary and metric.direction == "higher_is_better"
        }
        return lambda name: _example(results, samples, pass_metrics, task_of[name], name)

    return LogRun(
        ref=fresh_ref,
        run_id=fresh_ref.name,
        title=results.title,
        task=digest(sorted(results.tasks)),
        public_name=public_run_name(results.title, results.model),
        input_keys=EVERY_KEY,  # the metadata is the document itself
        identity=digest([results.fields, [task_samples.checksum for task_samples in samples.values()]]),
        scores=board.table(ref.path),
        metrics=board.metrics,
        checks=tuple(board.checks),
        notices=tuple(board.notices),
        facts=_facts(results),
        settings=_settings(results),
        revision=_revision(results),
        scorers=dict(_scorers(results)),
        digests={name: kept for task_samples in samples.values() for name, kept in task_samples.digests.items()},
        read_traits=lambda: {
            name: traits for task_samples in samples.values() for name, traits in task_samples.traits.items()
        },
        open_text=open_text,
        why_no_text="The harness writes samples only with --log_samples.",
    )


def _example(results: Results, samples: dict[str, Samples], pass_metrics: set[str], task: str, name: str) -> Example:
    rows = {filter_name: by_id[name].read() for filter_name, by_id in samples[task].rows.items() if name in by_id}
    return example_of(name, task, rows, results.figures[task], pass_metrics)


def _missing_samples_checks(results: Results, tasks: list[str]) -> Iterator[Check]:
    """Yields checks that say why some tasks have no samples: they were lost, or never logged."""
    if lost := [task for task in tasks if results.task_hash(task)]:
        where = "they belong beside the results, and the two names must end in the same time"
        yield Check("samples", "unconfirmed", f"the samples of {first_few(lost)} are missing; {where}")
    if never_logged := [task for task in tasks if not results.task_hash(task)]:
        message = (
            f"{first_few(never_logged)}: shown as stored, as there are no samples. Run the harness with --log_samples"
        )
        yield Check("samples", "unconfirmed", message)


def _warn_of_limits(board: Scoreboard, results: Results) -> None:
    """Warns if only some of the documents were run."""
    cut = []
    for task in results.tasks:
        documents_run = results.documents_run(task)
        documents = whole_number(mapping(results.fields, "n-samples", task).get("original"))
        if documents_run and documents and documents_run < documents:
            cut.append(f"{documents_run:,} of {documents:,} in {task}")
    if cut:
        board.warn(f"not every document was run, as with --limit: {first_few(cut)}")
    elif results.config.get("limit") and "n-samples" not in results.fields:
        board.warn(f"the run was made with --limit {text(results.config['limit'])}")


def _revision(results: Results) -> Revision | None:
    git_hash = text(results.fields.get("git_hash"))
    return Revision(git_hash) if git_hash else None


def _facts(results: Results) -> tuple[Fact, ...]:
    return (
        model_fact(results.model),
        revision_fact(_revision(results)),
        Fact(_duration(text(results.fields.get("total_evaluation_time_seconds"))), "muted", "took"),
    )


def _duration(stored_seconds: str) -> str:
    try:
        seconds = float(stored_seconds)
    except ValueError:
        return ""
    return f"{seconds:,.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def _settings(results: Results) -> dict[str, Setting]:
    fields = results.fields
    settings = {
        "model": results.model,
        "backend": results.config.get("model"),
        "model_args": {key: value for key, value in results.model_args.items() if value != results.model},
        **{key: results.config.get(key) for key in _RUN_KEYS},
        **{key: fields.get(key) for key in ("system_instruction", "chat_template", "fewshot_as_multiturn")},
        "harness": fields.get("lm_eval_version"),
        "revision": fields.get("git_hash"),
        "task": {task: {key: results.task_config(task).get(key) for key in _PROMPTING_KEYS} for task in results.tasks},
        DATASET: {task: {key: results.task_config(task).get(key) for key in _DATASET_KEYS} for task in results.tasks},
    }
    return settings_of(settings)


def _scorers(results: Results) -> Iterator[tuple[str, Scorer]]:
    """Yields a description of each task's scoring, with a digest of its settings and the names of its metrics."""
    for task in results.tasks:
        settings = [mapping(results.fields, "versions").get(task), *map(results.task_config(task).get, _SCORING_KEYS)]
        metrics = [figure.name for figure in results.figures[task]]
        yield f"the version, a metric or a filter of {task}", Scorer(scoring_digest(settings), metrics)


class _Part(NamedTuple):
    """The figure of one member of a group, with the number of documents behind it."""

    figure: Figure
    n: int


class _GroupMean(NamedTuple):
    """One way to average a group's parts: its description, and the value and standard error that it gives."""

    words: str
    value: float
    stderr: float | None
    """The standard error as the harness has it."""
    true_stderr: float | None


def _add_group(board: Scoreboard, results: Results, group: str) -> None:
    """Checks a group's figures and adds them as metrics. Its tasks must have been added first.

    The results do not store how the tasks were weighted, so any mean that the harness offers is accepted.
    """
    for figure in results.figures[group]:
        leaves = _parts(board, results, figure, results.leaves(group))
        means = list(_possible_means(leaves))
        if results.release.may_precede(0, 4, 4):
            means += _possible_means(_parts(board, results, figure, results.children(group)))
        fitting = next((mean for mean in means if not _difference(figure, mean)), None)
        board.checks.append(_group_check(results, figure, fitting, means))
        is_stored = fitting is None or any(board.metrics[part.figure.name].caution for part in leaves)
        remarks = [("it is", fitting.words)] if fitting else []
        remarks += stored_remarks(figure, is_checked=fitting is not None)
        board.add_figure(
            figure.name,
            figure.value,
            "group",
            sense=results.sense(leaves[0].figure if leaves else figure),
            n=sum(part.n for part in leaves),
            made_from=(part.figure.name for part in leaves),
            caution=AS_STORED if is_stored else "",
            remarks=remarks,
            stderr=fitting.true_stderr if fitting and fitting.true_stderr is not None else figure.stderr,
        )
        members = [board.metrics[part.figure.name] for part in leaves]
        if not members or any(member.lacks_scores for member in members):
            are_rates = bool(members and fitting) and all(member.counts_passes for member in members)
            board.mark_scores_as_lacking(figure.name, is_rate=are_rates)


def _parts(board: Scoreboard, results: Results, figure: Figure, members: list[str]) -> list[_Part]:
    """Returns the figures of a group's members that have the same metric and filter as the group's own figure."""

    def size(task: str) -> int:
        names = (task_figure.name for task_figure in results.figures.get(task, ()))
        totals = (board.metrics[name].measured.total for name in names if name in board.metrics)
        return results.documents_run(task) or max(totals, default=0)

    figures = (other for name in members if name != figure.task for other in results.figures.get(name, ()))
    matching = (other for other in figures if other.short_name == figure.short_name)
    return [_Part(other, sum(map(size, results.leaves(other.task)))) for other in matching]


def _possible_means(parts: list[_Part]) -> Iterator[_GroupMean]:
    """Yields each mean of the parts that the harness can give a group."""
    if not parts:
        return
    k = len(parts)
    total = sum(part.n for part in parts)
    of_tasks = f"of {plural(len(parts), 'task')}"
    errors = [(part.n, part.figure.stderr) for part in parts if part.figure.stderr is not None]
    squares = sum(n * (n - 1) * stderr * stderr for n, stderr in errors)
    pooled_stderr = None
    plain_stderr = None
    if len(errors) == k:
        pooled_stderr = math.sqrt(squares / (total - k) / total) if total > k else math.nan
        plain_stderr = math.sqrt(sum(stderr * stderr for _, stderr in errors)) / k
    if all(part.n for part in parts):
        weighted = sum(part.n * part.figure.value for part in parts) / total
        yield _GroupMean(f"the mean {of_tasks}, weighted by their sizes", weighted, pooled_stderr, pooled_stderr)
    plain = sum(part.figure.value for part in parts) / k
    yield _GroupMean(f"the plain mean {of_tasks}", plain, plain_stderr, plain_stderr)
    yield _GroupMean(
        f"the plain mean {of_tasks}; its standard error is that of a weighted one", plain, pooled_stderr, plain_stderr
    )


def _difference(figure: Figure, mean: _GroupMean) -> str:
    """Returns how a stored figure differs from a mean, or "" if they agree.

    A standard error that is stored as "N/A" claims nothing.
    """
    stored = {"value": figure.value, "stderr": figure.stderr}
    recomputed = {"value": mean.value, "stderr": None if figure.stderr is None else mean.stderr}
    return describe_differences(stored, recomputed)


def _group_check(results: Results, figure: Figure, fitting: _GroupMean | None, means: list[_GroupMean]) -> Check:
    """Returns the check of a group's figure. `fitting` is the one of `means` that gives it, if any does."""
    if fitting:
        return Check("group", "ok", f"it is {fitting.words}", figure.name, figure.value, fitting.value)
    if not means:
        return Check("group", "unconfirmed", "the results do not say which tasks it is made of", figure.name)
    closest = next((mean for mean in means if agree(mean.value, figure.value)), means[0])
    wrong = _difference(figure, closest)
    if results.release.may_precede(0, 4, 12):
        message = f"it is no mean of its tasks, as a custom function allows: {wrong}"
        return Check("group", "unconfirmed", message, figure.name)
    message = f"it is neither the weighted nor the plain mean of its tasks: {wrong}"
    return Check("group", "contradicted", message, figure.name)
