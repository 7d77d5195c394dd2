"""A choice of two runs, turned into a review with the text of both sides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evalglass_tui.model.location import Location
from evalglass_tui.model.report import RunReport
from evalglass_tui.review.context import examples_of
from evalglass_tui.review.movers import ORDERS, Movers
from evalglass_tui.review.parents import open_parent
from evalglass_tui.review.review import review
from evalglass_tui.store.shelf import Shelf
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from evalglass_tui.verify.run import open_run


@dataclass(eq=False)
class Choice:
    """A way of finding the parent."""

    name: str
    find: Callable[[RunReport, Shelf], Location | Items]


def compare(candidate: Items | Location, choice: Choice, config: Path | None) -> Movers:
    shelf = Shelf(config)
    if isinstance(candidate, Location):
        report = open_run(candidate, shelf)
        candidate = Items(report, examples_of(report))
    parent = parent_items(choice.find(candidate.report, shelf), shelf)
    reviewed = review(parent.report, candidate.report)
    assert reviewed.diff is not None
    movers = Movers(reviewed, reviewed.diff, parent, candidate)
    # These are cached. Working them out here spares the interface thread.
    _ = reviewed.diff.adjusted_p
    for order in (ORDERS[0], ORDERS[-1]):
        movers.select(parse("is:changed"), order)
    return movers


def parent_items(parent: Items | Location, shelf: Shelf) -> Items:
    if isinstance(parent, Items):
        return parent
    report = open_parent(parent, shelf)
    return Items(report, examples_of(report, as_it_was=parent.kind != "latest"))
