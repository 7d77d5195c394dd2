"""evalglass-tui [PATH]"""

from contextlib import nullcontext
from pathlib import Path

import click

from evalglass_tui import garbage_collector
from evalglass_tui.catalog import Catalog
from evalglass_tui.cli.shared import (
    config_option,
    forbidden_option,
    has_terminal,
    parent_option,
    path_argument,
    runner_option,
    showing_progress,
)
from evalglass_tui.samples import MAIN_SAMPLE, sample_copy


@click.command()
@path_argument
@click.option("--demo", is_flag=True, help="Open a temporary copy of the sample projects.")
@parent_option
@forbidden_option
@runner_option
@config_option
def explore(
    path: Path, demo: bool, parent: Path | None, include_forbidden: bool, runner: str | None, config: Path | None
) -> int:
    """Open the explorer. This is the default command.

    With no terminal, prints what `show` does.
    """
    with sample_copy() if demo else nullcontext(path) as top:
        catalog = Catalog(config, runner)
        if not has_terminal():
            from evalglass_tui.cli.verify import print_run

            garbage_collector.resume()
            print_run(top / MAIN_SAMPLE if demo and not runner else top, catalog)
            return 0
        with showing_progress():
            refs = catalog.find_current(top)
            chosen = Catalog(runner=runner).find_parent(parent, refs[0] if len(refs) == 1 else None) if parent else None
        from evalglass_tui.ui.app import Explorer
        from evalglass_tui.ui.options import Options

        return Explorer(top, refs, Options(config, include_forbidden, chosen), catalog).run_to_exit_code()
