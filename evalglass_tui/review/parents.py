"""Which run a candidate is compared with."""

from dataclasses import replace
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import absolute, exists, is_inside, real, repository_of
from evalglass_tui.model.location import RunRef
from evalglass_tui.model.report import Run
from evalglass_tui.store.discovery import locate
from evalglass_tui.store.projects import Projects
from evalglass_tui.store.run_cache import RunCache
from evalglass_tui.verify.run import open_run

BY_FILE_TIMES = "runs are ordered by file times, since the index has none; a copy or a clone resets them"


def baseline_of(candidate: Run, cache: RunCache) -> RunRef:
    project = candidate.project
    if project is None:
        raise UserError("There is no baseline: no config was found.")
    if not exists(project.baseline_file):
        raise UserError(f"There is no baseline at {project.baseline_file} yet; promote makes the first.")
    if real(project.baseline_file) == real(candidate.path):
        raise UserError("This is the baseline itself, so there is no candidate to compare with it.")
    return as_baseline(project.baseline_file, cache)


def open_parent(ref: RunRef, cache: RunCache) -> Run:
    """A parent in another checkout is verified against its own config, whatever --config says."""
    chosen = cache.projects.chosen
    is_ours = chosen is None or is_inside(ref.path, repository_of(chosen.parent))
    return open_run(ref, cache if is_ours or not Projects().nearest(ref.path.parent) else RunCache())


def as_baseline(path: Path, cache: RunCache) -> RunRef:
    return locate(absolute(path), cache.projects)


def previous_of(candidate: Run, cache: RunCache) -> RunRef:
    """The run of the same id before this one in the history."""
    reports, identity = candidate.ref.reports, candidate.identity
    runs = [run for run in (cache.series(reports) if reports else ()) if run.name in ("", candidate.run_id)]
    place = next((place for place, run in enumerate(runs) if run.identity == identity), len(runs))
    # The latest run comes after all others, wherever the index has it.
    earlier = [run for run in runs if run.identity != identity] if candidate.ref.role == "latest" else runs[:place]
    if not earlier:
        raise UserError("The history holds no run before this one.")
    reasons = []
    if len(earlier) > place:
        reasons.append(
            "the parent is the last other run in the history. The candidate is identical to an earlier run, "
            "and EvalGlass adds no entry for such a rerun"
        )
    if not earlier[-1].has_index_time:
        reasons.append(BY_FILE_TIMES)
    return replace(earlier[-1], why_chosen=". Also, ".join(reasons))
