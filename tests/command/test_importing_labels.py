"""`label --import`, with files as people save them."""

import csv
import io

import pytest

from tests.support.commands import run
from tests.support.notes import NOTES, agreement, import_labels, listed, table
from tests.support.projects import Project, metric, row, rows

CLEAN = 'id,metric,label,note\ne0,correct,pass,\ne1,correct,fail,"zwei, drei\nvier"\n'
SAVED = {
    "clean": CLEAN,
    "from Excel": "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,\r\n",
    "semicolons": 'ID;Metric;Label;Note\ne0;correct;PASS;\n;;;\ne1;correct; Fail ;"zwei, drei\nvier"\n',
    "tabs": 'id\tlabel\tnote\ne0\tpassed\ne1\tfailed\t"zwei, drei\nvier"',
    "a title": "Labels, December\n\n" + CLEAN,
    "a separator line": "sep=,\n" + CLEAN,
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "other columns": 'by,Label,Example ID,Notes,\nme,pass,e0,,\nme, fail, e1, "zwei, drei\nvier",\nme,,e2,,\n',
    "two files joined": CLEAN + CLEAN,
    "JSON Lines": '\ufeff{"id":"e0","label":"pass"}\r\n\r\n{"id":"e1","label":"FAIL","note":"zwei, drei\\nvier"}',
}


@pytest.fixture
def project(root):
    return Project.create(root, rows([1, 1, 0]))


def imported(project, content, *flags):
    file = project.root.with_name("saved")
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return run("label", project.root, "--import", file, *flags)


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(project, form):
    assert imported(project, SAVED[form]).out.startswith("Added 2 labels, 0 tags and 1 note")
    assert (table(project.root), listed(project.root, "is:noted", "note")) == (
        (1, 1, 0, 0),
        ["zwei, drei\nvier"],
    )
    assert imported(project, CLEAN).out.startswith("Added 0 labels, 0 tags and 0 notes")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN + "e2,correct,perhaps\n", "row 4: the label is perhaps, and should be pass or fail"),
        (CLEAN + "e2,correct,1\n", "row 4: the label is 1"),
        (CLEAN + "\ne9,correct,pass\n", "row 5: This run has no example e9"),
        (CLEAN + "e2,tone,pass\n", "row 4: this run has no metric tone"),
        (CLEAN + ",correct,pass\n", "row 4: it has no id"),
        (CLEAN + "e0,correct,fail\n", "row 4: e0 is labelled fail here, and pass in row 2"),
        (CLEAN + "e2,correct,pass,one, two\n", "row 4: it has more cells than the header"),
        (CLEAN + 'e2,correct,pass,"open\ne1,correct,fail\n', "row 4: not CSV"),
        ("id,label,Label\ne0,pass,fail\n", "row 1: two columns give the label"),
        ("e0,pass\n", "no row names the columns"),
        ("id,label\n", "no rows to import"),
        (CLEAN.replace("zwei", "fünf").encode("cp1252"), "not UTF-8 text; save it as UTF-8"),
        ('{"id": "e0", "label": "pass"}\n{"id": "e1", "label": true}\n', "line 2: the label is true"),
        ('{"id": "e0", "label": "pass"}\n{"id": "e1"\n', "line 2: not JSON"),
        ('{"id": "e0", "label": "pass"}\n7\n', "line 2: should be an object"),
    ],
    ids=range(15),
)
def test_a_bad_row_is_named_and_nothing_is_written(project, content, words):
    done = imported(project, content)
    assert done.code == 2, done.err
    assert words in done.err, done.err
    assert not (project.root / NOTES).exists(), done.err


def test_an_export_with_its_labels_filled_in(root):
    project = Project.create(
        root, [row(0, 1, id="-odd"), row(1, 1, output="a"), row(1, 0, output="b")], [metric("a"), metric("b")]
    )
    run("label", root, "--tag", "bug", "--tag", "flaky", "--note", "=so", "--", "-odd")
    lines = list(csv.DictReader(io.StringIO(run("items", root, "--format", "csv").out.removeprefix("\ufeff"))))
    writer = csv.DictWriter(saved := io.StringIO(), list(lines[0]))
    writer.writeheader()
    writer.writerows(one | {"label": "fail" if one["metric"] == "b" and one["output"] != "b" else ""} for one in lines)
    assert imported(project, saved.getvalue()).out.startswith("Added 2 labels, 0 tags and 0 notes")
    assert listed(root, "metric:b is:disputed", "output") == ["a", "answer 0"]


@pytest.mark.parametrize("field", ["input", "output"])
def test_an_export_is_refused_where_the_example_has_changed_since(root, field):
    odd = {"input": "-5 \x1b\ttabs\r\n", "output": {"say": "\u202e\x07"}}
    project = Project.create(root, [row(0, 1, **odd), row(1, 1), row(2, 1)])
    saved = run("items", root, "--format", "csv").out.replace(",,,\r\n", ",pass,,\r\n")
    project.run([row(0, 1, **odd), *(row(n, 1, **{field: "new"}) for n in (1, 2))])
    done = imported(project, saved)
    assert done.code == 2
    assert "saved: row 3, row 4: the input or output" in done.err
    assert not (root / NOTES).exists()


def test_a_tag_has_the_spelling_of_the_command_and_an_unread_column_is_named(project):
    done = imported(project, 'id,tag,comment\ne0,"Bad Gold, flaky",lost\n')
    assert listed(project.root, "id:e0", "tags") == [["bad-gold", "flaky"]]
    assert "not read: comment" in done.err


def test_labels_are_random_only_if_the_user_says_so(project):
    counts = []
    for flags in ((), ("--random",), ()):
        import_labels(project, "PPF", *flags)
        found = agreement(project.root)
        counts.append((found["n"], found["random"], found["corrected"] is not None))
    assert counts == [(3, 0, False), (3, 3, True), (3, 3, True)]


def test_it_says_when_old_labels_are_put_on_new_outputs(project):
    import_labels(project, "PP")
    project.run([row(0, 1, output="new"), row(1, 1)])
    said = import_labels(project, "PF").err
    assert "1 output changed after an earlier label" in said
    assert "1 label replaced one that said the opposite" in said
