"""A task's metrics, each checked against its samples, and the checks that no row was lost."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from evalglass_tui import number_text
from evalglass_tui.formats.lm_eval.results import Figure, Results
from evalglass_tui.formats.lm_eval.samples import NO_MATCH, Row, Samples
from evalglass_tui.formats.logs.fields import number
from evalglass_tui.formats.logs.scoreboard import AS_STORED, IN_A_FIGURE, Outcome, Scoreboard, finding
from evalglass_tui.model.checks import Check
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.claims import agree, comparison
from evalglass_tui.wording import plural

PREDICTIONS_ONLY = "bypass"
"""The metric of a run made with --predict_only. Its 999 is no score."""
_BRIER_TOLERANCE = 1e-6
_NO_ANSWER = (finding("no_answer_found", "info", f"the filter found no answer in the output, and gave {NO_MATCH}"),)

MEANS = ("mean", "nanmean")


def stored_remarks(figure: Figure, is_checked: bool) -> list[tuple[str, str]]:
    stderr = "" if figure.stderr is None else f", standard error {number_text.number(figure.stderr)}"
    return [
        (
            "the harness stores",
            number_text.number(figure.value) + stderr + (" (not checked)" if stderr and not is_checked else ""),
        )
    ]


def add_as_stored(board: Scoreboard, results: Results, figure: Figure, rows: dict[str, Row]) -> None:
    outcomes = _pooled(figure, rows)
    board.add_figure(
        figure.name,
        None if figure.metric == PREDICTIONS_ONLY else figure.value,
        "stored",
        sense=results.sense(figure),
        n=None if outcomes else results.effective(figure.task),
        outcomes=outcomes,
        caution=AS_STORED,
        remarks=stored_remarks(figure, is_checked=False),
    )


def add_task(board: Scoreboard, results: Results, task: str, samples: Samples) -> None:
    board.checks += _hash_checks(results, task, samples)
    board.checks += _count_check(results, task, samples)
    for figure in results.figures[task]:
        _add_figure(board, results, figure, samples.rows.get(figure.filter, {}))


def _add_figure(board: Scoreboard, results: Results, figure: Figure, rows: dict[str, Row]) -> None:
    aggregation = results.aggregation(figure)
    name = figure.name
    sense = results.sense(figure)
    values = [row.values[figure.metric] for row in rows.values() if figure.metric in row.values]
    value = None if figure.metric == PREDICTIONS_ONLY else aggregated(aggregation, values)
    if value is None:
        board.checks.append(Check("figure", "unconfirmed", _why_not(figure, aggregation, values), name, figure.value))
        add_as_stored(board, results, figure, rows)
        return
    stored, recomputed = (
        {"value": figure.value},
        {"value": _as_the_harness_has_it(board, results, figure, values, value)},
    )
    if aggregation == "mean" and figure.stderr is not None and (stderr := stderr_of_mean(values)) is not None:
        stored["stderr"], recomputed["stderr"] = figure.stderr, stderr
    board.checks.append(
        comparison("figure", name, stored, recomputed, f"the samples give the stored {' and '.join(stored)}")
    )
    remarks = stored_remarks(figure, is_checked="stderr" in stored)
    if aggregation not in MEANS:
        board.add_figure(name, value, aggregation, sense=sense, outcomes=_pooled(figure, rows), remarks=remarks)
        return
    outcomes = {example: _outcome(figure, row) for example, row in rows.items()}
    board.add_mean(name, outcomes, sense=sense, remarks=remarks)
    if unusable := sum(outcome.status == "non_evaluable" for outcome in outcomes.values()):
        effect = "the harness too leaves them out" if math.isfinite(value) else f"with them the harness gets {value}"
        board.warn(f"{name}: NaN or infinity in {plural(unusable, 'score')}, left out here; {effect}")


def _as_the_harness_has_it(
    board: Scoreboard, results: Results, figure: Figure, values: list[Any], value: float
) -> float:
    aggregation = results.aggregation(figure)
    if aggregation == "brier_score" and abs(value - figure.value) <= _BRIER_TOLERANCE:
        return figure.value  # the probabilities are stored to eight places
    if aggregation == "median" and results.release.may_precede(0, 4, 12):
        middle = float(values[len(values) // 2])
        if agree(middle, figure.value) and not agree(middle, value):
            board.warn(
                f"{figure.name}: the harness stores {middle:g}, the middle row unsorted; the median is {value:g}"
            )
            return middle
    return value


def _why_not(figure: Figure, aggregation: str, values: list[Any]) -> str:
    if figure.metric == PREDICTIONS_ONLY:
        return "the run was made with --predict_only, so nothing was scored"
    if not values:
        return "no sample has a value for it, so it is shown as stored"
    if aggregation in MEANS:
        return "the samples' values for it are not number_text, so it is shown as stored"
    how = aggregation if aggregation.replace("+", "").isidentifier() else "a function of the task's own"
    return f"it is worked out by {how}, which cannot be repeated here, so it is shown as stored"


def _outcome(figure: Figure, row: Row) -> Outcome:
    value = number(row.values.get(figure.metric))
    findings = _NO_ANSWER if row.found_no_answer else ()
    if value is None:
        return Outcome(None, "skipped", findings)
    if not math.isfinite(value):
        return Outcome(None, "non_evaluable", (*findings, finding("not_finite", "warning", f"the score is {value}")))
    return Outcome(value, "scored", findings)


def _pooled(figure: Figure, rows: dict[str, Row]) -> dict[str, Outcome]:
    return {
        name: IN_A_FIGURE if figure.metric in row.values else Outcome(None, "skipped") for name, row in rows.items()
    }


def _is_intact(results: Results, task: str, samples: Samples) -> bool:
    return bool(results.task_hash(task) == samples.task_hash)


def _hash_checks(results: Results, task: str, samples: Samples) -> Iterator[Check]:
    wrong = samples.wrong_hashes
    stored = results.task_hash(task)
    if stored and not _is_intact(results, task, samples):
        message = f"{task}: its hash is not that of {samples.path.name}, so rows were dropped, added or moved"
        yield Check("hashes", "contradicted", message, None, stored, samples.task_hash)
    for name in ("prompt_hash", "target_hash"):
        if wrong[name]:
            yield Check(
                "hashes", "contradicted", f"{task}: the {name} of {plural(wrong[name], 'row')} does not match the text"
            )
    if wrong["doc_hash"]:
        message = f"{task}: the doc_hash of {plural(wrong['doc_hash'], 'row')} cannot be rebuilt, as with an image"
        yield Check("hashes", "unconfirmed", message)
    if stored and _is_intact(results, task, samples) and not wrong:
        yield Check("hashes", "ok", f"{task}: every document, prompt and target has its hash. No hash covers a score")


def _count_check(results: Results, task: str, samples: Samples) -> Iterator[Check]:
    if (effective := results.effective(task)) is None:
        return
    found = {figure.filter: samples.rows.get(figure.filter, {}) for figure in results.figures[task]}
    scored = {
        sum(figure.metric in row.values for row in found[figure.filter].values()) for figure in results.figures[task]
    }
    for rows in (len(rows) for rows in found.values() if len(rows) != effective):
        # An older release ignores --samples in this count, and a newer one counts only the values of one metric.
        is_known = results.release.may_precede(0, 4, 12) if effective > rows else effective in scored
        if not (is_known and _is_intact(results, task, samples)):
            message = (
                f"{task}: {plural(effective, 'document')} are said to have been run, and the samples hold {rows:,}"
            )
            yield Check("count", "contradicted", message, None, effective, rows)
            return
    yield Check("count", "ok", f"{task}: the samples hold every document that was run")


def aggregated(aggregation: str, values: Sequence[Any]) -> float | None:
    """None if it is not one of these, or the values are not what it takes."""
    if aggregation not in _AGGREGATIONS or not values:
        return None
    try:
        with np.errstate(all="ignore"):
            return float(_AGGREGATIONS[aggregation](values))
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return None


def stderr_of_mean(values: Sequence[Any]) -> float | None:
    with np.errstate(all="ignore"):
        return float(np.std(_numbers(values), ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else None


def _numbers(values: Sequence[Any]) -> Floats:
    if not all(isinstance(value, int | float) for value in values):
        raise TypeError
    return np.array(values, dtype=np.float64)


def _mean_without_nan(values: Sequence[Any]) -> Any:
    kept = _numbers([value for value in values if value == value])
    return kept.sum() / len(kept)


def _per_unit(pairs: Sequence[Any]) -> Any:
    """The negative log-likelihood of one word or byte."""
    likelihoods, units = map(_numbers, zip(*pairs, strict=True))
    return -likelihoods.sum() / units.sum()


def _f1(pairs: Sequence[Any]) -> float:
    tally = Counter((gold == 1, predicted == 1) for gold, predicted in pairs)
    hits = tally[True, True]
    return 2 * hits / (2 * hits + tally[False, True] + tally[True, False]) if hits else 0.0


def _matthews(pairs: Sequence[Any]) -> float:
    golds, predictions = map(Counter, zip(*pairs, strict=True))
    n = len(pairs)
    correct = sum(gold == predicted for gold, predicted in pairs)
    spread = math.prod(n * n - sum(times * times for times in side.values()) for side in (golds, predictions))
    by_chance = sum(times * predictions[label] for label, times in golds.items())
    return (n * correct - by_chance) / math.sqrt(spread) if spread else 0.0


def _brier(pairs: Sequence[Any]) -> float:
    """Probabilities are stored as NumPy prints them."""
    total = 0.0
    for gold, stored in pairs:
        probabilities = map(float, stored.strip("[] \n").split() if isinstance(stored, str) else stored)
        total += sum((probability - (place == gold)) ** 2 for place, probability in enumerate(probabilities))
    return total / len(pairs)


_AGGREGATIONS: dict[str, Callable[[Sequence[Any]], Any]] = {
    "mean": lambda values: _numbers(values).mean(),
    "nanmean": _mean_without_nan,
    "median": lambda values: np.sort(_numbers(values))[len(values) // 2],
    "perplexity": lambda values: np.exp(-_numbers(values).mean()),
    "weighted_perplexity": lambda pairs: np.exp(_per_unit(pairs)),
    "bits_per_byte": lambda pairs: _per_unit(pairs) / math.log(2),
    "f1": _f1,
    "matthews_corrcoef": _matthews,
    "brier_score": _brier,
}
