"""Recomputes each row's outcome, score and named scores from the results of its assertions."""

from collections.abc import Iterator

from evalglass_tui.formats.logs.fields import Json, finite, mapping, mappings, text
from evalglass_tui.formats.promptfoo.output import Output
from evalglass_tui.formats.promptfoo.rows import Row, outermost
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import differences
from evalglass_tui.stats.estimates import close
from evalglass_tui.wording import first_few, plural

_OVERRIDING = ("max-score", "select-best", "guardrails", "human")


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
    score, passed = _weighted_mean(pairs) if pairs else 1.0, result.get("pass") is True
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
