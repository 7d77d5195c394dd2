"""An older run's sources, from the commit that it was made from."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from evalglass_tui.errors import InputError
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project, Trace
from evalglass_tui.formats.evalglass.store.examples import NOT_IN_A_SOURCE, joined
from evalglass_tui.formats.evalglass.store.sources import RowReader, SourceIndex, rebuild_run, rejected_lines
from evalglass_tui.history.revisions import Revisions
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.run import Revision, short_hash

_NO_OUTPUT = "Not known. The commit has one, but it may be from a different version of the application."
_NO_TRACE = (
    "It is from a trace or a lane, and the trace in the commit may be of a different version of the application."
)


class CommittedSources(NamedTuple):
    revision: Revision
    contents: Sequence[bytes]
    """Of each of the project's sources."""

    @property
    def is_certain(self) -> bool:
        """People run first and commit afterwards, or never. The same ids do not make the same outputs."""
        return self.revision.source == "noted" and self.revision.is_dirty is False


class _GoldIndex(SourceIndex):
    """Leaves out a dataset's outputs, and its context, in which evaluators are often handed results."""

    @contextmanager
    def reading(self) -> Iterator[Callable[[int], Example]]:
        with super().reading() as read:
            yield lambda place: replace(
                read(place), output=None, context=None, why_no_output=_NO_OUTPUT, has_results=False
            )


def committed_sources(run: EvalGlassRun, project: Project, revisions: Revisions) -> CommittedSources | None:
    revision = revisions.of(run, run.identity)
    repository = revisions.repository
    if revision is None or repository is None:
        return None
    contents = [repository.content(revision.commit, project.root / source.path) for source in project.config.sources]
    return CommittedSources(revision, list(filter(None, contents))) if contents and all(contents) else None


def indexed(
    found: CommittedSources, run: EvalGlassRun, project: Project, also: RowReader | None = None
) -> list[SourceIndex]:
    """Empty unless their ids rebuild the run's fingerprint."""
    kind = SourceIndex if found.is_certain else _GoldIndex
    indexes: list[SourceIndex] = []
    for source, content in zip(project.config.sources, found.contents, strict=True):
        path = project.root / source.path
        rejected = rejected_lines(run.record, source)
        try:
            indexes.append(kind(source, path, rejected, content, also, with_metadata=also is None))
        except InputError:
            return []
    return indexes if rebuild_run(indexes, run.record) else []


def committed_examples(run: EvalGlassRun, project: Project) -> Examples | None:
    found = committed_sources(run, project, Revisions(project.root))
    if found is None or not (indexes := indexed(found, run, project)):
        return None
    commit = f"commit {short_hash(found.revision.commit)}"
    if found.is_certain:
        examples = joined(run.record, indexes, "", NOT_IN_A_SOURCE)
        return replace(examples, origin=f"The text is from {commit}, which the run was made from.")
    why = "the run may have had edits that were not committed"
    datasets = [index for index in indexes if not isinstance(index.source, Trace)]
    return joined(run.record, datasets, f"it is from {commit}, which has the run's ids, but {why}", _NO_TRACE)
