"""The key that writes a report of what is in view."""

import pytest

from tests.support.driving import explore
from tests.support.logs import inspect_log
from tests.support.reports import Page


@pytest.fixture
def logs(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day, pattern in enumerate(["CCCC", "ICCC", "CICC"], 1):
        inspect_log(root, pattern, day)
    return root


async def test_it_reports_the_run_and_says_what_it_wrote(logs):
    async with explore(logs) as ui:
        await ui.press("X", "enter")
        assert "Wrote report.html. The report lists all 2 examples" in ui.text
    assert Page.read("report.html").ids == ["1", "0"]


@pytest.mark.parametrize(("tab", "query", "ids"), [("2", "id:2,3", ["2", "3"]), ("d", "is:better", ["0"])])
async def test_it_lists_the_items_that_the_filter_in_view_keeps(logs, tab, query, ids):
    async with explore(logs) as ui:
        await ui.press(tab, "slash")
        await ui.type(query)
        await ui.press("enter", "X", "enter")
    assert Page.read("report.html").ids == ids


async def test_it_compares_the_two_runs_that_are_in_view(logs):
    async with explore(logs) as ui:
        await ui.press("4", "enter", "j", "space", "j", "space", "d", "X", "enter")
    page = Page.read("report.html")
    assert page.ids == ["0"]
    assert "match 1.000 0.750" in page.text


async def test_it_can_leave_the_text_out_and_asks_before_it_replaces_a_file(logs):
    async with explore(logs) as ui:
        await ui.press("X", "enter", "X", "ctrl+t", "enter")
        assert "riddle 1" in Page.read("report.html").text
        await ui.press("enter")
    assert "riddle" not in Page.read("report.html").html


async def test_a_run_with_no_parent_is_reported_alone_also_from_the_diff_tab(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with explore(inspect_log(root, "CI")) as ui:
        await ui.press("d", "X", "enter")
    assert "no change was tested" in Page.read("report.html").text
