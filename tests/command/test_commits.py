"""The commits behind runs, in repositories that the git command makes, and an older run's text from them."""

import json
import os
import shutil
from datetime import UTC, datetime

import pytest
import runner

from evalglass_tui.files.git import Repository
from tests.support.commands import run
from tests.support.driving import until
from tests.support.history import at, by_id, commit, copies, empty_project, first_fall, git, project_with, run_on
from tests.support.logs import inspect_log, lm_eval_log, promptfoo_log
from tests.support.projects import call, row
from tests.support.watching import following


def first_break(path):
    found = first_fall(run("history", path, "--json").json)
    return [one["subject"] for one in found["commits"]], found["inferred"], " ".join(found["remarks"])


def revisions(path):
    return [(one["commit"], one["commit_source"], one["dirty"]) for one in run("history", path, "--json").json["runs"]]


def items(path, *flags):
    done = run("items", path, "--filter", "id:e0", "--format", "jsonl", *flags)
    return done.json, done.err


@pytest.fixture
def dated(root):
    """It breaks in the third run, and two commits lie before that one."""
    project = project_with(root, "✓✓✗✗")
    for subject, when in (
        ("first", at(1, 7)),
        ("good", at(2, 7)),
        ("one", at(2, 9)),
        ("two", at(3, 8)),
        ("late", at(3, 9)),
    ):
        commit(root, subject, when)
    return project


def test_commits_are_inferred_from_times_and_said_to_be(dated):
    subjects, inferred, remarks = first_break(dated.root)
    assert subjects == ["two", "one"]
    assert inferred is True
    assert "Inferred from commit times" in remarks
    assert revisions(dated.root)[1] == (git(dated.root, "rev-parse", "HEAD~3"), "inferred", None)
    assert f"the next: {git(dated.root, 'rev-parse', 'HEAD')[:7]} late" in remarks
    assert "2 commits (inferred)" in run("history", dated.root).out


def test_a_worktree_and_a_packed_repository_give_the_same(dated):
    git(dated.root, "gc", "--quiet")
    git(dated.root, "worktree", "add", "../other")
    shutil.copytree(dated.root / "reports", dated.root.with_name("other") / "reports")
    assert first_break(dated.root.with_name("other"))[0] == ["two", "one"]


@pytest.mark.parametrize(
    ("depth", "subjects", "doubt"), [(1, [], True), (2, ["two"], True), (4, ["two", "one"], False)]
)
def test_a_shallow_clone_says_what_it_may_lack(dated, depth, subjects, doubt):
    clone = dated.root.with_name("clone")
    git(dated.root, "clone", f"--depth={depth}", dated.root.as_uri(), clone)
    shutil.copytree(dated.root / "reports", clone / "reports")
    found, _, remarks = first_break(clone)
    assert found == subjects
    assert ("shallow" in remarks) == doubt
    assert "No commit lies" not in remarks


def test_no_repository_an_empty_one_and_a_broken_one_name_no_commit(root):
    project_with(root, "✓✗")
    assert "no git repository" in first_break(root)[2]
    git(root, "init")
    assert "not known" in first_break(root)[2]
    shutil.rmtree(root / ".git")
    (root / ".git").write_text("gitdir: /nowhere")
    assert "not known" in first_break(root)[2]


def test_runs_on_a_branch_that_was_merged_get_its_commits(root):
    project_with(root, "✓✗")
    commit(root, "first", at(1, 6))
    git(root, "checkout", "-b", "side")
    commit(root, "on the branch", at(1, 12))
    git(root, "checkout", "main")
    git(root, "merge", "--no-ff", "side", "-m", "merge", when=at(5))
    assert first_break(root)[0] == ["on the branch"]


def test_a_shallow_clone_that_cuts_a_merged_branch_says_so(root):
    project_with(root, "✓✗")
    commit(root, "first", at(1, 6))
    git(root, "checkout", "-b", "side")
    for hour in range(10, 15):
        commit(root, "on the branch", at(1, hour))
    git(root, "checkout", "main")
    git(root, "merge", "--no-ff", "side", "-m", "merge", when=at(2, 7))
    git(root, "clone", "--depth=3", root.as_uri(), clone := root.with_name("clone"))
    shutil.copytree(root / "reports", clone / "reports")
    assert "shallow" in first_break(clone)[2]


def recorded(name, dirty=False):
    return lambda log: log["eval"].update(revision={"type": "git", "origin": "", "commit": name, "dirty": dirty})


def test_a_recorded_revision_beats_the_times(root, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    root.mkdir()
    good, _, bad, _ = (commit(root, subject, at(20)) for subject in ("good", "between", "bad", "later"))
    inspect_log(root / "logs", "CC", 1, start=recorded(good[:7]))
    inspect_log(root / "logs", "CI", 2, start=recorded(bad[:7], dirty=True))
    subjects, inferred, remarks = first_break(root)
    assert subjects == ["bad", "between"]
    assert inferred is False
    assert "uncommitted edits too" in remarks
    assert "uncommitted edits, or 2 commits" in run("history", root).out
    assert revisions(root) == [(good, "recorded", False), (bad, "recorded", True)]


def test_a_revision_that_is_missing_or_older_is_said_to_be(root):
    root.mkdir()
    old, new = commit(root, "old", at(1, 7)), commit(root, "new", at(2, 7))
    inspect_log(root, "CC", 1, start=recorded(new))
    inspect_log(root, "CI", 2, start=recorded("abcdef1"))
    assert first_break(root) == ([], False, "The commits are not known: this clone has no commit abcdef1.")
    inspect_log(root, "CI", 2, start=recorded(old))
    assert "the earlier run has commits that the later one lacks" in first_break(root)[2]


def test_the_harness_records_what_git_describes(root):
    root.mkdir()
    commit(root, "good")
    git(root, "tag", "-a", "v1.0", "-m", "release")
    lm_eval_log(root, "CC", 1, edit=lambda results: results.update(git_hash="v1.0"))
    commit(root, "bad")
    lm_eval_log(root, "CI", 2, edit=lambda results: results.update(git_hash=git(root, "describe", "--always")))
    assert first_break(root)[:2] == (["bad"], False)


@pytest.mark.parametrize("is_dirty", [False, True])
def test_promote_notes_head_and_whether_the_tree_was_dirty(root, is_dirty):
    project = empty_project(root)
    project.write_rows([row(0, 1)])
    head = commit(root, "after the run's own time")
    assert run("promote", run_on(project, 1, [row(0, 0)] if is_dirty else None).root, "--yes").code == 0
    assert revisions(root) == [(head, "noted", is_dirty)]
    (note,) = (root / ".evalglass-tui/revisions").iterdir()
    assert json.loads(note.read_text())["format"] == "evalglass-tui.revision/1"


def test_head_is_not_noted_if_the_checkout_changed_after_the_run(root):
    project_with(root, "✓")
    (root / "prompt.txt").write_text("a later idea")
    os.utime(root / "prompt.txt", ((root / "reports/suite/runrecord.json").stat().st_mtime + 0.01,) * 2)
    commit(root, "later")
    assert (run("promote", root, "--yes").code, revisions(root)) == (0, [(None, None, None)])


def test_head_is_noted_if_the_last_edit_and_the_run_have_the_very_same_time(root):
    project = project_with(root, "✓")
    head = commit(root, "first")
    rounds_apart = 4_102_444_800_190_000_300
    for path in (root / "evalglass.yaml", project.record):
        os.utime(path, ns=(rounds_apart, rounds_apart))
    assert project.record.stat().st_mtime > rounds_apart / 1e9
    assert (run("promote", root, "--yes").code, revisions(root)) == (0, [(head, "noted", False)])


async def test_watch_notes_head_for_a_log_and_reading_writes_nothing(root):
    root.mkdir()
    head = commit(root, "now")
    promptfoo_log(root, "CI")
    assert revisions(root) == [(None, None, None)]
    assert not (root / ".evalglass-tui").exists()
    async with following(root) as (watcher, said):
        await until(lambda: said and not watcher.is_saving)
    assert (revisions(root), git(root, "status", "--porcelain")) == ([(head, "noted", False)], "?? day-1.json")


def stage(root):
    (root / "new.txt").write_text("x")
    git(root, "add", "new.txt")


@pytest.mark.parametrize(
    ("change", "is_dirty"),
    [
        (lambda root: (root / "a.txt").touch(), False),
        (lambda root: (root / "a.txt").write_bytes(b"one\r\n"), False),
        (lambda root: (root / "untracked.txt").touch(), False),
        (lambda root: (root / "out/run.json").write_text("2"), False),
        (lambda root: (root / "a.txt").write_text("two\n"), True),
        (lambda root: (root / "a.txt").unlink(), True),
        (lambda root: git(root, "rm", "--cached", "a.txt"), True),
        (stage, True),
    ],
)
@pytest.mark.parametrize("kind", ["plain", "sha256", "split", "sparse"])
def test_what_makes_a_tree_dirty(root, change, is_dirty, kind):
    (root / "out").mkdir(parents=True)
    (root / "far/away").mkdir(parents=True)
    for number in range(70):  # more than one word of a split index's bitmaps
        (root / f"far/away/{number}.txt").write_text("x")
    git(root, "init", *["--object-format=sha256"] * (kind == "sha256"))
    (root / "out/run.json").write_text("1")
    (root / "a.txt").write_text("one\n")
    (root / "link").symlink_to("a.txt")
    commit(root, "first")
    if kind == "split":
        git(root, "config", "splitIndex.maxPercentChange", "100")
        git(root, "update-index", "--split-index")
        (root / "far/away/69.txt").write_text("y")
        (root / "far/away/3.txt").unlink()
        (root / "later.txt").write_text("z")
        commit(root, "second")
    if kind == "sparse":
        git(root, "sparse-checkout", "set", "--cone", "--sparse-index", "out")
    change(root)
    assert Repository(root).working_tree([root / "out"]).is_dirty is is_dirty


def test_a_sha256_repository_has_its_commits_and_files(root):
    root.mkdir(exist_ok=True)
    git(root, "init", "--object-format=sha256")
    (root / "a.txt").write_text("one\n")
    first = commit(root, "first")
    second = commit(root, "second")
    git(root, "gc")
    repository = Repository(root)
    assert [repository.head().sha, repository.commit_at("HEAD~1").sha] == [second, first]
    assert repository.commit_named(first[:7]).sha == first
    assert repository.commit_that_added(root / "a.txt").sha == first
    assert repository.files_at(second, root / "a.txt") == {root / "a.txt": b"one\n"}
    assert [one.sha for one in repository.commits_leading_to([second], [first])] == [second]


def test_nothing_that_the_repository_names_is_run(dated, tmp_path):
    (dated.root / ".gitattributes").write_text("* filter=mine diff=mine\n")
    commit(dated.root, "attributes")
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    for key in ("core.fsmonitor", "diff.external", "diff.mine.textconv", "filter.mine.clean", "filter.mine.smudge"):
        git(dated.root, "config", key, str(program))
    (dated.root / "evalglass.yaml").touch()
    dated.record.touch()
    done = [run("history", dated.root), run("items", copies(dated)[0]), run("promote", dated.root, "--yes")]
    assert ([one.code for one in done], revisions(dated.root)[-1][1]) == ([0, 0, 0], "noted")
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def committed(root):
    """The first run was made with a candidate that was never committed."""
    project = empty_project(root)
    project.write_rows([row(0, 1, output="the committed candidate", context={"latency": 5}), row("-day", 1)])
    commit(root, "first", at(1, 7))
    run_on(project, 1, [row(0, 1, output="an idea that was dropped")])
    return run_on(project, 2, [row(0, 0, reference="new gold")])


def test_an_inferred_commit_gives_the_gold_but_never_the_outputs(committed):
    item, said = items(copies(committed)[0])
    assert (item["input"], item["reference"], item["output"], item["context"]) == ("question 0", "gold 0", None, None)
    assert f"from commit {git(committed.root, 'rev-parse', 'HEAD')[:7]}" in said
    assert items(committed.root, "--previous")[0]["parent_output"] is None
    assert by_id(run("history", committed.root, "--json").json)["e0"]["edited"] == [1]


def test_a_commit_that_is_a_guess_does_not_show_that_nothing_was_edited(committed):
    assert "Not checked: an edit to the examples or the scoring" in first_break(committed.root)[2]
    assert "Not checked: an edit to the examples or the scoring of A" in run("compare", *copies(committed)).out


def test_outputs_that_were_put_back_just_after_the_run_are_not_its_own(root):
    project = empty_project(root)
    project.write_rows([row(0, 1, output="the committed candidate"), row("-day", 1)])
    commit(root, "first")
    run_on(project, 1, [row(0, 1, output="an idea that was dropped")])
    git(root, "checkout", "gold.jsonl")
    os.utime(root / "gold.jsonl", (project.record.stat().st_mtime + 1,) * 2)
    assert run("promote", root, "--yes").code == 0
    shutil.rmtree(root / ".evalglass-tui/contexts")
    assert items(copies(run_on(project, 2, [row(0, 0)]))[0])[0]["output"] is None


def test_outputs_that_were_put_back_just_after_the_run_are_not_saved_as_its_own(root):
    project = project_with(root, "✓")
    written = project.record.stat().st_mtime
    os.utime(project.config, (written - 60,) * 2)
    os.utime(root / "gold.jsonl", (written + 1,) * 2)
    assert "its text is not saved: gold.jsonl is newer than the run" in run("promote", root, "--yes").err


def test_a_commit_whose_ids_are_not_the_runs_gives_no_text(root):
    project = empty_project(root)
    commit(root, "without the example of the day", at(1, 7))
    run_on(run_on(project, 1, [row(0, 1)]), 2, [row(0, 0)])
    assert items(copies(project)[0])[0]["input"] is None


@pytest.mark.parametrize(("edit", "output"), [("", "its own"), ("# not committed", None)])
def test_only_a_noted_clean_commit_gives_the_outputs(root, edit, output):
    project = empty_project(root)
    project.write_rows([row(0, 1, output="its own")])
    commit(root, "first")
    project.config.write_text(project.config.read_text() + edit)
    run("promote", run_on(project, 1).root, "--yes")
    shutil.rmtree(root / ".evalglass-tui/contexts")  # as when watch mode has pruned it
    item, said = items(copies(run_on(project, 2, [row(0, 0)]))[0])
    assert item["input"] == "question 0"
    assert item["output"] == output
    assert "from commit" in said


def test_a_committed_baseline_has_the_text_of_the_commit_that_added_it(root):
    project = project_with(root, "✓").copy_to_baseline()
    commit(root, "the baseline")
    run_on(project, 2, [row(0, 0, input="edited")])
    commit(root, "later")
    assert items(project.baseline)[0]["input"] == "question 0"


def test_a_trace_comes_only_from_a_noted_commit_and_under_todays_policy(root):
    project = empty_project(root)
    project.with_trace([call("t1"), call("t2")])
    shutil.rmtree(root / "reports")
    commit(root, "first", at(1, 7))
    old = copies(run_on(project, 1))[0]
    run("promote", root, "--yes")
    shutil.rmtree(root / ".evalglass-tui/contexts")
    project.with_trace([call("t1", score=0), call("t2", data_policy="forbidden")])

    def inputs():
        return [run("items", old, "--filter", f"id:{name}", "--format", "jsonl").json["input"] for name in ("t1", "t2")]

    assert inputs() == ["t1 in", None]
    shutil.rmtree(root / ".evalglass-tui/revisions")
    assert inputs() == [None, None]


def test_a_return_to_an_earlier_result_does_not_take_its_commit(root):
    project = project_with(root, "✓")
    first = commit(root, "first", at(1, 7))
    project.record.touch()
    run("promote", root, "--yes")
    project.baseline.unlink()
    project.write_rows([row(0, 0)])
    runner.publish(root, runner.evaluate(root), datetime.now(UTC).isoformat())
    run_on(project, 1, [row(0, 1)])
    assert [found[:2] for found in revisions(root)] == [(first, "noted"), (first, "inferred"), (first, "inferred")]


def test_committed_text_that_is_forbidden_today_stays_in(committed):
    committed.configure(lambda config: config["datasets"][0].update(data_policy="forbidden"))
    old = copies(committed)[0]
    assert [items(old, *flags)[0]["input"] for flags in ((), ("--include-forbidden",))] == [None, "question 0"]
