"""The Diff tab and its movers."""

import json

from tests.support.driving import explore
from tests.support.projects import Project, command, row, rows
from tests.support.reviews import EIGHT_OF_TEN, gated, promote, repeats


async def test_a_delta_that_is_not_the_difference_of_the_values_is_explained(root):
    words = "the items that count in both runs"
    project = gated(root).copy_to_baseline().run(rows([1] * 10))  # 0.8 to 1.0, by a delta of 0.2
    assert words not in command("diff", project.root).stdout
    project.run(rows([1] * 8))  # 0.8 to 1.0, by a delta of 0
    for style in ("text", "markdown"):
        assert words in command("diff", project.root, "--format", style).stdout
    async with explore(project.root) as ui:
        await ui.press("d")
        assert words in ui.text


async def test_an_example_with_repeats_is_shown_by_its_worst(root):
    Project.create(root, repeats(1, 1, 1)).copy_to_baseline().run(repeats(1, 0, 1))
    async with explore(root, (160, 50)) as ui:
        await ui.press("d", "slash", "Y")
        assert "means, of 3 repeats in the parent and 3 in the candidate" in ui.text
        assert json.loads(ui.app.clipboard).items() >= {"value": 0, "parent_mean": 1, "mean": 2 / 3}.items()


async def test_a_concern_leads_to_its_items_with_both_outputs(root):
    project = promote(gated(root))
    project.run([row(0, 0, output="answer zero"), *rows(EIGHT_OF_TEN)[1:9]])
    async with explore(root, (160, 50)) as ui:
        await ui.press("d")
        assert "REVIEW against the baseline 1 open concern" in ui.text
        assert "examples_dropped" in ui.cursor_line
        await ui.press("enter")
        assert ui.cursor_line.split()[1:6] == ["e9", "correct", "0.000", "—", "dropped"]
        await ui.press("escape", "slash", "enter")
        assert "Parent's output Candidate's answer 0 answer zero" in ui.text
        await ui.press("Y")
        assert json.loads(ui.app.clipboard).items() >= {"move": "worse", "parent_output": "answer 0"}.items()
