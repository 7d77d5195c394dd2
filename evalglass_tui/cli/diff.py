"""evalglass-tui diff"""

from pathlib import Path

import click

from evalglass_tui.cli.console import console, print_trimmed, showing_progress, warn
from evalglass_tui.cli.options import (
    ANY_PATH,
    allow_option,
    config_option,
    improvement_option,
    json_option,
    parent_option,
    strict_option,
)
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import real
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.scores import Rows
from evalglass_tui.ontave.review import review_trial
from evalglass_tui.ontave.verify import open_trial
from evalglass_tui.present.layout import section
from evalglass_tui.present.reviews.exports import review_document, review_markdown
from evalglass_tui.present.reviews.movers import movers_listing
from evalglass_tui.present.reviews.overview import printed_review
from evalglass_tui.present.text import to_json
from evalglass_tui.present.trials.printed import printed_trial_review, trial_markdown, trial_review_document
from evalglass_tui.review.concerns import Waivable, check_waiver
from evalglass_tui.review.movers import Movers
from evalglass_tui.review.parents import baseline_of, open_parent, previous_of
from evalglass_tui.review.review import Demands, Review, review
from evalglass_tui.store.examples import Examples
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse
from evalglass_tui.verify.choose import find_candidate, find_one
from evalglass_tui.verify.run import open_run

_MOVERS_PRINTED = 10


@click.command(short_help="Review a candidate against its baseline, or against any other run.")
@click.argument("candidate", type=ANY_PATH, default=".")
@parent_option
@click.option("--previous", is_flag=True, help="Compare with the run before it in the history.")
@allow_option
@improvement_option
@strict_option
@click.option("--format", "form", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True)
@json_option
@config_option
def diff(
    candidate: Path,
    parent: Path | None,
    previous: bool,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    form: str,
    as_json: bool,
    config: Path | None,
) -> int:
    """Review CANDIDATE against the project's baseline, and recommend promote, review or reject.

    An Ontave trial holds both sides; with --parent TRIAL, the two suites are compared too.

    Exits 0 for promote, 1 otherwise, and 2 if there is no candidate or no parent.
    """
    form = "json" if as_json else form
    if parent and previous:
        raise UserError("Give --parent or --previous, not both.")
    for waiver in waivers:
        check_waiver(waiver)
    cache = RunCache(config)
    with showing_progress():
        found = find_candidate(candidate, cache)
    if found.role == "trial":
        if previous:
            raise UserError("A trial holds its own parent. To compare its suite with another's, use --parent TRIAL.")
        return _diff_trial(found, parent, frozenset(waivers), form)
    with showing_progress():
        run = open_run(found, cache)
        try:
            ref = find_one(parent, RunCache()) if parent else (previous_of if previous else baseline_of)(run, cache)
        except UserError as error:
            raise UserError(error if parent else f"{error} Name a parent with --parent PATH.") from None
        if real(ref.path) == real(run.path):
            raise UserError(f"{ref.shown_path} is both the candidate and the parent, so there is nothing to review.")
        reviewed = review(open_parent(ref, cache), run, Demands(require_improvement, strict)).waiving(waivers)
    warn_of_idle_waivers(reviewed)
    assert reviewed.diff is not None
    if form == "json":
        click.echo(to_json(review_document(reviewed, reviewed.diff)))
    elif form == "markdown":
        click.echo("\n".join(review_markdown(*_worst_movers(reviewed))))
    else:
        movers, worst = _worst_movers(reviewed)
        listed = section("Movers, worst first", movers_listing(movers, worst, with_gist=False) if len(worst) else None)
        print_trimmed(console(), printed_review(reviewed, listed))
    return int(reviewed.recommendation != "promote")


def _diff_trial(ref: RunRef, parent: Path | None, waivers: frozenset[str], form: str) -> int:
    earlier = find_one(parent, RunCache()) if parent else None
    if earlier and earlier.role != "trial":
        raise UserError(f"{earlier.shown_path} is a run, and a trial can only be compared with another trial.")
    reviewed = review_trial(open_trial(ref), open_trial(earlier) if earlier else None, waivers)
    warn_of_idle_waivers(reviewed)
    if form == "text":
        print_trimmed(console(), printed_trial_review(reviewed))
    else:
        click.echo(to_json(trial_review_document(reviewed)) if form == "json" else "\n".join(trial_markdown(reviewed)))
    return int(reviewed.recommendation != "promote")


def warn_of_idle_waivers(reviewed: Waivable) -> None:
    for waiver in sorted(reviewed.waivers.difference(reviewed.waivers_used)):
        warn(f"--allow {waiver} sets no concern aside")


def _worst_movers(reviewed: Review) -> tuple[Movers, Rows]:
    assert reviewed.diff is not None
    parent, candidate = (
        Items(run, Examples.none(run.record, "")) for run in (reviewed.diff.parent, reviewed.candidate)
    )
    movers = Movers(reviewed, reviewed.diff, parent, candidate)
    return movers, movers.select(parse("is:changed"))[:_MOVERS_PRINTED]
