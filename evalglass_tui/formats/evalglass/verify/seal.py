"""Checks a run's seal, and the copy of the scorecard beside the record."""

from typing import Any

import numpy as np

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import exists, is_inside
from evalglass_tui.files.reading import file_digest, read_json
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.store.history import records_in
from evalglass_tui.formats.evalglass.store.layout import MANIFEST, MARKER, RECORD, SCORECARD
from evalglass_tui.formats.evalglass.store.seal import Seal, read_seal, sealed_identity
from evalglass_tui.formats.evalglass.verify.verifier import Verifier
from evalglass_tui.json_codec import round_trip
from evalglass_tui.model.scores import Column, unpack


def check_seal(verifier: Verifier) -> None:
    """Checks a run's seal or, if it has none, whether it copies a sealed run. Also checks scorecard.json."""
    path = verifier.ref.path
    if path.name != RECORD or not exists(path.with_name(MANIFEST)):
        _check_copy(verifier)
        finished = False
    else:
        finished = _check_folder(verifier)
    if path.name == RECORD and exists(path.with_name(SCORECARD)):
        _check_scorecard_file(verifier, finished)


def _check_folder(verifier: Verifier) -> bool:
    """Checks a run folder's seal, and returns whether the runner finished writing."""
    try:
        seal = read_seal(verifier.ref.path.parent)
    except InputError as error:
        verifier.add("seal", "unconfirmed", f"the seal cannot be read: {error}")
        return False
    if seal.marker is None:
        message = f"{MARKER} is missing: the write is unfinished, so the files may be of two runs"
        verifier.add("seal", "unconfirmed", message)
        return False
    if not seal.is_whole:
        message = f"{MANIFEST} has changed since {MARKER} was written"
        verifier.add("seal", "contradicted", message, None, seal.marker, seal.manifest_digest)
    elif uncovered := [name for name in (RECORD, SCORECARD) if name not in (seal.files or {})]:
        verifier.add("seal", "unconfirmed", f"{MANIFEST} does not cover {' or '.join(uncovered)}")
    _check_files(verifier, seal)
    return True


def _check_files(verifier: Verifier, seal: Seal) -> None:
    """Checks each file that the manifest lists against its digest there."""
    folder = verifier.ref.path.parent
    for name, stored in (seal.files or {}).items():
        try:
            if name != RECORD and not is_inside(folder / name, folder):
                raise InputError(folder / name, "lies outside the run's folder, so it is not read")
            actual = verifier.record.identity if name == RECORD else file_digest(folder / name)
        except InputError as error:
            verifier.add("seal", "unconfirmed", f"a sealed file cannot be checked: {error}", None, stored)
            continue
        if actual == stored:
            verifier.add("seal", "ok", f"{name} is as it was sealed", None, stored, actual)
        else:
            verifier.add("seal", "contradicted", f"{name} has changed since it was sealed", None, stored, actual)


def _check_copy(verifier: Verifier) -> None:
    """Checks whether a record with no seal of its own, such as a baseline, is a copy of a sealed run.

    If it is, it counts as sealed.
    """
    folders = {folder for folder in (verifier.ref.folder, verifier.project and verifier.project.reports) if folder}
    records = []
    for folder in folders:
        records += records_in(folder)
        records += [run.path for run in verifier.cache.history(folder)]
    sealed = {record: identity for record in records if (identity := sealed_identity(record.parent))}
    original = next((record for record, identity in sealed.items() if identity == verifier.record.identity), None)
    if original is None:
        # The content may be the same under another digest: promotion writes the record out again, and 1 can become 1.0.
        for path, identity in sealed.items():
            copy = verifier.cache.record_if_readable(path) if verifier.cache.scorecard(path) == verifier.card else None
            if copy and copy.identity == identity and _same_record(copy, verifier.record):
                original = path
                break
    if original:
        message = f"a copy of the sealed run {original.parent.name}"
        verifier.add("seal", "ok", message, None, sealed[original], verifier.record.identity)
    else:
        verifier.add_missing_history("seal", f"there is no {MANIFEST}, and no sealed run of which this is a copy")


def _check_scorecard_file(verifier: Verifier, finished: bool) -> None:
    """Checks that scorecard.json equals the record's scorecard. A difference contradicts only a finished write."""
    try:
        same = _same_json(read_json(verifier.ref.path.with_name(SCORECARD)), verifier.record.fields["scorecard"])
    except InputError as error:
        verifier.add("scorecard_file", "unconfirmed", str(error))
        return
    if same:
        verifier.add("scorecard_file", "ok", f"{SCORECARD} equals the record's scorecard")
    elif finished:
        verifier.add("scorecard_file", "contradicted", f"{SCORECARD} differs from the record's scorecard")
    else:
        message = f"{SCORECARD} differs from the record's scorecard; without a seal it may be left from another run"
        verifier.add("scorecard_file", "unconfirmed", message)


def _same_json(a: Any, b: Any) -> bool:
    """Whether two values are equal as parsed JSON, where NaN equals itself and 1 equals 1.0."""
    return bool(a == b) or _with_constants_as_text(a) == _with_constants_as_text(b)


def _with_constants_as_text(value: Any) -> Any:
    """Returns a JSON value with NaN and the infinities as text, so that NaN equals itself."""
    return round_trip(value, parse_constant=str)


def _same_record(a: Record, b: Record) -> bool:
    """Whether two records have the same content, however their numbers are written."""

    def same_column(x: Column, y: Column) -> bool:
        return np.array_equal(x.codes, y.codes) and x.values == y.values

    def calls(copy: Record) -> dict[str, Any]:
        return {ref: call.fields for ref, call in (copy.evidence or {}).items()}

    def same_packed_column(x: Column, y: Column) -> bool:
        code_pairs = set(zip(x.codes.tolist(), y.codes.tolist(), strict=True))
        return all(_same_json(unpack(x.values[i]), unpack(y.values[j])) for i, j in code_pairs)

    plain_columns = ("metric", "status", "validity", "example", "unit", "version")
    return (
        _same_json(a.fields, b.fields)
        and np.array_equal(a.scores.value, b.scores.value, equal_nan=True)
        and all(same_column(getattr(a.scores, name), getattr(b.scores, name)) for name in plain_columns)
        and same_packed_column(a.scores.rest, b.scores.rest)
        and _same_json(calls(a), calls(b))
    )
