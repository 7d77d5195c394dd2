"""evalglass-tui [PATH]"""

import gc
from contextlib import nullcontext
from pathlib import Path

import click

from evalglass_tui.cli.console import has_terminal, showing_progress
from evalglass_tui.cli.options import config_option, forbidden_option, parent_option, path_argument
from evalglass_tui.samples import MAIN_SAMPLE, sample_copy
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.verify.choose import find_current, find_one


@click.command()
@path_argument
@click.option("--demo", is_flag=True, help="Open a temporary copy of the sample projects.")
@parent_option
@forbidden_option
@config_option
def explore(path: Path, demo: bool, parent: Path | None, include_forbidden: bool, config: Path | None) -> int:
    """Open the explorer. This is the default command.

    With no terminal, prints what `show` does.
    """
    with sample_copy() if demo else nullcontext(path) as top:
        if not has_terminal():
            from evalglass_tui.cli.show import print_run

            gc.enable()
            print_run(top / MAIN_SAMPLE if demo else top, config)
            return 0
        cache = RunCache(config)
        with showing_progress():
            refs = find_current(top, cache)
            chosen = find_one(parent, RunCache()) if parent else None
        from evalglass_tui.ui.app import Explorer
        from evalglass_tui.ui.options import Options

        return Explorer(top, refs, Options(config, include_forbidden, chosen), cache).run_to_exit_code()
