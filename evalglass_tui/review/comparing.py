"""A choice of two runs, turned into a review with the text of both sides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evalglass_tui.model.location import RunRef
from evalglass_tui.model.report import Run
from evalglass_tui.review.context import examples_of
from evalglass_tui.review.movers import MOVER_ORDERS, Movers
from evalglass_tui.review.parents import open_parent
from evalglass_tui.review.review import review
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from evalglass_tui.verify.run import open_run


@dataclass(eq=False)
class ParentChoice:
    """A way of finding the parent."""

    name: str
    find: Callable[[Run, RunCache], RunRef | Items]


def compare(candidate: Items | RunRef, choice: ParentChoice, config: Path | None) -> Movers:
    cache = RunCache(config)
    if isinstance(candidate, RunRef):
        run = open_run(candidate, cache)
        candidate = Items(run, examples_of(run))
    parent = parent_items(choice.find(candidate.run, cache), cache)
    reviewed = review(parent.run, candidate.run)
    assert reviewed.diff is not None
    movers = Movers(reviewed, reviewed.diff, parent, candidate)
    # These are cached. Working them out here spares the interface thread.
    _ = reviewed.diff.adjusted_p
    for order in (MOVER_ORDERS[0], MOVER_ORDERS[-1]):
        movers.select(parse("is:changed"), order)
    return movers


def parent_items(parent: Items | RunRef, cache: RunCache) -> Items:
    if isinstance(parent, Items):
        return parent
    run = open_parent(parent, cache)
    return Items(run, examples_of(run, as_it_was=parent.role != "latest"))
