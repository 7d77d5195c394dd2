"""From a results file and its samples to a run."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import exists
from evalglass_tui.formats.lm_eval.results import Figure, Results, is_from_the_harness
from evalglass_tui.formats.lm_eval.samples import Samples, example_of, read_samples
from evalglass_tui.formats.lm_eval.tasks import add_as_stored, add_task, stored_remarks
from evalglass_tui.formats.logs.fields import count, digest, mapping, text
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.logs.scoreboard import AS_STORED, Scoreboard
from evalglass_tui.formats.logs.settings import comparable, model_fact, public_run_name, revision_fact, settings_of
from evalglass_tui.model.checks import Check
from evalglass_tui.model.examples import Example
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import EVERY_KEY, Fact, Revision, Setting
from evalglass_tui.stats.claims import agree, differences
from evalglass_tui.wording import first_few, plural

_SCORING = ("metric_list", "filter_list", "process_results", "output_type")
_ASKING = ("num_fewshot", "repeats", "generation_kwargs", "description", "doc_to_text")
_RUNNING = ("limit", "gen_kwargs", "random_seed", "numpy_seed", "torch_seed", "fewshot_seed", "num_fewshot")


def open_results(ref: RunRef) -> LogRun:
    results = Results.read(ref.path)
    board = Scoreboard()
    if not is_from_the_harness(results.fields):
        raise InputError(ref.path, "it lacks results, versions or config, so it is not from lm-evaluation-harness")
    files = {task: file for task in results.tasks if (file := results.samples_file(task)) and exists(file)}
    samples = {task: read_samples(results, task, file) for task, file in files.items()}
    board.checks += _missing_samples(results, [task for task in results.tasks if task not in samples])
    _say_what_is_limited(board, results)
    for task in results.tasks:
        if task in samples:
            add_task(board, results, task, samples[task])
        else:
            for figure in results.figures[task]:
                add_as_stored(board, results, figure, {})
    groups = [name for name in results.figures if results.is_group(name)]
    for group in groups:
        add_group(board, results, group)
    board.put_first([figure.name for group in groups for figure in results.figures[group]], "Groups")
    own = results.ref()
    is_right = {name for name, m in board.metrics.items() if m.is_binary and m.direction == "higher_is_better"}
    task_of = {name: task for task, own in samples.items() for name in own.digests}
    return LogRun(
        ref=own,
        run_id=own.name,
        title=results.title,
        public_name=public_run_name(results.title, results.model),
        input_keys=EVERY_KEY,  # the metadata is the document itself
        identity=digest([results.fields, [one.checksum for one in samples.values()]]),
        scores=board.table(ref.path),
        metrics=board.metrics,
        checks=tuple(board.checks),
        notices=tuple(board.notices),
        facts=_facts(results),
        settings=_settings(results),
        revision=_revision(results),
        scorers=dict(_scorers(results)),
        digests={name: kept for one in samples.values() for name, kept in one.digests.items()},
        read_traits=lambda: {name: traits for one in samples.values() for name, traits in one.traits.items()},
        open_text=lambda: lambda name: _example(results, samples, is_right, task_of[name], name),
        why_no_text="The harness writes samples only with --log_samples.",
    )


def _example(results: Results, samples: dict[str, Samples], is_right: set[str], task: str, name: str) -> Example:
    rows = {own_filter: rows[name].read() for own_filter, rows in samples[task].rows.items() if name in rows}
    return example_of(name, task, rows, results.figures[task], is_right)


def _missing_samples(results: Results, tasks: list[str]) -> Iterator[Check]:
    if lost := [task for task in tasks if results.task_hash(task)]:
        where = "they belong beside the results, and the two names must end in the same time"
        yield Check("samples", "unconfirmed", f"the samples of {first_few(lost)} are missing; {where}")
    if never := [task for task in tasks if not results.task_hash(task)]:
        message = f"{first_few(never)}: shown as stored, as there are no samples. Run the harness with --log_samples"
        yield Check("samples", "unconfirmed", message)


def _say_what_is_limited(board: Scoreboard, results: Results) -> None:
    sizes = (
        (t, results.effective(t), count(mapping(results.fields, "n-samples", t).get("original"))) for t in results.tasks
    )
    if cut := [f"{run:,} of {whole:,} in {task}" for task, run, whole in sizes if run and whole and run < whole]:
        board.warn(f"not every document was run, as with --limit: {first_few(cut)}")
    elif results.config.get("limit") and "n-samples" not in results.fields:
        board.warn(f"the run was made with --limit {text(results.config['limit'])}")


def _revision(results: Results) -> Revision | None:
    described = text(results.fields.get("git_hash"))
    return Revision(described) if described else None


def _facts(results: Results) -> tuple[Fact, ...]:
    return (
        model_fact(results.model),
        revision_fact(_revision(results)),
        Fact(_duration(text(results.fields.get("total_evaluation_time_seconds"))), "muted", "took"),
    )


def _duration(written: str) -> str:
    try:
        seconds = float(written)
    except ValueError:
        return ""
    return f"{seconds:,.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def _settings(results: Results) -> dict[str, Setting]:
    fields = results.fields
    settings = {
        "model": results.model,
        "backend": results.config.get("model"),
        "model_args": {key: value for key, value in results.model_args.items() if value != results.model},
        **{key: results.config.get(key) for key in _RUNNING},
        **{key: fields.get(key) for key in ("system_instruction", "chat_template", "fewshot_as_multiturn")},
        "harness": fields.get("lm_eval_version"),
        "revision": fields.get("git_hash"),
        "task": {task: {key: results.task_config(task).get(key) for key in _ASKING} for task in results.tasks},
    }
    return settings_of(settings)


def _scorers(results: Results) -> Iterator[tuple[str, Scorer]]:
    for task in results.tasks:
        settings = [mapping(results.fields, "versions").get(task), *map(results.task_config(task).get, _SCORING)]
        metrics = [figure.name for figure in results.figures[task]]
        yield f"the version, a metric or a filter of {task}", Scorer(comparable(settings), metrics)


class _Part(NamedTuple):
    figure: Figure
    n: int


class _Way(NamedTuple):
    words: str
    value: float
    stderr: float | None


def add_group(board: Scoreboard, results: Results, group: str) -> None:
    """After its tasks. Which way they were weighted is not stored, so any that the harness has will do."""
    for figure in results.figures[group]:
        leaves = _parts(board, results, figure, results.leaves(group))
        ways = list(_ways(leaves))
        if results.release.may_precede(0, 4, 4):
            ways += _ways(_parts(board, results, figure, results.children(group)))
        fitting = next((way for way in ways if not _difference(figure, way)), None)
        board.checks.append(_check(results, figure, fitting, ways))
        is_stored = fitting is None or any(board.metrics[part.figure.name].caution for part in leaves)
        board.add_figure(
            figure.name,
            figure.value,
            "group",
            sense=results.sense(leaves[0].figure if leaves else figure),
            n=sum(part.n for part in leaves),
            made_from=(part.figure.name for part in leaves),
            caution=AS_STORED if is_stored else "",
            remarks=[*([("it is", fitting.words)] if fitting else []), *stored_remarks(figure, fitting is not None)],
        )


def _parts(board: Scoreboard, results: Results, figure: Figure, members: list[str]) -> list[_Part]:
    def size(task: str) -> int:
        own = (board.metrics[one.name] for one in results.figures.get(task, ()) if one.name in board.metrics)
        return results.effective(task) or max((metric.measured.total for metric in own), default=0)

    figures = (one for name in members if name != figure.task for one in results.figures.get(name, ()))
    alike = (one for one in figures if one.short_name == figure.short_name)
    return [_Part(one, sum(map(size, results.leaves(one.task)))) for one in alike]


def _ways(parts: list[_Part]) -> Iterator[_Way]:
    if not parts:
        return
    k = len(parts)
    total = sum(part.n for part in parts)
    of = f"of {plural(len(parts), 'task')}"
    errors = [(part.n, part.figure.stderr) for part in parts if part.figure.stderr is not None]
    has_errors = len(errors) == k
    squares = sum(n * (n - 1) * s * s for n, s in errors)
    pooled = None if not has_errors else math.sqrt(squares / (total - k) / total) if total > k else math.nan
    if all(part.n for part in parts):
        yield _Way(f"the mean {of}, weighted by their sizes", sum(p.n * p.figure.value for p in parts) / total, pooled)
    plain = sum(part.figure.value for part in parts) / k
    yield _Way(f"the plain mean {of}", plain, math.sqrt(sum(s * s for _, s in errors)) / k if has_errors else None)
    yield _Way(f"the plain mean {of}; its standard error is that of a weighted one", plain, pooled)


def _difference(figure: Figure, way: _Way) -> str:
    """A stored "N/A" claims nothing."""
    stored = {"value": figure.value, "stderr": figure.stderr}
    return differences(stored, {"value": way.value, "stderr": None if figure.stderr is None else way.stderr})


def _check(results: Results, figure: Figure, fitting: _Way | None, ways: list[_Way]) -> Check:
    if fitting:
        return Check("group", "ok", f"it is {fitting.words}", figure.name, figure.value, fitting.value)
    if not ways:
        return Check("group", "unconfirmed", "the results do not say which tasks it is made of", figure.name)
    wrong = _difference(figure, next((way for way in ways if agree(way.value, figure.value)), ways[0]))
    if results.release.may_precede(0, 4, 12):
        return Check(
            "group", "unconfirmed", f"it is no mean of its tasks, as a custom function allows: {wrong}", figure.name
        )
    return Check(
        "group", "contradicted", f"it is neither the weighted nor the plain mean of its tasks: {wrong}", figure.name
    )
