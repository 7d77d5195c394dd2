"""A review, or a run's gates, as JUnit XML. It holds no more of a run's text than a pull-request comment does.

A file has a failure exactly when its command exits 1. What was waived or not tested is skipped, and never a pass.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from evalglass_tui.model.metric import Metric, by_urgency
from evalglass_tui.model.run import Run
from evalglass_tui.present.agents.changes import behaviour_rows
from evalglass_tui.present.metrics.gates import gate_sentences
from evalglass_tui.present.reviews.concerns import concern_words, headline
from evalglass_tui.present.reviews.metrics import worse_findings
from evalglass_tui.present.reviews.overview import Row, row_words
from evalglass_tui.present.runs.gate_report import gate_cautions, gate_headline, gate_outcome
from evalglass_tui.present.text import safe
from evalglass_tui.review.concerns import Concern, Waivable
from evalglass_tui.review.review import Review
from evalglass_tui.wording import first_few, sentence

FORMAT = "evalglass-tui.junit/1"
_NOT_IN_XML = re.compile("[\ufffe\uffff]")
"""The characters that XML forbids and that `safe` lets through."""
_Result = Literal["pass", "failure", "skipped"]


class _Case(NamedTuple):
    name: str
    result: _Result
    message: str
    further_lines: Sequence[str] = ()


def gate_junit(run: Run, outcome: str) -> str:
    """Returns a case for the run's verdict, and one for each of its gates."""
    result: _Result = "pass" if outcome == "pass" else "failure"
    verdict = _Case("verdict", result, gate_headline(run, outcome), gate_cautions(run))
    return _document("gate", run, [verdict, *_gate_cases(run, waived=())])


def review_junit(review: Waivable) -> str:
    """Returns a case for the recommendation, one for each concern and gate, and one for what was not checked."""
    result: _Result = "pass" if review.recommendation == "promote" else "failure"
    if result == "pass" and isinstance(review, Review) and review.is_of_the_baselines_own_run:
        result = "skipped"
    remarks = [*map(sentence, review.notices), *_findings(review)]
    waived_gates = {name for concern in review.waived if concern.code == "verdict_red" for name in concern.metrics}
    cases = [
        _Case("recommendation", result, headline(review).plain, remarks),
        *(_concern_case(review, concern) for concern in review.concerns),
        *_gate_cases(review.candidate, waived_gates),
        _Case("not checked", "skipped", " ".join(map(sentence, review.unchecked))),
    ]
    return _document("diff", review.candidate, cases)


def _findings(review: Waivable) -> list[str]:
    """Returns the sentences on what an agent did differently, and on where the candidate got worse."""
    if not isinstance(review, Review):
        return []
    rows: list[Row] = [*behaviour_rows(review.behaviour), *worse_findings(review)]
    return [row_words(review, row, is_public=True).words.plain for row in rows]


def _concern_case(review: Waivable, concern: Concern) -> _Case:
    name = f"concern {concern.code}: {first_few(concern.metrics) or concern.subject}".removesuffix(": ")
    words = concern_words(review, concern.with_public_message, with_next_step=True).plain
    return _Case(name, "skipped" if concern.is_waived(review.waivers) else "failure", words)


def _gate_cases(run: Run, waived: Collection[str]) -> Iterator[_Case]:
    for metric in by_urgency(run.metrics.values()):
        if metric.result:
            yield _gate_case(run, metric, is_waived=metric.name in waived)


def _gate_case(run: Run, metric: Metric, is_waived: bool) -> _Case:
    name = f"gate: {metric.name}"
    words = " ".join(text.plain for text in gate_sentences(metric))
    if metric.effective_result in ("fail", "blocked"):
        return _Case(name, "skipped", f"Waived. {words}") if is_waived else _Case(name, "failure", words)
    if (outcome := gate_outcome(run)) in ("contradicted", "unfinished", "stale"):
        return _Case(name, "skipped", f"Not counted, since the run is {outcome}. {words}")
    return _Case(name, "pass" if metric.result == "pass" else "skipped", words)


def _document(command: str, run: Run, cases: Sequence[_Case]) -> str:
    results = Counter(case.result for case in cases)
    totals = {"tests": len(cases), "failures": results["failure"], "errors": 0, "skipped": results["skipped"]}
    attributes = {key: str(count) for key, count in totals.items()} | {"time": "0"}
    run_name = _xml_text(run.public_name or run.run_id)
    suite_name = f"evalglass-tui {command}: {run_name}"
    # Jenkins takes what precedes the last dot of a class for its package, and a model's name has dots.
    class_name = f"evalglass-tui.{command} {run_name.replace('.', '_')}"
    root = Element("testsuites", {key: value for key, value in attributes.items() if key != "skipped"})
    suite = SubElement(root, "testsuite", attributes, name=suite_name)
    SubElement(SubElement(suite, "properties"), "property", name="format", value=FORMAT)
    for case, name in zip(cases, _distinct(case.name for case in cases), strict=True):
        element = SubElement(suite, "testcase", classname=class_name, name=_xml_text(name), time="0")
        if case.result == "pass":
            outcome = SubElement(element, "system-out")
        else:
            outcome = SubElement(element, case.result, message=_xml_text(case.message))
        outcome.text = "\n".join(map(_xml_text, [case.message, *case.further_lines]))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}'


def _distinct(names: Iterable[str]) -> Iterator[str]:
    """Yields the names, with a number after any that has come before. GitLab shows one case for each name."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def _xml_text(text: str) -> str:
    return _NOT_IN_XML.sub(lambda match: f"\\u{ord(match[0]):x}", safe(text))
