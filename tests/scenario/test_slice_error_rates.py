"""Seeded simulations of how often slices find what is not there, and miss what is."""

import random
from itertools import accumulate

import pytest

from evalglass_tui.model.examples import AgentTrace
from evalglass_tui.review.advice import slices_of_move
from evalglass_tui.review.behaviour import behaviour_changes
from evalglass_tui.review.diff import diff_runs
from tests.support.memory import case, items_in_memory
from tests.support.seeds import rounds

pytestmark = pytest.mark.seeded

RUNS = rounds(brief=20, thorough=100)


def words(draw, vocabulary, length):
    """Spread as in a language: the nth commonest comes 1/n as often as the commonest."""
    return " ".join(draw.choices(vocabulary[0], cum_weights=vocabulary[1], k=length))


def vocabulary_of(size):
    spelled = ["".join(chr(97 + int(digit)) for digit in str(rank)) for rank in range(size)]
    return spelled, list(accumulate(1 / rank for rank in range(1, size + 1)))


SMALL, LARGE = vocabulary_of(40), vocabulary_of(20_000)


def noise(draw, score, vocabulary=SMALL, length=8):
    metadata = {"locale": draw.choice("abcde"), "plan": draw.choice("xyz"), "steps": draw.randrange(30)}
    metadata["tags"] = draw.sample("klmnop", 2)
    output = {"intent": draw.choice("qrst"), "reply": words(draw, vocabulary, length // 2)}
    return case(score, words(draw, vocabulary, draw.randint(length // 2, 2 * length)), output, metadata=metadata)


def passes(draw, chance_to_fail=0.2):
    return int(draw.random() >= chance_to_fail)


def five_alike(draw):
    chance_to_fail = draw.choice([0, 0, 0, 0.9])
    return [passes(draw, chance_to_fail) for _ in range(5)]


def unequal_repeats(draw):
    repeats = draw.choice([1, 10])
    scores, fields = noise(draw, [passes(draw, 0.1) for _ in range(repeats)])
    return scores, fields | {"metadata": fields["metadata"] | {"repeats": repeats}}


def agent(draw):
    calls = [
        {"name": f"tool_{draw.randrange(12)}", "arguments": {"page": draw.randrange(3)}}
        | ({"error": draw.choice(["timed out", "refused"])} if draw.random() < 0.2 else {})
        for _ in range(draw.randrange(1, 9))
    ]
    trace = AgentTrace(calls=calls, stop=draw.choice(["stop"] * 5 + ["length"]), turns=draw.randrange(2, 12))
    scores, fields = noise(draw, passes(draw))
    return scores, fields | {"read_traces": lambda: [trace]}


NOISE = {
    "an agent": (agent, True),
    "plain": (lambda draw: noise(draw, passes(draw)), True),
    "five repeats": (lambda draw: noise(draw, five_alike(draw)), True),
    "unequal repeats": (unequal_repeats, True),
    "a large vocabulary": (lambda draw: noise(draw, passes(draw), LARGE, 60), True),
    "skewed grades": (lambda draw: noise(draw, -draw.lognormvariate(0, 2)), False),
}


@pytest.mark.parametrize("kind", NOISE)
def test_at_most_one_noise_run_in_twenty_gets_a_finding(kind):
    (example, is_binary), draw = NOISE[kind], random.Random(kind)
    runs = (items_in_memory([example(draw) for _ in range(120)], is_binary=is_binary) for _ in range(RUNS))
    rankings = [ranking for items in runs for ranking in items.rankings("m")]
    assert min(ranking.tried for ranking in rankings) > 300
    assert sum(bool(ranking.findings) for ranking in rankings) <= 0.05 * RUNS


def worse_between(before, after, **metric):
    parent, candidate = (items_in_memory(cases, **metric) for cases in (before, after))
    return slices_of_move(diff_runs(parent.run, candidate.run).metrics["m"], "worse", candidate)


def test_flaky_groups_seldom_get_worse_between_two_runs_of_one_system():
    draw = random.Random(1)

    def run():
        return [case(passes(draw, 0.5 if n % 10 < 4 else 0.01), metadata={"set": f"s{n % 10}"}) for n in range(1000)]

    assert sum(bool(worse_between(run(), run()).findings) for _ in range(RUNS)) <= 0.05 * RUNS


def test_large_drops_are_found_among_small_moves():
    draw, found = random.Random(1), 0
    for _ in range(20):
        texts = [words(draw, SMALL, 8) + (" voucher" if n < 20 else " invoice") for n in range(200)]
        after = [case(0.8 - 0.5 * (n < 16) + draw.gauss(0, 0.01), text) for n, text in enumerate(texts)]
        finding = worse_between([case(0.8, text) for text in texts], after, is_binary=False).finding
        found += finding is not None and finding.name == 'input has "voucher"'
    assert found >= 18


@pytest.mark.parametrize(("vocabulary", "length"), [(SMALL, 8), (LARGE, 30)], ids=["small", "large"])
def test_a_word_in_a_tenth_of_200_examples_that_fails_four_in_five_is_found(vocabulary, length):
    draw, found = random.Random(length), 0
    for _ in range(RUNS):
        cases = [noise(draw, passes(draw, 0.8 if n < 20 else 0.1), vocabulary, length) for n in range(200)]
        for _, fields in cases[:20]:
            text = fields["input"].split()
            text.insert(draw.randrange(len(text)), "voucher")
            fields["input"] = " ".join(text)
        finding = items_in_memory(cases).slices("m", "failing").finding
        found += finding is not None and finding.name == 'input has "voucher"'
    assert found >= 0.9 * RUNS


@pytest.mark.parametrize("chance_of_an_error", [0.02, 0.08])
def test_two_runs_of_one_agent_seldom_differ_in_their_habits(chance_of_an_error):
    draw = random.Random(1)

    def attempt():
        calls = [{"name": f"tool_{draw.randrange(12)}", "error": draw.random() < chance_of_an_error} for _ in range(3)]
        has_passed = not any(call["error"] for call in calls)
        return case(int(has_passed), read_traces=lambda: [AgentTrace(calls=calls, turns=len(calls))])

    def has_changes():
        parent, candidate = (items_in_memory([attempt() for _ in range(100)]) for _ in range(2))
        return bool(
            behaviour_changes(diff_runs(parent.run, candidate.run), candidate.examples, lambda: parent.examples).habits
        )

    assert sum(has_changes() for _ in range(RUNS)) <= 0.05 * RUNS
