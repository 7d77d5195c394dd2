"""What a run's scores rest on and no fingerprint covers: decision policies, evaluator code and gold."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from evalglass_tui.errors import InputError
from evalglass_tui.model.base import Model
from evalglass_tui.model.config import MetricSpec, Project
from evalglass_tui.model.report import RunReport
from evalglass_tui.rules.fingerprints import authority_fields, digest, text_digest
from evalglass_tui.rules.gates import gate_rule
from evalglass_tui.store.evaluators import code_digest, evaluator_files, own_file, read_code
from evalglass_tui.store.files import GRACE_SECONDS, modified
from evalglass_tui.store.source_rows import Row
from evalglass_tui.store.sources import index_sources, why_not_the_runs

_DIGITS = 16
_CHECKOUT_SECONDS = 0.25
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class Basis(Model):
    """A part is None where it is unknown. Keys are Any, since pydantic's str cannot hold half a surrogate pair."""

    rules: dict[Any, dict[Any, Any]] | None = None
    """By metric: its gating fields and decision policy."""
    evaluators: dict[Any, dict[Any, str]] | None = None
    """By metric: a digest for each file."""
    examples: dict[Any, str] | None = None
    """By id: a digest of the input, a space, and a digest of the input with the reference."""


@dataclass(frozen=True)
class KnownBasis:
    """A basis, and how far it can be believed."""

    basis: Basis = field(default_factory=Basis)
    source: str = ""
    doubts: dict[str, str] = field(default_factory=dict)
    """By part: why it is unknown, or may not be what the run used."""
    overtaken: frozenset[str] = frozenset()
    """The parts whose files were saved after the run."""

    @property
    def certain(self) -> Basis:
        return self.basis.model_copy(update=dict.fromkeys(self.doubts))


@dataclass
class Gold:
    """The digests of each example, gathered while the sources are indexed."""

    digests: dict[str, str] = field(default_factory=dict)
    doubt: str = ""

    def add(self, example_id: str, row: Row) -> None:
        """A reference is hashed with its input, so that a short one cannot be guessed from a committed receipt."""
        earlier = self.digests.get(example_id, "")  # a twin, or an earlier step
        given = earlier[:_DIGITS] + _canonical(row.input)
        gold = earlier + given + _canonical(row.reference)
        self.digests[example_id] = f"{text_digest(given)[:_DIGITS]} {text_digest(gold)[:_DIGITS]}"


def todays_gold(report: RunReport, project: Project) -> Gold:
    gold = Gold()
    gold.doubt = why_not_the_runs(report, project, *index_sources(project, report.run, gold.add, with_metadata=False))
    return gold


def todays_basis(report: RunReport, project: Project, gold: Gold) -> KnownBasis:
    doubts, rules = {}, None
    if report.proves("authority"):
        rules = {spec.name: _rules(project, spec) for spec in project.config.metrics}
    else:
        doubts["rules"] = f"{project.config_path.name} has been edited since the run"
    evaluators = _evaluator_digests(project)
    names = (name for files in evaluators.values() for name in files)
    if not report.proves("evaluator"):
        doubts["evaluators"] = "the config names other evaluators than the run used"
    if gold.doubt or not gold.digests:
        doubts["examples"] = gold.doubt or "no source can be read"
    sources = (source.path for source in project.config.sources)
    newer = {"evaluators": _first_newer(names, report, project), "examples": _first_newer(sources, report, project)}
    overtaken = {part: f"{name} is newer than the run" for part, name in newer.items() if name}
    basis = Basis.model_construct(rules=rules, evaluators=evaluators, examples=gold.digests or None)
    return KnownBasis(basis, "its project", doubts | overtaken, frozenset(overtaken))


def _first_newer(names: Iterable[str], report: RunReport, project: Project) -> str | None:
    """The usual grace is for copies and clones. In those, the config is as new as the run."""
    was_copied = (modified(project.config_path) or 0) > report.written - GRACE_SECONDS
    limit = report.written + (GRACE_SECONDS if was_copied else _CHECKOUT_SECONDS)
    return next((name for name in names if (modified(project.root / name) or 0) > limit), None)


def _rules(project: Project, spec: MetricSpec) -> dict[str, Any]:
    gating = project.gating[spec.name]
    rule, fields = gate_rule(spec, gating), authority_fields(spec, gating)
    fields["params"] = digest(spec.params)[:_DIGITS] if spec.params else None  # they may hold text or secrets
    policy = rule.policy and dict(rule.policy) | {"decision_statistic": rule.statistic, "threshold": rule.threshold}
    as_stored: dict[str, Any] = json.loads(json.dumps(fields | {"decision_policy": policy}, default=str))
    return as_stored


def _evaluator_digests(project: Project) -> dict[str, dict[str, str]]:
    """A metric whose own file cannot be read is left out."""
    evaluators = {own_file(project, spec) for spec in project.config.metrics}
    digest_of, digests = cache(code_digest), {}
    for spec in project.config.metrics:
        if files := evaluator_files(project, spec):
            with suppress(InputError):
                code, own = read_code(files[0]), {}
                # Another metric's evaluator is a helper only if this one mentions it.
                for path in (p for p in files if p == files[0] or p not in evaluators or os.fsencode(p.stem) in code):
                    with suppress(InputError):
                        own[Path(os.path.relpath(path, project.root)).as_posix()] = digest_of(path)
                digests[spec.name] = own
    return digests
