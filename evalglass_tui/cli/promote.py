"""evalglass-tui promote"""

import shlex
from pathlib import Path

import click

from evalglass_tui.cli.console import console, has_terminal, print_trimmed, showing_progress, warn
from evalglass_tui.cli.diff import warn_of_idle_waivers
from evalglass_tui.cli.options import ANY_PATH, allow_option, config_option, improvement_option, strict_option
from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute
from evalglass_tui.ontave.review import PUBLISHED_IN_ONTAVE
from evalglass_tui.present.numbers import short_path
from evalglass_tui.present.reviews.overview import printed_review, run_name
from evalglass_tui.present.text import safe
from evalglass_tui.review.baseline_file import BaselineFile
from evalglass_tui.review.concerns import check_waiver
from evalglass_tui.review.promotion import prepare
from evalglass_tui.review.receipt import receipt_path
from evalglass_tui.review.review import Demands
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.verify.choose import find_candidate
from evalglass_tui.verify.run import open_run

REFUSED = 1


@click.command(short_help="Review a candidate, and make it the baseline.")
@click.argument("candidate", type=ANY_PATH, default=".")
@click.option("--to", type=ANY_PATH, metavar="FILE", help="Write here, in place of the config's baseline path.")
@allow_option
@improvement_option
@strict_option
@click.option("--yes", is_flag=True, help="Do not ask. Needed where there is no terminal.")
@click.option("--undo", is_flag=True, help="Take back the last promotion.")
@config_option
def promote(
    candidate: Path,
    to: Path | None,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    yes: bool,
    undo: bool,
    config: Path | None,
) -> int:
    """Show the review of CANDIDATE, ask, and make it the baseline. The old baseline is kept.

    Each open concern needs its own --allow. Exits 0 when it is done, and 1 when it is refused or declined.
    """
    cache = RunCache(config)
    if undo:
        return _undo(BaselineFile.of(cache.projects.nearest(absolute(candidate)), to), yes)
    for waiver in waivers:
        check_waiver(waiver)
    with showing_progress():
        ref = find_candidate(candidate, cache)
        if ref.role == "trial":
            raise UserError(PUBLISHED_IN_ONTAVE)
        promotion = prepare(open_run(ref, cache), to, cache, Demands(require_improvement, strict))
    reviewed, target = promotion.review.waiving(waivers), promotion.baseline.path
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
    click.echo("\n" + safe(f"Promoted. Commit {short_path(target)} and {short_path(receipt_path(target))}."))
    return 0


def _undo(baseline: BaselineFile, yes: bool) -> int:
    last, target = baseline.last_promotion(), short_path(baseline.path)
    if last.backup is None:
        warn(
            f"that was the first promotion, so undoing it removes {target}. EvalGlass will miss its baseline: while "
            "baseline.path names that file, every run exits 2. Remove the setting, or promote another run."
        )
    if not _agrees(f"Take back the promotion to {target} of {last.time}?", yes):
        return REFUSED
    baseline.undo(last)
    click.echo(safe(f"{target} is as it was before." if last.backup else f"Removed {target}: it was the first."))
    return 0


def _agrees(question: str, yes: bool) -> bool:
    if not yes and not has_terminal():
        raise UserError("Nothing was written: there is no terminal to ask in. Add --yes.")
    return yes or click.confirm(safe(question))
