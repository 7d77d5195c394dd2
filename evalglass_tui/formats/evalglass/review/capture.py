"""Saves a run's context while today's files are still the run's, and reads its inputs back for a review."""

from dataclasses import dataclass

from evalglass_tui import json_codec, limits
from evalglass_tui.baseline.receipt import SavedInputs, saved_fields
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.reading import read_bytes, validate
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.evalglass.review.context import (
    FORMAT,
    context_file,
    context_key,
    has_context,
    is_saved_since_written,
    read_context,
)
from evalglass_tui.formats.evalglass.review.inputs import newer_than_run, todays_inputs
from evalglass_tui.formats.evalglass.review.rows import RowDigests
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Dataset, Project, Trace
from evalglass_tui.formats.evalglass.store.examples import NOT_IN_A_SOURCE, is_latest, join_examples
from evalglass_tui.formats.evalglass.store.sources import SourceIndex, rejected_lines, source_mismatch
from evalglass_tui.json_codec import json_bytes
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import RunInputs


@dataclass(frozen=True, eq=False)
class RunContext:
    """A run's source rows, config and inputs, read at one moment and not yet written."""

    run: EvalGlassRun
    project: Project
    inputs: RunInputs
    examples: Examples
    """The run's examples. They are held in memory, so later edits to the sources do not show."""
    config: bytes
    """The config file's content."""
    rows: list[tuple[Dataset | Trace, bytes]]
    """Each source with its content, except for what a data policy forbids."""

    def save(self) -> None:
        """Writes the context to the project's state folder, unless this very run's is there already."""
        if is_saved_since_written(self.run):
            return  # the earlier copy was taken sooner after the run
        state = StateFolder(self.project.root)
        sources = [
            {"dataset" if isinstance(source, Dataset) else "trace": source, "rows": state.keep(content)}
            for source, content in self.rows
        ]
        fields = {
            "format": FORMAT,
            "sources": sources,
            "config": state.keep(self.config),
            "basis": state.keep(json_bytes(saved_fields(self.inputs), None)),
        }
        state.write(context_file(context_key(self.run)), json_bytes(fields))


def capture(run: EvalGlassRun) -> RunContext:
    """Reads a run's context from today's files.

    Raises UserError, saying why, unless today's sources can be shown to be the run's.
    """
    project = run.project
    record = run.record
    if project is None:
        raise UserError("no config was found")
    if not is_latest(run):
        raise UserError("it is an older run, and today's sources may not be what it scored")
    digests = RowDigests(project.config.task is not None)
    indexes = []
    for source in project.config.sources:
        path = project.root / source.path
        content = read_bytes(path, limits.SAVED_BYTES)
        indexes.append(SourceIndex(source, path, rejected_lines(record, source), content, digests.add))
    source_paths = [index.path for index in indexes]
    if why := source_mismatch(run, project, indexes, []) or newer_than_run(source_paths, run, project):
        raise UserError(why)
    examples = join_examples(record, indexes, "", NOT_IN_A_SOURCE)
    allowed_rows = [
        (index.source, index.content_without_forbidden_rows())
        for index in indexes
        if index.source.name not in examples.forbidden_sources
    ]
    inputs = todays_inputs(run, project, digests)
    return RunContext(run, project, inputs, examples, read_bytes(project.config_path), allowed_rows)


def saved_inputs(run: EvalGlassRun) -> RunInputs | None:
    """Returns the inputs in a run's saved context, or None if it has none. Raises UserError if they cannot be read."""
    if run.project is None or not has_context(run):
        return None
    state = StateFolder(run.project.root)
    digest = read_context(state, context_key(run)).basis
    try:
        saved = validate(SavedInputs, json_codec.decode(state.fetch(digest)), state.path("objects"))
    except (ValueError, RecursionError):
        raise InputError(state.path(f"objects/{digest}.gz"), "not JSON") from None
    return saved.as_inputs("saved context")
