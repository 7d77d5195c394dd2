"""Pairing, runs, series, baselines and gates for tables, where nothing is declared and a guess may be wrong."""

import os
import random

import pytest

from tests.support.commands import run
from tests.support.settings import codes, pattern, settle, table
from tests.support.tables import figures, rows_of, shown, without, write

GOOD, BAD = pattern(38, 40), pattern(24, 40)
LISTED = '[table]\nfiles = ["*.csv"]\n'


@pytest.fixture(autouse=True)
def in_the_project(root, monkeypatch):
    root.mkdir()
    monkeypatch.chdir(root)


def review(root, old, new, *flags):
    return run("diff", write(root / "new.csv", new), "--parent", write(root / "old.csv", old), "--json", *flags).json


def moves(found, metric="correct"):
    return tuple(found["metrics"][metric][key] for key in ("n_paired", "better", "worse"))


def concerns(found):
    return [concern["code"] for concern in found["concerns"]]


def shuffled(rows, new_id=None):
    rows = random.Random(1).sample(rows, len(rows))
    return [row | {"id": new_id(n)} for n, row in enumerate(rows)] if new_id else rows


@pytest.mark.parametrize(
    "new_id", [str, "row-{}".format, "test_case_{}".format, lambda n: random.Random(n).random(), None]
)
@pytest.mark.parametrize("has_baseline", [False, True])
def test_examples_are_paired_by_input_where_ids_are_positions_or_missing(root, new_id, has_baseline):
    old = [row | {"id": new_id(n)} for n, row in enumerate(rows_of(GOOD))] if new_id else without(rows_of(GOOD), "id")
    new = shuffled(rows_of(BAD), new_id) if new_id else without(shuffled(rows_of(BAD)), "id")
    if has_baseline:
        assert run("promote", write(root / "new.csv", old), "--yes").code == 0
    found = run("diff", write(root / "new.csv", new), "--json").json if has_baseline else review(root, old, new)
    assert (moves(found), concerns(found)) == ((40, 0, 14), ["regression"])


def test_an_id_that_covers_several_inputs_is_no_example(root):
    rows = rows_of("CCCCII")
    rows[5]["id"] = "q4"
    assert figures(write(root / "a.csv", rows))["correct"] == (0.666667, 6, 6)
    by_pairs = [row | {"id": n // 2, "question": f"riddle {n % 3}"} for n, row in enumerate(rows)]
    assert figures(write(root / "b.csv", by_pairs))["correct"] == (0.666667, 3, 3)


@pytest.mark.parametrize("more", [{}, {"id": str}, {"epoch": lambda n: n // 2}])
def test_repeats_are_not_more_examples(root, more):
    rows = without(rows_of("CICCCI", question=lambda n: f"riddle {n % 2}"), "id")
    rows = [row | {name: cell(n) for name, cell in more.items()} for n, row in enumerate(rows)]
    assert figures(write(root / "a.csv", rows)) == {"correct": (0.666667, 2, 2)}  # 3 of 3, and 1 of 3


def test_one_input_with_two_references_is_two_examples(root):
    rows = without(rows_of("CCI", question=lambda n: f"riddle {min(n, 1)}", expected=str), "id")
    assert figures(write(root / "a.csv", rows))["correct"] == (0.666667, 3, 3)


def test_a_column_of_runs(root):
    path = write(root / "a.csv", rows_of(GOOD, model="small") + rows_of(BAD, model="large"))
    assert "holds 2 latest runs" in run("show", path).err
    assert [figures(f"{path}::{name}")["correct"][0] for name in ("small", "large", 2)] == [0.95, 0.6, 0.6]
    assert run("compare", path, "--metric", "correct", "--json").json["winner"] == "A"
    assert codes(f"{path}::large", "--parent", f"{path}::small") == ["regression"]


def test_a_column_that_may_hold_runs_is_asked_about(root):
    path = write(root / "a.csv", rows_of("CC", temperature=0) + rows_of("CI", temperature=0.7))
    assert "--column run=temperature" in run("show", path).err
    assert figures(path, "--column", "metadata=temperature")["correct"] == (0.75, 2, 2)
    assert figures(f"{path}::0.7", "--column", "run=temperature")["correct"] == (0.5, 2, 2)


def test_a_model_for_each_example_is_no_run(root):
    assert shown(write(root / "a.csv", rows_of("CCCI", model=lambda n: "ab"[n % 2])))["examples"] == 4


def warm(signs):
    return lambda n: int(signs[n] == "C")


def test_a_possible_score_neither_fails_nor_passes_a_review(root):
    old, new = rows_of(GOOD, warmth=warm(GOOD)), rows_of(GOOD, warmth=warm(BAD))
    new[0]["warmth"] = new[1]["warmth"] = new[2]["warmth"] = None
    found = review(root, old, new)
    assert found["recommendation"] == "promote"
    assert "may be a score: warmth" in found["unchecked"][0]
    assert any("moved beyond noise: warmth" in notice for notice in found["notices"])
    assert concerns(review(root, old, new, "--column", "score=warmth")) == ["direction_unknown", "scores_lost"]
    only_possible = without(old, "correct")
    assert concerns(review(root, only_possible, only_possible)) == ["unchecked"]
    assert run("promote", root / "new.csv", "--yes").code == 1


def test_a_gate_takes_a_possible_score_only_by_name(root):
    path = write(root / "a.csv", rows_of(GOOD, warmth=warm(BAD)))
    settle(root, table("*", at_least=0.8))
    assert list(run("gate", path, "--json").json["metrics"]) == ["correct"]
    settle(root, table("warmth", at_least=0.8))
    assert (run("gate", path).code, shown(path)["columns"]["scores"]) == (1, ["correct", "warmth"])


@pytest.mark.parametrize(("later", "code"), [("", "direction_unknown"), ('ignore = "warmth"', "examples_dropped")])
def test_taking_a_scores_role_away_does_not_get_round_the_baseline(root, later, code):
    settle(root, '[table]\nscores = ["warmth"]')
    assert run("promote", write(root / "old.csv", rows_of(GOOD, warmth=warm(GOOD))), "--yes").code == 0
    settle(root, f"[table]\n{later}")
    assert codes(write(root / "new.csv", rows_of(GOOD, warmth=warm(BAD)))) == [code]


def test_what_a_run_writes_afresh_is_no_edit_and_an_edited_reference_is(root):
    old = rows_of(GOOD, trace_id="a{}".format, model="small")
    found = review(root, old, rows_of(GOOD, trace_id="b{}".format, model="large"))
    assert found["recommendation"] == "promote"
    assert found["changed_settings"] == [{"name": "model", "before": "small", "after": "large"}]
    assert concerns(review(root, old, rows_of(GOOD, expected=str))) == ["reference_changed"]


@pytest.mark.parametrize("is_given", [True, False])
def test_a_group_regresses_only_by_a_column_that_did_not_change_with_the_scores(root, is_given):
    old, new = "C" * 20 + "I" * 20 + "C" * 260, "I" * 20 + "C" * 280
    kinds = [
        lambda n, signs=signs: "poor" if (n < 20 if is_given else signs[n] == "I") else "fine" for signs in (old, new)
    ]
    found = review(root, rows_of(old, kind=kinds[0]), rows_of(new, kind=kinds[1]))
    assert concerns(found) == ["group_regression"] * is_given


@pytest.mark.parametrize(
    "scores", [(0.9, 60), (1, 40), (lambda n: n % 2, lambda n: 100 * (n < 5)), ("4/5", lambda n: 1 + 4 * (n % 2))]
)
def test_another_scale_is_no_gain(root, scores):
    old, new = (without(rows_of("C" * 20, f1=value), "answer") for value in scores)
    assert concerns(review(root, old, new)) == ["unchecked"]


def test_a_header_in_other_letter_case_is_the_same_metric(root):
    old = [{name.upper(): cell for name, cell in row.items()} for row in rows_of(GOOD)]
    assert concerns(review(root, old, rows_of(BAD))) == ["regression"]


@pytest.mark.parametrize(
    "command",
    [
        *(["show"], ["verify"], ["items"], ["history"], ["gate"], ["promote"], ["breakdown", "--by", "topic"]),
        *(["slices", "--metric", "correct"], ["compare", "old.csv"], ["label", "q1", "--tag", "bug"], ["agreement"]),
        *(["diff", "--parent", "old.csv", "--format", form] for form in ("text", "markdown", "json")),
    ],
)
def test_every_command_says_what_was_taken_for_what(root, command):
    settle(root, table("correct", at_least=0.1))
    write(root / "old.csv", rows_of("CCC", topic="x"))
    done = run(command[0], write(root / "new.csv", rows_of("CCI", topic="x")), *command[1:])
    assert "scores = correct; id = id; input = question" in (done.out + done.err).replace("\\", "")


def test_a_column_that_is_not_there(root):
    path = write(root / "a.csv", rows_of("CI"))
    assert (
        "no column corect, which --column names as score. Did you mean correct?"
        in run("show", path, "--column=score=corect").err
    )
    settle(root, '[table]\nid = "ticket"')
    assert "no column ticket" in shown(path)["notices"][0]
    assert shown(path, "--column", "id=question")["columns"]["id"] == "question"
    assert [run("show", path, *flags).code for flags in (["--column=ids=id"], ["--column=id=a", "--column=id=b"])] == [
        2,
        2,
    ]


def test_a_folders_data_files_are_no_runs_until_they_are_listed(root):
    os.utime(write(root / "old.csv", rows_of(GOOD)), (1e9, 1e9))
    new = write(root / "new.csv", rows_of(BAD))
    write(root / "package.json", {"name": "shop"})
    assert "No run found" in run("show", root).err
    assert "no run before this one" in run("diff", new).err
    assert codes(root, "--runner", "table") == ["regression"]
    settle(root, LISTED)
    assert codes(root) == codes(new) == ["regression"]


def test_a_date_in_the_name_orders_files_and_a_checkout_does_not(root):
    settle(root, '[table]\nfiles = ["*/*.csv"]')
    for name, signs in {"dated/2026-01-02": BAD, "dated/2026-01-01": GOOD, "plain/a": GOOD, "plain/b": BAD}.items():
        os.utime(write(root / f"{name}.csv", rows_of(signs)), (1e9, 1e9 + 0.01 * (signs == GOOD)))
    assert codes(root / "dated") == ["regression"]
    assert "holds 2 latest runs" in run("diff", root / "plain").err


def test_a_folder_for_each_run(root):
    settle(root, '[table]\nfiles = ["runs/*/results.csv"]')
    os.utime(write(root / "runs/monday/results.csv", rows_of(GOOD)), (1e9, 1e9))
    write(root / "runs/tuesday/results.csv", rows_of(BAD))
    assert codes(root / "runs") == ["regression"]


def test_a_newer_file_that_cannot_be_read_is_not_passed_over(root):
    settle(root, LISTED + table("correct", at_least=0.5))
    os.utime(write(root / "old.csv", rows_of(GOOD)), (1e9, 1e9))
    write(root / "new.csv", without(rows_of(GOOD), "correct"))
    assert run("gate", root).code == 2


def test_two_suites_in_a_folder_have_their_own_series_and_baselines(root):
    settle(root, LISTED)
    other = {"question": "is {} safe".format}
    os.utime(write(root / "billing.csv", rows_of(GOOD)), (1e9, 1e9))
    write(root / "safety.csv", rows_of(GOOD, **other))
    assert "holds 2 latest runs" in run("show", root).err
    assert [run("promote", root / name, "--yes").code for name in ("billing.csv", "safety.csv")] == [0, 0]
    assert codes(write(root / "safety.csv", rows_of(BAD, **other))) == ["regression"]
    assert codes(write(root / "billing.csv", rows_of(BAD))) == ["regression"]


def test_no_text_reaches_a_comment_or_a_baseline(root):
    secret = "the marker is in here {}".format
    texts = dict.fromkeys(("question", "expected", "answer", "notes", "reason", "system_prompt"), secret)
    old, new = (without(rows_of(signs + "E", **texts), "id") for signs in (GOOD, BAD))
    new[-1]["error"] = "the marker: api_key=sk-abcdefghijklmnopqrstuvwx"
    assert run("promote", write(root / "a.csv", old), "--yes").code == 0
    comment = run("diff", write(root / "a.csv", new), "--format", "markdown").out
    assert "Reject" in comment
    assert "marker" not in comment + "".join(file.read_text() for file in (root / "baselines").iterdir())
    assert "sk-abc" not in run("items", root / "a.csv", "--format", "jsonl").out


def test_a_sentence_that_names_a_metric_stays_out_too(root):
    rows = [{"id": n, "criterion": "mentions the marker of this patient", "score": n % 2} for n in range(4)]
    assert run("promote", write(root / "a.csv", rows), "--yes").code == 0
    comment = run("diff", root / "a.csv", "--format", "markdown").out
    assert "criterion" in comment
    assert "marker" not in comment + "".join(file.read_text() for file in (root / "baselines").iterdir())


def test_suites_that_have_only_row_numbers_do_not_share_a_baseline(root):
    for name, signs in (("math", BAD), ("safety", GOOD)):
        rows = without(rows_of(signs, id=str), "question", "expected")
        assert run("promote", write(root / f"{name}.csv", rows), "--yes").code == 0
    assert len(list((root / "baselines").glob("*.jsonl"))) == 2


def test_a_baseline_is_found_where_every_id_is_new_and_its_table_is_no_doubt(root):
    assert run("promote", write(root / "2026-01-01.csv", rows_of(GOOD, id="a{}".format)), "--yes").code == 0
    found = run("diff", write(root / "tuesday.csv", rows_of(BAD, id="b{}".format)), "--json").json
    assert (moves(found), concerns(found)) == ((40, 0, 14), ["regression"])
    assert run("diff", root / "2026-01-01.csv", "--json").json["parent"]["status"] == "no_claims"


def test_a_file_with_an_open_question_is_as_new_as_its_name(root):
    settle(root, LISTED + table("correct", at_least=0.5))
    write(root / "2026-01-02.csv", rows_of(GOOD))
    os.utime(write(root / "2026-01-04.csv", rows_of(BAD, correct=lambda n: "no" if n else "partial")), (1e9, 1e9))
    assert run("gate", root).code == 2


@pytest.mark.parametrize("name", ["passage", "background"])
def test_examples_that_share_an_instruction_stay_apart_and_are_paired_by_the_rest(root, name):
    rows = rows_of("CI" * 10, question=lambda n: f"sum up, in style {n // 10}", **{name: "text number a{}".format})
    found = review(root, rows, [row | {"id": f"q{n + 1}"} for n, row in enumerate(rows)])
    assert moves(found) == (20, 0, 0)


def test_turns_that_recur_in_other_conversations_are_no_repeats(root):
    turns = {"question": lambda n: f"riddle {n}" if n % 2 == 0 else "yes", "chat_id": lambda n: n // 2}
    rows = without(rows_of("CI" * 10, **turns), "id")
    assert figures(write(root / "a.csv", rows))["correct"] == (0.5, 20, 20)
    assert "--column id_part=NAME" in run("show", write(root / "b.csv", without(rows, "chat_id"))).err
    by_turn = without(rows_of("CI" * 10, id=lambda n: n // 2, turn=lambda n: n % 2), "question")
    assert figures(write(root / "c.csv", by_turn)) == {"correct": (0.5, 20, 20)}


@pytest.mark.parametrize(
    ("name", "values"), [("threshold", (0.8, 0.7)), ("max_score", (5, 10)), ("judge_model", ("large", "small"))]
)
def test_another_threshold_or_judge_is_raised(root, name, values):
    assert concerns(review(root, *(rows_of(GOOD, **{name: value}) for value in values))) == ["evaluator_changed"]


def test_counting_errors_anew_is_raised(root):
    assert run("promote", write(root / "a.csv", rows_of(GOOD)), "--yes").code == 0
    settle(root, '[table]\nmetadata = "error"')
    assert codes(write(root / "a.csv", rows_of(GOOD, error="timeout"))) == ["evaluator_changed"]


def test_more_repeats_do_not_hide_those_that_failed(root):
    assert concerns(review(root, rows_of("C" * 20), rows_of("C" * 20) + 2 * rows_of("E" * 20))) == ["scores_lost"]


def test_a_row_of_an_id_and_an_error_is_no_edit(root):
    new = rows_of("C" * 100)
    new[7] = {"id": "q7", "error": "timeout"}
    assert concerns(review(root, rows_of("C" * 100), new)) == []


def test_metadata_that_follows_the_score_does_not_pair_examples(root):
    def rows(signs):
        return rows_of(signs, question=lambda n: f"topic{n // 4}", mood=lambda n: "xz"[signs[n] == "C"])

    assert moves(review(root, rows("CCII" * 2), rows("IICC" * 2), "--column=metadata=mood")) == (8, 4, 4)


def test_retrieved_passages_do_not_make_a_row_a_total(root):
    rows = without(rows_of("CI", found=[{"id": "p1", "text": "a passage", "score": 0.3}]), "answer")
    assert figures(write(root / "a.json", rows)) == {"correct": (0.5, 2, 2)}


@pytest.mark.parametrize("said", [lambda n: "yes", "it is riddle number {}".format])
def test_an_edited_reference_named_answer_is_no_better_output(root, said):
    old, new = (without(rows_of(signs, bot_says=said), "expected") for signs in (BAD, GOOD))
    assert concerns(review(root, old, new)) == ["unchecked"]
    assert "reference_changed" in concerns(review(root, old, new, "--column", "output=bot_says"))
    assert concerns(review(root, old, new, "--column", "output=answer")) == []


@pytest.mark.parametrize(
    "more",
    [
        {"contexts": "the text of page {}".format},
        {"mood": lambda n: f"rather {('calm', 'cross')[n % 2]}"},
        {"expected": "yes", "zephyr": "a text about {}".format},
    ],
)
def test_answer_is_the_output_where_nothing_else_could_be(root, more):
    old, new = (rows_of(signs, **{"expected": None, **more}) for signs in (BAD, GOOD))
    assert concerns(review(root, old, new)) == []


def test_an_ideal_response_is_the_reference_beside_an_answer(root):
    old, new = (without(rows_of(GOOD, ideal_response=gold), "expected") for gold in ("yes", "no"))
    assert concerns(review(root, old, new)) == ["reference_changed"]
