"""The runs that came before an EvalGlass run: its baseline, and those that the index under `.series` records."""

from contextlib import suppress
from dataclasses import replace

from evalglass_tui.errors import NoBaseline, UserError
from evalglass_tui.files.paths import absolute, exists
from evalglass_tui.formats.evalglass.review.context import context_key
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.discovery import baseline_ref, locate
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.record import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run
from evalglass_tui.model.ref import Committed, RunRef

_BY_FILE_TIMES = "runs are ordered by file times, since the index has none; a copy or a clone resets them"


def find_baseline(run: EvalGlassRun, projects: Projects, committed: Committed | None) -> RunRef:
    """Returns the baseline of a run's project. Raises NoBaseline, saying why, if there is none."""
    project = run.project
    if project is None:
        raise NoBaseline(f"There is no baseline: {run.config_problem or 'no config was found'}.")
    baseline = replace(locate(absolute(project.baseline_file), projects), committed=committed)
    if not exists(baseline.readable()):
        raise NoBaseline(f"There is no baseline at {project.baseline_file} yet; promote makes the first.")
    return baseline


def recorded_history(run: EvalGlassRun, cache: RunCache) -> list[RunRef]:
    """Returns the run and the copies before it, newest first."""
    ref = run.ref
    identity = context_key(run)
    copies = cache.copies(ref, run.run_id)
    places = (place for place, copy in enumerate(copies) if copy.identity == identity or copy.key == ref.key)
    place = next(places, None)
    if ref.role != "latest":
        return [ref, *reversed(copies[: place or 0])]
    if place == len(copies) - 1:  # a rerun with the same result changes nothing, the time included
        copy = copies.pop()
        ref = replace(ref, time=copy.time, has_recorded_time=copy.has_recorded_time)
    elif place is not None:  # it has gone back to an earlier result, for which EvalGlass adds no copy
        ref = replace(ref, time=run.written)
    earlier = copies[::-1] or _baseline_as_history(run, cache)
    return [ref, *earlier]


def _baseline_as_history(run: EvalGlassRun, cache: RunCache) -> list[RunRef]:
    """Returns the baseline as the run's only predecessor, or nothing if there is none or it is a copy of the run.

    It stands in for the history in a fresh clone. Among other runs, its place would be unknown.
    """
    project = run.project
    if project is None or not exists(project.baseline_file):
        return []
    ref = baseline_ref(absolute(project.baseline_file), run.ref.folder)
    with suppress(UserError):  # an unreadable baseline stays listed, so that the history says why it is skipped
        may_be_a_copy = cache.record(ref.path).scorecard == run.scorecard
        if may_be_a_copy and context_key(open_run(ref, cache, with_parent=False)) == run.identity:
            return []
    return [ref]


def recorded_previous(run: EvalGlassRun, cache: RunCache) -> RunRef:
    """Returns the run before this one in its series. Raises UserError if there is none."""
    copies = cache.copies(run.ref, run.run_id)
    place = next((place for place, copy in enumerate(copies) if copy.identity == run.identity), len(copies))
    others = [copy for copy in copies if copy.identity != run.identity]
    # The latest run comes after all others, wherever the index has it.
    earlier = others if run.ref.role == "latest" else copies[:place]
    if not earlier:
        raise UserError("The history holds no run before this one.")
    reasons = []
    if len(earlier) > place:
        reasons.append(
            "the parent is the last other run in the history. The candidate is identical to an earlier run, "
            "and EvalGlass adds no entry for such a rerun"
        )
    if not earlier[-1].has_recorded_time:
        reasons.append(_BY_FILE_TIMES)
    return replace(earlier[-1], why_chosen=". Also, ".join(reasons))
