"""Tagging, noting and labelling with keys."""

import os
import sys

import pytest

from evalglass_tui.errors import UserError
from evalglass_tui.notes.file import NotesFile
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan
from tests.support.commands import run
from tests.support.driving import drive, explore, until
from tests.support.history import git
from tests.support.logs import inspect_log
from tests.support.notes import NOTES, agreement, import_labels, listed, notebook_of
from tests.support.projects import SAMPLES, Project, metric, note, row, rows
from tests.support.settings import settle


@pytest.fixture
def project(root):
    return Project.create(root, rows([0, 0, 0, 0, 1]))


def saved(project):
    return [f"{entry.id} {entry.value}" for entry in notebook_of(project.root).contents.entries]


async def test_a_row_that_was_edited_meanwhile_is_not_tagged_blindly(project):
    async with explore(project.root, (160, 50)) as ui:
        await ui.press("2")
        project.write_rows([row(0, 0, reference="mended")])
        await ui.press("T", "2")
        assert "has changed since it was indexed" in ui.text
        assert saved(project) == []


async def test_the_flow_does_not_say_enough_while_too_many_are_skipped(root):
    async with explore(Project.create(root, rows([1] * 3)).root) as ui:
        await ui.press("L", "s", "p", "p")
        assert "1 to go, some of them skipped" in ui.lines[0]
        await ui.press("b", "b", "b", "p")
        assert "3 labels, which is enough" in ui.lines[0]


async def test_one_key_tags_and_moves_on_and_each_step_can_be_undone(project):
    async with explore(project.root) as ui:
        await ui.press("U", "T", "2", "full_stop", "N")
        await ui.type("ask again")
        await ui.press("enter")
        assert "e2" in ui.cursor_line
        assert "✎" in ui.cursor_line
        assert "4 failing: 1 unseen" in ui.lines[1]
        assert saved(project) == ["e0 bad-gold", "e1 bad-gold", "e2 ask again"]
        await ui.press("u", "u")
        assert "e1" in ui.cursor_line
        assert "3 unseen" in ui.lines[1]
        assert saved(project) == ["e0 bad-gold"]
    async with explore(project.root) as ui:
        assert "4 failing: 3 unseen (U lists them); tagged 1 bad-gold" in ui.lines[1]


async def test_the_menu_makes_a_tag_takes_it_off_labels_and_clears(project):
    async with explore(project.root) as ui:
        await ui.press("2", "T", "t")
        await ui.type("Too long")
        await ui.press("enter", "T", "5", "T", "p", "g", "T")
        assert "5 too-long (take it off)" in ui.text
        await ui.press("5")
        assert saved(project) == ["e1 too-long", "e2 pass"]
        await ui.press("j", "j", "T", "c")
        assert saved(project) == ["e1 too-long"]
        await ui.press("u")
        assert "≠ pass" in ui.cursor_line


async def test_a_row_per_example_a_mover_and_a_row_of_the_history_can_be_tagged(root):
    Project.create(root, rows([1, 1, 1]), [metric("a"), metric("b")]).copy_to_baseline().run(rows([0, 0, 0]))
    async with explore(root, (160, 50)) as ui:
        await ui.press("2", "v", "T", "1", "3", "a", "j", "T", "2", "k")
        assert "bad-gold" in ui.cursor_line
        await ui.press("4", "G", "T", "4")
        assert "flaky" in ui.cursor_line
    assert [listed(root, f"tag:{tag}", "metric") for tag in ("bug", "bad-gold", "flaky")] == [
        ["a", "b"],
        ["a"],
        ["b"],
    ]


@pytest.mark.parametrize("key", "TNL")
async def test_a_read_only_folder_is_named_before_anything_is_typed(project, monkeypatch, key):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    async with explore(project.root, (160, 50)) as ui:
        await ui.press("2", key)
        assert "Notes cannot be saved" in ui.text
        assert len(ui.app.screen_stack) == 2


async def test_a_note_that_cannot_be_saved_stays_in_its_box(project, monkeypatch):
    def fail(notes, entries):
        raise UserError("the disk is full")

    monkeypatch.setattr(NotesFile, "append", fail)
    async with explore(project.root) as ui:
        await ui.press("2", "N", "x", "y", "z", "enter")
        assert "xyz" in ui.text
        assert "the disk is full" in ui.text


async def test_what_another_process_writes_shows_up(project):
    async with explore(project.root) as ui:
        await ui.press("2")
        run("label", project.root, "e0", "--tag", "flaky")
        await until(lambda: "flaky" in ui.cursor_line)
        with (project.root / NOTES).open("a") as file:
            file.write("<<<<<<< HEAD\n")
        await until(lambda: "Line 2 of evalglass-notes.jsonl is left over" in ui.lines[1])


async def test_the_flow_hides_the_score_until_the_answer(root):
    scripted = {"judge": {"value": "told to fail"}, "passage": "the source"}
    Project.create(root, [row(n, note("bad", message="far too short"), context=scripted) for n in range(3)])
    async with explore(root) as ui:
        await ui.press("L")
        assert [word for word in ("3 to go", "answer", "the source") if word not in ui.text] == []
        assert [word for word in ("0.000", "✗", "too short", "told to") if word in ui.text] == []
        await ui.press("p")
        assert "pass ≠ the evaluator says fail (0.000) far too short" in ui.text
        await ui.press("s", "b")
        assert "0.000" not in ui.text
        await ui.press("p", "p", "u", "b", "f", "f")
        assert "no further item" in ui.text
        await ui.press("escape")
        assert "agrees with 2 of 3 labels" in ui.text
        await ui.press("enter")
        assert "1 of 3" in ui.text
        assert "because far too short" in ui.text
    assert agreement(root)["corrected"]["value"] == pytest.approx(1 / 3)


async def test_the_flow_hides_a_logs_grades_unless_asked(root):
    async with explore(inspect_log(root, "II")) as ui:
        await ui.press("L")
        assert "riddle" in ui.text
        assert "Grades" not in ui.text
        await ui.press("v")
        assert "Grades" in ui.text
        await ui.press("f", "escape")
        assert "agrees with 1 label given or changed when its score could be seen" in ui.text


async def test_labels_of_a_list_are_not_random(project):
    async with explore(project.root) as ui:
        await ui.press("U", "j", "L", "l")
        assert "your list, not random: 1 of 3" in ui.text
        await ui.press("p", "escape")
    assert (listed(project.root, "is:labelled"), agreement(project.root)["random"]) == (["e1"], 0)


async def test_the_view_leads_to_each_kind_of_dispute_and_drafts_a_calibration(project):
    import_labels(project, "PFFFF")
    async with explore(project.root) as ui:
        await ui.press("A", "j", "j", "enter")
        assert "e4" in ui.cursor_line
        await ui.press("escape", "j", "enter")
        assert "e0" in ui.cursor_line
        await ui.press("escape", "C", "enter")
        assert "filled in the approver" in ui.text.replace("│ ", "")
        assert (project.root / "calibration/correct.json").exists()


async def test_in_watch_mode_a_label_is_of_the_output_that_was_on_screen(project):
    import_labels(project, " F")
    async with drive(Explorer(project.root, [], Options(watch=WatchPlan(WatchScope(project.root))))) as ui:
        await until(lambda: "correct agrees with 1 of 1 label" in ui.lines[2])
        screen = ui.app.screen
        await ui.press("2", "T")
        project.run([row(0, 0, output="never shown"), row(1, 1)])
        await until(lambda: len(screen.items) == 2)
        await ui.press("p")
        await until(lambda: "agrees with 0 of 1 label, down 1; 1 newly disputed; 1 stale" in ui.lines[2])


async def test_the_hints_offer_a_key_that_waited_for_the_data():
    async with explore(SAMPLES / "parcel-replies", (120, 30)) as ui:
        await ui.press("A")
        assert "C draft calibration" in ui.lines[-1]


async def test_labelling_shows_the_rubric_and_a_long_one_on_request(root):
    project = Project.create(root, rows([0, 1]))
    (root / "rubric.md").write_text("Be strict.\n" + "Check each date.\n" * 12 + "Last of all, be kind.")
    project.set_metric(rubric="rubric.md").run()
    async with explore(root) as ui:
        await ui.press("L")
        assert "Rubric Be strict. Check each date." in ui.text
        assert "be kind" not in ui.text
        assert "Input question" in ui.text
        await ui.press("r")
        assert "Last of all, be kind." in ui.text


async def test_labelling_shows_what_a_grading_model_was_told(root):
    inspect_log(root, "CI", start=lambda log: log["eval"]["scorers"][0].update(options={"instructions": "Be strict."}))
    async with explore(root) as ui:
        await ui.press("L")
        assert "Rubric Be strict." in ui.text


async def test_nobody_is_asked_about_an_output_that_was_never_saved(root):
    task = {"argv": [sys.executable, "-c", "print('{\"output\": 1}')"]}
    Project.create(root, [row(n, 0, output=None) for n in range(2)], task=task)
    async with explore(root) as ui:
        await ui.press("L")
        assert "There is no output to label. The run's task made it" in ui.text
        assert "Is this output acceptable?" not in ui.text


async def test_labelling_passes_over_an_unsaved_output_among_saved_ones(root):
    task = {"argv": [sys.executable, "-c", "print('{\"output\": 1}')"]}
    project = Project.create(root, [row(n, 0, output="recorded" if n == 3 else None) for n in range(5)], task=task)
    async with explore(project.root) as ui:
        await ui.press("L", "f", "f")
        assert "There is no further item" in ui.text
    assert saved(project) == ["e3 fail"]


async def test_a_label_records_who_gave_it_unless_that_is_turned_off_or_it_is_imported(project):
    git(project.root, "init")
    git(project.root, "config", "user.name", "tester ü")
    async with explore(project.root) as ui:
        await ui.press("2", "T", "p", "k")
        assert "label pass by tester ü" in ui.text
    import_labels(project, " P")
    settle(project.root, "[labels]\nrecord_name = false\n")
    run("label", project.root, "e2", "--pass")
    assert [entry.by for entry in notebook_of(project.root).contents.entries] == ["tester ü", "", ""]
    assert (project.root / NOTES).read_text().count('"by"') == 1
