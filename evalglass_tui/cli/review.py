"""evalglass-tui diff and promote"""

import shlex
from pathlib import Path

import click

from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import (
    console,
    has_terminal,
    named_parent,
    print_trimmed,
    showing_progress,
    warn,
)
from evalglass_tui.errors import UserError
from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.formats.reviewer import Undo
from evalglass_tui.json_codec import to_json
from evalglass_tui.present.numbers import short_path
from evalglass_tui.present.reviews.overview import printed_review, run_name
from evalglass_tui.present.text import safe
from evalglass_tui.review.concerns import Waivable, check_waiver
from evalglass_tui.review.review import ReviewOptions

REFUSED = 1


def diff(
    candidate: Path,
    parent: Path | None,
    previous: bool,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    form: str,
    as_json: bool,
    runner: str | None,
    config: Path | None,
) -> int:
    form = "json" if as_json else form
    for waiver in waivers:
        check_waiver(waiver)
    catalog, options = Catalog(config, runner), ReviewOptions(require_improvement, strict)
    with showing_progress():
        run = catalog.load(catalog.find_candidate(candidate))
        reviewer, named = catalog.format(run.ref.format).reviewer(), named_parent(parent, previous, run.ref, runner)
        output = reviewer.output(run, named, previous, options, frozenset(waivers))
    warn_of_idle_waivers(output.review)
    if form == "text":
        print_trimmed(console(), output.text())
    else:
        click.echo(to_json(output.document()) if form == "json" else "\n".join(output.markdown()))
    return int(output.review.recommendation != "promote")


def warn_of_idle_waivers(reviewed: Waivable) -> None:
    for waiver in sorted(reviewed.waivers.difference(reviewed.waivers_used)):
        warn(f"--allow {waiver} matches no concern")


def promote(
    candidate: Path,
    to: Path | None,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    yes: bool,
    undo: bool,
    runner: str | None,
    config: Path | None,
) -> int:
    catalog = Catalog(config, runner)
    if undo:
        with_baselines = (name for name in FORMATS if catalog.format(name).reviewer().has_baselines)
        name = runner if runner and runner in FORMATS else next(with_baselines)
        return _undo(catalog.format(name).reviewer().prepare_undo(candidate, to), yes)
    for waiver in waivers:
        check_waiver(waiver)
    with showing_progress():
        run = catalog.load(catalog.find_candidate(candidate))
        reviewer = catalog.format(run.ref.format).reviewer()
        promotion = reviewer.prepare_promotion(run, to, ReviewOptions(require_improvement, strict))
        reviewed = reviewer.with_advice(promotion.review.waiving(waivers), lambda: catalog.examples(run).exportable)
    target = promotion.files[0]
    print_trimmed(console(), printed_review(reviewed))
    warn_of_idle_waivers(reviewed)
    if promotion.refusal or reviewed.open:
        flags = " ".join(dict.fromkeys(f"--allow {shlex.quote(concern.waiver or '')}" for concern in reviewed.open))
        warn(f"Not promoted: {promotion.refusal or f'concerns are open. To promote all the same, add {flags}'}")
        return REFUSED
    if not promotion.is_latest:
        warn(f"this is not the latest run, but {run_name(reviewed.candidate)}")
    for note in promotion.notes:
        warn(note)
    if not _agrees(f"Make this run the baseline at {short_path(target)}?", yes):
        return REFUSED
    promotion.carry_out(reviewed.waivers)
    click.echo("\n" + safe(f"Promoted. Commit {' and '.join(map(short_path, promotion.files))}."))
    return 0


def _undo(undo: Undo, yes: bool) -> int:
    if undo.warning:
        warn(undo.warning)
    if not _agrees(undo.question, yes):
        return REFUSED
    undo.carry_out()
    click.echo(safe(undo.outcome))
    return 0


def _agrees(question: str, yes: bool) -> bool:
    if not yes and not has_terminal():
        raise UserError("Nothing was written: there is no terminal to ask in. Add --yes.")
    return yes or click.confirm(safe(question))
