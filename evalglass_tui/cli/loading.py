"""A run with its text, and its parent, for the commands that list and slice items."""

from dataclasses import replace
from pathlib import Path

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import named_parent, showing_progress, warn
from evalglass_tui.comparing import items_with_text, movers_of
from evalglass_tui.formats.history_reader import Window
from evalglass_tui.history.history import History
from evalglass_tui.model.examples import Examples
from evalglass_tui.notes.file import has_notes
from evalglass_tui.present.numbers import short_path
from evalglass_tui.review.movers import Movers
from evalglass_tui.review.review import edit_findings
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import Query
from evalglass_tui.wording import listed


def load_items(path: Path, catalog: Catalog, include_forbidden: bool, with_text: bool = True) -> Items:
    """Forbidden rows are dropped before filtering, so that a filter cannot be used to probe them."""
    with showing_progress():
        run = catalog.load(catalog.find_one(path))
        examples = catalog.examples(run) if with_text or has_notes(run) else Examples.none(run.scores)
        items = Items(run, examples if include_forbidden else examples.exportable)
        problems = items.notebook.contents.problems
    if run.status == "contradicted":
        warn("this run is contradicted; see evalglass-tui verify")
    if run.unfinished:
        warn(f"this run {run.unfinished.why_and_how_far}")
    if with_text and not len(examples):
        warn(f"no text is available. {examples.why_missing}")
    elif examples.caveat:
        warn(f"the text may not be what was scored: {examples.caveat}")
    elif examples.origin:
        warn(examples.origin)
    for notice in run.notices:
        if notice.leaves_repository:
            warn(notice.message)
    if not include_forbidden and examples.forbidden.any():
        warn("the text of forbidden sources is left out; --include-forbidden lets it in")
    elif not include_forbidden and examples.has_unknown_policy:
        warn("where the data policy is unknown, messages and notes are left out; --include-forbidden lets it in")
    for problem in problems:
        warn(problem)
    return items


def load_movers(
    candidate: Items,
    catalog: Catalog,
    parent: Path | None,
    previous: bool,
    include_forbidden: bool,
    query: Query | None = None,
) -> Movers:
    """Against the parent that was asked for, by default the baseline. It says which that is."""
    run, reviewer = candidate.run, catalog.format(candidate.run.ref.format).reviewer()
    named, unchecked = named_parent(parent, previous, run.ref, catalog.runner), list[str]()
    with showing_progress():
        before = reviewer.load_parent(reviewer.choose_parent(run, named, previous))
        movers = movers_of(items_with_text(before, catalog, include_forbidden), candidate)
        if query and query.needs_edits:
            edits = edit_findings(movers.diff, reviewer.format)
            movers, unchecked = replace(movers, edited=edits.edited), edits.unchecked
    for words in unchecked:
        warn(f"not checked: {words}")
    warn(f"the parent is {short_path(before.ref.shown_path)}")
    if before.status == "contradicted":
        warn("the parent is contradicted; see evalglass-tui verify")
    if differing := run.incomparable_in(before):
        warn(f"the runs are not comparable: they differ in {listed([own.covers for own in differing.values()])}")
    return movers


def read_history(items: Items, catalog: Catalog, window: Window, query: Query | None = None) -> History:
    """It is kept with the items. A run that had to be skipped is named, here or among the query's slips."""
    with showing_progress():
        items.history = catalog.format(items.run.ref.format).history_reader(items.run).read(window)
    for skipped in () if query and query.needs_history else items.history.skipped:
        warn(f"the history skips a run: {skipped.why}")
    return items.history


def warn_of_slips(items: Items | Movers, query: Query) -> None:
    for slip in items.slips(query):
        warn(slip)
