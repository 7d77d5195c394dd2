"""Making a candidate the baseline. Everything is read before the user is asked, and written only after."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from evalglass_tui import limits
from evalglass_tui.baseline.receipt import receipt_bytes, receipt_path
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import absolute, exists
from evalglass_tui.files.reading import read_bytes
from evalglass_tui.formats.evalglass.review.baseline_file import BaselineFile, identity_of, why_not_loadable
from evalglass_tui.formats.evalglass.review.capture import capture
from evalglass_tui.formats.evalglass.review.context import has_context
from evalglass_tui.formats.evalglass.review.inputs_lookup import candidates_inputs
from evalglass_tui.formats.evalglass.run import EvalGlassRun
from evalglass_tui.formats.evalglass.schema.config import Project
from evalglass_tui.formats.evalglass.store.discovery import locate
from evalglass_tui.formats.evalglass.store.examples import is_still_latest
from evalglass_tui.formats.evalglass.store.history import series
from evalglass_tui.formats.evalglass.store.run_cache import RunCache
from evalglass_tui.formats.evalglass.verify.run import open_run
from evalglass_tui.model.inputs import PARTS
from evalglass_tui.review.review import Promotion, Review


def prepare(
    candidate: EvalGlassRun, to: Path | None, cache: RunCache, review_against: Callable[[EvalGlassRun | None], Review]
) -> Promotion:
    if candidate.config_problem:  # the log and the copies would go where a later undo does not look
        raise UserError(f"Nothing is promoted while the config cannot be read: {candidate.config_problem}")
    baseline, project = BaselineFile.of(candidate.project, to), candidate.project
    record, replaces = _reviewed_bytes(candidate), baseline.digests()
    existing = next(
        (path for path in (baseline.path, project and project.baseline_file) if path and exists(path)), None
    )
    try:
        parent = open_run(locate(absolute(existing), cache.projects), cache) if existing else None
    except InputError as error:
        raise UserError(f"{error}\nA file that is not a run is never replaced. Move it away to promote.") from None
    reviewed, context = review_against(parent), None
    notes = list(_config_advice(project, baseline)) if project and to is None else []
    try:
        context = capture(candidate)
    except UserError as error:
        notes += [] if has_context(candidate) else [f"its text is not saved: {error}"]
    known = context.inputs if context and not has_context(candidate) else candidates_inputs(candidate, notes)
    for why in dict.fromkeys(known.doubts.values()):
        parts = (PARTS[part] for part, reason in known.doubts.items() if reason == why)
        notes.append(f"the receipt leaves out {', '.join(parts)}: {why}")
    notes += [] if known.source else ["the receipt will hold no rules, evaluators or gold to compare with"]
    is_latest = is_still_latest(candidate) if candidate.sealed else candidate.ref.role == "latest"
    unsealed = "the candidate is not sealed, so its write may be unfinished"
    why_unfit = why_not_loadable(candidate.record) if candidate.sealed else unsealed

    def write(waivers: list[str]) -> None:
        receipt = receipt_bytes(candidate.identity, known, waivers)
        baseline.promote(replaces, record, receipt, waivers, context.save if context else lambda: None)

    files, is_first = (baseline.path, receipt_path(baseline.path)), replaces.identity is None
    return Promotion(reviewed, baseline.name, files, is_first, is_latest, tuple(notes), why_unfit, write)


def _config_advice(project: Project, baseline: BaselineFile) -> Iterator[str]:
    settings = project.config.baseline
    if not (settings.path and settings.comparison_requested):
        wanted = f"baseline: {{path: {settings.path or baseline.name}, comparison_requested: true}}"
        yield f"for EvalGlass itself to compare with this baseline, {project.config_path.name} needs {wanted}"


def _reviewed_bytes(candidate: EvalGlassRun) -> bytes:
    """From the run's folder or, if a rerun has landed there, from its copy in the history."""
    identity, reports = candidate.identity, candidate.ref.folder
    for path in (
        candidate.path,
        *(run.path for run in (series(reports) if reports else ()) if run.identity == identity),
    ):
        with suppress(InputError):
            if identity_of(content := read_bytes(path, limits.RECORD_BYTES)) == identity:
                return content.removeprefix(codecs.BOM_UTF8)  # an editor added it, and it is no part of JSON
    raise UserError(f"{candidate.path} was replaced after it was reviewed, and no copy is left. Review the new run.")
