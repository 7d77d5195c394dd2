"""The files beside a report, each tied to it by a digest before anything rests on it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import entries, exists, is_inside
from evalglass_tui.files.reading import read_json, validate
from evalglass_tui.formats.ontave.base import canonical, digest
from evalglass_tui.formats.ontave.definition import Definition
from evalglass_tui.formats.ontave.evaluation import Report, SideName
from evalglass_tui.formats.ontave.evidence import Evidence, joined
from evalglass_tui.formats.ontave.finding import SUITE
from evalglass_tui.formats.ontave.suite import SUITE_BYTES, Suite
from evalglass_tui.model.checks import Check, CheckStatus

T = TypeVar("T")
_HOW_TO_EXPORT = {
    "suite": "save the object that was given to evaluations.registerSuite",
    "parent": "save the parent's {hash, definition}",
    "candidate": "save what ontology.diff gives for the proposal, with its definition",
    "contract": "export it with contracts.pull",
    "evidence": "export it with evidence.get",
}
_UNWRITABLE = "holds NaN or half a surrogate pair, so it has no canonical form"


@dataclass(frozen=True)
class CheckedFile(Generic[T]):
    content: T | None
    """With a doubt, it is only for show."""
    doubt: str = ""


def digest_check(check: str, subject: str | None, stored: str | None, value: Any, what: str) -> Check:
    """For a digest that is stored together with what it covers."""
    actual = digest(value)
    if actual is None:
        return Check(check, "unconfirmed", f"{what} {_UNWRITABLE}", subject, stored)
    if actual == stored:
        return Check(check, "ok", f"{what} gives the stored digest", subject, stored, actual)
    return Check(check, "contradicted", f"{what} does not give the stored digest", subject, stored, actual)


@dataclass
class TrialFiles:
    """The wrong file leaves claims unconfirmed. A file whose content does not give its own hash is contradicted."""

    folder: Path
    report: Report
    checks: list[Check] = field(default_factory=list)

    def _read(self, kind: str, name: str) -> Any:
        path = self.folder / name
        if not exists(path):
            raise InputError(path, f"missing; {_HOW_TO_EXPORT[kind]}")
        if not is_inside(path, self.folder):
            raise InputError(path, "leads outside the trial's folder, so it is not read")
        return read_json(path)

    def _settle(self, kind: str, subject: str | None, status: CheckStatus, message: str, *digests: str | None) -> str:
        """Returns the doubt."""
        self.checks.append(Check(kind, status, message, subject, *digests))
        return "" if status == "ok" else message

    def _unusable(self, kind: str, subject: str | None, error: InputError) -> CheckedFile[Any]:
        return CheckedFile(None, self._settle(kind, subject, "unconfirmed", str(error).removeprefix(f"{self.folder}/")))

    def suite(self) -> tuple[CheckedFile[Suite], Any]:
        """Also the suite as it was parsed, if it is the one that ran."""
        try:
            data = self._read("suite", SUITE)
        except InputError as error:
            return self._unusable("suite", None, error), None
        digests = self.report.suite_hash, digest(data)
        if digests[0] != digests[1]:
            why = _UNWRITABLE if digests[1] is None else "is not the suite that ran: its digest differs"
            return CheckedFile(None, self._settle("suite", None, "unconfirmed", f"{SUITE} {why}", *digests)), None
        self._settle("suite", None, "ok", f"{SUITE} is the suite that ran", *digests)
        try:
            if len(canonical(data) or b"") > SUITE_BYTES:
                raise InputError(Path(SUITE), "larger than 1 MiB")
            suite = validate(Suite, data, Path(SUITE))
        except InputError as error:
            # These two may have keys that are not known here.
            unsure = error.cause == "an unknown key" and (
                ".relationships[" in error.place or ".observations[" in error.place
            )
            status: CheckStatus = "unconfirmed" if unsure else "contradicted"
            return CheckedFile(None, self._settle("suite_schema", None, status, f"no valid suite: {error}")), data
        self._settle("suite_schema", None, "ok", "the suite has no unknown key, and is within its bounds")
        return CheckedFile(suite), data

    def _definition_in(self, kind: str, name: str) -> tuple[dict[str, Any], Definition]:
        data = self._read(kind, name)
        holder = data if isinstance(data, dict) and "definition" in data else {"definition": data}
        return holder, validate(Definition, holder["definition"], self.folder / name)

    def definition(self, side: SideName) -> CheckedFile[Definition]:
        name = f"{side}.json"
        stored = self.report.parent_hash if side == "parent" else self.report.candidate_hash
        try:
            holder, definition = self._definition_in(side, name)
        except InputError as error:
            return self._unusable(side, None, error)
        named = holder.get("hash")
        covered = holder["definition"] if side == "parent" else _proposal_in(holder)
        found = named if covered is None else digest(covered)
        if found == stored and named in (None, stored):
            holds = "has the report's hash; none covers its content" if covered is None else "gives the report's digest"
            return CheckedFile(definition, self._settle(side, None, "ok", f"{name} {holds}", stored, found))
        if covered is None and named is None:
            message = f"{name} has no hash to tie it to the report; {_HOW_TO_EXPORT[side]}"
            return CheckedFile(definition, self._settle(side, None, "unconfirmed", message, stored))
        if found and stored in (named, found):
            return CheckedFile(
                None, self._settle(side, None, "contradicted", f"{name} does not give its own hash", stored, found)
            )
        return CheckedFile(
            None, self._settle(side, None, "unconfirmed", f"{name} is not the {side} that ran", stored, found)
        )

    def contract(self, task: str, contract_id: str) -> CheckedFile[Definition]:
        name = f"contracts/{contract_id}.json"
        try:
            holder, definition = self._definition_in("contract", name)
            if holder.get("id") != contract_id or "hash" not in holder:
                raise InputError(self.folder / name, f"lacks this contract's id and hash; {_HOW_TO_EXPORT['contract']}")
        except InputError as error:
            return self._unusable("contract", task, error)
        check = digest_check("contract", task, holder["hash"], holder["definition"], "the contract")
        self.checks.append(check)
        return CheckedFile(definition) if check.status == "ok" else CheckedFile(None, check.message)

    def evidence(self, task: str, evidence_id: str, stored: str | None) -> CheckedFile[Evidence]:
        name = f"evidence/{evidence_id}.json"
        try:
            evidence, missing_from = joined(self._excerpts(name, evidence_id))
        except InputError as error:
            return self._unusable("evidence", task, error)
        if missing_from is not None:
            message = f"{name} is only an excerpt; export the rest with evidence.get, from byte {missing_from:,}"
            return CheckedFile(evidence, self._settle("evidence", task, "unconfirmed", message, stored))
        digests = stored, evidence.digest
        if evidence.digest == stored:
            return CheckedFile(evidence, self._settle("evidence", task, "ok", "it is what both sides read", *digests))
        if evidence.digest and evidence.envelope_hash == stored:
            return CheckedFile(
                None, self._settle("evidence", task, "contradicted", f"{name} does not give its own hash", *digests)
            )
        return CheckedFile(
            None, self._settle("evidence", task, "unconfirmed", f"{name} is not the evidence that was read", *digests)
        )

    def _excerpts(self, name: str, evidence_id: str) -> list[Evidence]:
        """Those in the file that is named after the evidence, and those with its id in any other."""
        path = self.folder / name
        found = [(file, data) for file, data in self._saved_excerpts if file != path and data.get("id") == evidence_id]
        if exists(path) or not found:
            found += [(path, data) for data in _one_or_several(self._read("evidence", name))]
        return [validate(Evidence, data, file) for file, data in found]

    @cached_property
    def _saved_excerpts(self) -> list[tuple[Path, dict[str, Any]]]:
        found = []
        for file in entries(self.folder / "evidence"):
            with suppress(InputError):
                listed = _one_or_several(self._read("evidence", f"evidence/{file.name}"))
                found += [(file, data) for data in listed if file.suffix == ".json" and isinstance(data, dict)]
        return found


def _one_or_several(data: Any) -> list[Any]:
    return data if isinstance(data, list) and data else [data]


def _proposal_in(candidate: dict[str, Any]) -> dict[str, Any] | None:
    """What a candidate's hash is the digest of, if all of that was saved."""
    observations = candidate.get("observations")
    if not (candidate.keys() >= {"parent_hash", "patch", "generation"} and isinstance(observations, list)):
        return None
    return {
        "parent": candidate["parent_hash"],
        "patch": candidate["patch"],
        "observations": sorted(observations, key=str),
        "generation": candidate["generation"],
    }
