"""evalglass-tui show"""

from pathlib import Path

import click

from evalglass_tui.cli.console import console, print_trimmed, showing_progress
from evalglass_tui.cli.options import config_option, json_option, path_argument
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.ontave.verify import open_trial
from evalglass_tui.present.runs.documents import scorecard
from evalglass_tui.present.runs.printed import printed_scorecard
from evalglass_tui.present.text import to_json
from evalglass_tui.present.trials.printed import printed_trial, trial_document
from evalglass_tui.review.context import examples_of
from evalglass_tui.store.examples import Examples
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.urgency import needs_attention
from evalglass_tui.verify.choose import find_one
from evalglass_tui.verify.run import open_run


@click.command()
@path_argument
@json_option
@config_option
def show(path: Path, as_json: bool, config: Path | None) -> None:
    """Print the verified scorecard of the latest run, or a trial's result."""
    print_run(path, config, as_json)


def print_run(path: Path, config: Path | None, as_json: bool = False) -> None:
    cache = RunCache(config)
    with showing_progress():
        ref = find_one(path, cache)
        run = open_trial(ref) if ref.role == "trial" else open_run(ref, cache)
    if isinstance(run, Trial):
        if as_json:
            click.echo(to_json(trial_document(run)))
        else:
            print_trimmed(console(), printed_trial(run, console().width))
    elif as_json:
        click.echo(to_json(scorecard(run)))
    else:
        out = console()
        with showing_progress():
            # The sources are read only to say where a red gate's failures concentrate.
            red = any(map(needs_attention, run.metrics.values()))
            examples = examples_of(run).exportable() if red else Examples.none(run.record, "")
        print_trimmed(out, printed_scorecard(Items(run, examples), out.width))
