"""The user's gates and a log's baseline, in the explorer."""

import shutil

from tests.support.driving import explore
from tests.support.logs import inspect_log
from tests.support.projects import SAMPLES
from tests.support.settings import pattern, settle, table


async def test_a_red_gate_says_whose_it_is_and_leads_to_the_examples_that_must_pass(root):
    shutil.copytree(SAMPLES / "ticket-routing", root)
    async with explore(root) as ui:
        assert "✗ FAIL: YOUR GATES" in ui.lines[0]
        assert "to pass fix 14 of the 21 failures" in ui.text  # 11 would clear the floor, but 14 must pass
        assert "┃" in ui.cursor_line
        assert "match fails your gate: its lower bound" in ui.text
        await ui.press("enter")
        assert "metric:match is:failing meta.topic:fraud" in ui.text
        await ui.press("d")
        assert "against the baseline" in ui.text


async def test_what_if_gives_the_lines_for_a_gate_that_is_not_set_yet(root):
    inspect_log(root, pattern(90, 100))
    async with explore(root) as ui:
        await ui.press("w")
        assert "gate ✗ fail" in ui.text
        await ui.press("end", "ctrl+u")
        await ui.type("0.82")
        assert "gate ✓ pass" in ui.text
        assert "[metrics.match] at_least = 0.82" in " ".join(ui.text.replace("│", "").split())


async def test_a_gate_on_a_metric_that_the_run_lacks_blocks_it(root):
    inspect_log(settle(root, table("match", at_least=0.1) + table("mach", at_least=0.1)), "CCCC")
    async with explore(root) as ui:
        assert "BLOCKED" in ui.lines[0]
        assert "metrics.mach in evalglass-tui.toml names no metric of this run" in ui.text


async def test_a_log_is_promoted_from_the_diff_tab(root):
    for day in (1, 2):
        inspect_log(settle(root) / "logs", "CCCI", day)
    async with explore(root) as ui:
        await ui.press("d")
        assert "against the previous run" in ui.text
        await ui.press("P", "y")
        assert "against the baseline" in ui.text
        assert "no change was tested" in ui.text
