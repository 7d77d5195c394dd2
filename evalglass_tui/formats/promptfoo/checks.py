"""Recomputes what a file stores: each row from its assertions, each column from its rows, and the totals."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from evalglass_tui.formats.logs.fields import Json, canonical, finite, mapping, mappings, number, text
from evalglass_tui.formats.promptfoo.formulas import arithmetic
from evalglass_tui.formats.promptfoo.output import Column, Output
from evalglass_tui.formats.promptfoo.rows import ERRORED, Row, outermost
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import comparison, differences
from evalglass_tui.stats.estimates import close
from evalglass_tui.wording import first_few, plural

_OVERRIDING = ("max-score", "select-best", "guardrails", "human")
_FROM_GRADINGS = ("assertPassCount", "assertFailCount")


def column_checks(output: Output, column: Column, metric_of: dict[str, str]) -> Iterator[Check]:
    """`metric_of` gives our name for each named metric."""
    if output.summary and not any(other.rows for other in output.columns):
        yield Check("totals", "unconfirmed", "the file has totals but no rows, so they are shown as stored")
        return
    yield from _rows(output, column.rows)
    if not output.summary:
        yield Check("totals", "unconfirmed", "JSON Lines holds no totals, so nothing shows that every row is there")
        return
    yield _stats(output)
    excuse = _why_sums_may_differ(output, column)
    for check in (*_sums(column), *_named(output, column, metric_of)):
        if check.status == "contradicted" and excuse:
            yield replace(check, status="unconfirmed", message=f"{excuse}: {check.message}")
        else:
            yield check
    if any(row.is_stripped for row in column.rows) and column.stored:
        yield Check(
            "gradings", "unconfirmed", "the gradings were stripped, so assertions and named metrics are unchecked"
        )


def _why_sums_may_differ(output: Output, column: Column) -> str:
    if rated := sum(row.is_rated_by_hand for row in column.rows):
        return f"promptfoo does not always update its sums after a rating by hand, as in {plural(rated, 'row')} here"
    twins = [other for other in output.columns if (other.provider, other.label) == (column.provider, column.label)]
    return "rows cannot be told apart between columns of one name" if len(twins) > 1 and output.version < 3 else ""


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
    counts: Json = dict(zip(names, _counts(rows, "testErrorCount" in stored), strict=True))
    if not any(row.is_stripped for row in rows):
        outcomes = [component.get("pass") is True for row in rows for component in row.components]
        counts |= dict(zip(_FROM_GRADINGS, (outcomes.count(True), outcomes.count(False)), strict=True))
    yield from _compare("counts", "pass", stored, counts, "the rows give the stored counts")
    score = {"score": _total(row.score for row in rows)}
    yield from _compare("sum", "score", stored, score, "the rows give the stored sum")
    usage = {
        "cost": _total(r.fields.get("cost") for r in rows),
        "totalLatencyMs": _total(r.fields.get("latencyMs") for r in rows),
    }
    tokens = {f"tokens.{kind}": value for kind, value in mapping(stored, "tokenUsage").items()}
    for kind in ("prompt", "completion", "total"):
        usage[f"tokens.{kind}"] = _total(mapping(row.response, "tokenUsage").get(kind) for row in rows)
    yield from _compare("usage", None, stored | tokens, usage, "the rows give the stored cost, time and tokens")


def derived_formulas(output: Output) -> dict[str, Any]:
    return {text(entry.get("name")): entry.get("value") for entry in mappings(output.config.get("derivedMetrics"))}


def _named(output: Output, column: Column, metric_of: dict[str, str]) -> Iterator[Check]:
    if any(row.is_stripped for row in column.rows):
        return
    formulas, stored_sums = derived_formulas(output), mapping(column.stored, "namedScores")
    known = {"__count": float(len(column.rows))}
    for name in dict.fromkeys([*(name for row in column.rows for name in row.named_scores), *stored_sums]):
        own = [row.named_scores[name] for row in column.rows if name in row.named_scores]
        if name in formulas:
            continue
        if not own and not output.config:
            yield Check(
                "sum", "unconfirmed", "no row has it, and the file has no config to derive it", metric_of.get(name)
            )
            continue
        known[name] = sum(score.in_the_sum for score in own)
        stored = {
            key: mapping(column.stored, key).get(name)
            for key in ("namedScores", "namedScoresCount", "namedScoreWeights")
        }
        recomputed = {
            "namedScores": known[name],
            # Older releases count rows, and later ones assertions.
            "namedScoresCount": len(own) if stored["namedScoresCount"] == len(own) else sum(s.assertions for s in own),
            "namedScoreWeights": sum(s.assertions if s.weight is None else s.weight for s in own),
        }
        yield from _compare("sum", metric_of.get(name), stored, recomputed, "the rows give the stored sums")
    for name, formula in formulas.items():
        if (value := arithmetic(formula, known)) is not None:
            known[name] = value
            stored = {"value": stored_sums.get(name)}
            yield from _compare("formula", metric_of.get(name), stored, {"value": value}, f"it is {formula}")
        elif name in stored_sums:
            yield Check("formula", "unconfirmed", "it is not plain arithmetic on the sums", metric_of.get(name))


def _rows(output: Output, rows: list[Row]) -> Iterator[Check]:
    has_own_rule = '"assertScoringFunction"' in canonical(output.config)
    graded = [row for row in rows if row.grading and not row.errored]
    plain = [row for row in graded if output.version >= 3 and not has_own_rule and not _is_overridden(row)]
    faults = {row: _against_grading(row) for row in graded}
    faults |= {row: faults[row] or _against_assertions(row) for row in plain}
    if wrong := [f"test {text(row.fields.get('testIdx', '?'))}: {fault}" for row, fault in faults.items() if fault]:
        message = f"{plural(len(wrong), 'row')} cannot follow from the assertions; {first_few(wrong)}"
        if output.summary:
            yield Check("rows", "contradicted", message)
        else:
            yield Check(
                "rows", "unconfirmed", f"{message}. A scoring function would explain it, but there is no config"
            )
    elif graded:
        source = "its assertions" if len(plain) == len(graded) else "its grading"
        yield Check("rows", "ok", f"the outcome and score of each of {plural(len(graded), 'row')} follow from {source}")


def _is_overridden(row: Row) -> bool:
    assertions = [*row.assertions, *(mapping(component, "assertion") for component in row.components)]
    is_red_team = "pluginId" in mapping(row.test, "metadata")
    return is_red_team or any(assertion.get("type") in _OVERRIDING for assertion in assertions)


def _against_grading(row: Row) -> str:
    if _is_overridden(row):
        return ""
    graded = {"success": row.grading.get("pass"), "score": finite(row.grading.get("score"))}
    return differences({"success": row.passed, "score": row.score}, graded)


def _against_assertions(row: Row) -> str:
    return _fault_in(row.grading, outermost(row.components), row.test)


def _fault_in(result: Json, components: list[Json], test: Json) -> str:
    """Of a row against its test, or of a set against its members."""
    assertions = mappings(test.get("assert"))
    if len(components) != len(assertions):
        return ""  # a script can return components of its own, and then they no longer line up
    weights = [1.0 if (weight := finite(assertion.get("weight"))) is None else weight for assertion in assertions]
    scores = [finite(component.get("score")) or 0.0 for component in components]
    weighted = sum(weight * score for weight, score in zip(weights, scores, strict=True))
    score = 1.0 if not assertions else weighted / sum(weights) if sum(weights) else 0.0
    all_pass = all(c.get("pass") is True or weight == 0 for c, weight in zip(components, weights, strict=True))
    threshold = finite(test.get("threshold")) if assertions else None
    passes = all_pass if threshold is None else score >= threshold
    # Some releases ignore a threshold of 0, and at the threshold itself the last digit decides.
    if threshold is not None and (close(score, threshold) or (threshold == 0 and not all_pass)):
        passes = result.get("pass") is True
    if fault := differences(
        {"pass": result.get("pass"), "score": finite(result.get("score"))}, {"pass": passes, "score": score}
    ):
        return fault
    sets = ((c, a) for c, a in zip(components, assertions, strict=True) if a.get("type") == "assert-set")
    return next(filter(None, (_fault_in(c, mappings(c.get("componentResults")), a) for c, a in sets)), "")
