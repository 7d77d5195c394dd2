"""From a metric to the cause of its failures, to the rest of them, and to its breakdown."""

from dataclasses import replace

import pytest

from evalglass_tui.triage.items import Items
from tests.support.driving import explore
from tests.support.projects import GATE, Project, metric, row


@pytest.fixture
def vouchers(root):
    def example(n):
        text = f"{'abcde'[n % 5]}: where is my {'voucher' if n < 14 else 'invoice'} {'fghijkl'[n % 7]}"
        return row(n, int(n >= 14 and n != 51), input=text, metadata={"locale": "en" if n % 3 else "de"})

    return Project.create(root, list(map(example, range(60))), [metric(**GATE, threshold=0.9)]).root


async def test_enter_lists_a_finding_in_the_text_and_o_the_rest(vouchers):
    async with explore(vouchers) as ui:
        assert 'cause input has "voucher"' in ui.text
        assert ": 14 of 15 failures" in ui.text
        await ui.press("enter")
        assert "input~voucher 14 of 60" in ui.text
        assert "14 of the 15 failing items; o lists the other 1." in ui.text
        await ui.press("o")
        assert "1 of 60" in ui.text
        assert "e51" in ui.cursor_line
        await ui.press("escape", "o")
        assert "e51" in ui.cursor_line


async def test_the_slices_dialog_offers_the_rest(vouchers):
    async with explore(vouchers) as ui:
        await ui.press("S", "j", "enter")
        assert "e51" in ui.cursor_line


async def test_the_rest_is_listed_though_the_sample_held_none_of_its_failures(vouchers, monkeypatch):
    rankings = Items.rankings

    def of_a_sample(items, name):
        return [replace(one, is_of_a_sample=True, rest=replace(one.rest, hits=0)) for one in rankings(items, name)]

    monkeypatch.setattr(Items, "rankings", of_a_sample)
    async with explore(vouchers) as ui:
        await ui.press("S", "j", "enter")
        assert "e51" in ui.cursor_line


async def test_enter_in_a_breakdown_lists_the_group_with_its_mean(vouchers):
    async with explore(vouchers) as ui:
        await ui.press("B")
        assert ui.cursor_line.split()[1:3] == ["de", "0.700"]
        await ui.press("enter")
        assert "meta.locale:de 20 of 60" in ui.text
        assert "0.700 (n = 20)" in ui.text
        await ui.press("escape")
        assert "mean of all" in ui.text
