"""One cause is one row, with a title that fits all of its members."""

import pytest

from evalglass_tui.triage.clusters import causes, shared_title
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from evalglass_tui.workspace.workspace import Workspace
from tests.support.projects import Project, metric, note, row

BY_METRIC = "".join(f"def {name}(row):\n    return row['score'].get('{name}', 1)\n" for name in "abc")


def clustered(root, *scores):
    """Each score is a dict by metric, of a, b and c. What it leaves out passes."""
    (root / "evaluators").mkdir(parents=True)
    (root / "evaluators/each.py").write_text(BY_METRIC)
    metrics = [metric(name, evaluator_ref=f"evaluators/each.py:{name}") for name in "abc"]
    run = Project.create(root, [row(*numbered) for numbered in enumerate(scores)], metrics).load()
    items = Items(run, Workspace(include_forbidden=True).examples(run))
    return [(one.size, one.metrics, one.title, len(items.select(parse(one.filter)))) for one in causes(items)]


def test_an_error_that_hit_every_metric_is_one_cause(root):
    errors = [note("timeout", "error", f"no reply after {ms} ms", None) for ms in (3001, 3150, 3007)]
    assert clustered(root, *(dict.fromkeys("abc", error) for error in errors), {}) == [
        (3, ["a", "b", "c"], "no reply after … ms", 9)
    ]


def test_a_message_is_counted_once_for_an_item_whatever_its_metrics(root):
    clustered(root, *(dict.fromkeys("abc", note("weak", message=words)) for words in ("rude", "rude", "too long")))
    run = Project(root).load()
    assert causes(Items(run, Workspace(include_forbidden=True).examples(run)))[0].messages == [
        ("rude", 2),
        ("too long", 1),
    ]


def test_a_shared_code_on_other_items_with_other_words_is_another_cause(root):
    first, second = (note("weak", message=words) for words in ("too long", "no source given"))
    found = clustered(root, {"a": first}, {"a": first}, {"b": second})
    assert found == [(2, ["a"], "too long", 2), (1, ["b"], "no source given", 1)]


def test_two_faults_of_one_item_stay_apart(root):
    assert [metrics for _, metrics, *_ in clustered(root, {"a": note("x"), "b": note("y")})] == [["a"], ["b"]]


def test_failures_without_a_diagnostic_come_last(root):
    assert clustered(root, {"a": 0}, {"a": 0}, {"a": note("weak", message="off")}) == [
        (1, ["a"], "off", 1),
        (2, ["a"], "", 2),
    ]


@pytest.mark.parametrize(
    ("messages", "title"),
    [
        (["order ORD-1234 not found", "order ORD-1299 not found"], "order … not found"),
        (["HTTP 429 after 1.25 s", "HTTP 429 after 1.5 s"], "HTTP 429 after … s"),
        (["expected 'refund', got 'other'", "expected 'cancel', got 'other'"], "expected '…', got 'other'"),
        (["注文12が見つかりません", "注文345が見つかりません"], "注文…が見つかりません"),
        (["too long", "no source given"], ""),
        (["only 1"], "only 1"),
    ],
)
def test_a_title_is_what_the_messages_share(messages, title):
    assert shared_title(messages) == title
