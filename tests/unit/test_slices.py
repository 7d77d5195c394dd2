"""What is named as the cause of failures. How often that is wrong is in scenario/test_slice_error_rates.py."""

import itertools
import math
import random
import time
from itertools import combinations

import numpy as np
import pytest

from evalglass_tui.present.metrics.slices import explanation, slices_document
from evalglass_tui.stats.significance import Concentration
from evalglass_tui.triage.slices.findings import MEAN
from evalglass_tui.triage.slices.slicer import QUICK_EFFORT, Effort
from tests.support.memory import case, items_in_memory, places

WORDS = [
    "parcel",
    "late",
    "help",
    "when",
    "where",
    "account",
    "change",
    "send",
    "price",
    "delivery",
    "today",
    "again",
    "open",
    "broken",
    "thanks",
]


def chatter(number, length=6):
    return " ".join(random.Random(number).choices(WORDS, k=length))


def sliced(cases, of="failing", **options):
    return items_in_memory(cases, **options).slices("m", of)


def names(ranking):
    return [found.name for found in ranking.findings]


def said(ranking):
    return " ".join(text.plain for text in explanation([ranking]))


def test_a_value_is_corrected_for_all_of_its_family():
    # All four failures of sixteen lie in one of four groups: p = 1 / C(16, 4). Values get 30% of the risk.
    (found,) = sliced([case(int(n >= 4), metadata={"group": "abcd"[n // 4]}) for n in range(16)]).findings
    assert (found.name, found.p, found.adjusted_p) == ("group=a", *map(pytest.approx, (1 / 1820, 4 / 1820 / 0.3)))


@pytest.mark.parametrize("badness", [range(14), [0] * 9 + [1, 1, 2, 2, 5], [0, 1] + [2] * 6 + [3] * 6])
def test_the_p_of_graded_values_is_never_below_the_exact_one(badness):
    test = Concentration(np.array(badness, dtype=float))
    for size in (3, 7, 11):
        sums = np.array([sum(some) for some in combinations(test.ranks, size)])
        for total in np.unique(sums)[-40:]:
            exact = np.mean(sums >= total)
            assert exact * (1 - 1e-9) <= math.exp(test.log_p(size, total)) <= 30 * exact


@pytest.mark.parametrize(
    ("plant", "name"),
    [
        (lambda n: {"input": f"{chatter(n, 3)} Voucher {chatter(-n - 1, 2)}"}, 'input has "voucher"'),
        (
            lambda n: {"input": f"{chatter(n, 4)} A{chr(65 + n % 26)}-{1000 + n}"},
            "input has a code like ORD-1234",
        ),
        (lambda n: {"input": chatter(n, 60)}, "input is over 100 characters"),
        (lambda n: {"reference": {"intent": "cancel"}}, "reference.intent=cancel"),
        (lambda n: {"output": '{"intent": "other"}'}, "output.intent=other"),
        (lambda n: {"output": {"error": chatter(n)}}, "output.intent is missing"),
        (lambda n: {"metadata": {"steps": 5 + n % 7, "tags": [WORDS[n % 7]]}}, "steps>4"),
        (lambda n: {"metadata": {"steps": 1 + n % 4, "tags": ["vip", WORDS[n % 7]]}}, "tags has vip"),
        (lambda n: {"metadata": {"tags": [WORDS[n % 7]]}}, "steps is not set"),
        (lambda n: {"input": f"{chatter(n, 3)} € {chatter(-n - 1, 3)}"}, 'input has "€"'),
        (lambda n: {"input": f"{chatter(n, 3)} C++ {chatter(-n - 1, 2)}"}, 'input has "c++"'),
    ],
)
def test_a_planted_cause_is_the_one_finding_and_its_filter_lists_it(plant, name):
    def example(n):
        plain = {"input": chatter(n), "output": {"intent": WORDS[n % 3]}, "reference": {"intent": WORDS[n % 3]}}
        plain["metadata"] = {"steps": 1 + n % 4, "tags": [WORDS[n % 7]]}
        return case(int(n % 5 > 0 and n not in (1, 2)), **plain | (plant(n) if n % 5 == 0 else {}))

    items = items_in_memory(list(map(example, range(150))))
    ranking = items.slices("m", "failing")
    assert names(ranking) == [name]
    assert "30 of 30 (100%), against 1.7% elsewhere. That explains 30 of 32 failures." in said(ranking)
    assert places(items, items.filter_for_top_cause("m")) == list(range(0, 150, 5))
    assert places(items, ranking.filter_for(None)) == [1, 2]


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        (["配送", "住所", "変更", "注文", "確認", "商品", "価格"], "返金"),
        (["クレーム", "アレンジ", "チケット", "ガード", "カート", "ジッパー"], "クレジットカード"),
        (["พัสดุ", "ที่อยู่", "ราคา", "สินค้า", "บัญชี"], "โอน"),
        (["заказ ", "адрес ", "цена ", "товар ", "помощь "], "возврат "),
    ],
)
def test_words_are_found_in_any_script(others, cause):
    def example(n):
        words = (draw := random.Random(n)).choices(others, k=6)
        words[draw.randrange(6)] = cause if n < 20 else words[0]
        return case(int(n >= 20), "".join(words))

    assert names(sliced(list(map(example, range(150))))) == [f'input has "{cause.strip()}"']


@pytest.mark.parametrize(
    ("value", "name"),
    [
        (lambda n: "acme" if n < 20 else f"customer {n}", "k=acme"),
        (lambda n: n // 10 if n < 59 else 2**63, "k<=1"),
        (lambda n: (n + 1) * (1e-60 if n < 20 else 1e-45), "k<=1e-44"),
    ],
    ids=["among unique values", "beside a huge number", "tiny numbers"],
)
def test_odd_metadata_hides_no_cause(value, name):
    items = items_in_memory([case(int(n >= 20), metadata={"k": value(n)}) for n in range(60)])
    assert (names(items.slices("m", "failing")), places(items, items.filter_for_top_cause("m"))) == (
        [name],
        list(range(20)),
    )


def test_overlapping_causes_explain_each_failure_once():
    # Every a=x fails, and every b=y: 30 and 25 examples, which share 5. c=z only travels with a=x.
    def example(n):
        tags = {"a": "x" if n < 30 else "-", "b": "y" if 25 <= n < 50 else "-", "c": "z" if n < 24 or n > 190 else "-"}
        return case(int(n >= 50), metadata=tags)

    ranking = sliced(list(map(example, range(200))))
    assert [(found.name, found.inside.hits, found.explains) for found in ranking.findings] == [
        ("a=x", 30, 30),
        ("b=y", 25, 20),
    ]
    # Of the 170 that a=x leaves, the 20 with b=y are the 20 that fail. Six values were tried.
    assert ranking.findings[1].adjusted_p == pytest.approx(6 / 0.3 / math.comb(170, 20), rel=1e-9, abs=0)


def test_a_phrase_is_named_only_if_neither_word_is_enough():
    def text(n, middle):
        return f"{chatter(n, 2)} {middle} {chatter(-n - 1, 2)}"

    pairs = [
        case(int(n % 4 > 0), text(n, ["gift card", "card gift", "gift wrap", "bank card"][n % 4])) for n in range(120)
    ]
    assert names(sliced(pairs)) == ['input has "gift card"']
    single = [case(int(n % 4 > 0), text(n, ["gift card", "bank card"][n % 4 > 0])) for n in range(120)]
    assert names(sliced(single)) == ['input has "gift"']


def test_a_word_that_only_travels_with_the_cause_drops_out():
    def example(n):
        text = chatter(n, 4) + (" voucher" if n < 30 else " invoice") + (" expired" if 5 <= n < 35 else " pending")
        return case(int(n >= 30), text, "Sorry" if n < 30 else "Done")

    assert names(sliced(list(map(example, range(200))))) == ['input has "voucher"']


def test_two_causes_are_two_findings_though_both_lengthen_the_text():
    def example(n):
        code = f" {chr(65 + n % 26)}X-{1000 + n}" * (n < 30)
        return case(int(n >= 57), chatter(n, 60 if 30 <= n < 57 else 6) + code, metadata={"plan": "ab"[n % 2]})

    ranking = sliced(list(map(example, range(300))))
    assert [(found.name, found.explains) for found in ranking.findings] == [
        ("input has a code like ORD-1234", 30),
        ("input is over 100 characters", 27),
    ]
    assert (ranking.rest.n, ranking.rest.hits) == (243, 0)


def test_metadata_is_named_before_its_twins():
    def example(n):
        german = n % 4 == 0
        tags = {"locale": "de" if german else "en", "zone": "DE" if german else "US", "ticket": f"t{n}"}
        return case(int(not german or n >= 64), "bitte" if german and n < 76 else "please", metadata=tags)

    ranking = sliced(list(map(example, range(80))))
    (found,) = ranking.findings
    assert (found.where, found.inside.n, found.inside.hits, found.elsewhere.rate) == ({"locale": "de"}, 20, 16, 0)
    assert ranking.skipped_keys == ("ticket",)


def test_repeats_of_an_example_are_not_more_evidence():
    def cases(repeats):
        return [case([int(n >= 3)] * repeats, metadata={"group": "ab"[n >= 6]}) for n in range(12)]

    assert names(sliced(cases(20))) == []
    as_examples = [one for one in cases(1) for _ in range(20)]
    assert names(sliced(as_examples)) == ["group=a"]


@pytest.mark.parametrize(("direction", "team", "mean"), [("higher_is_better", "a", 0.2), ("lower_is_better", "c", 0.9)])
def test_a_graded_metric_is_sliced_by_its_mean_on_the_bad_side(direction, team, mean):
    values = {"a": 0.2, "b": 0.6, "c": 0.9}
    cases = [case(values[t] + step / 100, metadata={"team": t}) for t in "abbbbc" for step in range(-7, 8)]
    (ranking,) = items_in_memory(cases, is_binary=False, direction=direction).rankings("m")
    assert (ranking.of, ranking.finding.name, ranking.finding.inside.mean) == (
        MEAN,
        f"team={team}",
        pytest.approx(mean),
    )


def test_with_no_known_direction_both_sides_are_tried_and_share_the_risk():
    def found(direction):
        cases = [case(5 if n < 4 else 1, metadata={"group": "abbb"[n // 4]}) for n in range(16)]
        return sliced(cases, MEAN, is_binary=False, direction=direction).finding

    assert (found(None).name, found(None).adjusted_p) == ("group=a", pytest.approx(2 * 2 / 1820 / 0.3))
    assert found("lower_is_better").adjusted_p == pytest.approx(2 / 1820 / 0.3)


def test_bad_ranks_with_a_good_mean_are_no_finding():
    cases = [case(1000 if n == 0 else n / 100, metadata={"team": "ab"[n >= 30]}) for n in range(90)]
    assert "team=a" not in names(sliced(cases, MEAN, is_binary=False))


@pytest.mark.parametrize(
    ("cases", "words"),
    [
        ([case(0)] * 9, "No slice was tested for the failing items. Every item is failing."),
        ([case(0)] + [case(1)] * 9, "No slice was tested for the failing items. No 3 examples share"),
        ([case(int(n % 7 > 0), chatter(n)) for n in range(70)], "nothing stands out among"),
    ],
)
def test_an_all_clear_needs_something_to_have_been_tested(cases, words):
    ranking = sliced(cases)
    document = slices_document(ranking)
    assert words in said(ranking)
    assert document["slices"] == []
    assert document["text_slices"] == []


def test_past_its_effort_a_search_reads_a_seeded_sample_and_says_so():
    cases = [case(int(n % 5 > 0), chatter(n) + (" invoice" if n % 5 else " voucher")) for n in range(1000)]
    first, again = (sliced(cases, effort=Effort(examples=200)) for _ in range(2))
    assert names(first) == ['input has "voucher"']
    assert first.whole.n == 200
    assert first == again
    assert "failures in the sample. Text was tested in a seeded random sample: 200 of the 1,000" in said(first)
    assert 100 < sliced(cases, effort=Effort(characters=10_000)).whole.n < 300  # each has about 55


def test_metadata_is_tested_on_all_examples_even_where_text_is_sampled():
    cases = [case(int(n >= 10), chatter(n), metadata={"team": "ab"[n >= 10]}) for n in range(1000)]
    ranking = sliced(cases, effort=Effort(examples=20))
    assert (names(ranking), ranking.finding.inside.n, ranking.is_of_a_sample) == (["team=a"], 10, False)


def test_a_finding_in_metadata_is_not_called_untested_when_the_sample_had_nothing_to_test():
    cases = [case(n / 1000, metadata={"team": "ab"[n >= 20]}) for n in range(1000)]
    ranking = sliced(cases, MEAN, effort=Effort(examples=5), is_binary=False)
    assert (names(ranking), ranking.why_untested) == (["team=a"], "")


def test_a_sample_without_the_failures_clears_no_text():
    cases = [case(int(n >= 4), chatter(n), metadata={"team": "ab"[n % 2]}) for n in range(1000)]
    ranking = sliced(cases, effort=Effort(examples=20))
    assert "too little text was read" in said(ranking)
    assert slices_document(ranking)["text_tested"] is False


def test_what_is_too_much_to_test_is_named():
    cases = [case(n % 2, chatter(n) if n else "x" * 1_000_001, metadata={"a": n % 3, "b": n % 5}) for n in range(40)]
    assert sliced(cases, effort=Effort(keys=1)).limits == (
        "Left out, for being over a million characters: the text of 1 example.",
        "Left out, as the rarest of very many: 1 metadata key.",
    )


def test_a_search_that_is_past_the_limit_gives_no_all_clear():
    items = items_in_memory([case(None if n < 9 else n % 2, chatter(n)) for n in range(50)], Effort(searches=1))
    assert items.slices("m", "failing").tried
    assert "The limit of searches here is 1." in said(items.slices("m", "unscored"))


def test_the_text_that_all_searches_read_together_is_bounded():
    sizes, slicer = [], None
    for examples in (200, 199, 198):  # as if three metrics scored different examples
        items = items_in_memory([case(n % 2, chatter(n)) for n in range(examples)], Effort(examples=100, samples=1.5))
        items.slicer = slicer = slicer or items.slicer
        sizes.append(items.slices("m", "failing").limits[0].partition("sample: ")[2])
    assert sizes == ["100 of the 200 examples.", "50 of the 199 examples.", "0 of the 198 examples."]


def test_the_findings_are_the_same_on_a_machine_that_is_very_slow(monkeypatch):
    cases = [case(int(n >= 30), chatter(n) + " voucher" * (n < 30)) for n in range(180)]
    usual = sliced(cases, effort=QUICK_EFFORT)
    monkeypatch.setattr(time, "monotonic", itertools.count(step=60).__next__)
    assert sliced(cases, effort=QUICK_EFFORT) == usual
    assert (usual.finding.name, usual.limits) == ('input has "voucher"', ())
