"""Which saved contexts watch mode keeps."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.baseline.promotion_log import read_log
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import Stamp, absolute, stamp
from evalglass_tui.files.reading import file_digest
from evalglass_tui.files.state_folder import StateFolder
from evalglass_tui.formats.base import RunText
from evalglass_tui.formats.evalglass.review.capture import RunContext, capture
from evalglass_tui.formats.evalglass.review.context import context_key, examples_of, has_context, objects_of
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.store.discovery import locate
from evalglass_tui.formats.evalglass.store.layout import BASELINES
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.run_cache import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run

CONTEXT_BYTES = 256 << 20


def captured_text(run: EvalGlassRun) -> RunText:
    """Returns a new run's text with the step that saves it, or else with the reason why it cannot be saved."""
    try:
        context = capture(run)
    except UserError as error:
        return RunText(examples_of(run), why_unsaved=str(error))
    return RunText(context.examples, partial(keep, context), inputs=context.inputs)


def keep(context: RunContext, pinned: str | None) -> None:
    """A baseline's context is neither pruned nor replaced: a rerun with edited gold can give the same record."""
    state, projects = StateFolder(context.project.root), Projects()
    configs = (projects.read(path).project for path in projects.configs_in(state.root))
    files = {project.baseline for project in (context.project, *configs) if project and project.baseline}
    files |= set((state.root / BASELINES).glob("*.json"))
    baselines = {key for file in files for key in _context_keys(file, stamp(file))}
    baselines |= {identity for entry in read_log(state) for identity in (entry.identity, entry.previous) if identity}
    if not (context.run.identity in baselines and has_context(context.run)):
        context.save()
    _prune(state, {*baselines, *filter(None, [pinned])}, limits.ITERATIONS_KEPT, CONTEXT_BYTES)


@lru_cache(maxsize=32)
def _context_keys(baseline: Path, _: Stamp | None) -> tuple[str, ...]:
    cache, keys = RunCache(), []
    with suppress(InputError):
        keys.append(file_digest(baseline))
        keys.append(context_key(open_run(locate(absolute(baseline), cache.projects), cache)))
    return tuple(keys)


def _prune(state: StateFolder, protected: Collection[str], most: int, most_bytes: int) -> None:
    """Keep the protected contexts, and the newest others that fit. A context that cannot be read stops all pruning."""
    with suppress(UserError, OSError):
        files, objects = state.digests_in("contexts"), state.digests_in("objects")
        uses = {identity: objects_of(state, identity) & objects.keys() for identity in files}
        needed = {digest for identity in uses.keys() & protected for digest in uses[identity]}
        size = 0
        others = sorted(files.keys() - protected, key=lambda identity: -files[identity].stat().st_mtime_ns)
        for place, identity in enumerate(others):
            size += sum(objects[digest].stat().st_size for digest in uses[identity] - needed)
            if place < most and size <= most_bytes:
                needed |= uses[identity]
            else:
                files[identity].unlink()
        released = {digest for used in uses.values() for digest in used}
        for digest in objects.keys() - needed:
            # A young object that no context names may be one that a promotion is about to name.
            if digest in released or time.time() - objects[digest].stat().st_mtime > 60:
                objects[digest].unlink()
