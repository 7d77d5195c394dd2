"""Recomputes the sums that a file stores, for one column and for all of them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.logs.fields import Json, finite, mapping, number
from evalglass_tui.formats.promptfoo.formulas import arithmetic
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.row_checks import row_checks
from evalglass_tui.formats.promptfoo.rows import ERRORED, Row
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import comparison
from evalglass_tui.stats.estimates import close

_NAMED_SUMS = ("namedScores", "namedScoresCount", "namedScoreWeights")
_COUNTS_TRIED = 32
_LOST_ROW = "a score was NaN, and promptfoo counts such a row but leaves it out of the file"
_BY_HAND = "promptfoo does not always update this after a rating by hand"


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
    stored, rows = mapping(output.summary, "stats"), [row for column in output.columns for row in column.rows]
    counts = dict(zip(("successes", "failures", "errors"), _counts(rows, "errors" in stored), strict=True))
    absent = Check("totals", "unconfirmed", "the file stores no totals")
    return next(_compare("totals", None, stored, counts, "the rows of all columns give the file's totals"), absent)


def _total(values: Iterable[Any]) -> float:
    return sum(finite(value) or 0.0 for value in values)


def _sums(column: Column) -> Iterator[Check]:
    stored, rows = column.stored, column.rows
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
    rows, stored = len(column.rows), mapping(column.stored, "namedScores")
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
