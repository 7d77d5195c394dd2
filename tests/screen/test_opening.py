"""The three ways that a run opens: at once, behind its stored numbers, or after a quick read has given up."""

import pytest

from evalglass_tui import limits
from evalglass_tui.ui import loading
from evalglass_tui.workspace.catalog import Catalog
from evalglass_tui.workspace.parents import ParentChoice
from evalglass_tui.workspace.workspace import Workspace
from tests.support.driving import explore


@pytest.mark.parametrize("slowness", [None, (limits, "SMALL_RUN_BYTES", 0), (loading, "_QUICK_SECONDS", -1)])
async def test_a_run_ends_up_verified_with_its_text_however_it_opened(desk, monkeypatch, slowness):
    monkeypatch.setattr(loading, "_QUICK_SECONDS", 600)
    if slowness:
        monkeypatch.setattr(*slowness)
    quick = loading.read_if_quick(Catalog().find_one(desk.root), Workspace())
    assert (quick is None) == bool(slowness)
    async with explore(desk.root) as user:
        assert "✓ verified" in user.lines[0]
        await user.press("2")
        assert "Input" in user.text


async def test_a_run_is_not_reviewed_against_itself(desk):
    async with explore(desk.root, parent=ParentChoice.named(Catalog().find_one(desk.root))) as user:
        await user.press("d")
        assert "is both the candidate and the parent" in user.text
        assert "PROMOTE" not in user.text
