"""A choice of runs, turned into a review of two or a comparison of several, with the text of each side."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui.catalog import Catalog
from evalglass_tui.errors import UserError
from evalglass_tui.formats.reviewer import Reviewer, real_key
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.present.numbers import short_path
from evalglass_tui.review.comparison import Comparison, compare_runs
from evalglass_tui.review.diff import Diff, diff_runs
from evalglass_tui.review.movers import MOVER_ORDERS, Movers, ReviewedMovers
from evalglass_tui.review.review import review
from evalglass_tui.review.slices import with_worse_slices
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse


class ParentChoice(NamedTuple):
    """A way of finding the parent of a run."""

    name: str
    find: Callable[[Reviewer[Any], Run], RunRef | Items]


def parent_choices(reviewer: Reviewer[Any], named: RunRef | None) -> list[ParentChoice]:
    """`named` is the parent that the user gave, which comes first."""
    choices = [ParentChoice(short_path(named.shown_path), lambda reviewer, run: named)] if named else []
    if reviewer.has_baselines:
        choices.append(ParentChoice("the baseline", lambda reviewer, run: reviewer.default_parent(run)))
    return [*choices, ParentChoice("the previous run", lambda reviewer, run: reviewer.previous(run))]


def compare(candidate: Items | RunRef, choice: ParentChoice, config: Path | None) -> ReviewedMovers:
    catalog = Catalog(config)
    if isinstance(candidate, RunRef):
        run = catalog.load(candidate)
        candidate = Items(run, catalog.examples(run))
    reviewer = catalog.format(candidate.run.ref.format).reviewer()
    parent = parent_items(_parent_of(candidate.run, choice, reviewer), reviewer)
    reviewed = with_worse_slices(review(parent.run, candidate.run, reviewer.format), lambda: candidate.examples)
    movers = ReviewedMovers.of(reviewed, parent, candidate)
    # These are cached. Working them out here spares the interface thread.
    _ = movers.diff.adjusted_p, parent.notebook
    for order in (MOVER_ORDERS[0], MOVER_ORDERS[-1]):
        movers.select(parse("is:changed"), order)
    return movers


def diff_against(candidate: Run, choice: ParentChoice, config: Path | None) -> Diff:
    """Only the pairing, with no text and no concerns."""
    reviewer = Catalog(config).format(candidate.ref.format).reviewer()
    found = _parent_of(candidate, choice, reviewer)
    return diff_runs(found.run if isinstance(found, Items) else reviewer.load_parent(found), candidate)


def _parent_of(candidate: Run, choice: ParentChoice, reviewer: Reviewer[Any]) -> RunRef | Items:
    """Raises UserError if it is the candidate itself."""
    found = choice.find(reviewer, candidate)
    return found if isinstance(found, Items) else reviewer.choose_parent(candidate, found, False)


def diff_if_possible(candidate: Run, named: RunRef | None, config: Path | None) -> Diff | None:
    """Against the parent that was named, or else the usual one. For figures that still hold without a parent."""
    try:
        reviewer = Catalog(config).format(candidate.ref.format).reviewer()
        return diff_against(candidate, parent_choices(reviewer, named)[0], config)
    except UserError:
        return None


def paired_with_first(items: Items, choices: Sequence[ParentChoice], config: Path | None) -> tuple[Movers, str] | None:
    """The scores, paired with those of the first parent that can be read, and that parent's name."""
    for choice in choices:
        with suppress(UserError):
            diff = diff_against(items.run, choice, config)
            return _movers(diff, Items(diff.parent, Examples.none(diff.parent.scores)), items), choice.name
    return None


def movers_of(before: Items, after: Items, is_rescoring: bool = False) -> Movers:
    """Without the concerns, which take longer to work out."""
    return _movers(diff_runs(before.run, after.run), before, after, is_rescoring)


def _movers(diff: Diff, before: Items, after: Items, is_rescoring: bool = False) -> Movers:
    movers = Movers(diff, before, after, is_rescoring=is_rescoring)
    _ = movers.order("as recorded"), movers.flags  # cached, which spares the interface thread
    return movers


def parent_items(parent: Items | RunRef, reviewer: Reviewer[Any]) -> Items:
    if isinstance(parent, Items):
        return parent
    run = reviewer.load_parent(parent)
    return Items(run, reviewer.parent_examples(run))


def load_side_by_side(refs: Sequence[RunRef], catalog: Catalog) -> list[Run]:
    distinct = list({real_key(ref): ref for ref in refs}.values())
    if damage := next((ref.damage for ref in distinct if ref.damage), ""):
        raise UserError(damage)
    if len(distinct) < 2:
        raise UserError(
            f"A comparison takes two or more runs, and only one was given: {short_path(refs[0].shown_path)}\n"
            "A folder stands for its latest runs only. To compare with an older run, name that run too."
        )
    reviewer = catalog.format(distinct[0].format).reviewer()
    return [reviewer.load_parent(ref) for ref in distinct]


def comparison_of(runs: Sequence[Run], catalog: Catalog, metrics: Sequence[str] = ()) -> Comparison:
    readers = [catalog.format(run.ref.format).history_reader(run) for run in runs]
    revisions = [reader.revisions.of(reader.run, reader.run.identity) for reader in readers]
    return compare_runs(runs, [reader.format.inputs(reader.run, "history") for reader in readers], revisions, metrics)


def items_with_text(run: Run, catalog: Catalog, include_forbidden: bool = True) -> Items:
    """The text as it was when the run was made."""
    examples = catalog.format(run.ref.format).reviewer().parent_examples(run)
    return Items(run, examples if include_forbidden else examples.exportable)
