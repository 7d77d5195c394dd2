"""A run with its text, and its parent, for the commands that list and slice items."""

from pathlib import Path

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import named_parent, showing_progress, warn
from evalglass_tui.comparing import movers_of
from evalglass_tui.errors import UserError
from evalglass_tui.model.metric import Metric
from evalglass_tui.present.numbers import short_path
from evalglass_tui.review.movers import Movers
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import Query
from evalglass_tui.wording import listed


def load_items(path: Path, catalog: Catalog, include_forbidden: bool) -> Items:
    """Forbidden rows are dropped before filtering, so that a filter cannot be used to probe them."""
    with showing_progress():
        run = catalog.load(catalog.find_one(path))
        examples = catalog.examples(run)
    if run.status == "contradicted":
        warn("this run is contradicted; see evalglass-tui verify")
    if run.unfinished:
        warn(f"this run {run.unfinished.why_and_how_far}")
    if not len(examples):
        warn(f"no text is available. {examples.why_missing}")
    elif examples.caveat:
        warn(f"the text may not be what was scored: {examples.caveat}")
    for notice in run.notices:
        if notice.leaves_repository:
            warn(notice.message)
    if not include_forbidden and examples.forbidden.any():
        warn("the text of forbidden sources is left out; --include-forbidden lets it in")
    return Items(run, examples if include_forbidden else examples.exportable)


def load_movers(
    candidate: Items, catalog: Catalog, parent: Path | None, previous: bool, include_forbidden: bool
) -> Movers:
    """Against the parent that was asked for, by default the baseline. It says which that is."""
    run, reviewer = candidate.run, catalog.format(candidate.run.ref.format).reviewer()
    named = named_parent(parent, previous, run.ref, catalog.runner)
    with showing_progress():
        before = reviewer.load_parent(reviewer.choose_parent(run, named, previous))
        examples = reviewer.parent_examples(before)
        movers = movers_of(Items(before, examples if include_forbidden else examples.exportable), candidate)
    warn(f"the parent is {short_path(before.ref.shown_path)}")
    if before.status == "contradicted":
        warn("the parent is contradicted; see evalglass-tui verify")
    if differing := run.incomparable_in(before):
        warn(f"the runs are not comparable: they differ in {listed([own.covers for own in differing.values()])}")
    return movers


def metric_named(items: Items, name: str) -> Metric:
    """By its name, or else by its label."""
    metrics = items.run.metrics
    found = (
        [metrics[name]]
        if name in metrics
        else [m for m in metrics.values() if m.label.casefold() == name.casefold() != ""]
    )
    if len(found) > 1:
        raise UserError(f"several metrics have the label {name}. Name one of {', '.join(m.name for m in found)}.")
    if not found:
        raise UserError(f"this run has no metric {name}. It has: {', '.join(m.title for m in metrics.values())}")
    return found[0]


def warn_of_slips(items: Items | Movers, query: Query) -> None:
    for slip in items.slips(query):
        warn(slip)
