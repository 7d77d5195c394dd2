"""Filters on a project, orders, remedies and hypotheses."""

import math
import random

import pytest
from scipy.stats import binomtest, fisher_exact

from evalglass_tui.formats.evalglass.present.presenter import EvalGlassPresenter
from evalglass_tui.formats.evalglass.store.examples import todays_examples
from evalglass_tui.gates.what_if import GateSettings, Remedy, remedy, suppose
from evalglass_tui.stats.significance import holm, log_fisher, sign_test
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import QueryError, literal, parse
from tests.support.projects import GATE, HOSTILE, Project, metric, note, row, rows
from tests.support.rendering import words_of


def items_of(project):
    report = project.load()
    return Items(report, todays_examples(report))


def ids(items, query):
    return items.scores.example.take(items.select(parse(query)))


@pytest.fixture
def mixed(root):
    examples = [
        row(0, 1, input="I want a Refund", metadata={"locale": "de", "tags": ["a", "b"]}),
        row(1, 0, input="two words here", metadata={"locale": "en"}),
        row(2, note("cite.none", message="no source given"), metadata={"locale": "ja"}),
        row(3, note("tool.timeout", "error", value=None), input="STRASSE 返金"),
        row(4, 1, id=HOSTILE),
    ]
    return items_of(Project.create(root, examples))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("is:failing", ["e1", "e2"]),
        ("is:unscored", ["e3"]),
        ("value<0.5", ["e1", "e2"]),
        ("value=1 id:e*", ["e0"]),
        ("status:error severity:error", ["e3"]),
        ("code:cite.*", ["e2"]),
        ("meta.locale:de,ja", ["e2", "e0"]),
        ("meta.locale:* -meta.locale:en -is:failing", ["e0"]),
        ("meta.tags:b", ["e0"]),
        ("refund", ["e0"]),
        ('"two words"', ["e1"]),
        ("straße 返金", ["e3"]),
        ("/no\\s+source/", ["e2"]),
        (f"id:{literal(HOSTILE)}", [HOSTILE]),
    ],
)
def test_filter(mixed, query, expected):
    assert ids(mixed, query) == expected


@pytest.mark.parametrize("term", ["value<abc", "colour:red", "is:sad", "/(/", '"open', "metric:", "is:worse"])
def test_a_bad_filter_points_at_its_term(mixed, term):
    with pytest.raises(QueryError) as caught:
        ids(mixed, f"id:e1 {term}")
    assert caught.value.span == (6, 6 + len(term))


def test_completion(mixed):
    assert mixed.completions("is:failing meta.locale:d") == [("de", "is:failing meta.locale:de")]
    assert [name for name, _ in mixed.completions("code:")] == ["tool.timeout", "cite.none"]


def test_worst_first_follows_the_direction(root):
    slow = metric(score_type="continuous", direction="lower_is_better", threshold=100)
    items = items_of(Project.create(root, rows([50, 300, None, 120, 80]), [slow]))
    assert ids(items, "") == ["e1", "e3", "e2", "e4", "e0"]
    assert ids(items, "is:failing") == ["e1", "e3"]


def test_exact_tests_agree_with_scipy():
    draw = random.Random(3)
    for _ in range(100):
        a, b, c, d = (draw.randrange(60) for _ in range(4))
        expected = fisher_exact([[a, b], [c, d]], alternative="greater").pvalue
        assert math.exp(log_fisher(a, a + b, a + c, a + b + c + d)) == pytest.approx(expected)
        assert sign_test(a + 1, b) == pytest.approx(binomtest(b, a + 1 + b).pvalue)
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def remedy_for(root, scores, threshold):
    report = Project.create(root, rows(scores), [metric(**GATE, threshold=threshold, decision_policy={})]).load()
    return remedy(report.metrics["correct"], report.scores.value)


def test_what_it_would_take(root):
    # With no failure the Wilson bound is n / (n + 1.96²), which first reaches 0.9 at n = 35.
    assert remedy_for(root / "few", [1] * 3, 0.9) == Remedy(0, None, 32, 32)
    # Published Wilson bounds: 0.888 for 95 of 100, 0.902 for 96. At 0.8 no sample will do.
    assert remedy_for(root / "low", [1] * 80 + [0] * 20, 0.9) == Remedy(20, 16, None, 0)
    assert remedy_for(root / "one", [1] * 10, 1.0) == Remedy(0, None, None, None)


def test_a_hypothesis_gives_a_gate_a_verdict_and_yaml(root):
    report = Project.create(root, rows([1] * 3), [metric(**GATE, threshold=0.9, decision_policy={})]).load()
    correct = report.metrics["correct"]
    supposed = suppose(report, correct, correct.rule, GateSettings(0.9, "point", 0.95, 0))
    assert (report.verdict, supposed.decision.gate.result, supposed.verdict) == ("fail", "pass", "pass")
    shown, config = EvalGlassPresenter().what_if(report, correct).answer(["0.9", "lower_confidence_bound", "0.2", "0"])
    assert "interval_level: 0.2" in config
    assert "gate ✓ pass" in words_of(shown)
    assert "decides at 0.95, which gives: fail" in words_of(shown)
