"""The inputs of a baseline that has no receipt, from the commit that last changed it."""

import math
from dataclasses import replace

from evalglass_tui.errors import UserError
from evalglass_tui.files.committed import CommittedFiles
from evalglass_tui.formats.evalglass.review.inputs import todays_inputs
from evalglass_tui.formats.evalglass.review.rows import TodaysRows
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.evaluators import ProjectFiles
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.history.revisions import Revisions
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.run import short_hash


def inputs_at_last_change(baseline: EvalGlassRun, revisions: Revisions) -> RunInputs | None:
    """Returns a baseline's inputs as its project had them when it was committed, or None if that is not known."""
    project = baseline.project
    repository = revisions.repository
    if project is None or repository is None:
        return None
    since = baseline.ref.committed.revision if baseline.ref.committed else None
    commit = repository.commit_that_added(baseline.path, since)
    if commit is None:
        return None
    try:
        files = CommittedFiles(project.root, commit.sha)
        then = _committed_project(project, files)
    except UserError:
        return None
    if then is None:
        return None
    as_committed = replace(baseline, project=then, written=math.inf)  # the copies' own times mean nothing
    inputs = todays_inputs(as_committed, then, TodaysRows().digests(as_committed, then))
    return replace(inputs.without_doubtful_parts, source=f"commit {short_hash(commit.sha)}", is_from_a_commit=True)


def _committed_project(project: Project, files: CommittedFiles) -> Project | None:
    """Returns a copy of as much of a committed project as decides its scores.

    Today's files show which to copy. One that was used only then is missed, but whatever named it has changed too.
    """
    own = ProjectFiles(project)
    specs = project.config.metrics
    named = [*(source.path for source in project.config.sources), *(spec.calibration for spec in specs)]
    paths = [project.root / name for name in named if name]
    paths += [path for spec in specs for path in own.scoring_files(spec)]
    for path in (*paths, *own.application, *own.shared_with_application, *own.vendored_runner):
        files.copy_of(path)
    return Projects().read(files.copy_of(project.config_path)).project
