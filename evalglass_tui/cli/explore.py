"""The default command, `evalglass-tui [PATH]`, which opens the explorer."""

from pathlib import Path
from typing import TYPE_CHECKING

from evalglass_tui.cli.shared import (
    has_terminal,
    showing_progress,
)
from evalglass_tui.errors import COULD_NOT, NoRunFound
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.ref import RunRef
from evalglass_tui.samples import MAIN_SAMPLE, sample_copy
from evalglass_tui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from evalglass_tui.watch.watcher import WatchPlan

_DEMO_GREETING = "This sample is red. Enter lists why, d reviews it, r opens the other samples."


def explore(path: Path, demo: bool, parent: Path | None, base: str, include_forbidden: bool, lookup: Lookup) -> int:
    """Opens the explorer, and returns the exit code. Where there is no run, it offers a first run or the demo."""
    workspace = Workspace(lookup, include_forbidden=True, is_for_screen=True)  # it guards what it exports

    def run_explorer(top: Path, refs: list[RunRef], plan: "WatchPlan | None" = None, greeting: str = "") -> int:
        from evalglass_tui.ui.app import Explorer
        from evalglass_tui.ui.options import Options

        candidate = refs[0] if len(refs) == 1 else None
        with showing_progress():
            choice = workspace.chosen_parent(candidate, parent, previous=False, base=base)
        options = Options(lookup, include_forbidden, choice, plan, greeting)
        return Explorer(top, refs, options, workspace).run_to_exit_code()

    def open_runs(top: Path) -> int:
        if not has_terminal():
            from evalglass_tui.cli.show import show as print_run

            print_run(top, as_json=False, lookup=lookup)
            return 0
        with showing_progress():
            refs = workspace.catalog.find_current(top)
        if all(ref.role == "baseline" for ref in refs) and top.is_dir():  # only baselines, as in a fresh clone
            from evalglass_tui.cli.first_contact import offer_first_run, project_without_run

            if (scope := project_without_run(top, lookup)) and (plan := offer_first_run(scope)):
                return run_explorer(scope.top, [], plan)
        return run_explorer(top, refs)

    try:
        if not demo:
            return open_runs(path)
    except NoRunFound as error:
        from evalglass_tui.cli.first_contact import offer_demo, offer_first_run, project_without_run

        if scope := project_without_run(path, lookup):
            plan = offer_first_run(scope)
            return run_explorer(scope.top, [], plan) if plan else COULD_NOT
        if not offer_demo(path, lookup.runner, error):
            return COULD_NOT
    with sample_copy() as samples:
        if lookup.runner or not has_terminal():
            return open_runs(samples if lookup.runner else samples / MAIN_SAMPLE)
        # It opens on one red run, and the picker has all the samples.
        return run_explorer(samples, workspace.catalog.find_current(samples / MAIN_SAMPLE), greeting=_DEMO_GREETING)
