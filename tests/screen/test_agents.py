"""An agent's run in the explorer: its cause, tools, clusters and review, where transcripts part, and the matrix."""

from tests.support.agents import inspect_agent, table_agent
from tests.support.driving import explore
from tests.support.projects import HOSTILE, UNSAFE, Project


def sample(root):
    return Project.sample(root, "room-booking").root


async def test_the_first_screen_names_the_tool_and_leads_to_its_items(root):
    async with explore(sample(root)) as ui:
        assert "cause hall_calendar fails" in ui.text
        assert "W tools" in ui.lines[-1]
        await ui.press("W")
        assert ui.cursor_line.split()[:3] == ["▌hall_calendar", "84", "84"]  # 14 examples, 3 epochs, 2 calls
        await ui.press("e")
        assert "metric:match tool-error:hall_calendar 14 " in ui.text
        await ui.press("escape", "escape", "B")
        await ui.type("turns")
        await ui.press("enter")
        assert "turns mean" in ui.text


async def test_tools_are_not_hinted_at_where_there_is_no_agent(root):
    async with explore(Project.sample(root).root) as ui:
        assert "W tools" not in ui.text
        await ui.press("W")
        assert "The run records no tool call." in ui.text


async def test_clusters_group_tool_errors_and_leave_the_other_failures_apart(root):
    path = inspect_agent(root, ["I pay!"] * 4 + ["I look"] * 2 + ["C look"] * 3)
    async with explore(path) as ui:
        await ui.press("6")
        assert "✗ 4 match pay: 410 Gone: the zebra service is retired (…)" in ui.text
        assert "2 match failing, with no diagnostic or tool error" in ui.text
        await ui.press("j", "enter")
        assert "-is:tool-error 2 " in ui.text


async def test_a_moved_item_opens_where_its_transcripts_part(root):
    inspect_agent(root, [["I look", "C look find"]] * 3, 1)
    inspect_agent(root, [["I look pay!"] * 2] * 3, 2)
    for size, first_difference in (((80, 24), "parent → find("), ((160, 50), 'page=1) → pay(query="')):
        async with explore(root, size) as ui:
            await ui.press("d", "a", "enter")
            assert "They part at step 3 epoch 2 against epoch 1" in ui.text
            assert "⋯ 2 steps the same: look" in ui.text
            assert first_difference in ui.text


async def test_enter_on_a_new_habit_lists_its_examples(root):
    async with explore(sample(root)) as ui:
        await ui.press("d", "j", "j")
        assert "14 examples now call hall_calendar" in ui.cursor_line
        await ui.press("enter")
        assert "/ tool:hall_calendar " in ui.text


async def test_a_passing_repeat_is_shown_beside_a_failing_one(root):
    async with explore(inspect_agent(root, [["I look pay!", "C look find"], ["C look"] * 2]), (120, 40)) as ui:
        await ui.press("2", "enter")
        assert "They part at step 3 Epoch 2, passed Epoch 1, failed" in ui.text
        await ui.press("n")
        assert "They part" not in ui.text


async def test_enter_on_a_cell_lists_its_items(root):
    async with explore(Project.sample(root, "ticket-routing").root) as ui:
        await ui.press("C")
        size, expected, got, _ = ui.cursor_line.removeprefix("▌").split()[:4]
        assert (expected, got) == ("security", "billing")
        await ui.press("enter")
        assert f" {size} found" in ui.text or f" {size} of " in ui.text


async def test_a_tools_name_and_error_stay_text(root):
    def hostile(chat):
        chat[1]["tool_calls"][0]["function"]["name"] = HOSTILE
        chat[2]["content"] = f"Error: {HOSTILE}"
        return chat

    async with explore(table_agent(root, ["I pay!"] * 6 + ["C look"] * 6, cell=hostile), (160, 50)) as ui:
        for keys in ([], ["W"], ["e"], ["enter"], ["6"], ["enter"]):
            await ui.press(*keys)
            assert "[/bold]" in ui.text
            assert not set(UNSAFE) & set(ui.text)
