"""An older run's sources, from the commit that it was made from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from evalglass_tui.errors import InputError
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project, Trace
from evalglass_tui.formats.evalglass.store.examples import NOT_IN_A_SOURCE, join_examples
from evalglass_tui.formats.evalglass.store.sources import RowReader, SourceIndex, rejected_lines, sources_rebuild_run
from evalglass_tui.history.revisions import Revisions
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.run import Revision, short_hash

_NO_OUTPUT = "Not known. The commit has one, but it may be from a different version of the application."
_NO_TRACE = (
    "It is from a trace or a lane, and the trace in the commit may be of a different version of the application."
)


class CommittedSources(NamedTuple):
    """The content of a project's sources in the commit that a run was made from."""

    revision: Revision
    contents: Sequence[bytes]
    """The content of each of the project's sources, in the config's order."""

    @property
    def is_certain(self) -> bool:
        """Whether the run is known to have been made from this commit, with no uncommitted edits.

        People run first and commit afterwards, or never, and the same ids do not make the same outputs.
        """
        return self.revision.source == "noted" and self.revision.is_dirty is False


class _GoldIndex(SourceIndex):
    """An index that leaves out a dataset's outputs, and its context, in which evaluators are often handed results."""

    @contextmanager
    def reading(self) -> Iterator[Callable[[int], Example]]:
        with super().reading() as read:
            yield lambda place: replace(
                read(place), output=None, context=None, why_no_output=_NO_OUTPUT, has_results=False
            )


def committed_sources(run: EvalGlassRun, project: Project, revisions: Revisions) -> CommittedSources | None:
    """Returns the sources in the run's commit, or None if the commit is unknown or any source is missing or empty."""
    revision = revisions.of(run, run.identity)
    repository = revisions.repository
    if revision is None or repository is None:
        return None
    contents = [repository.content(revision.commit, project.root / source.path) for source in project.config.sources]
    if not (contents and all(contents)):
        return None
    return CommittedSources(revision, list(filter(None, contents)))


def index_committed_sources(
    committed: CommittedSources, run: EvalGlassRun, project: Project, on_row: RowReader | None = None
) -> list[SourceIndex]:
    """Returns an index of each committed source, or an empty list unless their ids rebuild the run's fingerprint."""
    index_class = SourceIndex if committed.is_certain else _GoldIndex
    indexes: list[SourceIndex] = []
    for source, content in zip(project.config.sources, committed.contents, strict=True):
        path = project.root / source.path
        rejected = rejected_lines(run.record, source)
        try:
            indexes.append(index_class(source, path, rejected, content, on_row, with_metadata=on_row is None))
        except InputError:
            return []
    return indexes if sources_rebuild_run(indexes, run.record) else []


def committed_examples(run: EvalGlassRun, project: Project) -> Examples | None:
    """Returns a run's examples from its commit, or None if the commit does not have them.

    Where the commit is not certain, only the datasets are used, without their outputs, and a caveat says so.
    """
    committed = committed_sources(run, project, Revisions(project.root))
    if committed is None:
        return None
    indexes = index_committed_sources(committed, run, project)
    if not indexes:
        return None
    commit = f"commit {short_hash(committed.revision.commit)}"
    if committed.is_certain:
        examples = join_examples(run.record, indexes, "", NOT_IN_A_SOURCE)
        return replace(examples, origin=f"The text is from {commit}, which the run was made from.")
    why = "the run may have had edits that were not committed"
    datasets = [index for index in indexes if not isinstance(index.source, Trace)]
    return join_examples(run.record, datasets, f"it is from {commit}, which has the run's ids, but {why}", _NO_TRACE)
