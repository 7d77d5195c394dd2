"""The Diff tab and its movers."""

import json

from textual.events import Key

from tests.support.commands import run
from tests.support.driving import explore, until
from tests.support.projects import SAMPLES, Project, row, rows
from tests.support.reviews import EIGHT_OF_TEN, gated, promote, repeats


async def test_a_delta_that_is_not_the_difference_of_the_values_is_explained(root):
    words = "the items that count in both runs"
    project = gated(root).copy_to_baseline().run(rows([1] * 10))  # 0.8 to 1.0, by a delta of 0.2
    assert words not in run("diff", project.root).out
    project.run(rows([1] * 8))  # 0.8 to 1.0, by a delta of 0
    for style in ("text", "markdown"):
        assert words in run("diff", project.root, "--format", style).out
    async with explore(project.root) as ui:
        await ui.press("d")
        assert words in ui.text


async def test_an_example_with_repeats_is_shown_by_its_worst(root):
    Project.create(root, repeats(1, 1, 1)).copy_to_baseline().run(repeats(1, 0, 1))
    async with explore(root, (160, 50)) as ui:
        await ui.press("d", "a", "Y")
        assert "means, of 3 repeats in the parent and 3 in the candidate" in ui.text
        assert json.loads(ui.app.clipboard).items() >= {"value": 0, "parent_mean": 1, "mean": 2 / 3}.items()


async def test_a_concern_leads_to_its_items_with_both_outputs(root):
    project = promote(gated(root))
    project.run([row(0, 0, output="answer zero"), *rows(EIGHT_OF_TEN)[1:9]])
    async with explore(root, (160, 50)) as ui:
        await ui.press("d")
        assert "REVIEW against the baseline 2 open concerns" in ui.text
        assert "correct may have got worse" in ui.cursor_line
        await ui.press("j")
        assert "correct lost examples" in ui.cursor_line
        await ui.press("enter")
        assert ui.cursor_line.split()[1:6] == ["e9", "correct", "0.000", "—", "dropped"]
        await ui.press("escape", "a", "enter")
        assert "Parent's output answer 0 Candidate's answer zero" in ui.text
        await ui.press("Y")
        assert json.loads(ui.app.clipboard).items() >= {"move": "worse", "parent_output": "answer 0"}.items()


async def test_the_page_opens_with_its_advice_and_parts_its_sections():
    async with explore(SAMPLES / "library-desk", (80, 30)) as ui:
        await ui.press("d")
        lines = [text.rstrip("▁▂▃▄▅▆▇ ").strip() for text in ui.lines]
        assert lines[4:7] == ["Do not promote: right_action failed its gate.", "", "Concerns"]
        for title in ("Metrics ", "Not checked"):
            assert lines[next(at for at, text in enumerate(lines) if text.startswith(title)) - 1] == ""
        await ui.press("G", "g")
        assert "Do not promote" in ui.text
        await ui.press("z")
        assert "--allow verdict_red:right_action" in ui.text


async def test_a_long_row_wraps_and_is_one_stop_for_the_cursor():
    async with explore(SAMPLES / "library-desk", (160, 50)) as ui:
        await ui.press("d", "j")
        await ui.pilot.resize_terminal(50, 24)
        await ui.settle()
        marked = " ".join(text[1:49] for text in ui.lines if text.startswith("▌"))
        assert (
            " ".join(marked.split())
            == "✗ right_action got worse: by 0.103, with 20 examples worse and 0 better, which is beyond noise. "
            "Fix what got worse, or accept it with --allow regression:right_action."
        )
        await ui.press("j")
        assert "Edits to reference answers" in ui.cursor_line


async def test_what_is_typed_after_a_slash_filters_the_movers_even_before_they_are_there(desk):
    async with explore(desk.root) as ui:
        for key, character in [("d", "d"), ("slash", "/"), ("q", "q"), ("minus", "-"), *((n, n) for n in "004")]:
            ui.app.post_message(Key(key, character))
        await until(lambda: "/ is:changed q-004" in ui.text and "q-004 right_action 1.000 0.000" in ui.text)


async def test_a_page_that_gains_room_shows_its_opening_again():
    async with explore(SAMPLES / "library-desk", (80, 14)) as ui:
        await ui.press("d", *"jjjjj")
        assert "Do not promote" not in ui.text
        await ui.pilot.resize_terminal(80, 28)
        await ui.settle()
        assert "Do not promote" in ui.text
