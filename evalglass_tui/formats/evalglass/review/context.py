"""Reads saved context, and chooses where a run's examples come from: today's files, saved context or a commit.

A run's context is its source rows, config and inputs. We save it because the run itself holds none of them.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import exists, modified_time
from evalglass_tui.files.reading import read_json
from evalglass_tui.files.state_folder import DIGEST, StateFolder, validate_versioned
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Dataset, Project, Trace
from evalglass_tui.formats.evalglass.store.committed import committed_examples
from evalglass_tui.formats.evalglass.store.examples import is_latest, join_examples, todays_examples
from evalglass_tui.formats.evalglass.store.layout import RECORD
from evalglass_tui.formats.evalglass.store.sources import Indexer, SourceIndex, index_sources, rejected_lines
from evalglass_tui.model.base import Model
from evalglass_tui.model.examples import NO_ROW, Examples

FORMAT = "evalglass-tui.context/3"
_FORMATS_READ = ("evalglass-tui.context/1", "evalglass-tui.context/2", FORMAT)  # each only adds parts to the inputs
_Digest = Annotated[str, Field(pattern=DIGEST)]


class _SavedSource(Model):
    dataset: Dataset | None = None
    trace: Trace | None = None
    rows: _Digest


class SavedContext(Model):
    """A context's file. Each digest in it names an object in the state folder."""

    config: _Digest
    basis: _Digest
    """The digest of the run's saved inputs."""
    sources: tuple[_SavedSource, ...]


def context_key(run: EvalGlassRun) -> str:
    """Returns the key under which a run's context is saved.

    That is its identity, except for a baseline that EvalGlass wrote out again, which goes by the identity of the sealed
    run that it copies.
    """
    if run.path.name == RECORD:
        return run.identity
    sealed_identities = (check.stored for check in run.checks if check.check == "seal" and check.status == "ok")
    return str(next(sealed_identities, run.identity))


def has_context(run: EvalGlassRun) -> bool:
    return run.project is not None and exists(StateFolder(run.project.root).path(context_file(context_key(run))))


def is_saved_since_written(run: EvalGlassRun) -> bool:
    """Whether the saved context is of this very run, and not of an earlier one that gave the same record."""
    if run.project is None:
        return False
    path = StateFolder(run.project.root).path(context_file(context_key(run)))
    return (modified_time(path) or 0) > run.written


def context_objects(state: StateFolder, identity: str) -> set[str]:
    """Returns the digests of the objects that a saved context refers to."""
    saved = read_context(state, identity)
    return {saved.config, saved.basis, *(source.rows for source in saved.sources)}


def context_file(identity: str) -> str:
    """Returns the path of a context's file within the state folder."""
    return f"contexts/{identity}.json"


def read_context(state: StateFolder, identity: str) -> SavedContext:
    path = state.path(context_file(identity))
    return validate_versioned(SavedContext, read_json(path), _FORMATS_READ, path)


def delete_context(state: StateFolder, identity: str) -> None:
    """Deletes the saved context of the run with this identity, if there is one."""
    with suppress(OSError):
        state.path(context_file(identity)).unlink()


def examples_of(run: EvalGlassRun, as_it_was: bool = False, index: Indexer = index_sources) -> Examples:
    """Returns a run's examples: today's rows where they are surely the run's, or else saved or committed ones.

    With `as_it_was`, the saved or committed rows are tried first.
    """
    examples = _best_examples(run, as_it_was, index)
    if run.config_problem or run.has_traces:  # the record holds neither today's policy nor that of a trace's row
        examples = replace(examples, policy_unknown=(examples.of_score == NO_ROW) & run.scores.is_example)
    if len(examples):
        return examples
    # The data policies matter even with no text, since what a judge or a user said of an item may quote it.
    manifests = run.record.head.source_manifests
    forbidden = frozenset(manifest.source for manifest in manifests if manifest.data_policy == "forbidden")
    examples = replace(examples, forbidden_sources=examples.forbidden_sources | forbidden)
    if run.project is None:
        return examples
    return replace(_under_todays_policy(examples, run.project), is_from_a_copy=examples.is_from_a_copy)


def _best_examples(run: EvalGlassRun, as_it_was: bool, index: Indexer) -> Examples:
    """Returns the examples from the most trustworthy place that has them, in the order that `examples_of` gives."""
    today = None if as_it_was else todays_examples(run, index)
    if today is not None and len(today) and not today.caveat:
        return today
    try:
        if run.project and has_context(run):
            return _saved_examples(run, run.project)
    except UserError as error:
        if today is None or not len(today):
            return Examples.none(run.scores, f"Its saved context cannot be read: {error}")
    if run.project and not is_latest(run) and (committed := committed_examples(run, run.project)):
        return _under_todays_policy(committed, run.project)
    return todays_examples(run, index) if today is None else today


def _saved_examples(run: EvalGlassRun, project: Project) -> Examples:
    state = StateFolder(project.root)
    indexes = []
    for saved in read_context(state, context_key(run)).sources:
        if source := saved.dataset or saved.trace:
            rejected = rejected_lines(run.record, source)
            indexes.append(SourceIndex(source, project.root / source.path, rejected, state.fetch(saved.rows)))
    examples = join_examples(
        run.record, indexes, "", "It was not saved: its data policy is forbidden, or it is from a lane."
    )
    return _under_todays_policy(examples, project)


def _under_todays_policy(examples: Examples, project: Project) -> Examples:
    """Returns examples from a saved or committed copy, marked as saved and with today's data policies added."""
    forbidden_today = {source.name for source in project.config.sources if source.data_policy == "forbidden"}
    return replace(
        examples,
        is_from_a_copy=True,
        forbidden_sources=examples.forbidden_sources | forbidden_today,
        forbidden_ids=examples.forbidden_ids | _ids_forbidden_today(project),
    )


def _ids_forbidden_today(project: Project) -> set[str]:
    """Returns the ids of the trace rows that are forbidden today. A row may have been marked after it was saved."""
    ids: set[str] = set()
    for trace in project.config.traces:
        if trace.format != "local":  # only in that format can a row have a data policy of its own
            continue
        with suppress(InputError):
            ids |= SourceIndex(trace, project.root / trace.path, with_metadata=False).forbidden_ids
    return ids
