"""Recomputes what a promptfoo file stores: each row's outcome, each column's sums and formulas, and the totals."""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.logs.fields import Json, finite, mapping, mappings, number, text
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.rows import ERRORED, Row, top_level_results
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import comparison_check, describe_differences
from evalglass_tui.stats.estimates import is_close
from evalglass_tui.wording import first_few, plural

_NAMED_SUMS = ("namedScores", "namedScoresCount", "namedScoreWeights")
_COUNTS_TRIED = 32
"""How many smaller values of `__count` are tried for a derived metric that the full count does not give."""
_LOST_ROW = "a score was NaN, and promptfoo counts such a row but leaves it out of the file"
_TEMPLATED = "a template hides which assertions are filed under it"
_BY_HAND = "promptfoo does not always update this after a rating by hand"

_LONGEST_FORMULA = 1000
_OPERATIONS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}

_OVERRIDING_TYPES = ("max-score", "select-best", "guardrails", "human")
"""The types of assertion that can override a row's outcome."""


def column_checks(output: Output, column: Column, metric_of: dict[str, str]) -> Iterator[Check]:
    """Yields every check of a column. `metric_of` gives the name that each named metric has in the run."""
    if output.summary and not any(other.rows for other in output.columns):
        yield Check("totals", "unconfirmed", "the file has totals but no rows, so they are shown as stored")
        return
    yield from _row_checks(output, column.rows)
    if not output.summary:
        yield Check("totals", "unconfirmed", "JSON Lines holds no totals, so nothing shows that every row is there")
        return
    excuse = _LOST_ROW if any(map(_has_lost_a_row, output.columns)) else ""
    yield from _with_excuse([_totals_check(output)], excuse)
    checks = list(_sum_checks(column))
    if not any(row.is_stripped for row in column.rows):
        checks += [*_assertion_count_checks(column), *_named_metric_checks(output, column, metric_of)]
    elif column.stored:
        message = "the gradings were stripped, so assertions and named metrics are not checked"
        checks.append(Check("gradings", "unconfirmed", message))
    yield from _with_excuse(checks, _why_any_sum_may_differ(output, column))


def _with_excuse(checks: Iterable[Check], why: str) -> Iterator[Check]:
    """Yields the checks, with each contradicted one made unconfirmed if there is an excuse.

    `why` is how an honest file could fail these checks, or "" if it could not.
    """
    for check in checks:
        if why and check.status == "contradicted":
            yield replace(check, status="unconfirmed", message=f"{why}: {check.message}")
        else:
            yield check


def _has_lost_a_row(column: Column) -> bool:
    """Whether the column's stored score is null, which shows that a row scored NaN and was left out of the file."""
    return column.stored.get("score", 0) is None


def _why_any_sum_may_differ(output: Output, column: Column) -> str:
    """Returns why an honest file could fail any check of this column's sums, or "" if it could not."""
    if len(output.twins_of(column)) > 1 and output.version < 3:
        return "rows cannot be told apart between columns of one name"
    return _LOST_ROW if _has_lost_a_row(column) else ""


def _compare(
    what: str, metric: str | None, stored: Json, recomputed: dict[str, Any], if_agreed: str
) -> Iterator[Check]:
    """Yields a check of the recomputed fields that are also stored, or nothing if none is."""
    claimed = {key: number(stored[key]) for key in recomputed if stored.get(key) is not None}
    if claimed:
        yield comparison_check(what, metric, claimed, {key: float(recomputed[key]) for key in claimed}, if_agreed)


def _counts(rows: list[Row], has_errors: bool) -> tuple[int, int, int]:
    """Returns how many rows passed, failed and errored, as promptfoo counts them.

    Without `has_errors`, the file keeps no count of errors, and they are among the failures.
    """
    passed = sum(row.passed for row in rows)
    errored = sum(not row.passed and row.fields.get("failureReason") == ERRORED for row in rows) if has_errors else 0
    return passed, len(rows) - passed - errored, errored


def _totals_check(output: Output) -> Check:
    """Returns the check of the file's totals against the rows of all columns."""
    stored = mapping(output.summary, "stats")
    rows = [row for column in output.columns for row in column.rows]
    counts = dict(zip(("successes", "failures", "errors"), _counts(rows, "errors" in stored), strict=True))
    absent = Check("totals", "unconfirmed", "the file stores no totals")
    return next(_compare("totals", None, stored, counts, "the rows of all columns give the file's totals"), absent)


def _total(values: Iterable[Any]) -> float:
    return sum(finite(value) or 0.0 for value in values)


def _sum_checks(column: Column) -> Iterator[Check]:
    """Yields the checks of a column's stored counts, score and usage."""
    stored = column.stored
    rows = column.rows
    names = ("testPassCount", "testFailCount", "testErrorCount")
    counts = dict(zip(names, _counts(rows, "testErrorCount" in stored), strict=True))
    yield from _compare("counts", "pass", stored, counts, "the rows give the stored counts")
    score_checks = _compare(
        "sum", "score", stored, {"score": _total(row.score for row in rows)}, "the rows give the stored sum"
    )
    yield from _with_excuse(score_checks, _BY_HAND if any(row.is_rated_by_hand for row in rows) else "")
    usage = {
        "cost": _total(row.fields.get("cost") for row in rows),
        "totalLatencyMs": _total(row.fields.get("latencyMs") for row in rows),
    }
    tokens = {f"tokens.{kind}": value for kind, value in mapping(stored, "tokenUsage").items()}
    for kind in ("prompt", "completion", "total"):
        usage[f"tokens.{kind}"] = _total(mapping(row.response, "tokenUsage").get(kind) for row in rows)
    yield from _compare("usage", None, stored | tokens, usage, "the rows give the stored cost, time and tokens")


def _assertion_count_checks(column: Column) -> Iterator[Check]:
    rows = column.rows
    outcomes = [component.get("pass") is True for row in rows for component in row.components]
    counts = {"assertPassCount": outcomes.count(True), "assertFailCount": outcomes.count(False)}
    why = _BY_HAND if any(row.is_rated_by_hand for row in rows) else ""
    in_errors = (assertion for row in rows if row.errored for assertion in row.assertions)
    if any(assertion.get("type") in ("select-best", "max-score") for assertion in in_errors):
        why = "promptfoo counts a comparison between outputs even for a row with an error, and does not keep it"
    return _with_excuse(_compare("assertions", None, column.stored, counts, "the rows give the stored counts"), why)


def _named_metric_checks(output: Output, column: Column, metric_of: dict[str, str]) -> Iterator[Check]:
    """Yields the checks of a column's named metrics, and then of those derived from them."""
    sums = {}
    in_rows = (name for row in column.rows for name in row.named_scores)
    for name in dict.fromkeys([*in_rows, *mapping(column.stored, "namedScores")]):
        scores = [row.named_scores[name] for row in column.rows if name in row.named_scores]
        if name in output.formulas:
            continue
        if not scores and not output.config:
            yield Check("sum", "unconfirmed", "no row has it, and there is no config to derive it", metric_of.get(name))
            continue
        sums[name] = sum(score.contribution for score in scores)
        stored = {key: mapping(column.stored, key).get(name) for key in _NAMED_SUMS}
        # Older releases count rows, and later ones assertions.
        counts_rows = stored["namedScoresCount"] == len(scores)
        recomputed = {
            "namedScores": sums[name],
            "namedScoresCount": len(scores) if counts_rows else sum(score.assertions for score in scores),
            "namedScoreWeights": sum(score.assertions if score.weight is None else score.weight for score in scores),
        }
        checks = _compare("sum", metric_of.get(name), stored, recomputed, "the rows give the stored sums")
        is_unclear = any(row.has_unclear_metrics for row in column.rows if name in row.named_scores)
        yield from _with_excuse(checks, _TEMPLATED if is_unclear else "")
    yield from _derived_metric_checks(output, column, sums, metric_of)


def _derived_values(output: Output, sums: dict[str, float], rows: int) -> dict[str, float]:
    """Returns the sums together with each derived metric that can be worked out. A formula may use earlier ones."""
    known = sums | {"__count": float(rows)}
    for name, formula in output.formulas.items():
        if (value := evaluate_formula(formula, known)) is not None:
            known[name] = value
    return known


def _derived_metric_checks(
    output: Output, column: Column, sums: dict[str, float], metric_of: dict[str, str]
) -> Iterator[Check]:
    """Yields a check of each stored derived metric against its formula."""
    rows = len(column.rows)
    stored = mapping(column.stored, "namedScores")
    values = _derived_values(output, sums, rows)
    for name in filter(stored.__contains__, output.formulas):
        if name not in values:
            yield Check("formula", "unconfirmed", "it is not plain arithmetic on the sums", metric_of.get(name))
            continue
        if_agreed = f"it is {output.formulas[name]}"
        checks = _compare("formula", metric_of.get(name), {"value": stored[name]}, {"value": values[name]}, if_agreed)
        smaller_counts = range(max(1, rows - _COUNTS_TRIED), rows)
        with_fewer_rows = (_derived_values(output, sums, n).get(name) for n in smaller_counts)
        is_early = any(is_close(value, finite(stored[name])) for value in with_fewer_rows)
        yield from _with_excuse(checks, "promptfoo took __count before the last rows came in" if is_early else "")


def evaluate_formula(formula: Any, names: Mapping[str, float]) -> float | None:
    """Evaluates a formula of plain arithmetic over some named numbers.

    Returns None for a call, an unknown name, a division by zero or anything else that is not sure to match promptfoo.
    """
    if not isinstance(formula, str) or len(formula) > _LONGEST_FORMULA or "\\" in formula:
        return None
    try:
        return _evaluate(ast.parse(formula.strip().replace("^", "**"), mode="eval").body, names)
    except (SyntaxError, ValueError, LookupError, ArithmeticError, RecursionError, MemoryError):
        return None


def _evaluate(node: ast.expr, names: Mapping[str, float]) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return names[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, names)
        case ast.BinOp(left=left, op=operation, right=right):
            return _OPERATIONS[type(operation)](_evaluate(left, names), _evaluate(right, names))
    raise ValueError("not arithmetic")


def _row_checks(output: Output, rows: list[Row]) -> Iterator[Check]:
    """Yields the checks that each row's outcome and scores follow from its grading and its assertions."""
    graded = [row for row in rows if row.grading and not row.errored and not _is_overridden(row)]
    by_usual_rule = graded if output.version >= 3 and not output.scoring_functions else []
    lined_up = [
        row for row in by_usual_rule if len(top_level_results(row.components)) == len(mappings(row.test.get("assert")))
    ]
    faults = {row: _fault_against_grading(row) for row in graded}
    faults |= {
        row: faults[row] or _fault_in(row.grading, top_level_results(row.components), row.test) for row in lined_up
    }
    if wrong := [f"{_row_name(row)}: {fault}" for row, fault in faults.items() if fault]:
        message = f"{plural(len(wrong), 'row')} cannot follow from the assertions; {first_few(wrong)}"
        excuse = "" if output.summary else ". A scoring function would explain it, but the file has no config"
        yield Check("rows", "unconfirmed" if excuse else "contradicted", message + excuse)
    elif graded:
        source = f"their assertions in {len(lined_up):,}" if lined_up else f"the stored grading in {len(graded):,}"
        yield Check("rows", "ok", f"outcome and score follow from {source} of {plural(len(rows), 'row')}")
    if uneven := len(by_usual_rule) - len(lined_up):
        message = f"in {plural(uneven, 'row')}, the results do not line up with the assertions"
        yield Check("rows", "unconfirmed", message)
    if unexplained := [f"{_row_name(row)}: {name}" for row in lined_up for name in _unexplained_names(row)]:
        message = (
            f"named scores differ from those of their assertions, as a script can make them: {first_few(unexplained)}"
        )
        yield Check("named", "unconfirmed", message)


def _row_name(row: Row) -> str:
    return f"test {text(row.fields.get('testIdx', '?'))}"


def _is_overridden(row: Row) -> bool:
    """Whether something other than the usual rule over its assertions decides a row's outcome."""
    assertions = [*row.assertions, *row.graded_assertions]
    is_red_team = "pluginId" in mapping(row.test, "metadata")
    return is_red_team or any(assertion.get("type") in _OVERRIDING_TYPES for assertion in assertions)


def _fault_against_grading(row: Row) -> str:
    """Returns how a row's outcome and score differ from its stored grading, or "" if they agree."""
    graded = {"success": row.grading.get("pass"), "score": finite(row.grading.get("score"))}
    return describe_differences({"success": row.passed, "score": row.score}, graded)


def _weight(assertion: Json) -> float:
    weight = finite(assertion.get("weight"))
    return 1.0 if weight is None else weight


def _weighted_mean(pairs: list[tuple[Json, Json]]) -> float:
    """Returns the weighted mean score of some results, each of which is paired with its assertion."""
    total = sum(_weight(assertion) for _, assertion in pairs)
    if not total:
        return 0.0
    return sum(_weight(assertion) * (finite(result.get("score")) or 0.0) for result, assertion in pairs) / total


def _fault_in(result: Json, components: list[Json], test: Json) -> str:
    """Returns how a result differs from what its components give, or "" if it does not.

    The result is a row's grading with its test, or an assertion set's result with the set in place of a test.
    """
    assertions = mappings(test.get("assert"))
    if len(components) != len(assertions):
        return ""
    pairs = list(zip(components, assertions, strict=True))
    score = _weighted_mean(pairs) if pairs else 1.0
    passed = result.get("pass") is True
    possible = _possible_outcomes(pairs, score, test)
    should_pass = passed if passed in possible else possible[0]
    stored = {"pass": result.get("pass"), "score": finite(result.get("score"))}
    faults_in_sets = (
        _fault_in(component, mappings(component.get("componentResults")), assertion)
        for component, assertion in pairs
        if assertion.get("type") == "assert-set"
    )
    return describe_differences(stored, {"pass": should_pass, "score": score}) or next(filter(None, faults_in_sets), "")


def _possible_outcomes(pairs: list[tuple[Json, Json]], score: float, test: Json) -> list[bool]:
    """Returns each outcome, pass or fail, that promptfoo could give for these results, the likeliest first.

    Releases differ over a set of weight 0 and a threshold of 0, and at the threshold the last digit decides.
    """
    failed = [assertion for result, assertion in pairs if result.get("pass") is not True]
    by_assertions = [
        not any(map(_weight, failed)),
        not any(_weight(assertion) or assertion.get("type") == "assert-set" for assertion in failed),
    ]
    threshold = finite(test.get("threshold")) if pairs else None
    if threshold is None:
        return by_assertions
    outcomes = [score >= threshold]
    if threshold == 0:
        outcomes += by_assertions
    if is_close(score, threshold):
        outcomes += [True, False]
    return outcomes


def _unexplained_names(row: Row) -> Iterator[str]:
    """Yields the name of each named score of a row that its assertions' scores do not give.

    Sets, scripts and weights of 0 feed a name in ways that differ by release, so such rows are passed over.
    """
    pairs = [(component, mapping(component, "assertion")) for component in row.components]
    if any(
        result.get("componentResults") or result.get("namedScores") or not _weight(assertion)
        for result, assertion in pairs
    ):
        return
    for name, named_score in row.named_scores.items():
        if metric_pairs := [(result, assertion) for result, assertion in pairs if row.metric_of(assertion) == name]:
            summed = sum(finite(result.get("score")) or 0.0 for result, _ in metric_pairs)
            if not is_close(named_score.stored, summed if named_score.weight is None else _weighted_mean(metric_pairs)):
                yield name
