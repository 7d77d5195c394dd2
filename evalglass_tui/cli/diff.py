"""The `diff` command, which judges a candidate against its parent."""

from pathlib import Path

from evalglass_tui.cli.shared import working
from evalglass_tui.lookup import Lookup
from evalglass_tui.workspace.workspace import Workspace


def diff(
    candidate: Path,
    parent: Path | None,
    previous: bool,
    base: str,
    waivers: tuple[str, ...],
    require_improvement: bool,
    strict: bool,
    form: str,
    as_json: bool,
    lookup: Lookup,
) -> int:
    workspace = Workspace(lookup)
    with working(workspace):
        ref = workspace.catalog.find_candidate(candidate)
        named = workspace.chosen_parent(ref, parent, previous, base)
        workspace.read_ahead(ref, named)
        # These are imported only now, so that a large parent is being read meanwhile.
        from evalglass_tui.cli.diff_output import approval_command, print_review, review_output
        from evalglass_tui.review.concerns import checked_waivers
        from evalglass_tui.review.review import Review, ReviewOptions

        allowed = checked_waivers(waivers)
        options = ReviewOptions(require_improvement, strict, base)
        run = workspace.load(ref)
        reviewed = workspace.judge(run, named, options, allowed)
        if isinstance(reviewed, Review):
            approval = approval_command(reviewed, candidate, options, lookup)
            output = review_output(workspace, reviewed, _parent_flag(parent, previous), approval)
        else:
            approval = ""
            output = workspace.presenter(run.ref.format).own_output(reviewed)
    print_review(reviewed, output, "json" if as_json else form, approval)
    return int(reviewed.recommendation != "promote")


def _parent_flag(parent: Path | None, previous: bool) -> str:
    """Returns the flag that makes another command use the same parent, after a space, or "" if none is needed."""
    if parent:
        return " --parent PATH"
    return " --previous" if previous else ""
