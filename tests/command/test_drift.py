"""Falls that are each within noise add up. Of 200 pairs, 2 worse give t = 1.42 and 4 give 2.02, against 1.97."""

import json

import pytest

from tests.support.commands import run
from tests.support.logs import inspect_log, inspect_samples
from tests.support.projects import Project, row
from tests.support.settings import codes, pattern, settle


@pytest.fixture(params=["evalglass", "inspect"])
def evaluate(request, root):
    """A function that makes the next run, in which the first so many of 200 examples are right."""
    settle(root)
    project = Project.create(root, [row(0, 1)]) if request.param == "evalglass" else None
    days = iter(range(1, 30))

    def evaluate(right, *flags):
        day = next(days)
        if project:
            project.run([row(n, int(n < right), output=f"{n} {day}") for n in range(200)])
        else:
            inspect_log(root / "logs", pattern(right, 200), day)
        concerns = codes(root) if day > 1 else []
        run("promote", root, "--yes", *flags)
        return concerns

    return evaluate


def test_small_falls_add_up_until_their_level_is_accepted(evaluate):
    assert [evaluate(right) for right in (190, 188, 188, 186, 186)] == [[], [], [], ["drift"], ["drift"]]
    assert evaluate(186, "--allow", "drift") == ["drift"]
    assert [evaluate(right) for right in (184, 182)] == [[], ["drift"]]


def test_a_fall_that_is_made_good_is_forgotten_and_a_sure_gain_is_kept(evaluate, root):
    assert [evaluate(right) for right in (190, 188, 190)] == [[]] * 3
    (receipt,) = root.glob("baselines/*.receipt.json")
    assert json.loads(receipt.read_text())["anchor"] == {}
    assert [evaluate(right) for right in (200, 198, 196)] == [[], [], ["drift"]]


def test_examples_that_fail_a_corrected_gold_answer_are_no_drift(root):
    def promote(day, right, corrected, *flags):
        samples = inspect_samples(pattern(right, 200))
        inspect_log(root / "logs", [one | ({"target": "es"} if one["id"] in corrected else {}) for one in samples], day)
        return run("promote", settle(root), "--yes", *flags).code

    assert promote(1, 190, ()) == promote(2, 188, ()) == 0
    assert promote(3, 186, (186, 187), "--allow", "reference_changed") == 0
