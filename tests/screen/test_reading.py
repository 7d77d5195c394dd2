"""Reading one item: reaching all of it, searching it, folding it, and its other scores."""

import pytest

from tests.support.driving import explore
from tests.support.projects import SAMPLES, Project, metric, row, rows

LONG_CHAT = [{"role": "user", "content": f"turn {n}" + " parcel" * (n in (250, 400))} for n in range(1, 501)]


async def test_the_end_of_a_long_chat_can_be_reached(root):
    async with explore(Project.create(root, [row(0, 0, input=LONG_CHAT, output="the last word")]).root) as ui:
        await ui.press("2", "enter", "G")
        assert "turn 500" in ui.text
        assert "the last word" in ui.text


async def test_a_search_opens_at_its_first_match_and_steps_to_the_others(root):
    async with explore(Project.create(root, [row(0, 0, input=LONG_CHAT)]).root) as ui:
        await ui.press("slash")
        await ui.type("parcel")
        await ui.press("enter")
        assert "turn 250 parcel" in ui.text
        assert "match 1 of 2" in ui.text
        await ui.press("m")
        assert "turn 400 parcel" in ui.text
        assert "match 2 of 2" in ui.text
        await ui.press("m")
        assert "turn 250 parcel" in ui.text


async def test_a_search_of_one_field_marks_only_that_field(root):
    async with explore(Project.create(root, [row(0, 0, input="parcel parcel", output="a parcel")]).root) as ui:
        await ui.press("slash")
        await ui.type("output:parcel")
        assert "match 1 of 1" in ui.text


async def test_json_folds_and_unfolds_by_level(root):
    order = {"order": {f"field{n}": "deep inside" for n in range(12)}, "note": "on top"}
    async with explore(Project.create(root, [row(0, 0, input=order)]).root, (100, 40)) as ui:
        await ui.press("2", "enter", "minus")
        assert "deep inside" not in ui.text
        assert "on top" in ui.text
        assert "12 keys" in ui.text
        await ui.press("plus")
        assert "deep inside" in ui.text
        offered = [name for name, _ in ui.app.screen.commands() if "JSON by one level" in name]
        assert offered == ["Items: Fold JSON by one level"]


async def test_a_match_inside_a_fold_is_not_lost(root):
    order = {"order": {f"field{n}": "deep inside" for n in range(12)} | {"last": "needle"}, "note": "on top"}
    async with explore(Project.create(root, [row(0, 0, input=order)]).root, (100, 40)) as ui:
        await ui.press("slash")
        await ui.type("needle")
        await ui.press("enter", "minus")
        assert "folds are not searched" in ui.text
        await ui.press("m")
        assert '"last": "needle"' in ui.text
        assert "match 1 of 1" in ui.text


async def test_an_item_shows_its_other_metrics_and_its_score_in_the_parent(root):
    metrics = [metric(), metric("exact", evaluator_ref="evaluators/check.py:exact")]
    Project.create(root, rows([1]), metrics).copy_to_baseline().run(rows([0, 0]))
    async with explore(root) as ui:
        await ui.press("slash")
        await ui.type("metric:correct")
        await ui.press("enter")
        assert "before 1.000 in the baseline ▼ worse history ✓✗ broke in this run" in ui.text
        assert "also exact ✗ 0.000" in ui.text
        await ui.press("j")
        assert "before not in the baseline" in ui.text


async def test_a_small_move_can_be_seen_in_the_detail_of_an_item_and_of_a_mover(root):
    Project.create(root, rows([0.9001]), [metric(score_type="continuous")]).copy_to_baseline().run(rows([0.9004]))
    async with explore(root, (100, 40)) as ui:
        await ui.press("2")
        assert "before 0.9001 in the baseline; now 0.9004 ▲ better" in ui.text
        await ui.press("3", "a", "enter")
        assert "Parent 0.9001 Candidate 0.9004" in ui.text


@pytest.mark.parametrize("keys", [[], ["2"], ["3"], ["4"]], ids=["Metrics", "Items", "Diff", "History"])
async def test_a_label_is_shown_with_its_name(root, keys):
    Project.create(root, rows([1, 1]), [metric(display={"label": "Is right"})]).copy_to_baseline().run(rows([1, 0]))
    async with explore(root, (160, 50)) as ui:
        await ui.press(*keys)
        assert "Is right (correct)" in ui.text


async def test_another_score_is_not_parted_from_its_name_by_the_end_of_a_line():
    async with explore(SAMPLES / "library-desk", (80, 24)) as ui:
        await ui.press("2", "z")
        place = next(place for place, text in enumerate(ui.lines) if text.split()[:1] == ["also"])
        assert "card_exposed 0.000," in ui.lines[place]
        assert ui.lines[place + 1].split()[:2] == ["reply_ms", "935.0"]
