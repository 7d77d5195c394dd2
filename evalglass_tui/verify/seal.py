"""The seal, and the copy of the scorecard beside the record."""

import json
from typing import Any

import numpy as np

from evalglass_tui.errors import InputError
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Column, unpack
from evalglass_tui.store.files import exists, is_inside, read_json
from evalglass_tui.store.history import latest_in
from evalglass_tui.store.layout import MANIFEST, MARKER, RECORD, SCORECARD
from evalglass_tui.store.seal import Seal, file_digest, read_seal, sealed_identity
from evalglass_tui.verify.case import Case


def check_seal(case: Case) -> None:
    path = case.location.path
    if path.name != RECORD or not exists(path.with_name(MANIFEST)):
        _check_copy(case)
        finished = False
    else:
        finished = _check_folder(case)
    if path.name == RECORD and exists(path.with_name(SCORECARD)):
        _check_scorecard_file(case, finished)


def _check_folder(case: Case) -> bool:
    """Returns whether the producer finished writing."""
    try:
        seal = read_seal(case.location.path.parent)
    except InputError as error:
        case.add("seal", "unconfirmed", f"the seal cannot be read: {error}")
        return False
    if seal.marker is None:
        case.add(
            "seal", "unconfirmed", f"{MARKER} is missing: the write is unfinished, so the files may be of two runs"
        )
        return False
    if not seal.is_whole:
        message = f"{MANIFEST} has changed since {MARKER} was written"
        case.add("seal", "contradicted", message, None, seal.marker, seal.manifest_digest)
    elif uncovered := [name for name in (RECORD, SCORECARD) if name not in (seal.files or {})]:
        case.add("seal", "unconfirmed", f"{MANIFEST} does not cover {' or '.join(uncovered)}")
    _check_files(case, seal)
    return True


def _check_files(case: Case, seal: Seal) -> None:
    folder = case.location.path.parent
    for name, stored in (seal.files or {}).items():
        try:
            if name != RECORD and not is_inside(folder / name, folder):
                raise InputError(folder / name, "lies outside the run's folder, so it is not read")
            actual = case.run.identity if name == RECORD else file_digest(folder / name)
        except InputError as error:
            case.add("seal", "unconfirmed", f"a sealed file cannot be checked: {error}", None, stored)
            continue
        if actual == stored:
            case.add("seal", "ok", f"{name} is as it was sealed", None, stored, actual)
        else:
            case.add("seal", "contradicted", f"{name} has changed since it was sealed", None, stored, actual)


def _check_copy(case: Case) -> None:
    """A baseline has no seal of its own, but counts as sealed if it is a copy of a run that is."""
    folders = {folder for folder in (case.location.reports, case.project and case.project.reports) if folder}
    records = [
        path for folder in folders for path in (*latest_in(folder), *(r.path for r in case.shelf.series(folder)))
    ]
    sealed = {record: identity for record in records if (identity := sealed_identity(record.parent))}
    original = next((record for record, identity in sealed.items() if identity == case.run.identity), None)
    for record, identity in sealed.items() if original is None else ():
        # Promotion writes the record out again, and 1 can become 1.0.
        run = case.shelf.run_if_readable(record) if case.shelf.scorecard(record) == case.card else None
        if run and run.identity == identity and _same_run(run, case.run):
            original = record
            break
    if original:
        case.add(
            "seal", "ok", f"a copy of the sealed run {original.parent.name}", None, sealed[original], case.run.identity
        )
    else:
        case.add("seal", "unconfirmed", f"there is no {MANIFEST}, and no sealed run of which this is a copy")


def _check_scorecard_file(case: Case, finished: bool) -> None:
    try:
        same = _same(read_json(case.location.path.with_name(SCORECARD)), case.run.fields["scorecard"])
    except InputError as error:
        case.add("scorecard_file", "unconfirmed", str(error))
        return
    if same:
        case.add("scorecard_file", "ok", f"{SCORECARD} equals the record's scorecard")
    elif finished:
        case.add("scorecard_file", "contradicted", f"{SCORECARD} differs from the record's scorecard")
    else:
        message = f"{SCORECARD} differs from the record's scorecard; without a seal it may be left from another run"
        case.add("scorecard_file", "unconfirmed", message)


def _same(a: Any, b: Any) -> bool:
    """Equal as parsed JSON, where NaN equals itself and 1 equals 1.0."""
    return bool(a == b) or _comparable(a) == _comparable(b)


def _comparable(value: Any) -> Any:
    return json.loads(json.dumps(value), parse_constant=str)


def _same_run(a: Run, b: Run) -> bool:
    def same_column(x: Column, y: Column) -> bool:
        return np.array_equal(x.codes, y.codes) and x.values == y.values

    def calls(run: Run) -> dict[str, Any]:
        return {ref: call.fields for ref, call in run.evidence.calls.items()} if run.evidence else {}

    x, y = a.scores, b.scores
    return (
        _same(a.fields, b.fields)
        and np.array_equal(x.value, y.value, equal_nan=True)
        and all(
            same_column(getattr(x, c), getattr(y, c))
            for c in ("metric", "status", "validity", "example", "unit", "version")
        )
        and all(
            _same(unpack(x.rest.values[i]), unpack(y.rest.values[j]))
            for i, j in set(zip(x.rest.codes.tolist(), y.rest.codes.tolist(), strict=True))
        )
        and _same(calls(a), calls(b))
    )
