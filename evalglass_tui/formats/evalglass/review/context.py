"""Saved context: a run's source rows, config and inputs, kept because the run itself holds none of them."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import exists, modified
from evalglass_tui.files.reading import read_json
from evalglass_tui.files.state_folder import DIGEST, StateFolder, versioned
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Dataset, Project, Trace
from evalglass_tui.formats.evalglass.store.committed import committed_examples
from evalglass_tui.formats.evalglass.store.examples import is_latest, joined, todays_examples
from evalglass_tui.formats.evalglass.store.layout import RECORD
from evalglass_tui.formats.evalglass.store.sources import SourceIndex, rejected_lines
from evalglass_tui.model.base import Model
from evalglass_tui.model.examples import NO_ROW, Examples

FORMAT = "evalglass-tui.context/2"
_FORMATS_READ = ("evalglass-tui.context/1", FORMAT)  # version 2 only adds parts to the inputs
_Digest = Annotated[str, Field(pattern=DIGEST)]


class _SavedSource(Model):
    dataset: Dataset | None = None
    trace: Trace | None = None
    rows: _Digest


class SavedContext(Model):
    config: _Digest
    basis: _Digest
    """Of the run's inputs."""
    sources: tuple[_SavedSource, ...]


def context_key(run: EvalGlassRun) -> str:
    """Its identity; or for a baseline that EvalGlass wrote out again, that of the sealed run which it copies."""
    copied = (c.stored for c in run.checks if c.check == "seal" and c.status == "ok" and run.path.name != RECORD)
    return str(next(copied, run.identity))


def has_context(run: EvalGlassRun) -> bool:
    return run.project is not None and exists(StateFolder(run.project.root).path(context_file(context_key(run))))


def is_saved_since_written(run: EvalGlassRun) -> bool:
    """Whether its context is of this very run, and not of an earlier one that gave the same record."""
    path = StateFolder(run.project.root).path(context_file(context_key(run))) if run.project else None
    return path is not None and (modified(path) or 0) > run.written


def forget(state: StateFolder, identity: str) -> None:
    with suppress(OSError):
        state.path(context_file(identity)).unlink()


def examples_of(run: EvalGlassRun, as_it_was: bool = False) -> Examples:
    """Today's rows where they are surely the run's, or else saved or committed ones. `as_it_was` puts saved first."""
    examples = _best_examples(run, as_it_was)
    if run.config_problem or run.has_traces:  # the record holds neither today's policy nor that of a trace's row
        examples = replace(examples, policy_unknown=(examples.of_score == NO_ROW) & run.scores.is_example)
    if len(examples):
        return examples
    # With no text, what a judge or a user said of an item may still quote it.
    forbidden = frozenset(one.source for one in run.record.head.source_manifests if one.data_policy == "forbidden")
    examples = replace(examples, forbidden_sources=examples.forbidden_sources | forbidden)
    return replace(_under_todays_policy(examples, run.project), is_saved=examples.is_saved) if run.project else examples


def _best_examples(run: EvalGlassRun, as_it_was: bool) -> Examples:
    today = None if as_it_was else todays_examples(run)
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
    return todays_examples(run) if today is None else today


def _saved_examples(run: EvalGlassRun, project: Project) -> Examples:
    state = StateFolder(project.root)
    indexes = [
        SourceIndex(source, project.root / source.path, rejected_lines(run.record, source), state.fetch(saved.rows))
        for saved in read_context(state, context_key(run)).sources
        if (source := saved.dataset or saved.trace)
    ]
    examples = joined(run.record, indexes, "", "It was not saved: its data policy is forbidden, or it is from a lane.")
    return _under_todays_policy(examples, project)


def _under_todays_policy(examples: Examples, project: Project) -> Examples:
    """For rows from a copy."""
    forbidden_today = {source.name for source in project.config.sources if source.data_policy == "forbidden"}
    return replace(
        examples,
        is_saved=True,
        forbidden_sources=examples.forbidden_sources | forbidden_today,
        forbidden_ids=examples.forbidden_ids | _ids_forbidden_today(project),
    )


def _ids_forbidden_today(project: Project) -> set[str]:
    """A row may have been marked forbidden after its text was saved."""
    found: set[str] = set()
    for trace in (trace for trace in project.config.traces if trace.format == "local"):
        with suppress(InputError):
            found |= SourceIndex(trace, project.root / trace.path, with_metadata=False).forbidden_ids
    return found


def objects_of(state: StateFolder, identity: str) -> set[str]:
    saved = read_context(state, identity)
    return {saved.config, saved.basis, *(source.rows for source in saved.sources)}


def context_file(identity: str) -> str:
    return f"contexts/{identity}.json"


def read_context(state: StateFolder, identity: str) -> SavedContext:
    path = state.path(context_file(identity))
    return versioned(SavedContext, read_json(path), _FORMATS_READ, path)
