"""The receipt: a file beside a baseline, meant to be committed, that holds the baseline's `RunInputs`."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import RECEIPT_ENDING
from evalglass_tui.files.reading import file_digest, read_json
from evalglass_tui.files.state_folder import validate_versioned
from evalglass_tui.json_codec import canonical_json, json_bytes
from evalglass_tui.model.base import Flag, Model, Number
from evalglass_tui.model.gate import UserGate
from evalglass_tui.model.inputs import FirstStep, RunInputs
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import SettingsRecord
from evalglass_tui.privacy import id_digest

FORMAT = "evalglass-tui.receipt/3"
_FORMATS_READ = ("evalglass-tui.receipt/1", "evalglass-tui.receipt/2", FORMAT)  # each only adds keys
_PROMOTIONS_KEPT = 20


class SavedInputs(Model):
    """The fields of `RunInputs` that are written to disk. Adding one needs a new format version.

    Keys are Any, since pydantic's str cannot hold half a surrogate pair.
    """

    rules: dict[Any, dict[Any, Any]] | None = None
    definitions: dict[Any, dict[Any, Any]] | None = None
    evaluators: dict[Any, dict[Any, str]] | None = None
    lists_every_file: Flag = False
    shared_files: dict[Any, str] | None = None
    meanings: dict[Any, dict[Any, str]] = {}
    not_digested: list[Any] | None = None
    unknown_settings: dict[Any, str] | None = None
    examples: dict[Any, str] | None = None
    contexts: dict[Any, dict[Any, str]] | None = None
    first_steps: dict[Any, FirstStep] = {}
    outputs: dict[Any, str] | None = None

    def as_inputs(self, source: str) -> RunInputs:
        saved = {name: getattr(self, name) for name in SavedInputs.model_fields}
        return RunInputs(source=source, lists_scorers=False, **saved)


class PastPromotion(Model):
    """One of the promotions that led to a baseline."""

    against: tuple[str, ...] = ()
    """The `Lineage.key` of each baseline that its run was reviewed against."""
    waivers: tuple[Any, ...] = ()
    red: dict[Any, tuple[str, ...]] = {}
    """The `red_marks` of its run, so that a waiver of a red gate covers only what was red then."""


def red_marks(run: Run) -> dict[str, tuple[str, ...]]:
    """Returns, for each red gate, its reasons and a digest of each example that must pass and does not."""
    marks = {}
    for name, metric in run.metrics.items():
        if metric.result in ("fail", "blocked"):
            user_gate = metric.user_gate or UserGate()
            reasons = (reason for gate in (metric.gate, user_gate.gate) if gate for reason in gate.reasons)
            marks[name] = (*reasons, *sorted(map(id_digest, user_gate.must_pass.ids if user_gate.must_pass else ())))
    return marks


class _Receipt(SavedInputs):
    identity: str
    waivers: tuple[Any, ...] = ()
    promotions: tuple[PastPromotion, ...] = ()
    settings: SettingsRecord = SettingsRecord()
    anchor: dict[Any, dict[str, Number]] = {}


class Lineage(NamedTuple):
    """A baseline with its last promotions, which show what a branch has approved without any git history."""

    identity: str
    promotions: tuple[PastPromotion, ...] = ()

    @classmethod
    def of(cls, baseline: RunRef) -> "Lineage":
        """Returns a baseline's lineage. It has no promotions unless a receipt fits the baseline."""
        identity = file_digest(baseline.readable())
        try:
            return cls(identity, _read(baseline.readable(receipt_path(baseline.path)), identity).promotions)
        except InputError:
            return cls(identity)

    @classmethod
    def of_nothing(cls, place: str) -> "Lineage":
        """Returns what stands for the lack of a baseline at one place in a repository."""
        return cls(f"none at {place}")

    @property
    def key(self) -> str:
        """A digest that differs after any promotion that changed the baseline or waived something."""
        steps = [[promotion.against, promotion.waivers, promotion.red] for promotion in self.promotions]
        return hashlib.sha256(canonical_json([self.identity, steps]).encode()).hexdigest()[:16]

    def includes(self, other: "Lineage") -> bool:
        """Whether the other baseline is this one, or one that this one has replaced."""
        return other.key == self.key or any(other.key in promotion.against for promotion in self.promotions)

    def promotions_since(self, base: "Lineage") -> list[PastPromotion]:
        """Returns the promotions from the first that was reviewed against another baseline on."""
        return list(dropwhile(lambda promotion: base.key not in promotion.against, self.promotions))


def promotions_after(
    parents: Sequence[Lineage], identity: str, waivers: Sequence[str], run: Run
) -> list[PastPromotion]:
    """Returns the promotions to record for a new baseline. The first of the `parents` is the one that it follows."""
    earlier = list(parents[0].promotions) if parents else []
    if (
        earlier
        and not waivers
        and all(parent.key == parents[0].key and parent.identity == identity for parent in parents)
    ):
        return earlier  # promoting the same run again leaves nothing to commit
    newest = PastPromotion(
        against=tuple(dict.fromkeys(parent.key for parent in parents)), waivers=tuple(waivers), red=red_marks(run)
    )
    return [*earlier, newest][-_PROMOTIONS_KEPT:]


def saved_fields(inputs: RunInputs) -> dict[str, Any]:
    """Returns what is written to disk of a run's inputs. A part that is in doubt is written as unknown."""
    certain = inputs.without_doubtful_parts
    return {name: getattr(certain, name) for name in SavedInputs.model_fields}


def receipt_path(baseline: Path) -> Path:
    return baseline.with_name(baseline.stem + RECEIPT_ENDING)


def receipt_bytes(identity: str, inputs: RunInputs, promotions: Sequence[PastPromotion]) -> bytes:
    """Returns a receipt's content. The last of the `promotions` is the one that writes it."""
    settings = inputs.settings or SettingsRecord()
    head = {
        "format": FORMAT,
        "identity": identity,
        "waivers": promotions[-1].waivers,
        "promotions": promotions,
        "settings": {
            "metrics": {name: metric.given for name, metric in settings.metrics.items()},
            "review": settings.review,
            "scoring_files": settings.scoring_files,
            "meanings": settings.meanings,
        },
    }
    return json_bytes(head | saved_fields(inputs) | {"anchor": inputs.anchor})


def read_receipt(path: Path, identity: str) -> RunInputs:
    """Returns the inputs that a receipt holds. Raises InputError if it cannot be read, or is for some other run."""
    receipt = _read(path, identity)
    was_verified = "unconfirmed" not in receipt.waivers
    return replace(
        receipt.as_inputs("its receipt"),
        settings=receipt.settings,
        anchor=receipt.anchor,
        run_was_verified=was_verified,
    )


def _read(path: Path, identity: str) -> _Receipt:
    receipt = validate_versioned(_Receipt, read_json(path, limits.SAVED_BYTES), _FORMATS_READ, path)
    if receipt.identity != identity:
        raise InputError(path, "it was written for another baseline")
    return receipt
