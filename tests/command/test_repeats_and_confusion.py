"""Reliability over repeats, and the confusion matrix. The expected values are worked out by hand."""

import json

import pytest

from evalglass_tui.triage.repeats import reliability_of
from tests.support import logs, tables
from tests.support.agents import listed
from tests.support.commands import run
from tests.support.memory import case, items_in_memory


def test_examples_that_pass_always_sometimes_and_never(root):
    path = logs.inspect_log(root, "CCC CCC CCI CII III CCE")
    repeats = tables.shown(path)["metrics"]["match"]["repeats"]
    keys = ("k", "always", "sometimes", "never", "left_out", "pass_at_k", "pass_all_k")
    assert [repeats[key] for key in keys] == [3, 2, 2, 1, 1, 0.8, 0.4]
    assert repeats["pass_at_k_interval"]["lower"] == pytest.approx(0.3755, abs=1e-4)  # Wilson's for 4 of 5
    assert "2 always pass, 2 sometimes and 1 never" in run("show", path).out


def reliability(*scores, **metric):
    run = items_in_memory(list(map(case, scores)), **metric).run
    return reliability_of(run, run.metrics["m"])


def test_an_example_with_more_repeats_than_k_has_the_unbiased_chances():
    """Of the six pairs among four repeats with two passes, five hold a pass and one holds two."""
    found = reliability([1, 1], [0, 0], [1, 1, 0, 0])
    assert (found.k, found.pass_at_k.value, found.pass_all_k.value) == pytest.approx((2, 11 / 18, 7 / 18))


def test_where_less_is_better_a_zero_passes():
    found = reliability([0, 0], [0, 0], [1, 1], direction="lower_is_better")
    assert (found.always, found.never) == (2, 1)


def test_there_is_no_reliability_without_repeats_or_without_passes():
    assert [reliability(1, 0, [1, 0]), reliability([0.2, 0.4], [0.1, 0.9], is_binary=False)] == [None, None]


PAIRS = [("cat", "cat")] * 4 + [("cat", "Cat. ")] + [("cat", "dog")] * 3 + [("dog", "dog")] * 5
PAIRS += [("dog", "cat"), ("dog", "no idea")]


def classified(root, pairs=PAIRS, output=lambda text: text, reference=lambda text: text):
    rows = [
        {"id": f"q{n}", "question": f"picture {n}", "expected": reference(label), "answer": output(answer)}
        | {"correct": str(answer).lower().startswith(label)}
        for n, (label, answer) in enumerate(pairs)
    ]
    return tables.write(root / "run.jsonl", rows)


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"output": lambda text: json.dumps({"label": text, "sure": 0.9})},
        {"output": lambda text: {"kind": text}, "reference": lambda text: {"kind": text}},
        {"output": lambda text: f"It has whiskers, like a cat or a dog.\nI say {text}"},
    ],
    ids=["plain", "a field of the output", "a field of both", "named in a sentence"],
)
def test_the_matrix_has_precision_recall_and_a_filter_for_each_cell(root, shape):
    path = classified(root, **shape)
    matrix = run("confusion", path, "--json").json
    cells = {(cell["reference"], cell["output"]): cell["n"] for cell in matrix["cells"]}
    assert cells == {("cat", "cat"): 5, ("cat", "dog"): 3, ("dog", "dog"): 5, ("dog", "cat"): 1, ("dog", None): 1}
    rates = [own[key]["value"] for own in matrix["labels"] for key in ("precision", "recall")]
    assert rates == pytest.approx([5 / 6, 5 / 8, 5 / 8, 5 / 7])
    assert [listed(path, cell["filter"]) for cell in matrix["cells"]] == list(cells.values())


def test_of_several_fields_the_one_that_the_metric_goes_by_is_taken(root):
    path = classified(root, output=lambda text: {"kind": text}, reference=lambda text: {"kind": text})
    rows = [json.loads(row) for row in path.read_text().splitlines()]
    for n, row in enumerate(rows):
        row |= {side: {"language": ["en", "de"][n % 2]} | row[side] for side in ("expected", "answer")}
    assert run("confusion", tables.write(path, rows), "--json").json["field"] == "kind"


def test_a_scored_attempt_with_no_output_is_a_miss(root):
    pairs = [("cat", "cat")] * 6 + [("dog", "dog")] + [("dog", None)] * 3
    assert run("confusion", classified(root, pairs), "--json").json["labels"][1]["recall"]["value"] == 0.25


def test_an_output_that_a_task_made_and_nobody_saved_is_no_miss(monkeypatch):
    cases = [case(1, output=label, reference=label) for label in ("cat", "dog") * 3]
    items = items_in_memory([*cases, case(1, output=None, reference="dog")])
    monkeypatch.setattr(type(items.run), "saves_every_output", False)
    matrix = items.confusion("m")
    assert (matrix.recall(1).value, matrix.left_out) == (1, 1)


def test_a_label_inside_a_longer_one_is_not_taken_for_it(root):
    pairs = [("spam", "spam")] * 3 + [("not spam", "not spam")] * 3 + [("spam", "not spam")]
    cells = run("confusion", classified(root, pairs, output="This is {}".format), "--json").json["cells"]
    assert [(cell["reference"], cell["output"], cell["n"]) for cell in cells][-1] == ("spam", "not spam", 1)


def test_each_repeat_is_counted_and_an_error_is_not(root):
    samples = [
        sample | {"target": "yes" if sample["id"] < 3 else "no"} for sample in logs.inspect_samples("CC CI CE II II IC")
    ]
    cells = run("confusion", logs.inspect_log(root, samples), "--json").json["cells"]
    assert {cell["reference"] + cell["output"]: cell["n"] for cell in cells} == {
        "yesyes": 4,
        "yesno": 1,
        "nono": 5,
        "noyes": 1,
    }


def test_a_matrix_that_is_not_how_the_metric_scores_says_so(root):
    rows = [row | {"expected": ["yes", "no"][n % 2]} for n, row in enumerate(tables.rows_of("CCII" * 3))]
    assert "is not how correct scores them" in " ".join(
        run("confusion", tables.write(root / "a.csv", rows)).out.split()
    )


@pytest.mark.parametrize(
    ("pairs", "why"),
    [
        ([(str(n), str(n % 2)) for n in range(40)], "the references are not 30 labels or fewer"),
        ([("cat", "cat"), ("cat", "dog")] * 3, "that takes two labels or more"),
        ([("cat", "a pet"), ("dog", "dog")] + [("dog", "an animal")] * 4, "or are none of the labels"),
    ],
)
def test_where_there_is_no_matrix_the_command_says_why(root, pairs, why):
    done = run("confusion", classified(root, pairs))
    assert (done.code, why in done.err) == (2, True)
