"""Loading a run with its text, for the commands that print some of it."""

from pathlib import Path

from evalglass_tui.api import load_run
from evalglass_tui.cli.console import showing_progress, warn
from evalglass_tui.review.context import examples_of
from evalglass_tui.triage.items import Items


def load_items(path: Path, config: Path | None, include_forbidden: bool) -> Items:
    """Forbidden rows are dropped before filtering, so that a filter cannot be used to probe them."""
    with showing_progress():
        run = load_run(path, config)
        examples = examples_of(run)
    if run.status == "contradicted":
        warn("this run is contradicted; see evalglass-tui verify")
    if not len(examples):
        warn(f"no text is available. {examples.why_missing}")
    elif examples.caveat:
        warn(f"the text may not be what was scored: {examples.caveat}")
    for notice in run.notices:
        if notice.leaves_repository:
            warn(notice.message)
    if not include_forbidden and examples.forbidden.any():
        warn("the text of forbidden sources is left out; --include-forbidden lets it in")
        examples = examples.exportable()
    return Items(run, examples)
