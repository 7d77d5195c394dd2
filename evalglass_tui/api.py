"""The documented Python interface: find runs, load one with its verification and its items, and review it."""

import logging
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.json_codec import decode, to_json
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.checks import Check, Notice
from evalglass_tui.model.metric import Metric as MetricReport
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Cluster
from evalglass_tui.present.reviews.concerns import headline
from evalglass_tui.present.reviews.exports import concern_document, metric_documents
from evalglass_tui.present.reviews.movers import mover_documents
from evalglass_tui.present.runs.gate_report import gate_outcome
from evalglass_tui.present.scores.exports import item_documents
from evalglass_tui.present.text import safe
from evalglass_tui.review.concerns import Concern, checked_waivers
from evalglass_tui.review.review import Review, ReviewOptions
from evalglass_tui.triage.query import parse
from evalglass_tui.workspace.workspace import Workspace

__all__ = [
    "Check",
    "ConcernReport",
    "InputError",
    "MetricReport",
    "ReviewReport",
    "RunReport",
    "UserError",
    "find_runs",
    "load_run",
    "review",
]

_AnyPath = str | PathLike[str]
_log = logging.getLogger("evalglass_tui")


@dataclass(frozen=True, eq=False)
class RunReport:
    """A verified run."""

    path: Path
    run_id: str
    status: str
    verdict: str | None
    recomputed_verdict: str | None = field(repr=False)
    checks: Sequence[Check] = field(repr=False)
    notices: Sequence[Notice] = field(repr=False)
    metrics: Mapping[str, MetricReport] = field(repr=False)
    _run: Run = field(repr=False)
    _lookup: Lookup = field(repr=False)

    @property
    def clusters(self) -> Sequence[Cluster]:
        return self._run.clusters

    @property
    def outcome(self) -> str | None:
        """What `gate` makes of it: pass, fail, blocked, contradicted, unfinished or stale. None if it has no gate."""
        return gate_outcome(self._run)

    def items(
        self, query: str = "", *, parent: _AnyPath | None = None, include_forbidden: bool = False
    ) -> list[dict[str, Any]]:
        """Returns the scores that a filter keeps, worst first, as `items --format jsonl` gives them.

        Raises UserError if the filter cannot be read, and warns if it names something that the run lacks.
        """
        parsed = parse(query)
        workspace = Workspace(self._lookup, include_forbidden)
        items = workspace.open(self._run)
        named = workspace.chosen_parent(self._run.ref, _path(parent), previous=False)
        rows, _, movers = workspace.select(items, parsed, named)
        # A slip in a filter lets `assert not run.items(...)` pass, and pytest hides the log of a test that passes.
        slips = (items if movers is None else movers).filter_warnings(parsed)
        for message in workspace.warnings:
            if message in slips:
                warnings.warn(safe(message), stacklevel=2)
            else:
                _log.warning("%s", safe(message))
        if movers is None:
            return list(map(_plain, item_documents(items, rows, include_forbidden)))
        return list(map(_plain, mover_documents(movers, rows, include_forbidden)))


@dataclass(frozen=True)
class ConcernReport:
    """One reason not to promote a candidate."""

    code: str
    message: str
    metrics: list[str]
    waiver: str | None
    """What to give `allow` to set it aside, or None if it cannot be waived."""


@dataclass(frozen=True, repr=False)
class ReviewReport:
    """A candidate's review. It is true only if the recommendation is promote, and it prints as its reasons."""

    recommendation: Literal["promote", "review", "reject"]
    headline: str
    concerns: list[ConcernReport]
    """Those that are open."""
    waived: list[ConcernReport]
    unchecked: list[str]
    notices: list[str]
    metrics: dict[str, dict[str, Any]]

    def __bool__(self) -> bool:
        return self.recommendation == "promote"

    def __str__(self) -> str:
        reasons = (f"- {concern.message}" for concern in self.concerns)
        return "\n".join([f"{self.recommendation}: {self.headline}", *reasons])

    def __repr__(self) -> str:
        return f"<{' '.join(str(self).splitlines())}>"


def find_runs(path: _AnyPath) -> list[Path]:
    """Returns the file of every run at or below a path: latest runs, history and baselines, or failing those, logs.

    A file that holds several runs is given once for each, as FILE::N. Ontave trials are left out.
    """
    refs = (ref for ref in Workspace().catalog.find(Path(path)) if ref.format != "ontave")
    return list(dict.fromkeys(ref.path if ref.part is None else ref.shown_path for ref in refs))


def load_run(path: _AnyPath, config: _AnyPath | None = None, *, settings: _AnyPath | None = None) -> RunReport:
    """Loads and verifies the run that a path stands for.

    Raises UserError if there is no run or several, and its subclass InputError if the run is unreadable.
    """
    lookup = Lookup(config=_path(config or None), settings=_path(settings))
    workspace = Workspace(lookup)
    run = workspace.load(workspace.catalog.find_one(Path(path)))
    documented = {own.name: getattr(run, own.name) for own in fields(RunReport) if not own.name.startswith("_")}
    return RunReport(**documented, _run=run, _lookup=lookup)


def review(
    path: _AnyPath,
    parent: _AnyPath | None = None,
    allow: Iterable[str] = (),
    *,
    previous: bool = False,
    base: str | None = None,
    strict: bool = False,
    require_improvement: bool = False,
    config: _AnyPath | None = None,
    settings: _AnyPath | None = None,
) -> ReviewReport:
    """Reviews the latest run at a path, as `diff` does with the flags of these names.

    Raises UserError where `diff` exits 2, as when there is no parent. Unless the recommendation is promote, its reasons
    are logged, so that a test shows them in full whatever it asserts.
    """
    waivers = checked_waivers([allow] if isinstance(allow, str) else list(allow))
    if base == "":
        raise UserError("base is empty. Give a git revision, such as origin/main.")
    options = ReviewOptions(require_improvement, strict, base or "")
    workspace = Workspace(Lookup(config=_path(config), settings=_path(settings)))
    run = workspace.load(workspace.catalog.find_candidate(Path(path)))
    named = workspace.chosen_parent(run.ref, _path(parent), previous, options.base)
    reviewed = workspace.judge(run, named, options, waivers)

    def reported(concern: Concern) -> ConcernReport:
        message = concern_document(reviewed, concern)["message"]
        return ConcernReport(concern.code, message, list(concern.metrics), concern.waiver)

    found = ReviewReport(
        reviewed.recommendation,
        headline(reviewed).plain,
        list(map(reported, reviewed.open)),
        list(map(reported, reviewed.waived)),
        list(reviewed.unchecked),
        list(reviewed.notices),
        _plain(metric_documents(reviewed)) if isinstance(reviewed, Review) else {},
    )
    for waiver in reviewed.waivers_unused:
        _log.warning("allow=%r matches no concern", waiver)
    if not found:
        _log.warning("%s", found)
    return found


def _path(given: _AnyPath | None) -> Path | None:
    if given == "":  # a variable that CI has not set must not turn into a review of something else
        raise UserError("A path is empty. Give a file or a folder, or None.")
    return None if given is None else Path(given)


def _plain(document: dict[str, Any]) -> dict[str, Any]:
    """Returns a document as a program would read it from a command's JSON: only dicts, lists and scalars."""
    plain: dict[str, Any] = decode(to_json(document, indent=None))
    return plain
