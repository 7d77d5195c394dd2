"""Rescoring and verifying Ontave trials."""

import copy
import json
import shutil

import pytest
import trials
from damage_trials import BRANCH, CANDIDATE, EVIDENCE, LISTING, PARENT, suite, traces

from evalglass_tui.formats.ontave.base import canonical_bytes
from evalglass_tui.formats.ontave.definition import Definition, incompatibilities
from evalglass_tui.formats.ontave.review import suite_changes
from tests.support.trials import SHOP, abort, edit, forge, item, load, messages, one_task, sample_trials, want

TEXT = "A red cup and a red jug weigh 12.50 kg, cost 100 EUR, and are worn."


ORDER = {"lines": [{"note": "red cup"}, {"note": "red jug", "a/b": "12.5"}]}


JUG = "/lines/1/note"


NINE = "2026-10-01T09:00:00Z"


def euros(amount, currency="EUR"):
    return {"amount": amount, "currency": currency}


def cited(value, quote, **more):
    return {"value": value, "quote": quote} | more


@pytest.fixture
def passing(root):
    return sample_trials(root) / "revised-suite"


def test_canonical_json_is_that_of_the_rfc():
    # RFC 8785, section 3.2.2 and appendix B.
    assert (
        canonical_bytes([333333333.33333329, 1e30, 4.50, 2e-3, 10**21]) == b"[333333333.3333333,1e+30,4.5,0.002,1e+21]"
    )
    assert canonical_bytes(float("nan")) is canonical_bytes("\ud83d") is None


# evidence, expectation, the proposed field, and why it does not match
FIELDS = [
    (TEXT, want("weight", "12.5"), cited("12.50", "12.50"), ""),
    (TEXT, want("weight", "12"), cited("12.00", "12.50"), ""),
    (TEXT, want("weight", "10"), cited("100", "100"), 'the value is "100", not "10"'),
    (TEXT, want("label", "12.5"), cited("12.50", "12.50"), "the value is"),
    (TEXT, want("price", euros("100.0")), cited(euros("100"), "100 EUR"), ""),
    (TEXT, want("price", euros("100")), cited(euros("100", "eur"), "100 EUR"), "the currency is eur, not EUR"),
    (TEXT, want("due", None), cited(None, "worn"), ""),
    (TEXT, want("label", "mug", equivalentValues=["cup"]), cited("cup", "cup"), ""),
    (TEXT, want("label", "mug", equivalentValues=["Cup"]), cited("cup", "cup"), "the value is"),
    (TEXT, want("state", "worn"), cited("worn", "worn", verification="confirmed"), 'verification is "confirmed"'),
    (TEXT, want("state", "worn", entityName="jug"), cited("worn", "worn"), 'the entity is "m", not "jug"'),
    (TEXT, want("label", "red", quote="red", occurrence=1), cited("red", "red jug"), ""),
    (TEXT, want("label", "red", quote="red", occurrence=1), cited("red", "red", occurrence=1), ""),
    (TEXT, want("label", "red", quote="red", occurrence=1), cited("red", "red cup"), "at occurrence 1"),
    (TEXT, want("weight", "0"), cited("-0.00", "12.50"), ""),
    (TEXT, want("at", NINE), cited(NINE, "worn"), ""),
    (TEXT, want("note", "cup"), cited("cup", "cup"), ""),  # its `values` do not list "cup", but it is no enum
    (TEXT, want("label", "red", quote="red"), cited("red", "red cup and a red jug"), "occurs 2 times"),
    (TEXT, want("label", "red", occurrence=1), cited("red", "red", occurrence=0), "the occurrence is 0, not 1"),
    (TEXT, want("label", "cup", occurrence=0), cited("cup", "cup"), ""),
    ("aaa", want("label", "a", quote="a", occurrence=2), cited("a", "aa", occurrence=1), ""),
    (ORDER, want("label", "red jug", quote="jug"), cited("red jug", "red", occurrence=1, path=JUG), "does not cover"),
    (ORDER, want("label", "red jug", quote="jug", path=JUG), cited("red jug", '"red jug"', path=JUG), ""),
    (ORDER, want("label", "red cup", path=JUG), cited("red cup", "cup", path="/lines/0/note"), "the path is"),
    (ORDER, want("weight", "12.5"), cited("12.5", "12.5", path="/lines/1/a~1b"), ""),
]


@pytest.mark.parametrize(("evidence", "expected", "given", "reason"), FIELDS)
def test_a_field_matches_or_says_why_not(root, evidence, expected, given, reason):
    arguments = root, evidence, {"expected": [expected]}, {"entities": [item(**{expected["fieldId"]: given})]}
    trial = one_task(*arguments, fields=(int(not reason), 1, 1))
    first = trial.tasks[0].sides[1].lists["fields"].matches[0]
    assert trial.status == "verified"
    assert first.state == ("missed" if reason else "matched")
    assert reason in first.reason
    assert one_task(*arguments, fields=(int(bool(reason)), 1, 1)).status == "contradicted"


@pytest.mark.parametrize(
    ("evidence", "fields", "status", "message"),
    [
        (TEXT, {"label": cited("red", "red")}, "contradicted", "occurs 2 times"),
        (TEXT, {"label": cited("red", "red", occurrence=2)}, "contradicted", "has no occurrence 2"),
        (TEXT, {"label": cited("red", "Red cup")}, "contradicted", "is not in the evidence"),
        ("aaa", {"label": cited("a", "aa")}, "contradicted", "occurs 2 times"),
        (ORDER, {"label": cited("red cup", "jug", path="/lines/0/note")}, "contradicted", "outside the value at"),
        (ORDER, {"label": cited("red jug", '"note":"red jug"', path=JUG)}, "contradicted", "outside the value at"),
        (ORDER, {"label": cited("red jug", "red", path=JUG)}, "contradicted", "occurs 2 times"),
        (ORDER, {"label": cited("blue jug", "jug", path=JUG)}, "contradicted", 'value at /lines/1/note is "red jug"'),
        (ORDER, {"label": cited("red jug", "jug")}, "contradicted", "has no path"),
        (ORDER, {"label": cited("x", "jug", path="/lines/2")}, "contradicted", "no JSON Pointer to a value"),
        (ORDER, {"label": cited("x", "jug", path="$.lines[1]")}, "contradicted", "no JSON Pointer to a value"),
        (TEXT, {"label": cited("cup", "cup", path="/0")}, "contradicted", "only JSON evidence"),
        (TEXT, {"label": cited("cup", "cup", confidence=1)}, "contradicted", "an unknown key"),
        (TEXT, {"size": cited(12, "12")}, "contradicted", "a type that Ontave does not have, number"),
        (TEXT, {"at": cited("soon", "worn")}, "contradicted", "does not fit its type, timestamp"),
        (TEXT, {"weight": cited(12.5, "12.50")}, "contradicted", "does not fit its type, decimal"),
        (TEXT, {"due": cited("2027-02-30", "worn")}, "contradicted", "does not fit its type, date"),
        (TEXT, {"state": cited("broken", "worn")}, "contradicted", "does not fit"),
        (TEXT, {"label": cited(None, "worn")}, "contradicted", "does not fit"),
        (TEXT, {"colour": cited("red", "cup")}, "contradicted", "item.colour is not defined"),
    ],
)
def test_an_output_that_ontave_would_have_refused(root, evidence, fields, status, message):
    trial = one_task(root, evidence, {}, {"entities": [item(**fields)]}, fields=(0, 1, 0))
    assert trial.status == status
    assert message in messages(trial)


def test_a_date_is_never_relaxed(root):
    task = {"expected": [want("due", "2027-01-02", equivalentValues=["2027-02-01"])]}
    output = {"entities": [item(due=("2027-02-01", "worn"))]}
    statuses = [one_task(root, TEXT, task, output, fields=(correct, 1, 1)).status for correct in (0, 1)]
    assert statuses == ["unconfirmed", "contradicted"]


def test_without_the_definition_the_lengths_of_the_lists_are_still_checked(root):
    one_task(
        root, TEXT, {"expected": [want("label", "a")] * 2}, {"entities": [item(label=("a", "cup"))]}, fields=(2, 2, 2)
    )
    (root / "candidate.json").unlink()
    assert "fields proposed is stored as 2 but recomputes to 1" in messages(load(root))


def test_matching_is_greedy_and_one_to_one(root):
    # The first expectation takes "cup", which the second needed; the best matching would give two.
    task = {"expected": [want("label", "jug", equivalentValues=["cup"]), want("label", "cup")]}
    output = {"entities": [item("a", label=("cup", "cup")), item("b", label=("jug", "jug"))]}
    trial = one_task(root, TEXT, task, output, fields=(1, 2, 2))
    assert trial.status == "verified"
    assert [m.state for m in trial.tasks[0].sides[1].lists["fields"].matches] == ["matched", "missed", "extra"]


@pytest.mark.parametrize(
    ("given", "correct"),
    [
        ({"existingId": "x1", "identifiers": [["shop", "sku", "7"], ["maker", "serial", "7"]]}, 1),
        ({"existingId": "x1", "identifiers": [["shop", "sku", "7"], ["shop", "sku", "7"]]}, 0),
        ({"existingId": "x1", "identifiers": [["shop", "sku", "7"]]}, 0),
        ({"identifiers": [["shop", "sku", "7"], ["maker", "serial", "7"]]}, 0),
    ],
)
def test_identities(root, given, correct):
    def spelt(listed):
        return {"identifiers": [dict(zip(("authority", "kind", "value"), entry, strict=True)) for entry in listed]}

    wanted = {"conceptId": "item", "name": "m", "existingId": "x1"} | spelt(
        [["maker", "serial", "7"], ["shop", "sku", "7"]]
    )
    output = {"entities": [item() | given | spelt(given["identifiers"])]}
    trial = one_task(root, TEXT, {"identities": [wanted]}, output, identities=(correct, 1, 1))
    assert (trial.status, trial.verdict) == ("verified", "pass" if correct else "fail")


@pytest.mark.parametrize(("ends", "quote", "correct"), [("ab", "cup and", 1), ("ba", "cup and", 0), ("ab", "cup", 0)])
def test_a_relationship_counts_equivalents_but_not_a_shorter_quote(root, ends, quote, correct):
    source, target = {"conceptId": "item", "fields": {"label": "mug"}}, {"conceptId": "item", "name": "b"}
    task = {
        "expected": [want("label", "mug", equivalentValues=["cup"])],
        "relationships": [{"relationId": "holds", "source": source, "target": target, "quote": "cup and"}],
    }
    link = {"relationId": "holds", "source": ends[0], "target": ends[1], "quote": quote}
    output = {"entities": [item("a", label=("cup", "cup")), item("b")], "relationships": [link]}
    assert one_task(root, TEXT, task, output, fields=(1, 1, 1), relationships=(correct, 1, 1)).status == "verified"


@pytest.mark.parametrize(("listed_for", "correct"), [("a", 1), ("b", 0)])
def test_an_end_takes_the_equivalents_of_the_first_such_expectation(root, listed_for, correct):
    expected = [want("label", "mug", entityName=name) for name in "ab"]
    expected["ab".index(listed_for)]["equivalentValues"] = ["cup"]
    ends = {"source": {"conceptId": "item"}, "target": {"conceptId": "item", "fields": {"label": "mug"}}}
    task = {"expected": expected, "relationships": [{"relationId": "holds", "quote": "cup"} | ends]}
    link = {"relationId": "holds", "source": "a", "target": "b", "quote": "cup"}
    output = {"entities": [item("a"), item("b", label=("cup", "cup"))], "relationships": [link]}
    trial = one_task(root, TEXT, task, output, fields=(1 - correct, 1, 2), relationships=(correct, 1, 1))
    assert trial.status == "verified"


def test_a_proposal_with_no_occurrence_has_the_first(root):
    seen = {"concept": "wear", "quote": "worn"}
    task = {"observations": [seen | {"occurrence": 0}]}
    assert one_task(root, TEXT, task, {"observations": [seen]}, observations=(1, 1, 1)).status == "verified"


def test_an_attestation_is_read_as_text(root):
    one_task(root, TEXT, {}, {"entities": [item(label=("cup", "cup"))]}, fields=(0, 1, 0))
    covered = {"source": "desk-notes", "kind": "attestation", "payload": TEXT, "metadata": {}, "policy": "untrusted"}
    edit(root / "evidence/e.json", lambda e: e.update(kind="attestation", envelope_hash=trials.digest(covered)))
    assert forge(root, lambda e, r: r.update(evidenceHashes=[trials.digest(covered)])).status == "verified"


@pytest.mark.parametrize("in_one_file", [True, False])
def test_evidence_in_several_excerpts(root, in_one_file):
    one_task(root, "Größe: a red cup", {}, {"entities": [item(label=("cup", "a red cup"))]}, fields=(0, 1, 0))
    whole = json.loads((root / "evidence/e.json").read_text())

    def saved(*pieces):
        shutil.rmtree(root / "evidence")
        (root / "evidence").mkdir()
        excerpts = [whole | {"payload": text, "range": {"startByte": at, "hasMore": at < 11}} for at, text in pieces]
        files = {"e": excerpts} if in_one_file else {f"e.{n}": excerpt for n, excerpt in enumerate(excerpts)}
        for name, content in files.items():
            (root / f"evidence/{name}.json").write_text(json.dumps(content))
        return load(root)

    # "Größe" is five characters and seven bytes.
    assert saved((11, "red cup"), (0, "Größe"), (7, ": a re")).status == "verified"
    assert "from byte 7" in messages(saved((0, "Größe"), (11, "red cup")))
    assert saved((0, "Größe"), (7, ": a "), (11, "tin cup")).status == "contradicted"


def test_the_candidates_hash_is_recomputed_where_its_proposal_was_saved(passing):
    patch = {"concepts": CANDIDATE["concepts"][1:], "relations": CANDIDATE["relations"]}
    parent = trials.digest(PARENT)
    proposed = trials.digest({"parent": parent, "patch": patch, "observations": ["a", "b"], "generation": None})
    saved = {"hash": proposed, "parent_hash": parent, "patch": patch, "observations": ["b", "a"], "generation": None}
    edit(passing / "candidate.json", lambda candidate: candidate.update(saved))
    assert forge(passing, lambda e, r: r.update(candidateHash=proposed)).status == "verified"
    edit(passing / "candidate.json", lambda candidate: candidate.update(patch={}))
    assert messages(load(passing)).startswith("candidate.json does not give its own hash")
    edit(passing / "candidate.json", lambda candidate: (candidate.update(patch=patch), candidate.pop("hash")))
    assert load(passing).status == "verified"


def test_an_empty_list_expects_abstention_and_an_absent_one_nothing(root):
    output = {"observations": [{"concept": "wear", "quote": "worn"}]}
    trial = one_task(root, TEXT, {"observations": []}, output, observations=(0, 1, 0))
    parent, candidate = (side.lists["observations"].metrics for side in trial.tasks[0].sides)
    assert (trial.status, trial.tasks[0].mark) == ("verified", "regressed")
    assert (parent["precision"], parent["recall"], candidate["precision"], candidate["recall"]) == (1, 1, 0, 1)
    trial = one_task(root, TEXT, {}, output)
    assert (trial.status, trial.tasks[0].mark, trial.cause) == ("verified", "kept", "no_new_capability")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"aliases": ["site", "hall"], "fields": [*BRANCH["fields"], trials.field("town")]}, None),
        ({"fields": [BRANCH["fields"][0] | {"optional": False}]}, "field branch.name differs in optional"),
        ({"aliases": []}, "concept branch differs in aliases"),
        ({"description": "A place"}, "concept branch differs in description"),
        ({"fields": [BRANCH["fields"][0] | {"optional": True}]}, "field branch.name differs in optional"),
        ({"fields": []}, "field branch.name is not there"),
    ],
)
def test_contract_compatibility(change, fault):
    own = BRANCH | {"aliases": ["site"]}
    contract, definition = (Definition.model_validate({"concepts": [one]}) for one in (own, own | change))
    assert next(incompatibilities(contract, definition), None) == fault


def test_an_incompatible_contract_regresses_and_makes_the_read_unavailable(root):
    renamed = copy.deepcopy(CANDIDATE)
    renamed["concepts"][0]["name"] = "Site"
    refused = [*traces(3)[:-1], trials.read(LISTING, "candidate", {"error": "CONTRACT_NOT_AVAILABLE"})]

    def trial(traced, outcome):
        return load(
            trials.write(root, suite(), (PARENT, renamed), EVIDENCE, traced, {"branches": (PARENT, 1, outcome)})
        )

    honest = trial(refused, 0)
    assert (honest.status, honest.tasks[0].mark, honest.tasks[3].mark) == ("verified", "regressed", "regressed")
    assert "concept branch differs in name" in messages(trial(refused, 1))
    assert "it gave an answer, although" in messages(trial(traces(3), 0))


def test_a_failing_read_cannot_be_stored_as_a_pass(root):
    wrong = trials.read(LISTING, "candidate", LISTING["expected"] | {"hasMore": 0})
    for passed, status in ((False, "verified"), (True, "contradicted")):
        traced = [*traces(3)[:-1], wrong | {"passed": passed}]
        trial = load(trials.write(root, suite(), (PARENT, CANDIDATE), EVIDENCE, traced, {"branches": (PARENT, 1, 1)}))
        assert (trial.status, trial.tasks[3].mark) == (status, "regressed")


def contracts(count):
    return [{"id": f"c{n}", "kind": "contract", "contractId": "c"} for n in range(count)]


SUITE_LIMITS = {
    "maxCalls: Input should be less than or equal to 80": lambda s: s.update(maxCalls=81),
    "two calls for each": lambda s: s.update(maxCalls=1),
    "less than or equal to 600000": lambda s: s.update(timeoutMs=600_001),
    "at most 40 items": lambda s: s["tasks"].extend(contracts(40)),
    "at least 1 item": lambda s: s.update(tasks=[]),
    "must be distinct": lambda s: s["tasks"].extend(contracts(1) * 2),
    "must be an extract task": lambda s: s.update(tasks=contracts(1)),
    "larger than 1 MiB": lambda s: s.update(name="x" * 2**20),
    "at most 100 items": lambda s: s["tasks"].append(LISTING | {"records": [{}] * 101}),
    "script: an unknown key": lambda s: s.update(script="x"),
    "hook: an unknown key": lambda s: s["tasks"][0]["expected"].append(want("label", "a", hook="x")),
    "at most 20 items": lambda s: s["tasks"][0]["expected"].append(want("label", "a", equivalentValues=["b"] * 21)),
    "only text may": lambda s: s["tasks"][0]["expected"].append(want("price", euros("1"), equivalentValues=["1"])),
}


@pytest.mark.parametrize("message", SUITE_LIMITS)
def test_each_suite_limit(root, message):
    trial = one_task(root, TEXT, {}, {}, SUITE_LIMITS[message])
    assert trial.status == "contradicted"
    assert message in messages(trial)


def test_a_suite_at_its_limits_is_valid(root):
    assert one_task(root, TEXT, {}, {}, lambda s: s.update(maxCalls=80, timeoutMs=600_000)).status == "verified"


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("suite.json", "evaluations.registerSuite"),
        ("contracts/branches.json", "contracts.pull"),
        ("evidence/note-1.json", "evidence.get"),
        ("parent.json", "definition"),
        ("candidate.json", "definition"),
    ],
)
def test_a_missing_file_is_unconfirmed_and_names_its_export(passing, name, call):
    (passing / name).unlink()
    trial = load(passing)
    assert trial.status == "unconfirmed"
    assert f"{name}: missing" in messages(trial)
    assert call in messages(trial)


@pytest.mark.parametrize(
    ("name", "change", "status"),
    [
        ("evidence/note-1.json", lambda e: e.update(payload=e["payload"][:9], range={"hasMore": True}), "unconfirmed"),
        ("evidence/note-1.json", lambda e: e.update(source="other"), "contradicted"),
        ("evidence/note-1.json", lambda e: e.update(source="other", envelope_hash="0"), "unconfirmed"),
        ("parent.json", lambda p: p["definition"].update(relations=CANDIDATE["relations"]), "contradicted"),
        ("parent.json", lambda p: (p.update(p.pop("definition")), p.pop("hash")), "verified"),
        ("parent.json", lambda p: p.update(hash="0"), "contradicted"),
        ("candidate.json", lambda c: c["definition"]["relations"][0].update(keys=[]), "verified"),
        ("candidate.json", lambda c: c.pop("hash"), "unconfirmed"),
        ("contracts/branches.json", lambda c: c["definition"].update(concepts=[]), "contradicted"),
        ("evaluation.json", lambda e: e.update(evaluationId=e.pop("id"), later_key=1), "verified"),
    ],
)
def test_a_file_beside_the_report(passing, name, change, status):
    edit(passing / name, change)
    assert load(passing).status == status


@pytest.mark.parametrize(
    "change",
    [
        lambda e, r: r.update(inferenceAttempts=3),
        lambda e, r: r["outcomes"][0].update(parent=0),
        lambda e, r: r["outcomes"].reverse(),
        lambda e, r: r["traces"].pop(),
        lambda e, r: r["traces"][4].update(fixtureHash="0"),
        lambda e, r: r["traces"][0]["metrics"]["fields"].update(recall=0.5),
        lambda e, r: r["traces"][1]["metrics"].update(relationships=None),
        lambda e, r: r["traces"][1].pop("metrics"),
        lambda e, r: r["evidenceHashes"].pop(),
        lambda e, r: r.update(status="failed"),
    ],
)
def test_a_claim_changed_under_a_fresh_digest_is_contradicted(passing, change):
    assert forge(passing, change).status == "contradicted"


def test_a_forged_pass_is_caught_without_the_evidence(root):
    failed = sample_trials(root) / "strict-suite"
    shutil.rmtree(failed / "evidence")
    trial = forge(failed, lambda e, r: (e.update(passed=True), r["outcomes"][1].update(candidate=1, passed=True)))
    assert trial.status == "contradicted"


def test_tasks_after_an_abort_are_not_run_and_their_time_is_unknown(passing):
    trial = forge(passing, abort)
    assert [task.mark for task in trial.tasks] == ["kept", "new_capability", "not_run", "not_run"]
    assert (trial.status, trial.cause, trial.call_milliseconds) == ("verified", "aborted", None)


def test_other_rules_leave_only_the_rescoring_unconfirmed(passing):
    trial = forge(passing, lambda e, r: (r.update(evaluatorVersion="v4"), r["traces"][1].update(metrics=[])))
    assert [check.check for check in trial.checks if check.status != "ok"] == ["rescoring"]
    assert forge(passing, lambda e, r: e.update(passed=False)).status == "contradicted"


def test_files_as_an_editor_saves_them_verify(passing):
    for file in passing.rglob("*.json"):
        text = json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True)
        file.write_text(f"\n{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    assert load(passing).status == "verified"


def test_an_id_cannot_lead_outside_the_folder(root):
    trial = one_task(root / "t", TEXT, {}, {}, lambda s: s["tasks"][0].update(evidenceId="../../secret"))
    shutil.copy(root / "t/evidence/e.json", root / "secret.json")
    assert "outside the trial's folder" in messages(load(trial.ref.shown_path))


def test_what_loosens_a_suite_comes_first(root):
    strict = {"expected": [want("label", "a", quote="cup"), want("state", "worn")], "observations": []}
    before = one_task(root / "a", TEXT, strict, {})
    after = one_task(root / "b", TEXT, {"expected": [want("label", "b", equivalentValues=["c"])]}, {})
    assert [(revision.words, revision.loosens) for revision in suite_changes(before, after)] == [
        ('quote: "cup" → null', True),
        ('now also accepts "c"', True),
        ("no longer expected", True),
        ("observations are no longer scored", True),
        ('value: "a" → "b"', False),
    ]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda concepts: concepts.append({"id": "extra"}), "concept extra is in neither"),
        (lambda concepts: concepts[1]["fields"].pop(), "is missing"),
        (lambda concepts: concepts[1]["fields"][0].update(type="date"), "differs in type"),
        (lambda concepts: concepts[0].update(aliases=["site"]), "differs in aliases"),
    ],
)
def test_a_candidates_definition_is_its_parents_with_the_patch(passing, change, fault):
    patch = {"concepts": CANDIDATE["concepts"][1:], "relations": CANDIDATE["relations"]}
    parent = trials.digest(PARENT)
    proposed = trials.digest({"parent": parent, "patch": patch, "observations": [], "generation": None})
    saved = {"hash": proposed, "parent_hash": parent, "patch": patch, "observations": [], "generation": None}
    edit(passing / "candidate.json", lambda candidate: candidate.update(saved))
    assert forge(passing, lambda e, r: r.update(candidateHash=proposed)).status == "verified"
    edit(passing / "candidate.json", lambda candidate: change(candidate["definition"]["concepts"]))
    assert load(passing).status == "contradicted"
    assert fault in messages(load(passing))


@pytest.mark.parametrize(("quote", "expected"), [("red", "verified"), ("blue", "contradicted")])
def test_an_identifiers_quote_is_in_the_evidence(root, quote, expected):
    identifier = {"authority": "shop", "kind": "sku", "value": "7", "quote": quote}
    assert one_task(root, TEXT, {}, {"entities": [item() | {"identifiers": [identifier]}]}).status == expected


def test_the_ends_of_a_relationship_have_the_declared_types(root, monkeypatch):
    monkeypatch.setitem(SHOP, "concepts", [*SHOP["concepts"], trials.concept("shelf", "A shelf")])
    holds = {"relationId": "holds", "source": "s", "target": "m", "quote": "worn"}
    trial = one_task(root, TEXT, {}, {"entities": [item(), trials.entity("s", "shelf", "s")], "relationships": [holds]})
    assert trial.status == "contradicted"
    assert "the source of holds has the type shelf, and must have item" in messages(trial)
