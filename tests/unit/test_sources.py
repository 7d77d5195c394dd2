"""What the producer really writes and reads: trace rows, judge scales, rubrics, linked configs and old releases."""

import json
import shutil

import pytest
import runner

from evalglass_tui.formats.evalglass.review.context import examples_of
from evalglass_tui.formats.evalglass.schema.config import Dataset, Trace
from evalglass_tui.formats.evalglass.store.sources import SourceIndex
from evalglass_tui.workspace.workspace import Workspace
from tests.support.loading import load_run
from tests.support.projects import Project, call, doubts, metric, row, rows

JUDGE = {"evaluator_ref": "judge_score@1", "score_type": "continuous", "required_evidence": ["judge"]}


def span(trace_id, name="llm", **attributes):
    return {"name": name, "context": {"trace_id": trace_id}, "attributes": attributes}


def spans_read(folder, lines, rejected=(), **settings):
    (folder / "t.jsonl").write_text("\n".join(map(json.dumps, lines)))
    index = SourceIndex(
        Trace(path="t.jsonl", name="t", **{"format": "openinference"} | settings), folder / "t.jsonl", rejected
    )
    with index.reading() as read:
        return [read(number) for number in range(len(index))]


def test_one_forbidden_step_keeps_its_whole_trajectory_from_being_saved(tmp_path):
    steps = [call("a"), call("b"), call("a", data_policy="forbidden")]
    (tmp_path / "t.jsonl").write_text("\n".join([*map(json.dumps, steps), '{"a in": cut short']))
    index = SourceIndex(Trace(path="t.jsonl", name="t", unit="trajectory"), tmp_path / "t.jsonl")
    assert index.content_without_forbidden_rows().decode().split("\n") == ["", json.dumps(steps[1]), "", "", ""]


def test_a_span_has_its_name_raw_output_and_tool_calls(tmp_path):
    unparsed = span("A", "answer", **{"llm.output.raw": "{broken", "parser.diagnostics": ["bad json"]})
    calling = span("B", **{"output.value": "x", "tool_calls": [{"name": "search"}], "gen_ai.request.model": "m"})
    first, second = spans_read(tmp_path, [unparsed, calling])
    assert first.metadata == {"convention": "openinference", "span_name": "answer"}
    assert first.details == {"raw_output": "{broken", "parser_diagnostics": ["bad json"]}
    assert second.details == {"tool_calls": [{"name": "search"}], "model": "m"}


def test_a_rejected_span_is_no_step_and_does_not_place_its_trajectory(tmp_path):
    lines = [span("A", **{"input.value": "root"}), *(span(t, **{"output.value": n}) for n, t in enumerate("BAA"))]
    found = spans_read(tmp_path, lines, rejected={4}, unit="trajectory")
    assert [(example.example_id, example.output) for example in found] == [("trajectory:B", [0]), ("trajectory:A", [1])]


def test_a_row_that_only_python_can_read_is_a_row(tmp_path):
    lines = [span("A", **{"output.value": ["half a pair \ud83d", float("inf"), 10**30]})]
    assert spans_read(tmp_path, lines)[0].output == ["half a pair \ud83d", float("inf"), 10**30]


@pytest.mark.parametrize(("gold", "codes"), [("gold 0", []), ("gold 9", ["reference_changed"])])
def test_two_checkouts_share_one_reading_only_of_the_very_same_rows(root, gold, codes):
    """The edit keeps the file's size."""
    parent = Project.create(root / "main", rows([1, 1]))
    candidate = Project.create(root / "branch", [row(0, 1, reference=gold), row(1, 1)])
    workspace, after = Workspace(), candidate.load()
    assert [concern.code for concern in workspace.review(after, parent.load()).open] == codes
    example = workspace.examples(after).for_score(0)
    assert (example.reference, example.file_line) == (gold, (candidate.root / "gold.jsonl", 1))


def test_rows_that_were_edited_since_their_reading_are_read_again(root):
    project = Project.create(root, rows([1, 1]))
    format, run = Workspace().format("evalglass"), project.load()
    before = format.inputs(run, "subject").examples
    project.write_rows([row(0, 1, reference="corrected"), row(1, 1)])
    after = format.inputs(run, "subject").examples
    assert [name for name in before if before[name] != after[name]] == ["e0"]


def judged(root, values, **fields):
    examples = [row(number, 0, context={"judge": {"value": value}}) for number, value in enumerate(values)]
    return Project.create(root, examples, [metric(**JUDGE | fields)], judge={"adapter": "fake"})


def test_a_credential_is_hidden_in_the_diagnostics_of_a_judge_call_and_of_the_run(root):
    def add_errors(record):
        errors = [{"code": "judge_error", "severity": "error", "message": "bot --api-key opensesame failed"}]
        record["evidence"][0]["diagnostics"] = record["scorecard"]["diagnostics"] = errors

    report = judged(root, [1]).forge(add_errors).load()
    of_call, of_run = report.judge_call(0)["diagnostics"][0], report.record.scorecard.diagnostics[0]
    assert of_call["message"] == of_run.message == "bot --api-key (hidden) failed"


def test_a_judge_on_a_scale_of_one_to_five(root):
    project = judged(root, [0.5, 4, 5], score_range=[1, 5])
    assert (project.load().status, project.load().metrics["correct"].measured.n) == ("verified", 2)
    project.forge(lambda record: record["evidence"][0].update(parsed_value=3))  # within range, yet not scored
    assert doubts(project.load()) == {("judge_evidence", "unconfirmed")}


def test_a_judge_score_outside_its_range_cannot_count(root):
    project = judged(root, [4], score_range=[1, 5])
    project.forge(lambda r: (r["evidence"][0].update(parsed_value=9), r["scores"][0].update(value=9)))
    assert ("judge_evidence", "contradicted") in doubts(project.load())


def test_a_rubric_saved_with_a_bom_is_not_stale(root):
    project = judged(root, [1])
    (root / "rubric.md").write_text("Be strict.\n", encoding="utf-8-sig", newline="\r\n")
    assert project.set_metric(rubric="rubric.md").run().load().notices == ()


def test_the_paths_of_a_linked_config_start_from_its_target(root):
    Project.create(root / "real", rows([1, 0]))
    (root / "elsewhere").mkdir()
    link = root / "elsewhere/evalglass.yaml"
    link.symlink_to("../real/evalglass.yaml")
    for path in (root / "real", root / "elsewhere"):
        report = load_run(path, link)
        assert (report.status, examples_of(report).for_score(0).input) == ("verified", "question 0")


@pytest.mark.parametrize(("release", "status"), [("0.1.0", "verified"), ("0.2.2", "unconfirmed")])
def test_release_0_1_0_knew_no_judge_capability(root, release, status):
    gating = runner.GATING | {"judge_calibration": "uncalibrated"}

    def as_it_wrote(record):
        digests = {"framework": f"evalglass@{release}", "authority": {"correct": gating}}
        for name, value in digests.items():
            for holder in (record["provenance"], record["comparable"]["current"]):
                holder["dimensions"][name] = runner.sha(json.dumps(value, sort_keys=True, separators=(",", ":")))
        record["scorecard"]["authority"]["correct"]["reasons"].remove("judge_fake_non_authoritative")

    project = judged(root, [1, 0]).forge(as_it_wrote)
    shutil.rmtree(root / "reports/.series")
    assert project.load().status == status


@pytest.mark.parametrize(("levels", "examples"), [(100, 1), (101, 0)])
def test_the_shortest_row_that_is_nested_too_deeply_is_passed_over(tmp_path, levels, examples):
    (tmp_path / "d.jsonl").write_text('{"input":' + "[" * (levels - 1) + "]" * (levels - 1) + "}")
    assert len(SourceIndex(Dataset(path="d.jsonl", name="d"), tmp_path / "d.jsonl")) == examples
