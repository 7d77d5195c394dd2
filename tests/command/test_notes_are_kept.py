"""Notes outlive a broken config, a corrected gold answer and a test that is inserted."""

import json

import pytest
from lm_eval_results import written_row
from promptfoo_outputs import row as answered

from tests.support.commands import run
from tests.support.logs import lm_eval_log, promptfoo_log
from tests.support.notes import NOTES, listed, table
from tests.support.projects import Project, rows

BAD_SAVES = ["<<<<<<< HEAD\nrun: {id: suite}\n=======\n", "", "metrics: 3\n"]


@pytest.mark.parametrize("bad_save", BAD_SAVES)
def test_a_note_made_while_the_config_is_broken_goes_into_the_usual_file(root, bad_save):
    project = Project.create(root, rows([0, 0]))
    run("label", root, "e0", "--tag", "bug")
    mended = project.config.read_text()
    project.config.write_text(bad_save)
    assert run("label", root, "e1", "--tag", "bug").code == 0
    assert listed(root, "tag:bug") == ["e0", "e1"]
    project.config.write_text(mended)
    assert listed(project.run(rows([0, 0, 1])).root, "tag:bug") == ["e0", "e1"]
    assert list(root.rglob(NOTES)) == [root / NOTES]


@pytest.mark.parametrize(
    "command", [["label", "gold#1", "--tag", "bug"], ["label", "e1", "--pass"], ["promote", "--yes", "--to", "b.json"]]
)
def test_what_could_not_be_found_again_is_refused_while_the_config_is_broken(root, command, monkeypatch):
    nameless, named = rows([0, 0])
    project = Project.create(root, [{key: nameless[key] for key in nameless if key != "id"}, named])
    project.config.write_text(BAD_SAVES[0])
    monkeypatch.chdir(root)
    done = run(command[0], root, *command[1:])
    assert done.code == 2
    assert "evalglass.yaml: line" in done.err
    assert list(root.rglob(NOTES)) == []


def test_the_entries_of_a_stray_file_are_read_and_then_copied(root):
    project = Project.create(root, rows([0, 0, 0]))
    project.config.rename(root / "aside")
    run("label", root, "e0", "--tag", "bug")
    promptfoo_log(root / "reports", "I")
    run("label", root / "reports/day-1.json", listed(root / "reports/day-1.json", "")[0], "--tag", "of-a-log")
    (root / "aside").rename(project.config)
    assert listed(root, "tag:bug") == ["e0"]
    assert f"Some notes are only in reports/{NOTES}" in run("show", root).err
    assert not (root / NOTES).exists()

    for name in ("e1", "e2"):
        run("label", root, name, "--tag", "bug")
    assert "Some notes" not in run("show", root).err
    (root / "reports" / NOTES).unlink()
    assert [json.loads(line)["id"] for line in (root / NOTES).read_text().splitlines()] == ["e0", "e1", "e2"]


def test_a_link_to_another_projects_notes_is_no_stray_file(root, tmp_path):
    run("label", Project.create(tmp_path / "other", rows([0])).root, "e0", "--tag", "bug")
    Project.create(root, rows([0]))
    (root / "reports" / NOTES).symlink_to(tmp_path / "other" / NOTES)
    assert listed(root, "tag:bug") == []


def asking(question, gold="yes", answer="yes", gold_name="expected", wanted=None, **fields):
    """Returns a promptfoo row whose gold answer is a variable, or else is written into its assertion as `wanted`."""
    assertion = {"type": "icontains", "value": wanted or f"{{{{{gold_name}}}}}", "metric": "facts"}
    return answered({"vars": {"question": question, gold_name: gold}, "assert": [assertion]} | fields, answer)


def with_no_variables(answer):
    return asking("", answer=answer, wanted=answer, vars={})


def outputs_of(path, query="tag:bad-gold"):
    return listed(path, f"metric:pass {query}", "output")


def tag_the_first(path, *flags):
    (name,) = listed(path, "metric:pass output:first")
    assert run("label", path, name, "--metric", "pass", "--tag", "bad-gold", *flags).code == 0


def as_release_0_1_wrote_them(file):
    entries = map(json.loads, file.read_text().splitlines())
    kept = ({key: value for key, value in entry.items() if key not in ("traits", "twins")} for entry in entries)
    file.write_text("".join(json.dumps(entry) + "\n" for entry in kept))


OTHER = asking("another question", answer="other")
FIRST, TWIN = asking("q", answer="first"), asking("q", answer="twin", description="the same, but stricter")
EDITS = {
    "its gold is corrected": ([FIRST, OTHER], [OTHER, asking("q", "no", "first")]),
    "a variable of any name is corrected": (
        [asking("q", "a", "first", "city"), OTHER],
        [asking("q", "b", "first", "city"), OTHER],
    ),
    "a twin is inserted": ([FIRST, OTHER], [TWIN, FIRST, OTHER]),
    "a twin with other assertions is inserted": ([FIRST], [asking("q", answer="twin", wanted="more"), FIRST]),
    "it gets a description, and a twin with other gold has none": (
        [FIRST],
        [asking("q", "b", "twin"), asking("q", answer="first", description="now described")],
    ),
    "its twin is removed": ([TWIN, FIRST], [FIRST]),
    "its gold is corrected beside a twin": ([TWIN, FIRST], [TWIN, asking("q", "no", "first")]),
    "its assertion is corrected beside a twin": (
        [asking("q", answer="twin", wanted="b"), asking("q", answer="first", wanted="a")],
        [asking("q", answer="twin", wanted="b"), asking("q", answer="first", wanted="c")],
    ),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("written_by", ["this release", "release 0.1"])
def test_a_promptfoo_test_keeps_its_tag_and_label(root, edit, written_by):
    before, after = EDITS[edit]
    earlier = promptfoo_log(root, before)
    tag_the_first(root, "--pass")
    if written_by == "release 0.1":
        as_release_0_1_wrote_them(root / NOTES)
    else:
        earlier.unlink()
    promptfoo_log(root, after, when=2)
    assert outputs_of(root) == ["first"]
    assert outputs_of(root, "label:pass") == ["first"]
    assert sum(table(root)) == 1


def test_a_tag_of_release_0_1_outlives_an_inserted_twin_with_no_earlier_file(root):
    promptfoo_log(root, [FIRST, OTHER])
    tag_the_first(root)
    as_release_0_1_wrote_them(root / NOTES)
    assert outputs_of(promptfoo_log(root, [TWIN, FIRST, OTHER])) == ["first"]


@pytest.mark.parametrize(("answer", "is_found"), [("first, and at some length", True), ("first", False)])
def test_with_no_earlier_file_a_tag_of_release_0_1_is_found_by_a_telling_output(root, answer, is_found):
    tag_the_first(promptfoo_log(root, [asking("q", answer=answer), OTHER]))
    as_release_0_1_wrote_them(root / NOTES)
    assert outputs_of(promptfoo_log(root, [asking("q", "no", answer), OTHER])) == [answer] * is_found


def test_the_tag_follows_a_new_output_and_the_label_goes_stale(root):
    tag_the_first(promptfoo_log(root, [FIRST]), "--pass")
    promptfoo_log(root, [asking("q", "no", "twin", description="new"), asking("q", "no", "second")], when=2)
    assert outputs_of(root, "tag:bad-gold label:stale is:unseen") == ["second"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([FIRST, TWIN], [TWIN]),
        ([FIRST, TWIN], [asking("q", "no", "twin", description="the same, but stricter")]),
        ([asking("q", "a", "first", "query")], [asking("q", "b", "first", "query")]),
        (
            [asking("q", "a", "first", "city", "Is it {{city}}?")],
            [asking("q", "b", "first", "city", "Is it {{city}}?")],
        ),
        ([with_no_variables("first"), with_no_variables("other")], [with_no_variables("other")]),
        ([FIRST], [asking("an edited question", answer="first")]),
        ([asking("q", answer="twin" if n else "first", description=str(n)) for n in range(30)], [FIRST]),
    ],
)
def test_a_tag_never_moves_to_another_test(root, before, after):
    tag_the_first(promptfoo_log(root, before))
    assert outputs_of(promptfoo_log(root, after, when=2)) == []


def test_a_variable_that_the_prompt_uses_is_no_gold_whatever_its_name(root):
    template = "Is {{expected}} right? {{question}}"
    tag_the_first(promptfoo_log(root, [FIRST], template=template))
    assert outputs_of(promptfoo_log(root, [asking("q", "no", "first")], when=2, template=template)) == []


def test_a_tag_on_a_test_with_no_variables_does_not_slide_when_one_is_inserted_before_it(root):
    tag_the_first(promptfoo_log(root, [with_no_variables("first")]))
    assert outputs_of(promptfoo_log(root, [with_no_variables("new"), with_no_variables("first")], when=2)) == ["first"]


def redacted(*answers, has_metadata=False):
    return [asking("[REDACTED]", answer=one, metadata={"original": one} if has_metadata else {}) for one in answers]


@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_tag_on_a_redacted_test_does_not_slide_when_one_is_inserted_before_it(root, has_metadata):
    tag_the_first(promptfoo_log(root, redacted("a", "first", "b", has_metadata=has_metadata)))
    later = promptfoo_log(root, redacted("new", "a", "first", "b", has_metadata=has_metadata), when=2)
    assert outputs_of(later) == ["first"]


def test_a_tag_on_a_redacted_test_keeps_its_place_when_only_the_outputs_change(root):
    tag_the_first(promptfoo_log(root, redacted("a", "first")))
    assert outputs_of(promptfoo_log(root, redacted("first", "b"), when=2)) == ["b"]


def test_gold_is_known_by_its_name_where_the_prompt_lists_the_answers(root):
    for when, gold in enumerate(["positive", "negative"], 1):
        path = promptfoo_log(root, [asking("positive or negative?", gold, "first")], when, ".jsonl")
        if when == 1:
            tag_the_first(path)
    assert outputs_of(path) == ["first"]


def test_a_tag_follows_into_another_providers_run_of_its_suite_and_not_into_another_suite(root):
    tag_the_first(promptfoo_log(root, [FIRST, OTHER]))
    corrected = asking("q", "no", "first")
    assert outputs_of(promptfoo_log(root, {"another provider": [corrected, OTHER]}, when=2)) == ["first"]
    assert outputs_of(promptfoo_log(root, {"topics": [corrected, asking("another question", "sport")]}, when=3)) == []


def test_a_harness_document_keeps_its_tag_when_its_answer_is_corrected(root):
    def results(gold, when):
        docs = [{"question": "q", "answer": gold}, {"question": "another", "answer": "yes"}]
        return lm_eval_log(root, list(map(written_row, docs, ["first", "other"])), when)

    (name,) = listed(results("wrong", 1), "output:first")
    run("label", root, name, "--tag", "bad-gold")
    assert listed(results("right", 2), "tag:bad-gold", "reference") == ["right"]
