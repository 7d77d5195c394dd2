"""The contract of a format: every tab and watch mode work on it."""

from evalglass_tui.ui.app import Explorer
from evalglass_tui.ui.options import Options
from evalglass_tui.watch.scope import WatchScope
from evalglass_tui.watch.watcher import WatchPlan
from evalglass_tui.workspace.workspace import Workspace
from tests.support.driving import drive, explore, until
from tests.support.formats import quiz
from tests.support.loading import load_run


def titles(sample):
    tabs = Workspace().presenter(load_run(sample.path).ref.format).tabs
    return [tab if isinstance(tab, str) else tab.title for tab in tabs]


async def test_every_tab_shows_rows_and_opens_them(sample):
    async with explore(sample.path, (160, 50)) as ui:
        assert sample.status_word in ui.lines[0]
        for number, title in enumerate(titles(sample), 1):
            await ui.press(str(number))
            assert f"[{number} {title}]" in ui.text
            assert (
                "no total to check" in ui.text if (title, sample.status) == ("Checks", "no_claims") else ui.cursor_line
            )
            assert "None" not in ui.text
            await ui.press("enter", "escape")
            # Help has the keys of a tab and the signs of a format. These two formats have every kind of tab.
            if number == 1 or load_run(sample.path).ref.format in ("evalglass", "ontave"):
                await ui.press("question_mark", "G")
                assert "Signs" in ui.text
                await ui.press("escape")


async def test_the_filter_leads_to_the_failing_item_and_its_text(sample):
    async with explore(sample.path, (160, 50)) as ui:
        await ui.press("slash")
        await ui.type(f"is:failing metric:{sample.metric}")
        await ui.press("enter")
        assert sample.failing_id in ui.cursor_line
        assert sample.its_text in ui.text
        assert "1 of" in ui.text


async def test_the_history_and_the_picker_list_it(sample):
    async with explore(sample.path, (160, 50)) as ui:
        await ui.press(str(titles(sample).index("History") + 1))
        assert next(iter(load_run(sample.path).metrics)) in ui.cursor_line
        await ui.press("enter")
        assert sample.status_word in ui.cursor_line
        assert sample.metric in ui.text
        await ui.press("r")
        assert "Choose a run" in ui.text
        assert sample.status_word in ui.cursor_line


async def test_watch_follows_the_next_run(sample, root):
    async with drive(Explorer(root, [], Options(watch=WatchPlan(WatchScope(root))))) as ui:
        await until(lambda: "#1 first run seen" in ui.text and sample.status_word in ui.lines[0])
        sample.fix_and_run()
        await until(lambda: "#2" in ui.lines[1])
        assert sample.what_moved in ui.lines[1]


async def test_a_format_without_gates_has_no_such_columns_or_keys(root, with_toy_format):
    async with explore(quiz(root).path, (160, 50)) as ui:
        assert ui.lines[3].split() == ["metric", "value", "change", "0", "to", "1", "95%", "interval", "n"]
        await ui.press("d")
        assert "against the previous run" in ui.text
        assert "P promote" not in ui.text
        await ui.press("P")
        assert "no baseline to promote" in ui.text
