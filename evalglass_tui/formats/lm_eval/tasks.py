"""Adds a task's metrics, each recomputed from its samples, and checks that no row was lost."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from evalglass_tui import number_text
from evalglass_tui.formats.lm_eval.results import A_FUNCTION, RATES, Figure, Results
from evalglass_tui.formats.lm_eval.samples import NO_MATCH, Row, Samples
from evalglass_tui.formats.logs.fields import number
from evalglass_tui.formats.logs.outcomes import IN_A_FIGURE, Outcome, finding, own_words
from evalglass_tui.formats.logs.scoreboard import AS_STORED, Scoreboard
from evalglass_tui.model.checks import Check
from evalglass_tui.model.scores import Floats
from evalglass_tui.stats.claims import agree, comparison_check
from evalglass_tui.wording import plural

_PREDICTIONS_ONLY = "bypass"
"""The metric of a run made with --predict_only. Its 999 is no score."""
_BRIER_TOLERANCE = 1e-6
_NO_ANSWER = (finding("no_answer_found", "info", f"the filter found no answer in the output, and gave {NO_MATCH}"),)

_MEANS = ("mean", "nanmean")


def add_task(board: Scoreboard, results: Results, task: str, samples: Samples) -> None:
    """Checks a task's samples, and adds a metric for each of its figures."""
    board.checks += _hash_checks(results, task, samples)
    board.checks += _count_check(results, task, samples)
    for figure in results.figures[task]:
        _add_figure(board, results, figure, samples.rows.get(figure.filter, {}))


def _add_figure(board: Scoreboard, results: Results, figure: Figure, rows: dict[str, Row]) -> None:
    """Recomputes a figure from the rows and adds it as a metric, with item scores if it is a mean."""
    aggregation = results.aggregation(figure)
    name = figure.name
    sense = results.sense(figure)
    values = [row.values[figure.metric] for row in rows.values() if figure.metric in row.values]
    value = None if figure.metric == _PREDICTIONS_ONLY else apply_aggregation(aggregation, values)
    is_sure = results.is_aggregation_sure(figure)
    if not is_sure and not agree(value, figure.value):
        aggregation, value = _fitting_aggregation(figure, values)
    if value is None:
        board.checks.append(
            Check("figure", "unconfirmed", _why_not_recomputed(figure, aggregation, values), name, figure.value)
        )
        add_as_stored(board, results, figure, rows)
        return
    stored = {"value": figure.value}
    recomputed = {"value": _with_harness_quirks(board, results, figure, values, value)}
    stderr = _stderr_of_mean(values) if aggregation == "mean" and figure.stderr is not None else None
    if figure.stderr is not None and stderr is not None and (is_sure or agree(stderr, figure.stderr)):
        stored["stderr"] = figure.stderr
        recomputed["stderr"] = stderr
    if_agreed = f"the samples give the stored {' and '.join(stored)}"
    board.checks.append(comparison_check("figure", name, stored, recomputed, if_agreed))
    remarks = stored_remarks(figure, is_checked="stderr" in stored)
    if aggregation not in _MEANS:
        board.add_figure(
            name,
            value,
            aggregation,
            sense=sense,
            outcomes=_pooled_outcomes(figure, rows),
            remarks=remarks,
            stderr=figure.stderr,
        )
        return
    outcomes = {example: _outcome(figure, row) for example, row in rows.items()}
    board.add_mean(name, outcomes, sense=sense, remarks=remarks)
    if unusable := sum(outcome.status == "non_evaluable" for outcome in outcomes.values()):
        effect = "the harness too leaves them out" if math.isfinite(value) else f"with them the harness gets {value}"
        board.warn(f"{name}: NaN or infinity in {plural(unusable, 'score')}, left out here; {effect}")


def _fitting_aggregation(figure: Figure, values: list[Any]) -> tuple[str, float | None]:
    """Returns how an undeclared figure was made, with its value: as a plain mean, or else in a way that is unknown."""
    mean = apply_aggregation("mean", values)
    return ("mean", mean) if agree(mean, figure.value) and figure.metric != _PREDICTIONS_ONLY else (A_FUNCTION, None)


def add_as_stored(board: Scoreboard, results: Results, figure: Figure, rows: dict[str, Row]) -> None:
    """Adds a figure as the results store it, for when it cannot be recomputed."""
    outcomes = _pooled_outcomes(figure, rows, with_values=True)
    board.add_figure(
        figure.name,
        None if figure.metric == _PREDICTIONS_ONLY else figure.value,
        "stored",
        sense=results.sense(figure),
        n=None if outcomes else results.documents_run(figure.task),
        outcomes=outcomes,
        caution=AS_STORED,
        remarks=stored_remarks(figure, is_checked=False),
        stderr=figure.stderr,
    )
    is_a_mean = results.aggregation(figure) in _MEANS
    if not outcomes and (is_a_mean or figure.stderr is not None):
        passes = figure.value * (results.documents_run(figure.task) or math.nan)
        is_whole = math.isfinite(passes) and agree(passes, float(round(passes)))
        # Where a standard error is stored, it shows whether the scores were passes and failures.
        board.mark_scores_as_lacking(figure.name, is_rate=figure.metric in RATES and is_whole and not figure.stderr)


def stored_remarks(figure: Figure, is_checked: bool) -> list[tuple[str, str]]:
    """Returns the remark that gives a figure as stored. `is_checked` says whether its standard error was checked."""
    words = number_text.number(figure.value)
    if figure.stderr is not None:
        words += f", standard error {number_text.number(figure.stderr)}"
        if not is_checked:
            words += " (not checked)"
    return [("the harness stores", words)]


def _with_harness_quirks(board: Scoreboard, results: Results, figure: Figure, values: list[Any], value: float) -> float:
    """Returns a recomputed value with the harness's known quirks applied, for comparing with the stored one.

    It warns where an older release took a median without sorting.
    """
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


def _why_not_recomputed(figure: Figure, aggregation: str, values: list[Any]) -> str:
    """Returns why a figure could not be recomputed."""
    if figure.metric == _PREDICTIONS_ONLY:
        return "the run was made with --predict_only, so nothing was scored"
    if not values:
        return "no sample has a value for it, so it is shown as stored"
    if aggregation in _MEANS:
        return "the samples' values for it are not numbers, so it is shown as stored"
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


def _pooled_outcomes(figure: Figure, rows: dict[str, Row], with_values: bool = False) -> dict[str, Outcome]:
    """Returns each example's outcome in a figure. `with_values` shows what a row has, if that is a single value."""

    def outcome(row: Row) -> Outcome:
        if figure.metric not in row.values:
            return Outcome(None, "skipped")
        value = row.values[figure.metric]
        is_shown = with_values and isinstance(value, int | float | str)
        return IN_A_FIGURE._replace(text=own_words([value])) if is_shown else IN_A_FIGURE

    return {name: outcome(row) for name, row in rows.items()}


def _is_intact(results: Results, task: str, samples: Samples) -> bool:
    """Whether the rows' hashes give the task's stored hash, so that no row was dropped, added or moved."""
    return bool(results.task_hash(task) == samples.task_hash)


def _hash_checks(results: Results, task: str, samples: Samples) -> Iterator[Check]:
    wrong = samples.wrong_hashes
    stored = results.task_hash(task)
    if stored and not _is_intact(results, task, samples):
        message = f"{task}: its hash is not that of {samples.path.name}, so rows were dropped, added or moved"
        yield Check("hashes", "contradicted", message, None, stored, samples.task_hash)
    for name in ("prompt_hash", "target_hash"):
        if wrong[name]:
            message = f"{task}: the {name} of {plural(wrong[name], 'row')} does not match the text"
            yield Check("hashes", "contradicted", message)
    if wrong["doc_hash"]:
        message = f"{task}: the doc_hash of {plural(wrong['doc_hash'], 'row')} cannot be rebuilt, as with an image"
        yield Check("hashes", "unconfirmed", message)
    if stored and _is_intact(results, task, samples) and not wrong:
        yield Check("hashes", "ok", f"{task}: every document, prompt and target has its hash. No hash covers a score")


def _count_check(results: Results, task: str, samples: Samples) -> Iterator[Check]:
    """Yields the check that the samples hold as many documents as the results say were run, if they say."""
    if (documents_run := results.documents_run(task)) is None:
        return
    rows_by_filter = {figure.filter: samples.rows.get(figure.filter, {}) for figure in results.figures[task]}
    value_counts = {
        sum(figure.metric in row.values for row in rows_by_filter[figure.filter].values())
        for figure in results.figures[task]
    }
    for row_count in map(len, rows_by_filter.values()):
        if row_count == documents_run:
            continue
        # An older release ignores --samples in this count, and a newer one counts only the values of one metric.
        is_known_miscount = (
            results.release.may_precede(0, 4, 12) if documents_run > row_count else documents_run in value_counts
        )
        if not (is_known_miscount and _is_intact(results, task, samples)):
            claimed = plural(documents_run, "document")
            message = f"{task}: {claimed} are said to have been run, and the samples hold {row_count:,}"
            yield Check("count", "contradicted", message, None, documents_run, row_count)
            return
    yield Check("count", "ok", f"{task}: the samples hold every document that was run")


def apply_aggregation(aggregation: str, values: Sequence[Any]) -> float | None:
    """Returns an aggregation of the rows' values, or None if it is unknown here or cannot take these values."""
    if aggregation not in _AGGREGATIONS or not values:
        return None
    try:
        with np.errstate(all="ignore"):
            return float(_AGGREGATIONS[aggregation](values))
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return None


def _stderr_of_mean(values: Sequence[Any]) -> float | None:
    if len(values) <= 1:
        return None
    with np.errstate(all="ignore"):
        return float(np.std(_numbers(values), ddof=1)) / math.sqrt(len(values))


def _numbers(values: Sequence[Any]) -> Floats:
    if not all(isinstance(value, int | float) for value in values):
        raise TypeError
    return np.array(values, dtype=np.float64)


def _mean_without_nan(values: Sequence[Any]) -> Any:
    kept = _numbers([value for value in values if value == value])
    return kept.sum() / len(kept)


def _loss_per_unit(pairs: Sequence[Any]) -> Any:
    """Returns the negative log-likelihood per word or byte, from pairs of a log-likelihood and a length."""
    likelihoods, units = map(_numbers, zip(*pairs, strict=True))
    return -likelihoods.sum() / units.sum()


def _f1(pairs: Sequence[Any]) -> float:
    tally = Counter((gold == 1, predicted == 1) for gold, predicted in pairs)
    hits = tally[True, True]
    return 2 * hits / (2 * hits + tally[False, True] + tally[True, False]) if hits else 0.0


def _matthews(pairs: Sequence[Any]) -> float:
    """Returns the Matthews correlation of pairs of a gold label and a prediction."""
    golds, predictions = map(Counter, zip(*pairs, strict=True))
    n = len(pairs)
    correct = sum(gold == predicted for gold, predicted in pairs)
    spread = math.prod(n * n - sum(times * times for times in side.values()) for side in (golds, predictions))
    by_chance = sum(times * predictions[label] for label, times in golds.items())
    return (n * correct - by_chance) / math.sqrt(spread) if spread else 0.0


def _brier(pairs: Sequence[Any]) -> float:
    """Returns the Brier score of pairs of a gold index and probabilities, which may be stored as NumPy prints them."""
    total = 0.0
    for gold, stored in pairs:
        entries = stored.strip("[] \n").split() if isinstance(stored, str) else stored
        probabilities = map(float, entries)
        total += sum((probability - (place == gold)) ** 2 for place, probability in enumerate(probabilities))
    return total / len(pairs)


_AGGREGATIONS: dict[str, Callable[[Sequence[Any]], Any]] = {
    "mean": lambda values: _numbers(values).mean(),
    "nanmean": _mean_without_nan,
    "median": lambda values: np.sort(_numbers(values))[len(values) // 2],
    "perplexity": lambda values: np.exp(-_numbers(values).mean()),
    "weighted_perplexity": lambda pairs: np.exp(_loss_per_unit(pairs)),
    "bits_per_byte": lambda pairs: _loss_per_unit(pairs) / math.log(2),
    "f1": _f1,
    "matthews_corrcoef": _matthews,
    "brier_score": _brier,
}
