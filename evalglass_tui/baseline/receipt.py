"""The receipt: a file beside a baseline, meant to be committed, that holds the baseline's `RunInputs`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import RECEIPT_ENDING
from evalglass_tui.files.reading import read_json
from evalglass_tui.files.state_folder import validate_versioned
from evalglass_tui.json_codec import json_bytes
from evalglass_tui.model.base import Flag, Model
from evalglass_tui.model.inputs import RunInputs

FORMAT = "evalglass-tui.receipt/2"
_FORMATS_READ = ("evalglass-tui.receipt/1", FORMAT)  # version 2 only adds parts to the inputs


class SavedInputs(Model):
    """The fields of `RunInputs` that are written to disk. Adding one needs a new format version.

    Keys are Any, since pydantic's str cannot hold half a surrogate pair.
    """

    rules: dict[Any, dict[Any, Any]] | None = None
    definitions: dict[Any, dict[Any, Any]] | None = None
    evaluators: dict[Any, dict[Any, str]] | None = None
    lists_every_file: Flag = False
    shared_files: dict[Any, str] | None = None
    not_digested: list[Any] | None = None
    unknown_settings: dict[Any, str] | None = None
    examples: dict[Any, str] | None = None
    contexts: dict[Any, dict[Any, str]] | None = None
    outputs: dict[Any, str] | None = None

    def as_inputs(self, source: str) -> RunInputs:
        saved = {name: getattr(self, name) for name in SavedInputs.model_fields}
        return RunInputs(source=source, lists_scorers=False, **saved)


class _Receipt(SavedInputs):
    identity: str
    waivers: tuple[Any, ...] = ()


def saved_fields(inputs: RunInputs) -> dict[str, Any]:
    """Returns what is written to disk of a run's inputs. A part that is in doubt is written as unknown."""
    certain = inputs.without_doubtful_parts
    return {name: getattr(certain, name) for name in SavedInputs.model_fields}


def receipt_path(baseline: Path) -> Path:
    return baseline.with_name(baseline.stem + RECEIPT_ENDING)


def receipt_bytes(identity: str, inputs: RunInputs, waivers: Sequence[str]) -> bytes:
    return json_bytes({"format": FORMAT, "identity": identity, "waivers": list(waivers)} | saved_fields(inputs))


def read_receipt(path: Path, identity: str) -> RunInputs:
    """Returns the inputs that a receipt holds. Raises InputError if it cannot be read, or is for some other run."""
    receipt = validate_versioned(_Receipt, read_json(path, limits.SAVED_BYTES), _FORMATS_READ, path)
    if receipt.identity != identity:
        raise InputError(path, "it was written for another baseline")
    return replace(receipt.as_inputs("its receipt"), run_was_verified="unconfirmed" not in receipt.waivers)
