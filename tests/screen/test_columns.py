"""The dialog of a table's columns, and what it does to the settings."""

import tomllib

import pytest

from evalglass_tui.lookup import Lookup
from evalglass_tui.settings.saving import save_roles
from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan
from tests.support.driving import drive, explore, until
from tests.support.settings import FILE, settle
from tests.support.tables import rows_of, write

WRITTEN = '# agreed in March\n[metrics.correct]\nat_least = 0.1  # a floor\n\n[table]\nignore = ["x"]  # noise\n'


def chosen(ui):
    """Returns the words of the dialog's row that has the cursor."""
    return next(line for line in ui.lines if "│▌" in line).split("│▌")[1].split()


async def test_confirming_a_score_saves_it_and_keeps_the_rest(root):
    settle(root, WRITTEN)
    async with explore(write(root / "a.csv", rows_of("CCI", warmth=3))) as ui:
        assert "O Columns: scores = correct; possible = warmth" in ui.lines[1]
        assert "Possible scores" in ui.text
        await ui.press("O", "G")
        assert chosen(ui)[:5] == ["warmth", "possible", "a", "guess", "3"]
        await ui.press("enter", "enter", "escape")
        assert (root / FILE).read_text() == WRITTEN
        await ui.press("O", "G", "enter", "enter", "s")
        await until(lambda: "scores = correct, warmth" in ui.lines[1])
        assert "Possible scores" not in ui.text
    assert (root / FILE).read_text() == WRITTEN + 'scores = ["warmth"]\n'


async def test_an_open_question_opens_the_dialog_and_its_answer_can_give_several_runs(root, monkeypatch):
    path = write(root / "a.csv", rows_of("CC", temperature=0) + rows_of("CI", temperature=0.7))
    monkeypatch.chdir(root)
    async with explore(path) as ui:
        await until(lambda: "Columns of a.csv" in ui.text)
        await ui.settle()
        assert chosen(ui)[0] == "temperature"
        await ui.press("enter", "up", "enter", "s")
        await until(lambda: "Choose a run 2 runs" in ui.text)
    assert tomllib.loads((root / FILE).read_text()) == {"table": {"run": "temperature"}}


async def test_a_role_from_a_flag_is_not_changed(root):
    path = write(root / "a.csv", rows_of("CI", warmth=3))
    async with explore(path, lookup=Lookup(columns=(("score", "warmth"),))) as ui:
        await ui.press("O", "G", "u")
        assert "comes from --column" in ui.text


async def test_watch_reads_the_table_again_when_its_roles_change(root):
    path = write(settle(root) / "a.csv", rows_of("CI", warmth=3))
    async with drive(Explorer(path, [], Options(watch=WatchPlan(WatchScope(path))))) as ui:
        await until(lambda: "possible = warmth" in ui.text)
        save_roles(root / FILE, {"warmth": "score"})
        await until(lambda: "scores = correct, warmth" in ui.text)


@pytest.mark.parametrize(
    ("before", "roles", "after"),
    [
        ('[table]\r\nid = "a" # ours\r\n', {"b": "id"}, '[table]\r\nid = "b" # ours\r\n'),
        ('[table]\nscores = "A"\n', {"a": "ignore"}, '[table]\nignore = ["a"]\n'),
        ('[table]\nscores = "a"\n', {'b "c"': "score"}, '[table]\nscores = ["a", "b \\"c\\""]\n'),
        ('[table]\nscores = ["a", "b"]\n', {"a": None}, '[table]\nscores = ["b"]\n'),
        ('table.id = "a"\n', {"b": "input"}, 'table.id = "a"\ntable.input = "b"\n'),
    ],
)
def test_saving_changes_only_what_it_must(tmp_path, before, roles, after):
    (tmp_path / FILE).write_bytes(before.encode())
    save_roles(tmp_path / FILE, roles)
    assert (tmp_path / FILE).read_bytes() == after.encode()
