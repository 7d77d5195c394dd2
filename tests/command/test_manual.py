"""The manual's links lead somewhere, and what it says to type or copy works."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.commands import run
from tests.support.logs import inspect_log
from tests.support.projects import SAMPLES, Project, rows

TOP = SAMPLES.parent
PAGES = [TOP / "README.md", TOP / "CONTRIBUTING.md", SAMPLES / "README.md", *sorted((TOP / "docs").rglob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_and_picture_is_linked():
    linked, broken = set(), []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
            linked.add(target := (page.parent / name).resolve() if name else page)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
    assert {path for path in (TOP / "docs").rglob("*") if path.is_file()} - linked == set()


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_source_files_that_a_page_names_exist(page):
    files = [path.as_posix() for folder in ("evalglass_tui", "tests") for path in (TOP / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", text_of(TOP / page))
    assert len(named) > 5
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_readmes_commands_work_on_the_samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"`evalglass-tui ([^`]*sample_runs[^`]*)`", text_of(TOP / "README.md"))
    expanded = ([one for word in command.split() for one in list(TOP.glob(word)) or [word]] for command in commands)
    assert [run(*words).code for words in expanded] == [0, 0, 1, 0, 0]  # one is a rejection


def test_each_task_page_starts_with_what_to_type_and_together_they_are_short():
    tasks = [text_of(page) for page in (TOP / "docs").glob("*.md") if page.name != "architecture.md"]
    assert [text.splitlines()[2] for text in tasks] == ["```sh"] * 6
    assert sum(len(text.split()) for text in tasks) <= 4500


def steps_of_the_job():
    workflow = yaml.safe_load(re.search(r"```yaml\n(.*?)```", text_of(TOP / "docs/ci.md"), re.DOTALL)[1])
    return {step["name"]: step.get("run") for step in workflow["jobs"]["review"]["steps"] if "name" in step}


def test_reviews_that_are_too_long_together_are_posted_as_their_recommendations(tmp_path):
    for day in (1, 2):
        inspect_log(tmp_path, "CCI", day)
    review = run("diff", tmp_path, "--format", "markdown").out
    whole = 2 * (review + "x" * 40_000 + "\n")
    (tmp_path / "review.md").write_text(whole, encoding="utf-8")
    given = {"RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": tmp_path / "summary", "FROM_A_FORK": "true"}
    subprocess.run(["bash", "-e", "-c", steps_of_the_job()["Post the review"]], env=os.environ | given, check=True)
    assert text_of(tmp_path / "review.md").splitlines()[1:] == 2 * review.splitlines()[:1] != []
    assert text_of(tmp_path / "summary") == whole


@pytest.mark.parametrize(
    ("scores", "exit_code", "is_green", "posted"),
    [
        ([1, 1, 1], 0, True, "✓ Promote"),
        ([1, None, 1], 1, False, "▲ Review"),
        (None, 1, False, "No review could be made"),
    ],
)
def test_the_job_for_github_posts_the_review_and_fails_unless_it_is_promote(
    tmp_path, scores, exit_code, is_green, posted
):
    project = Project.create(tmp_path / "repo/evals", rows([1, 1, 1]))
    assert run("promote", project.root, "--yes").code == 0
    (tmp_path / "repo/.gitignore").write_text("reports/\n")
    for step in ("init", "add -A", "commit -m base", "update-ref refs/remotes/origin/main HEAD"):
        who = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", "-C", tmp_path / "repo", *who, *step.split()], check=True, capture_output=True)
    if scores:
        project.run(rows(scores))
    else:  # a crash exits 1 too
        shutil.rmtree(project.root / "reports")
    stand_ins = {
        "evalglass": f"exit {exit_code}",
        "gh": 'cp "$5" "$RUNNER_TEMP/comment-on-$3"',
        "evalglass-tui": f'exec {shlex.quote(sys.executable)} -m evalglass_tui "$@"',
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    given = {"RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": tmp_path / "summary", "PULL_REQUEST": "7"}
    given |= {"GITHUB_BASE_REF": "main", "FROM_A_FORK": "false", "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    given |= {"IS_PRIVATE": "false"}
    steps = map(steps_of_the_job().get, ["Run the evaluation", "Review", "Write the report", "Post the review"])
    evaluated, reviewed, _, commented = (
        subprocess.run(["bash", "-e", "-c", step], cwd=project.root.parent, env=os.environ | given).returncode
        for step in steps
    )
    assert evaluated == 0
    if scores:
        assert ("<failure" in text_of(tmp_path / "junit.xml")) != is_green
        assert posted.upper() in text_of(tmp_path / "report.html")
        assert "question 1" not in text_of(tmp_path / "report.html")
    assert (reviewed == 0) == is_green
    assert commented == 0
    assert posted in text_of(tmp_path / "comment-on-7") == text_of(tmp_path / "summary")
