"""Reads the cases of a DeepEval test run as a table, with its thresholds, and checks the totals that it stores."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.files.reading import read_json
from evalglass_tui.formats.logs.direction import HIGHER, LOWER, sense_of
from evalglass_tui.formats.logs.fields import Json, digest, finite, mapping, mappings, sequence, text
from evalglass_tui.formats.logs.settings import scoring_digest
from evalglass_tui.formats.tables.known_rows import KnownRow, table_of
from evalglass_tui.formats.tables.sheet import distinct_titles
from evalglass_tui.formats.tables.table import Declared, Table
from evalglass_tui.model.checks import Check
from evalglass_tui.model.inputs import Scorer
from evalglass_tui.model.metric import FailureRule
from evalglass_tui.number_text import setting
from evalglass_tui.stats.claims import comparison_check
from evalglass_tui.wording import first_few

SUCCESS = "success"
_USAGE = {
    "completionTime": "completionTime",
    "tokenCost": "tokenCost",
    "inputTokenCount": "inputTokens",
    "outputTokenCount": "outputTokens",
}
"""The application's own usage. `runDuration` and `evaluationCost` are the metrics'."""


def read_test_run(path: Path) -> Table:
    document = mapping(read_json(path, limits.TABLE_BYTES))
    run = mapping(document, "testRunData") or document
    cases = [*mappings(run.get("testCases")), *mappings(run.get("conversationalTestCases"))]
    results = list(map(_results_of, cases))
    by_metric = {
        name: [own.get(name, {}) for own in results] for name in dict.fromkeys(n for own in results for n in own)
    }
    return table_of(
        path,
        list(map(_row, cases, results)),
        declared={name: _declared(name, own) for name, own in by_metric.items()} | {SUCCESS: Declared(HIGHER)},
        checks=list(_checks(run, cases)),
        scorers={name: Scorer(_set_up(own), (name, SUCCESS)) for name, own in by_metric.items()},
        settings=mapping(run, "hyperparameters"),
        task=text(run.get("datasetAlias")),
        origin=digest([run.get("runDuration"), [case.get("runDuration") for case in cases]])
        if run.get("runDuration")
        else "",
    )


def _results_of(case: Json) -> dict[str, Json]:
    """Returns a case's result in each metric. Two metrics can have one name, as with two thresholds."""
    results = mappings(case.get("metricsData"))
    titles = distinct_titles([SUCCESS, *(text(result.get("name")) for result in results)])
    return dict(zip(titles[1:], results, strict=True))


def _row(case: Json, results: dict[str, Json]) -> KnownRow:
    row = KnownRow()
    turns = [{key: turn.get(key) for key in ("role", "content")} for turn in mappings(case.get("turns"))]
    opening = next((turn["content"] for turn in turns if turn["role"] == "user"), None)
    row.add("id", "name", case.get("name"))
    row.add("input", "input", case.get("input") or case.get("scenario") or opening)
    row.add("output", "actualOutput", turns or case.get("actualOutput"))
    row.add("reference", "expectedOutput", case.get("expectedOutput") or case.get("expectedOutcome"))
    # DeepEval fails a case whose metric raised. That says nothing of the output, unless another metric failed it.
    deciding = [result for result in results.values() if not result.get("flaky")]
    errors = [result["error"] for result in deciding if result.get("error")]
    error = errors[0] if errors and not any(map(_is_a_failure, deciding)) else None
    failed = [name for name, result in results.items() if _is_a_failure(result)]
    row.add_score(SUCCESS, case.get("success"), f"it failed {first_few(failed)}" if failed else None, error)
    for name, result in results.items():
        row.add_score(name, result.get("score"), result.get("reason"), result.get("error"))
    for key, name in _USAGE.items():
        row.add("usage", name, case.get(key))
    row.add_metadata({key: case.get(key) for key in ("context", "expectedTools", "tags")} | mapping(case, "metadata"))
    in_turns = [call for turn in mappings(case.get("turns")) for call in sequence(turn.get("toolsCalled"))]
    written = {"retrievalContext": case.get("retrievalContext"), "toolsCalled": in_turns or case.get("toolsCalled")}
    row.add_metadata(written, is_written=True)
    return row


def _is_a_failure(result: Json) -> bool:
    """Whether a metric judged a case and failed it, and did not raise."""
    return result.get("success") is False and not result.get("error")


def _declared(name: str, results: list[Json]) -> Declared:
    """Returns a metric's threshold and direction. The file shows that only in which side of the threshold passes."""
    judged = [
        (score, threshold, result["success"])
        for result in results
        if (score := finite(result.get("score"))) is not None
        and (threshold := finite(result.get("threshold"))) is not None
        and type(result.get("success")) is bool
        and not result.get("error")
    ]
    higher_passes = {(score > threshold) == passed for score, threshold, passed in judged if score != threshold}
    sense = sense_of(name)
    if len(higher_passes) == 1:
        sense = HIGHER if True in higher_passes else LOWER
    thresholds = sorted({threshold for _, threshold, _ in judged})
    is_one_rule = sense.direction and len(thresholds) == 1 and all(own[2] for own in judged if own[0] == own[1])
    return Declared(
        sense,
        FailureRule.short_of(sense.direction, thresholds[0]) if is_one_rule and sense.direction else FailureRule(),
        failed=[result.get("success") is False for result in results],
        remarks=[("threshold of a case", first_few(map(setting, thresholds)))] if thresholds else [],
    )


def _set_up(results: list[Json]) -> str:
    keys = ("threshold", "strictMode", "evaluationModel", "flaky")
    scored = (result for result in results if result and not result.get("error"))
    return digest(sorted({scoring_digest({key: result.get(key) or None for key in keys}) for result in scored}))


def _checks(run: Json, cases: list[Json]) -> Iterator[Check]:
    verdicts = [case.get("success") for case in cases]
    recomputed = {"testPassed": verdicts.count(True), "testFailed": verdicts.count(False)}
    if all(key in run for key in recomputed):
        stored = {key: run[key] for key in recomputed}
        yield comparison_check("totals", SUCCESS, stored, recomputed, "the cases give the stored counts")
    wrong = [case for case in cases if case.get("success") is True and _has_a_deciding_failure(case)]
    message = f"cases are stored as passed although a metric failed them: {len(wrong):,}"
    yield Check(
        "verdicts",
        "contradicted" if wrong else "ok",
        message if wrong else "no case passes that a metric failed",
        SUCCESS,
    )
    results = [result for case in cases for result in mappings(case.get("metricsData"))]
    for summary in mappings(run.get("metricsScores")):
        name = text(summary.get("metric"))
        own = [result for result in results if text(result.get("name")) == name]
        counted = [result for result in own if result.get("score") is not None and result.get("success") is not None]
        passes = sum(bool(result["success"]) for result in counted)
        counts = {"passes": passes, "fails": len(counted) - passes, "errors": len(own) - len(counted)}
        in_cases = counts | {"sum of scores": _sum(result["score"] for result in counted)}
        in_summary = {key: summary.get(key) for key in counts} | {
            "sum of scores": _sum(sequence(summary.get("scores")))
        }
        yield comparison_check("totals", name, in_summary, in_cases, "the cases give the stored scores and counts")


def _has_a_deciding_failure(case: Json) -> bool:
    return any(
        result.get("success") is False and not result.get("flaky") for result in mappings(case.get("metricsData"))
    )


def _sum(scores: Iterable[object]) -> float:
    return float(sum(finite(score) or 0 for score in scores))
