"""A group's figures, checked against the stored figures of its tasks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from evalglass_tui.formats.lm_eval.results import Figure, Results
from evalglass_tui.formats.lm_eval.tasks import stored_remarks
from evalglass_tui.formats.logs.scoreboard import AS_STORED, Scoreboard
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import agree, differences
from evalglass_tui.wording import plural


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
    k, total, of = len(parts), sum(part.n for part in parts), f"of {plural(len(parts), 'task')}"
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
