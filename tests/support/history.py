"""Projects with a past, and git repositories around them."""

import os
import shutil
import subprocess
from datetime import datetime

import runner

from tests.support.logs import day
from tests.support.projects import Project, row

SCORES = {"✓": 1, "✗": 0, "·": None}


def at(number, hour=8):
    """A time on that day. Runs are made at 8."""
    return day(number).replace("T08", f"T{hour:02d}")


def run_on(project, number, examples=None):
    """A run of that day. An example whose score is the day keeps its record apart from every other."""
    if examples is not None:
        project.write_rows([*examples, row("-day", 1 + number / 100)])
    runner.publish(project.root, runner.evaluate(project.root), day(number))
    return project


def empty_project(root, metrics=None, **options):
    project = Project.create(root, [row(0, 1)], metrics, **options)
    shutil.rmtree(root / "reports")
    return project


def project_with(root, *strips, metrics=None):
    """Each strip is an example, with a sign for each run. In a space, the run does not have it."""
    project = empty_project(root, metrics)
    for number, signs in enumerate(zip(*strips, strict=True), 1):
        run_on(project, number, [row(n, SCORES[sign]) for n, sign in enumerate(signs) if sign != " "])
    return project


def copies(project):
    """The folders of its runs, oldest first."""
    index = (project.root / "reports/.series/index.jsonl").read_text().splitlines()
    return [project.root / "reports/.series/runs" / line.split('"run_key": "')[1][:16] for line in index]


def git(folder, *arguments, when=None):
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), when) if when else {}
    settings = ["-c", "user.name=tests", "-c", "user.email=tests@example.org", "-c", "init.defaultBranch=main"]
    environment = os.environ | dates | {"GIT_CONFIG_GLOBAL": os.devnull}
    done = subprocess.run(
        ["git", "-C", folder, *settings, *arguments], env=environment, check=True, capture_output=True
    )
    return done.stdout.decode().strip()


def commit(folder, subject, when=None):
    """Of everything but the runs. Returns its hash."""
    if not (folder / ".git").exists():
        git(folder, "init")
        (folder / ".gitignore").write_text("reports/\n")
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", subject, when=when)
    return git(folder, "rev-parse", "HEAD")


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def by_id(document):
    return {item["id"]: item for item in document["items"]}


def first_fall(document):
    """The largest group of examples that began to fail in a history's JSON, beyond noise or not."""
    return [*document["breaks"], *document["fixed_breaks"], *document["within_noise"]][0]
