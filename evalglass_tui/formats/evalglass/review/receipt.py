"""The receipt: a file beside a baseline, meant to be committed, that says what the baseline rested on."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import read_json
from evalglass_tui.files.state_folder import versioned
from evalglass_tui.formats.evalglass.review.inputs import KnownInputs, RunInputs
from evalglass_tui.formats.evalglass.store.layout import RECEIPT_ENDING
from evalglass_tui.json_codec import json_bytes

FORMAT = "evalglass-tui.receipt/2"
_FORMATS_READ = ("evalglass-tui.receipt/1", FORMAT)  # version 2 only adds parts to the inputs


class _Receipt(RunInputs):
    identity: str
    waivers: tuple[Any, ...] = ()


def receipt_path(baseline: Path) -> Path:
    return baseline.with_name(baseline.stem + RECEIPT_ENDING)


def receipt_bytes(identity: str, inputs: RunInputs, waivers: Sequence[str]) -> bytes:
    return json_bytes({"format": FORMAT, "identity": identity, "waivers": list(waivers)} | dict(inputs))


def read_receipt(path: Path, identity: str) -> KnownInputs:
    """Raises InputError if it cannot be read, or is for some other run."""
    receipt = versioned(_Receipt, read_json(path, limits.SAVED_BYTES), _FORMATS_READ, path)
    if receipt.identity != identity:
        raise InputError(path, "it was written for another baseline")
    inputs = RunInputs.model_construct(**{part: getattr(receipt, part) for part in RunInputs.model_fields})
    return KnownInputs(inputs, "its receipt", run_was_verified="unconfirmed" not in receipt.waivers)
