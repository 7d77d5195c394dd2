"""Marking runs, and the screen that compares them."""

from tests.support.driving import explore
from tests.support.history import project_with
from tests.support.logs import promptfoo_log


async def test_the_columns_of_a_file_are_compared_down_to_their_outputs(root):
    path = promptfoo_log(root, {"small": "I" * 12 + "C" * 28, "large": "C" * 40})
    async with explore(path) as ui:
        await ui.press("c")
        assert "B leads. A is behind in pass" in ui.text
        assert "pass" in ui.cursor_line
        assert "behind" in ui.cursor_line
        assert "best" in ui.cursor_line
        await ui.press("enter")
        assert "riddle" in ui.cursor_line
        assert ["no", "yes"] in [text.split()[:2] for text in ui.lines]
        await ui.press("escape", "escape")
        assert "Choose a run" in ui.text


async def test_runs_are_marked_in_the_history_and_keep_that_order(root):
    async with explore(project_with(root, "✓✓✗", "✓✗✗").root, (160, 50)) as ui:
        await ui.press("4", "enter", "c")
        assert "Mark two or more runs" in ui.text
        await ui.press("G", "space", "g", "space", "j", "space", "c")
        assert [text.split()[2] for text in ui.lines if " suite " in text] == ["2026-03-01", "2026-03-03", "2026-03-02"]
        await ui.press("y")
        assert ui.app.clipboard.startswith("### 3 runs compared")
        await ui.press("g", "enter")
        assert "history" in ui.lines[0]
