"""Projects with tags, notes and labels."""

import json

from evalglass_tui.notes.edits import Target
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.notes.sample import Sample
from evalglass_tui.workspace.workspace import Workspace
from tests.support.commands import run
from tests.support.loading import load_run

NOTES = "evalglass-notes.jsonl"


def notebook_of(path):
    run = load_run(path)
    return Notebook.of(run, Workspace(include_forbidden=True).examples(run))


def listed(path, query, key="example_id"):
    done = run("items", path, "--filter", query, "--format", "jsonl")
    assert done.code == 0, done.err
    return sorted(json.loads(text)[key] for text in done.out.splitlines())


def import_labels(project, labels, *flags):
    """`labels` has P or F for each example from e0 on, and a space for one with no label."""
    words = {"P": "pass", "F": "fail"}
    file = project.root.with_name("labels.csv")
    file.write_text("id,label\n" + "".join(f"e{n},{words[sign]}\n" for n, sign in enumerate(labels) if sign != " "))
    done = run("label", project.root, "--import", file, *flags)
    assert done.code == 0, done.err
    return done


def agreement(path, *flags):
    return run("agreement", path, "--json", *flags).json


def table(path, *flags):
    found = agreement(path, *flags)
    return tuple(found[key] for key in ("tp", "fp", "fn", "tn"))


def draw(path, count, skip=(), metric="correct"):
    """Labels the next items of the random sample as pass, as the labelling flow does. Returns their ids."""
    notebook = notebook_of(path)
    rows = [row for place, row in enumerate(Sample.of(notebook, metric).rows_to_label()[:count]) if place not in skip]
    notebook.file.append(
        [entry for row in rows for entry in Target.at(notebook, row).label_entries("pass", is_drawn=True)]
    )
    return [notebook.run.scores.example[row] for row in rows]
