"""Seeded simulations of how often a review promotes a worse system, and how often it stops an unchanged one.

Of the examples, 80% pass, and a tenth flip by chance between two runs. Run it with -s to see the rates.
"""

import random
from collections import Counter

import pytest

from evalglass_tui.history.history import History, PastRun, hashes_of
from evalglass_tui.history.item_index import ItemIndex
from tests.support.memory import review_in_memory, run_in_memory
from tests.support.seeds import rounds

pytestmark = pytest.mark.seeded

TRIALS = rounds(brief=25, thorough=200)
COUNTED = {"promoted": ("promote",), "stopped": ("review", "reject"), "rejected": ("reject",)}


def reruns(draw, examples, count, fall=0.0):
    """The scores of several runs. A fifth of the examples toss a coin, and the last run also loses `fall` for good."""
    kinds = [draw.random() for _ in range(examples)]
    falls = [0.0] * (count - 1) + [fall]
    return [[lost <= kind < 0.7 or (kind >= 0.8 and draw.random() < 0.5) for kind in kinds] for lost in falls]


def plain(examples, scores=1, fall=0.0, runs=2):
    def trial(draw):
        by_score = {f"s{k}": reruns(draw, examples, runs, fall if k == 0 else 0) for k in range(scores)}
        *earlier, parent, candidate = (
            run_in_memory({name: own[place] for name, own in by_score.items()}) for place in range(runs)
        )
        return review_in_memory(parent, candidate, earlier=earlier)

    return trial


def with_metadata(draw):
    metadata = [{"locale": draw.choice("abcdefgh"), "plan": draw.choice("xyz")} for _ in range(100)]
    return review_in_memory(*(run_in_memory({"s": own}) for own in reruns(draw, 100, 2)), metadata)


def in_clusters(draw):
    """The ten questions about each of 20 documents stand or fall together."""
    documents = [n // 10 for n in range(200)]
    runs = ([own[document] for document in documents] for own in reruns(draw, 20, 2))
    return review_in_memory(*(run_in_memory({"s": own}, documents) for own in runs))


def graded(fall):
    """Grades from 0 to 1 on 50 examples, each with noise of 0.15."""

    def trial(draw):
        levels = [draw.uniform(0.4, 0.8) for _ in range(50)]
        runs = ([min(1, max(0, draw.gauss(level - lost, 0.15))) for level in levels] for lost in (0, fall))
        return review_in_memory(*(run_in_memory({"s": own}) for own in runs))

    return trial


def deterministic(draw):
    (scores,) = reruns(draw, 20, 1)
    return review_in_memory(*(run_in_memory({"s": scores}) for _ in range(2)))


CASES = {
    "a fall of 10 points on 20": (plain(20, fall=0.1), {"promoted": 0.12}),
    "a fall of 10 points on 50": (plain(50, fall=0.1), {"promoted": 0.12}),
    "a fall of 10 points on 100": (plain(100, fall=0.1), {"promoted": 0.12}),
    "a fall of 10 points on 300": (plain(300, fall=0.1), {"promoted": 0.04}),
    "a fall of 15 points on 100": (plain(100, fall=0.15), {"promoted": 0.03}),
    "a fall of 0.1 in grades on 50": (graded(0.1), {"promoted": 0.12}),
    "unchanged on 20": (plain(20), {"rejected": 0.05}),
    "unchanged on 20, with 5 scores": (plain(20, 5), {"rejected": 0.05}),
    "unchanged on 50": (plain(50), {"rejected": 0.05}),
    "unchanged on 100": (plain(100), {"stopped": 0.08, "rejected": 0.05}),
    "unchanged on 100, with 20 scores": (plain(100, 20), {"stopped": 0.10, "rejected": 0.05}),
    "unchanged on 100, with 11 groups": (with_metadata, {"stopped": 0.08, "rejected": 0.05}),
    "unchanged on 100, with 5 earlier runs": (plain(100, runs=7), {"stopped": 0.08, "rejected": 0.05}),
    "unchanged on 300, with 5 scores": (plain(300, 5), {"stopped": 0.08, "rejected": 0.05}),
    "unchanged on 20 clusters of 10": (in_clusters, {"rejected": 0.05}),
    "unchanged grades on 50": (graded(0), {"stopped": 0.08, "rejected": 0.05}),
    "unchanged and deterministic": (deterministic, {"stopped": 0}),
}


def with_slack(most):
    """A rate may exceed its limit by three of this simulation's own standard errors."""
    return most + 3 * (most * (1 - most) / TRIALS) ** 0.5


@pytest.mark.parametrize("name", CASES)
def test_the_error_rates_of_a_review(name):
    trial, limits = CASES[name]
    draw = random.Random(name)
    outcomes = Counter(trial(draw).recommendation for _ in range(TRIALS))
    rates = {word: sum(outcomes[one] for one in counted) / TRIALS for word, counted in COUNTED.items()}
    print(f"\n{name}: " + ", ".join(f"{rate:.1%} {word}" for word, rate in rates.items()))
    assert {word: rates[word] for word, most in limits.items() if rates[word] > with_slack(most)} == {}


def history_of(runs):
    index = ItemIndex(runs[-1])
    unknown = hashes_of({}, runs[-1].scores.example.values), hashes_of({}, runs[-1].scores.metric.values)
    past = [PastRun(run.summary(), run.identity, None, index.outcomes_in(run.scores), *unknown, ()) for run in runs]
    return History(index, past)


@pytest.mark.parametrize("runs", [3, 12])
def test_reruns_of_one_system_seldom_have_a_break(runs):
    draw = random.Random(runs)
    histories = (history_of([run_in_memory({"s": own}) for own in reruns(draw, 100, runs)]) for _ in range(TRIALS))
    rate = sum(any(one.is_beyond_noise for one in history.breaks) for history in histories) / TRIALS
    print(f"\n{runs} reruns: {rate:.1%} have a break")
    assert rate <= with_slack(0.05)
