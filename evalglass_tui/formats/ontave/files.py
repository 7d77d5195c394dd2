"""The files exported beside a report. Each is checked against a digest before any claim rests on it."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import entries, exists, is_inside
from evalglass_tui.files.reading import read_json, validate
from evalglass_tui.formats.ontave.base import canonical_bytes, digest
from evalglass_tui.formats.ontave.definition import Definition, strays
from evalglass_tui.formats.ontave.evaluation import Report, SideName
from evalglass_tui.formats.ontave.evidence import Evidence, join_excerpts
from evalglass_tui.formats.ontave.finding import SUITE
from evalglass_tui.formats.ontave.suite import SUITE_BYTES, Suite
from evalglass_tui.model.checks import Check, CheckStatus
from evalglass_tui.wording import first_few

T = TypeVar("T")
_HOW_TO_EXPORT = {
    "suite": "save the object that was given to evaluations.registerSuite",
    "parent": "save the parent's {hash, definition}",
    "candidate": "save what ontology.diff gives for the proposal, with its definition",
    "contract": "export it with contracts.pull",
    "evidence": "export it with evidence.get",
}
_NO_CANONICAL_FORM = "holds NaN or half a surrogate pair, so it has no canonical form"


@dataclass(frozen=True)
class CheckedFile(Generic[T]):
    """A file's content, and why it cannot be relied on, if it cannot."""

    content: T | None
    """What the file holds, or None if it is unusable. If there is a doubt, it may be shown but confirms nothing."""
    doubt: str = ""


def digest_check(check: str, subject: str | None, stored: str | None, value: Any, what: str) -> Check:
    """Returns a check that a value gives the digest that is stored together with it."""
    actual = digest(value)
    if actual is None:
        return Check(check, "unconfirmed", f"{what} {_NO_CANONICAL_FORM}", subject, stored)
    if actual == stored:
        return Check(check, "ok", f"{what} gives the stored digest", subject, stored, actual)
    return Check(check, "contradicted", f"{what} does not give the stored digest", subject, stored, actual)


@dataclass
class TrialFiles:
    """Reads the files in a trial's folder, and adds the checks of each to `checks`.

    The wrong file leaves claims unconfirmed. A file whose content does not give its own hash is contradicted.
    """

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

    def _add_check(
        self, kind: str, subject: str | None, status: CheckStatus, message: str, *digests: str | None
    ) -> str:
        """Adds a check, and returns the doubt that it leaves: its message, or "" if it is ok."""
        self.checks.append(Check(kind, status, message, subject, *digests))
        return "" if status == "ok" else message

    def _unusable(self, kind: str, subject: str | None, error: InputError) -> CheckedFile[Any]:
        """Adds an unconfirmed check that says why a file cannot be used, and returns the file with no content."""
        message = str(error).removeprefix(f"{self.folder}/")
        return CheckedFile(None, self._add_check(kind, subject, "unconfirmed", message))

    def suite(self) -> tuple[CheckedFile[Suite], Any]:
        """Returns the checked suite and its raw JSON, which is None unless this is the suite that ran."""
        try:
            data = self._read("suite", SUITE)
        except InputError as error:
            return self._unusable("suite", None, error), None
        stored = self.report.suite_hash
        actual = digest(data)
        if stored != actual:
            why = _NO_CANONICAL_FORM if actual is None else "is not the suite that ran: its digest differs"
            doubt = self._add_check("suite", None, "unconfirmed", f"{SUITE} {why}", stored, actual)
            return CheckedFile(None, doubt), None
        self._add_check("suite", None, "ok", f"{SUITE} is the suite that ran", stored, actual)
        try:
            if len(canonical_bytes(data) or b"") > SUITE_BYTES:
                raise InputError(Path(SUITE), "larger than 1 MiB")
            suite = validate(Suite, data, Path(SUITE))
        except InputError as error:
            # Ontave may allow keys in expected relationships and observations that are not known here.
            may_be_allowed = error.cause == "an unknown key" and (
                ".relationships[" in error.place or ".observations[" in error.place
            )
            status: CheckStatus = "unconfirmed" if may_be_allowed else "contradicted"
            doubt = self._add_check("suite_schema", None, status, f"no valid suite: {error}")
            return CheckedFile(None, doubt), data
        self._add_check("suite_schema", None, "ok", "the suite has no unknown key, and is within its bounds")
        return CheckedFile(suite), data

    def _read_definition(self, kind: str, name: str) -> tuple[dict[str, Any], Definition]:
        """Returns a file's object and the definition in it. A bare definition is wrapped in such an object."""
        data = self._read(kind, name)
        export = data if isinstance(data, dict) and "definition" in data else {"definition": data}
        return export, validate(Definition, export["definition"], self.folder / name)

    def definition(self, side: SideName) -> CheckedFile[Definition]:
        """Reads one side's definition, and checks it against the report's hash for that side."""
        name = f"{side}.json"
        stored = self.report.parent_hash if side == "parent" else self.report.candidate_hash
        try:
            export, definition = self._read_definition(side, name)
        except InputError as error:
            return self._unusable(side, None, error)
        file_hash = export.get("hash")
        covered = export["definition"] if side == "parent" else _proposal_in(export)
        # If what the hash covers was not saved, the file's own hash is all that can be compared.
        actual = file_hash if covered is None else digest(covered)
        if actual == stored and file_hash in (None, stored):
            holds = "has the report's hash; none covers its content" if covered is None else "gives the report's digest"
            self._add_check(side, None, "ok", f"{name} {holds}", stored, actual)
            return CheckedFile(definition)
        if covered is None and file_hash is None:
            message = f"{name} has no hash to tie it to the report; {_HOW_TO_EXPORT[side]}"
            return CheckedFile(definition, self._add_check(side, None, "unconfirmed", message, stored))
        if actual and stored in (file_hash, actual):
            doubt = self._add_check(side, None, "contradicted", f"{name} does not give its own hash", stored, actual)
        else:
            doubt = self._add_check(side, None, "unconfirmed", f"{name} is not the {side} that ran", stored, actual)
        return CheckedFile(None, doubt)

    def check_extension(self, parent: CheckedFile[Definition], candidate: CheckedFile[Definition]) -> str:
        """Checks that the candidate's definition, which no hash covers, is its parent's extended by its patch.

        It returns the doubt that this leaves about the candidate. A patch of an unknown shape is passed over.
        """
        if parent.content is None or candidate.content is None or parent.doubt or candidate.doubt:
            return ""
        try:
            export, _ = self._read_definition("candidate", "candidate.json")
            patch = (_proposal_in(export) or {}).get("patch")
            if not (isinstance(patch, dict) and patch.keys() <= Definition.model_fields.keys()):
                return ""
            additions = validate(Definition, {"concepts": []} | patch, self.folder)
        except InputError:
            return ""
        if export["parent_hash"] != self.report.parent_hash:
            return ""
        if faults := list(strays(parent.content, additions, candidate.content)):
            message = f"the definition in candidate.json is not the parent's with the patch: {first_few(faults)}"
            return self._add_check("patch", None, "contradicted", message)
        return self._add_check("patch", None, "ok", "the candidate's definition is the parent's, extended by the patch")

    def contract(self, task: str, contract_id: str) -> CheckedFile[Definition]:
        """Reads a task's contract, and checks it against the hash in its own file."""
        name = f"contracts/{contract_id}.json"
        try:
            export, definition = self._read_definition("contract", name)
            if export.get("id") != contract_id or "hash" not in export:
                raise InputError(self.folder / name, f"lacks this contract's id and hash; {_HOW_TO_EXPORT['contract']}")
        except InputError as error:
            return self._unusable("contract", task, error)
        check = digest_check("contract", task, export["hash"], export["definition"], "the contract")
        self.checks.append(check)
        return CheckedFile(definition) if check.status == "ok" else CheckedFile(None, check.message)

    def evidence(self, task: str, evidence_id: str, stored: str | None) -> CheckedFile[Evidence]:
        """Reads a task's evidence, and checks it against `stored`, the report's digest for it."""
        name = f"evidence/{evidence_id}.json"
        try:
            evidence, missing_from = join_excerpts(self._excerpts(name, evidence_id))
        except InputError as error:
            return self._unusable("evidence", task, error)
        if missing_from is not None:
            message = f"{name} is only an excerpt; export the rest with evidence.get, from byte {missing_from:,}"
            return CheckedFile(evidence, self._add_check("evidence", task, "unconfirmed", message, stored))
        actual = evidence.digest
        if actual == stored:
            self._add_check("evidence", task, "ok", "it is what both sides read", stored, actual)
            return CheckedFile(evidence)
        if actual and evidence.envelope_hash == stored:
            message = f"{name} does not give its own hash"
            return CheckedFile(None, self._add_check("evidence", task, "contradicted", message, stored, actual))
        message = f"{name} is not the evidence that was read"
        return CheckedFile(None, self._add_check("evidence", task, "unconfirmed", message, stored, actual))

    def _excerpts(self, name: str, evidence_id: str) -> list[Evidence]:
        """Returns the excerpts in the file that is named after the evidence, and those with its id in any other."""
        path = self.folder / name
        excerpts = [
            (file, data) for file, data in self._saved_excerpts if file != path and data.get("id") == evidence_id
        ]
        if exists(path) or not excerpts:
            excerpts += [(path, data) for data in _one_or_several(self._read("evidence", name))]
        return [validate(Evidence, data, file) for file, data in excerpts]

    @cached_property
    def _saved_excerpts(self) -> list[tuple[Path, dict[str, Any]]]:
        """Every object in the readable JSON files of the evidence folder, each with its file."""
        excerpts = []
        for file in entries(self.folder / "evidence"):
            with suppress(InputError):
                in_file = _one_or_several(self._read("evidence", f"evidence/{file.name}"))
                excerpts += [(file, data) for data in in_file if file.suffix == ".json" and isinstance(data, dict)]
        return excerpts


def _one_or_several(data: Any) -> list[Any]:
    return data if isinstance(data, list) and data else [data]


def _proposal_in(candidate: dict[str, Any]) -> dict[str, Any] | None:
    """Returns the proposal that a candidate's hash is the digest of, or None if not all of it was saved."""
    observations = candidate.get("observations")
    if not (candidate.keys() >= {"parent_hash", "patch", "generation"} and isinstance(observations, list)):
        return None
    return {
        "parent": candidate["parent_hash"],
        "patch": candidate["patch"],
        "observations": sorted(observations, key=str),
        "generation": candidate["generation"],
    }
