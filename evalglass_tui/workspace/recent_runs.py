"""The runs before a parent that a review also compares with, where no receipt shows how far the scores have slid."""

from collections.abc import Iterator
from dataclasses import replace

from evalglass_tui import progress
from evalglass_tui.errors import UserError
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.review.diff import diff_runs
from evalglass_tui.review.drift import RECENT_RUNS
from evalglass_tui.review.falls import judge_falls
from evalglass_tui.review.review import RecentRuns
from evalglass_tui.workspace.history_reader import USUAL_WINDOW, HistoryReader
from evalglass_tui.workspace.loader import Loader


def recent_runs(reader: HistoryReader, loader: Loader, parent: Run) -> RecentRuns | None:
    """Returns the runs before a parent that stands in for a baseline, or the committed baselines before one."""
    if parent.ref.stands_in_for_baseline:
        earlier = [ref for ref in reader.refs[1:] if ref.key != parent.ref.key][:RECENT_RUNS]
        wanted = reader.runs_within(USUAL_WINDOW, earlier)
        return RecentRuns(_read(wanted, reader.run, loader), len(wanted), len(earlier) - len(wanted))
    if parent.ref.role == "baseline":
        baselines = _earlier_baselines(reader, parent.ref)
        return RecentRuns(_since_a_fall_was_accepted(parent, _read(baselines, reader.run, loader)), len(baselines))
    return None


def _read(refs: list[RunRef], candidate: Run, loader: Loader) -> Iterator[Run]:
    for done, ref in enumerate(refs):
        try:
            with progress.as_one_step("reading recent runs", done / len(refs)):
                run = loader.earlier(ref, candidate, "history")
        except UserError:
            continue
        yield run


def _earlier_baselines(reader: HistoryReader, baseline: RunRef) -> list[RunRef]:
    """Returns the last few versions that a baseline's file had in git before this one, newest first."""
    from evalglass_tui.files.committed import CommittedFiles  # git is slow to import, and few reviews need it

    repository = reader.revisions.repository
    revision = baseline.committed.revision if baseline.committed else None
    refs: list[RunRef] = []
    while repository and len(refs) < RECENT_RUNS and (added := repository.commit_that_added(baseline.path, revision)):
        revision = f"{added.sha}~1"
        if repository.commit_at(revision) is None:
            break
        refs.append(replace(baseline, identity=None, committed=CommittedFiles(baseline.path.parent, revision)))
    return refs


def _since_a_fall_was_accepted(later: Run, baselines: Iterator[Run]) -> Iterator[Run]:
    """Yields baselines, newest first, up to one that was replaced by a surely worse one. Somebody meant that fall."""
    for earlier in baselines:
        if any(fall.is_regression for fall in judge_falls(diff_runs(earlier, later)).values()):
            return
        yield earlier
        later = earlier
