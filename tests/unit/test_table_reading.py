"""A table gives the same figures in any shape and spelling, or a message that names the cause."""

import sys

import pyarrow
import pyarrow.parquet
import pytest

from evalglass_tui import limits
from tests.support.commands import run
from tests.support.tables import figures, rows_of, shown, without, write

CLEAN = 'id,question,correct,f1\nq1,"one, two",True,0.5\nq2,"three\nfour",False,0.25\nq3,five,True,\nq4,six,True,0.75\n'
FIGURES = {"correct": (0.75, 4, 4), "f1": (0.5, 3, 4)}
ROWS = [
    {"id": f"q{n}", "question": f"riddle {n}", "correct": correct, "f1": f1}
    for n, (correct, f1) in enumerate([(True, 0.5), (False, 0.25), (True, None), (True, 0.75)])
]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("0.", "0,"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        "Results of Tuesday\n\n" + CLEAN + "\n\n",
        "Results, Tuesday,,\nTemperature,0.2,,\n,,,\n" + CLEAN + ",,,\n",
        CLEAN.replace("f1\n", "f1\n---,---,---,---\n"),
        CLEAN.replace("q3,", "id,question,correct,f1\nq3,"),
        CLEAN.replace("True", "TRUE").replace("False", "FALSE"),
        CLEAN.replace("True", "yes").replace("False", " No "),
        CLEAN.replace("True", "PASS").replace("False", "fail"),
        CLEAN.replace("True", "1.0").replace("False", "0"),
        CLEAN.replace("0.5", "50%").replace("0.25", "25.0 %").replace("0.75", "75%"),
        CLEAN.replace("0.5", "2/4").replace("0.25", "1/4").replace("0.75", "7.5e-1"),
        *(CLEAN.replace("True,\n", f"True{gap}\n") for gap in ("", ",NaN", ",n/a", ",None", ",#DIV/0!", ",inf")),
        CLEAN.replace("id,question,correct,f1", " ID ,QUESTION,Correct,F1"),
        CLEAN + "Made by the nightly job\n",
        CLEAN + "AVERAGE,,0.75,0.5\n",
        CLEAN + ",AVERAGES (Mistral),0.1,0.1\n",
        CLEAN + "Average,-,0.75,0.5\n",
        CLEAN + "Total,,3,1.5\n",
        CLEAN.replace("5\n", "5,\n").replace("True,\n", "True,,\n"),
        CLEAN + ",,0.75,0.5\n",
    ],
)
def test_a_csv_as_people_save_it(root, text):
    assert {name.lower(): own for name, own in figures(write(root / "a.csv", text)).items()} == FIGURES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", ROWS),
        ("a.jsonl", ROWS),
        ("a.jsonl", [*ROWS, {"avg_f1": 0.5}]),
        ("a.json", {"columns": list(COLUMNS), "index": [0, 1, 2, 3], "data": [list(row.values()) for row in ROWS]}),
        ("a.json", {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
        ("a.json", {name: dict(zip(COLUMNS["id"], COLUMNS[name], strict=True)) for name in ("correct", "f1")}),
        ("a.json", COLUMNS),
        ("a.json", {row["id"]: {"correct": row["correct"], "f1": row["f1"]} for row in ROWS}),
        ("a.json", {"run": {"log": [{"line": n} for n in range(9)], "rows": ROWS}}),
        ("a.json", {"passed": [ROWS[0], *ROWS[2:]], "failed": ROWS[1:2]}),
        ("a.json", {"passed": [ROWS[0], *ROWS[2:]], "failed": [ROWS[1] | {"why": "x", "trace": "t1", "log": "z"}]}),
        ("a.json", {"results": ROWS, "failures": ROWS[1:2]}),
        ("a.csv", [{"id": row["id"], "metric": name, "score": row[name]} for row in ROWS for name in FIGURES]),
        (
            "a.csv",
            [
                {"id": f"{n}{name}", "question": row["question"], "name": name, "value": row[name]}
                for name in FIGURES
                for n, row in enumerate(ROWS)
            ],
        ),
    ],
)
def test_every_shape(root, name, content):
    assert figures(write(root / name, content)) == FIGURES


def test_json_lines_under_the_other_suffix(root):
    assert figures(write(root / "a.jsonl", ROWS).rename(root / "a.json")) == FIGURES


def test_nested_rows_are_named_with_dots_and_keep_their_reasons(root):
    rows = [
        {
            "case": {"id": row["id"], "question": row["question"]},
            "judge": {"correct": row["correct"], "reason": f"why {row['id']}"},
            "scores": [{"name": "f1", "score": row["f1"], "comment": "by words"}],
            "documents": [{"name": "manual", "score": 0.9}],
        }
        for row in ROWS
    ]
    path = write(root / "a.json", rows)
    assert figures(path) == {"judge.correct": FIGURES["correct"], "scores.f1": FIGURES["f1"]}
    for metric, reason in (("judge.correct", "why q1"), ("scores.f1", "by words")):
        assert run("items", path, "--filter", f"id:q1 metric:{metric}", "--format=jsonl").json["rationale"] == reason


def test_a_long_table_keeps_repeats_apart_and_an_error_to_its_metric(root):
    text = "question,metric,score,error\na b,f1,1,\na b,f1,0,\na b,recall,0,Timeout\nc d,f1,1,\nc d,recall,1,\n"
    assert figures(write(root / "a.csv", text)) == {"f1": (0.75, 2, 2), "recall": (1, 1, 2)}


def test_parquet_and_the_message_without_its_extra(root, monkeypatch):
    root.mkdir()
    for name in ("a", "b"):
        pyarrow.parquet.write_table(pyarrow.table(COLUMNS | {"raw": [b"\xff"] * 4}), root / f"{name}.parquet")
    assert figures(root / "a.parquet") == FIGURES
    assert "c.parquet: not Parquet" in run("show", write(root / "c.parquet", CLEAN)).err
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    done = run("show", root / "b.parquet")
    assert done.code == 2
    assert "'.[parquet]'" in done.err


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ('id,f1,tokens\na,0.5,"1,200"\nb,1,800\n', 1000),
        ("id;f1;tokens\na;0,5;1.200\nb;1;800\n", 1000),
        ("id;f1;tokens\na;0,5;1 200,0\nb;1;800\n", 1000),
        ("id;f1;tokens\na;0,5;1,200\nb;1;0,8\n", 1),
        ("id,f1,tokens\na,1,1200 tokens\nb,1,800 tokens\n", 1000),
        ("id,f1,tokens\na,1,1.200\nb,1,2.800\n", 2),
    ],
)
def test_a_mark_for_thousands_is_told_by_the_other_numbers(root, text, tokens):
    assert figures(write(root / "a.csv", text))["tokens"][0] == tokens


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "", "the file is empty"),
        ("a.csv", "id,correct\n", "a header and no rows"),
        ("a.csv", CLEAN.replace("five", "five, or so"), "row 4: it has more cells than the header"),
        ("a.csv", CLEAN.replace("five", '"five'), "row 4: not CSV"),
        ("a.csv", "id;score\na;1,200\nb;3\n", "1,200 may have a decimal mark or a mark for thousands"),
        ("a.csv", "id,f1,latency\na,1,900 ms\nb,1,2 s\n", "several units, ms and s"),
        ("a.csv", "id,score\na,50%\nb,40\n", "40 may be on the scale of 50%"),
        ("a.csv", "id,correct\na,yes\nb,partial\nc,no\n", '"partial" in correct is no number or verdict'),
        ("a.csv", "id,question,answer\na,b c,d\n", "--column score=NAME"),
        ("a.csv", ",correct\n0,1\n1,0\n", "--column id=NAME"),
        ("a.csv", "name,accuracy\nsmall,0.8\nlarge,0.9\n", "--column id=NAME"),
        ("a.csv", "id,accuracy,num_cases\na,0.8,40\nb,0.9,40\n", "each row seems to sum up many examples"),
        ("a.json", '[{"id": "a", "score": 1, "runs": [{"question": "q", "ok": 1}]}]', "examples, as it has runs"),
        ("a.json", '[{"prompt": "a", "score": 1, "all": [{"output": "x", "f1": 1}]}]', "examples, as it has all"),
        ("a.csv", "id,answer,correct\na,x,1\n,y,0\n", "row 3: it has no id"),
        ("a.jsonl", '{"id": "a", "score": 1}\n{"id": "b", "sco', "line 2: not JSON"),
        ("a.jsonl", '{"id": "a", "score": 1}\n[1]\n', "line 2: should be an object"),
        ("a.json", '[{"id": "a", "score": 1}, null]', "entry 2: should be an object"),
    ],
)
def test_what_cannot_be_read_for_sure_exits_2_with_the_cause(root, name, text, words):
    done = run("show", write(root / name, text))
    assert done.code == 2
    assert f"{name}: " in done.err
    assert words in done.err


def test_another_encoding_is_named(root):
    write(root / "a.csv", "").write_text(CLEAN, encoding="utf-16")
    assert "CSV UTF-8" in run("show", root / "a.csv").err


@pytest.mark.parametrize(("limit", "most"), [("TABLE_COLUMNS", 3), ("TABLE_CELLS", 15), ("TABLE_BYTES", 50)])
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_limits(root, monkeypatch, limit, most, name):
    monkeypatch.setattr(limits, limit, most)
    assert "than the limit" in run("show", write(root / name, ROWS)).err


def test_words_count_once_the_column_is_confirmed(root):
    path = write(root / "a.csv", "id,correct\na,yes\nb,partial\nc,no\nd,error\ne,maybe\nf,yes\n")
    assert figures(path, "--column", "score=CORRECT") == {"correct": (0.625, 4, 6)}


def test_roles(root):
    more = {"overlap": 0.5, "refused": False, "latency_ms": 900, "max_tokens": 256, "temperature": 0.2, "seed": 1}
    more |= {"token_f1": 0.5, "expected_score": 3, "top_1_accuracy": 1, "verdict": "pass", "start_time": 1.8e9}
    columns = shown(write(root / "a.csv", rows_of("CI", trace_id=str, **more)))["columns"]
    assert columns == {
        "id": "id",
        "input": "question",
        "output": "answer",
        "reference": "expected",
        "error": "error",
        "run": None,
        "id_part": [],
        "reason": None,
        "scores": ["correct", "token_f1", "verdict"],
        "usage": ["latency_ms"],
        "possible": ["overlap", "refused", "expected_score", "top_1_accuracy"],
    }


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("prompt,completion,answer,reward\na b,c,4,1\nd e,f,5,0\n", ("prompt", "completion", "answer")),
        ("question,answer,correct_answer,correct\na,3,4,0\nb,5,5,1\n", ("question", "answer", "correct_answer")),
        ("prompt,text,y_pred,y_true,correct\nsame,a,0,1,0\nsame,b,1,1,1\n", ("text", "y_pred", "y_true")),
        ("ticket,reply,correct\nit is late,x,1\nit broke,y,0\n", ("ticket", "reply", None)),
        (
            "inputs.q,outputs.a,reference.answer,feedback.x\na,b,c,1\nd,e,f,0\n",
            ("inputs.q", "outputs.a", "reference.answer"),
        ),
    ],
)
def test_the_texts_are_told_apart(root, text, wanted):
    columns = shown(write(root / "a.csv", text))["columns"]
    assert (columns["input"], columns["output"], columns["reference"]) == wanted


@pytest.mark.parametrize("verdict", ["AssertionError: 3 != 4", "wrong_answer"])
def test_an_error_is_unscored_even_beside_a_zero_unless_it_is_the_verdict(root, verdict):
    rows = rows_of("CCCIEE")
    rows[3]["error"] = verdict
    rows[4]["correct"] = False
    rows[0]["error"] = "None"
    path = write(root / "a.csv", rows)
    assert figures(path) == {"correct": (0.75, 4, 6)}
    assert "With it, correct would be 0.600" in shown(path)["notices"][0]
    assert figures(path, "--column", "reason=error") == {"correct": (0.6, 5, 6)}


def test_a_score_that_is_wholly_empty_is_shown(root):
    assert figures(write(root / "a.csv", rows_of("CI", faithfulness=None)))["faithfulness"] == (None, 0, 2)


def test_an_example_that_is_called_like_a_total_stays(root):
    rows = without(rows_of("CCI"), "id")
    rows[2]["question"] = "mean"
    assert figures(write(root / "a.csv", rows)) == {"correct": (0.666667, 3, 3)}


@pytest.mark.parametrize(
    ("stored", "status"),
    [
        ({}, "no_claims"),
        ({"by_topic": {"accuracy": 0.1}, "total": 99}, "no_claims"),
        ({"accuracy": 0.67}, "verified"),  # 2 of the 3 that were scored
        ({"accuracy": 0.5}, "verified"),  # with the error as a failure
        ({"summary": {"avg_correct": 66.7, "total_tests": 4}}, "verified"),
        ({"total": 9, "passed": 2}, "contradicted"),
        ({"pass_rate": 0.9}, "contradicted"),
        ({"accuracy": 0.69}, "contradicted"),
        ({"accuracy": 1.0}, "contradicted"),
        ({"summary": {"total_tests": 5}}, "contradicted"),
    ],
)
def test_stored_totals_are_checked(root, stored, status):
    done = run("verify", "--strict", "--json", write(root / "a.json", stored | {"results": rows_of("CCIE")}))
    assert (done.json["runs"][0]["status"], done.code) == (status, int(status == "contradicted"))


def test_a_row_of_sums_claims_no_mean(root):
    assert shown(write(root / "a.csv", "id,error_rate\na,0.5\nb,0.7\nTotal,1.2\n"))["status"] == "no_claims"


@pytest.mark.parametrize(("mean", "status"), [("75%", "verified"), ("0.8", "verified"), ("0.90", "contradicted")])
def test_a_row_of_averages_is_a_claim(root, mean, status):
    assert shown(write(root / "a.csv", CLEAN + f"Average,,{mean},\n"))["status"] == status


def test_a_row_of_words_is_not_taken_for_the_header(root):
    rows = [f"t{n},what is the score of {n},{'pass' if n > 2 else 'fail'}\n" for n in range(4)]
    assert figures(write(root / "a.csv", "ticket,message,grading\n" + "".join(rows))) == {"grading": (0.25, 4, 4)}


def test_a_list_of_errors_beside_the_results_is_unscored(root):
    content = {"results": rows_of("CC"), "errors": [{"id": "q9", "error": "Timeout"}, {"id": "q0", "error": "retried"}]}
    assert figures(write(root / "a.json", content)) == {"correct": (1, 2, 3)}


def test_examples_are_not_taken_for_totals(root):
    assert (
        figures(write(root / "a.csv", "kind,id,correct\nsummary,a,0\ntotal,b,0\nqa,c,1\nmean,d,0\n"))["correct"][0]
        == 0.25
    )
    assert "row 3: it has no id" in run("show", write(root / "b.csv", "id,correct\na,1\n,0\n,0\nb,1\n")).err


def test_an_object_among_scores_is_one_unscored_cell(root):
    rows = rows_of("CIC")
    rows[2]["correct"] = {"error": "judge down"}
    assert figures(write(root / "a.json", rows)) == {"correct": (0.5, 2, 3)}


def test_names_that_are_good_only_on_the_surface(root):
    unknown = ("hate_score", "tone_score", "quality_issues", "low_quality", "accuracy_drop", "self_bleu")
    higher = ("judge_score", "answer_quality", "self_consistency_accuracy", "label_match")
    metrics = shown(write(root / "a.csv", rows_of("CI", **dict.fromkeys((*unknown, *higher), 0.5))))["metrics"]
    assert [name for name, metric in metrics.items() if metric["direction"]] == ["correct", *higher]
