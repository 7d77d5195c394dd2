"""Recomputes what a promptfoo file stores: each row's outcome, each column's sums, and the totals."""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.logs.fields import Json, finite, mapping, mappings, number, text
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.rows import ERRORED, Row, outermost
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import comparison, differences
from evalglass_tui.stats.estimates import close
from evalglass_tui.wording import first_few, plural

_NAMED_SUMS = ("namedScores", "namedScoresCount", "namedScoreWeights")
_COUNTS_TRIED = 32
_LOST_ROW = "a score was NaN, and promptfoo counts such a row but leaves it out of the file"
_BY_HAND = "promptfoo does not always update this after a rating by hand"

_LONGEST = 1000
_OPERATIONS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}

_OVERRIDING = ("max-score", "select-best", "guardrails", "human")


def column_checks(output: Output, column: Column, metric_of: dict[str, str]) -> Iterator[Check]:
    """`metric_of` gives our name for each named metric."""
    if output.summary and not any(other.rows for other in output.columns):
        yield Check("totals", "unconfirmed", "the file has totals but no rows, so they are shown as stored")
        return
    yield from row_checks(output, column.rows)
    if not output.summary:
        yield Check("totals", "unconfirmed", "JSON Lines holds no totals, so nothing shows that every row is there")
        return
    yield from _excused([_stats(output)], _LOST_ROW if any(map(_has_lost_a_row, output.columns)) else "")
    checks = list(_sums(column))
    if not any(row.is_stripped for row in column.rows):
        checks += [*_assertion_counts(column), *_named(output, column, metric_of)]
    elif column.stored:
        message = "the gradings were stripped, so assertions and named metrics are not checked"
        checks.append(Check("gradings", "unconfirmed", message))
    yield from _excused(checks, _why_any_sum_may_differ(output, column))


def _excused(checks: Iterable[Check], why: str) -> Iterator[Check]:
    """`why` is how an honest file could fail these checks, if it could."""
    for check in checks:
        is_excused = why and check.status == "contradicted"
        yield replace(check, status="unconfirmed", message=f"{why}: {check.message}") if is_excused else check


def _has_lost_a_row(column: Column) -> bool:
    return column.stored.get("score", 0) is None


def _why_any_sum_may_differ(output: Output, column: Column) -> str:
    twins = [other for other in output.columns if (other.provider, other.label) == (column.provider, column.label)]
    if len(twins) > 1 and output.version < 3:
        return "rows cannot be told apart between columns of one name"
    return _LOST_ROW if _has_lost_a_row(column) else ""


def _compare(what: str, metric: str | None, stored: Json, recomputed: dict[str, Any], holds: str) -> Iterator[Check]:
    """Only the fields that are stored."""
    claimed = {key: number(stored[key]) for key in recomputed if stored.get(key) is not None}
    if claimed:
        yield comparison(what, metric, claimed, {key: float(recomputed[key]) for key in claimed}, holds)


def _counts(rows: list[Row], has_errors: bool) -> tuple[int, int, int]:
    """Passed, failed and errored, as promptfoo counts them."""
    passed = sum(row.passed for row in rows)
    errored = sum(not row.passed and row.fields.get("failureReason") == ERRORED for row in rows) if has_errors else 0
    return passed, len(rows) - passed - errored, errored


def _stats(output: Output) -> Check:
    stored = mapping(output.summary, "stats")
    rows = [row for column in output.columns for row in column.rows]
    counts = dict(zip(("successes", "failures", "errors"), _counts(rows, "errors" in stored), strict=True))
    absent = Check("totals", "unconfirmed", "the file stores no totals")
    return next(_compare("totals", None, stored, counts, "the rows of all columns give the file's totals"), absent)


def _total(values: Iterable[Any]) -> float:
    return sum(finite(value) or 0.0 for value in values)


def _sums(column: Column) -> Iterator[Check]:
    stored = column.stored
    rows = column.rows
    names = ("testPassCount", "testFailCount", "testErrorCount")
    counts = dict(zip(names, _counts(rows, "testErrorCount" in stored), strict=True))
    yield from _compare("counts", "pass", stored, counts, "the rows give the stored counts")
    score = _compare("sum", "score", stored, {"score": _total(r.score for r in rows)}, "the rows give the stored sum")
    yield from _excused(score, _BY_HAND if any(row.is_rated_by_hand for row in rows) else "")
    usage = {
        "cost": _total(row.fields.get("cost") for row in rows),
        "totalLatencyMs": _total(row.fields.get("latencyMs") for row in rows),
    }
    tokens = {f"tokens.{kind}": value for kind, value in mapping(stored, "tokenUsage").items()}
    for kind in ("prompt", "completion", "total"):
        usage[f"tokens.{kind}"] = _total(mapping(row.response, "tokenUsage").get(kind) for row in rows)
    yield from _compare("usage", None, stored | tokens, usage, "the rows give the stored cost, time and tokens")


def _assertion_counts(column: Column) -> Iterator[Check]:
    rows = column.rows
    outcomes = [component.get("pass") is True for row in rows for component in row.components]
    counts = {"assertPassCount": outcomes.count(True), "assertFailCount": outcomes.count(False)}
    why = _BY_HAND if any(row.is_rated_by_hand for row in rows) else ""
    if any(one.get("type") in ("select-best", "max-score") for row in rows if row.errored for one in row.assertions):
        why = "promptfoo counts a comparison between outputs even for a row with an error, and does not keep it"
    return _excused(_compare("assertions", None, column.stored, counts, "the rows give the stored counts"), why)


def _named(output: Output, column: Column, metric_of: dict[str, str]) -> Iterator[Check]:
    sums = {}
    in_rows = (name for row in column.rows for name in row.named_scores)
    for name in dict.fromkeys([*in_rows, *mapping(column.stored, "namedScores")]):
        own = [row.named_scores[name] for row in column.rows if name in row.named_scores]
        if name in output.formulas:
            continue
        if not own and not output.config:
            yield Check("sum", "unconfirmed", "no row has it, and there is no config to derive it", metric_of.get(name))
            continue
        sums[name] = sum(score.in_the_sum for score in own)
        stored = {key: mapping(column.stored, key).get(name) for key in _NAMED_SUMS}
        recomputed = {
            "namedScores": sums[name],
            # Older releases count rows, and later ones assertions.
            "namedScoresCount": len(own) if stored["namedScoresCount"] == len(own) else sum(s.assertions for s in own),
            "namedScoreWeights": sum(s.assertions if s.weight is None else s.weight for s in own),
        }
        yield from _compare("sum", metric_of.get(name), stored, recomputed, "the rows give the stored sums")
    yield from _derived(output, column, sums, metric_of)


def _derived_values(output: Output, sums: dict[str, float], rows: int) -> dict[str, float]:
    known = sums | {"__count": float(rows)}
    for name, formula in output.formulas.items():
        if (value := arithmetic(formula, known)) is not None:
            known[name] = value
    return known


def _derived(output: Output, column: Column, sums: dict[str, float], metric_of: dict[str, str]) -> Iterator[Check]:
    rows = len(column.rows)
    stored = mapping(column.stored, "namedScores")
    values = _derived_values(output, sums, rows)
    for name in filter(stored.__contains__, output.formulas):
        if name not in values:
            yield Check("formula", "unconfirmed", "it is not plain arithmetic on the sums", metric_of.get(name))
            continue
        holds = f"it is {output.formulas[name]}"
        checks = _compare("formula", metric_of.get(name), {"value": stored[name]}, {"value": values[name]}, holds)
        with_fewer = (_derived_values(output, sums, n).get(name) for n in range(max(1, rows - _COUNTS_TRIED), rows))
        is_early = any(close(value, finite(stored[name])) for value in with_fewer)
        yield from _excused(checks, "promptfoo took __count before the last rows came in" if is_early else "")


def arithmetic(formula: Any, names: Mapping[str, float]) -> float | None:
    """None for a call, an unknown name, a division by zero or anything else that is not sure to match promptfoo."""
    if not isinstance(formula, str) or len(formula) > _LONGEST or "\\" in formula:
        return None
    try:
        return _value(ast.parse(formula.strip().replace("^", "**"), mode="eval").body, names)
    except (SyntaxError, ValueError, LookupError, ArithmeticError, RecursionError, MemoryError):
        return None


def _value(node: ast.expr, names: Mapping[str, float]) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.Name(id=name):
            return names[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, names)
        case ast.BinOp(left=left, op=operation, right=right):
            return _OPERATIONS[type(operation)](_value(left, names), _value(right, names))
    raise ValueError("not arithmetic")


def row_checks(output: Output, rows: list[Row]) -> Iterator[Check]:
    graded = [row for row in rows if row.grading and not row.errored and not _is_overridden(row)]
    plain = graded if output.version >= 3 and not output.scoring_functions else []
    lined_up = [row for row in plain if len(outermost(row.components)) == len(mappings(row.test.get("assert")))]
    faults = {row: _against_grading(row) for row in graded}
    faults |= {row: faults[row] or _fault_in(row.grading, outermost(row.components), row.test) for row in lined_up}
    if wrong := [f"{_name(row)}: {fault}" for row, fault in faults.items() if fault]:
        message = f"{plural(len(wrong), 'row')} cannot follow from the assertions; {first_few(wrong)}"
        excuse = "" if output.summary else ". A scoring function would explain it, but the file has no config"
        yield Check("rows", "unconfirmed" if excuse else "contradicted", message + excuse)
    elif graded:
        source = f"their assertions in {len(lined_up):,}" if lined_up else f"the stored grading in {len(graded):,}"
        yield Check("rows", "ok", f"outcome and score follow from {source} of {plural(len(rows), 'row')}")
    if uneven := len(plain) - len(lined_up):
        yield Check(
            "rows", "unconfirmed", f"in {plural(uneven, 'row')}, the results do not line up with the assertions"
        )
    if named := [f"{_name(row)}: {name}" for row in lined_up for name in _unexplained_names(row)]:
        message = f"named scores differ from those of their assertions, as a script can make them: {first_few(named)}"
        yield Check("named", "unconfirmed", message)


def _name(row: Row) -> str:
    return f"test {text(row.fields.get('testIdx', '?'))}"


def _is_overridden(row: Row) -> bool:
    """Something other than its assertions has the last word."""
    assertions = [*row.assertions, *(mapping(component, "assertion") for component in row.components)]
    is_red_team = "pluginId" in mapping(row.test, "metadata")
    return is_red_team or any(assertion.get("type") in _OVERRIDING for assertion in assertions)


def _against_grading(row: Row) -> str:
    graded = {"success": row.grading.get("pass"), "score": finite(row.grading.get("score"))}
    return differences({"success": row.passed, "score": row.score}, graded)


def _weight(assertion: Json) -> float:
    return 1.0 if (weight := finite(assertion.get("weight"))) is None else weight


def _weighted_mean(pairs: list[tuple[Json, Json]]) -> float:
    """Of results, each with its assertion."""
    total = sum(_weight(assertion) for _, assertion in pairs)
    return sum(_weight(a) * (finite(result.get("score")) or 0.0) for result, a in pairs) / total if total else 0.0


def _fault_in(result: Json, components: list[Json], test: Json) -> str:
    """Of a row against its test, or of a set against its members."""
    assertions = mappings(test.get("assert"))
    if len(components) != len(assertions):
        return ""
    pairs = list(zip(components, assertions, strict=True))
    score = _weighted_mean(pairs) if pairs else 1.0
    passed = result.get("pass") is True
    passes = passed if passed in (possible := _possible_outcomes(pairs, score, test)) else possible[0]
    stored = {"pass": result.get("pass"), "score": finite(result.get("score"))}
    sets = (_fault_in(c, mappings(c.get("componentResults")), a) for c, a in pairs if a.get("type") == "assert-set")
    return differences(stored, {"pass": passes, "score": score}) or next(filter(None, sets), "")


def _possible_outcomes(pairs: list[tuple[Json, Json]], score: float, test: Json) -> list[bool]:
    """Releases differ over a set of weight 0 and a threshold of 0, and at the threshold the last digit decides."""
    failed = [assertion for result, assertion in pairs if result.get("pass") is not True]
    by_assertions = [
        not any(map(_weight, failed)),
        not any(_weight(a) or a.get("type") == "assert-set" for a in failed),
    ]
    threshold = finite(test.get("threshold")) if pairs else None
    if threshold is None:
        return by_assertions
    return [score >= threshold, *(by_assertions if threshold == 0 else []), *([True, False] * close(score, threshold))]


def _unexplained_names(row: Row) -> Iterator[str]:
    """Sets, scripts and weights of 0 feed a name in ways that differ by release, so such rows are passed over."""
    pairs = [(component, mapping(component, "assertion")) for component in row.components]
    if any(c.get("componentResults") or c.get("namedScores") or not _weight(a) for c, a in pairs):
        return
    for name, named in row.named_scores.items():
        if own := [pair for pair in pairs if row.metric_of(pair[1]) == name]:
            summed = sum(finite(result.get("score")) or 0.0 for result, _ in own)
            if not close(named.stored, summed if named.weight is None else _weighted_mean(own)):
                yield name
