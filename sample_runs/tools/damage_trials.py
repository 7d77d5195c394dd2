"""Two trials of one candidate: it fails a strict suite, and passes once the suite accepts its wording."""

from pathlib import Path

from trials import Json, concept, entity, extraction, field, read, write

BRANCH = concept("branch", "A building of the library", field("name"))
DAMAGE = concept("damage", "Harm to a returned copy", field("barcode"), field("remedy"), field("fee", "money"))
PARENT = {"concepts": [BRANCH], "relations": []}
FOUND_AT = {"id": "found_at", "name": "Found at", "source": "damage", "target": "branch"}
CANDIDATE = {"concepts": [BRANCH, DAMAGE], "relations": [FOUND_AT]}
EVIDENCE = {
    "note-1": "Copy B-20417 came back to Harbour with a cracked spine. Send it for rebinding and charge 14.50 GBP.",
    "note-2": "Hillside closes early on Friday. Nothing was returned damaged.",
}
RECORD = {
    "id": "r1",
    "conceptId": "branch",
    "name": "Harbour",
    "fields": {"name": {"state": "value", "value": "Harbour"}},
}
LISTING = {
    "id": "list-branches",
    "kind": "read",
    "definition": PARENT,
    "records": [RECORD],
    "query": {"conceptId": "branch"},
    "expected": {"records": [RECORD], "hasMore": False},
}


def suite(**remedy: list[str]) -> Json:
    ends = {"source": {"conceptId": "damage"}, "target": {"conceptId": "branch", "name": "Harbour"}}
    cracked = {
        "expected": [
            {"conceptId": "branch", "fieldId": "name", "value": "Harbour"},
            {"conceptId": "damage", "fieldId": "barcode", "value": "B-20417", "quote": "B-20417"},
            {"conceptId": "damage", "fieldId": "remedy", "value": "rebinding"} | remedy,
            {"conceptId": "damage", "fieldId": "fee", "value": {"amount": "14.5", "currency": "GBP"}},
        ],
        "relationships": [{"relationId": "found_at", "quote": "came back to Harbour"} | ends],
    }
    quiet = {"expected": [{"conceptId": "branch", "fieldId": "name", "value": "Hillside"}], "observations": []}
    tasks = [
        {"id": "branch-contract", "kind": "contract", "contractId": "branches"},
        {"id": "cracked-spine", "kind": "extract", "evidenceId": "note-1"} | cracked,
        {"id": "nothing-damaged", "kind": "extract", "evidenceId": "note-2"} | quiet,
        LISTING,
    ]
    return {"name": "Damage reports", "maxCalls": 6, "timeoutMs": 60_000, "tasks": tasks}


def traces(fields_right: int) -> list[Json]:
    harbour, hillside = (entity("b", "branch", name, name=(name, name)) for name in ("Harbour", "Hillside"))
    damage = entity(
        "d",
        "damage",
        "B-20417",
        barcode=("B-20417", "Copy B-20417"),
        remedy=("Send it for rebinding", "Send it for rebinding"),
        fee=({"amount": "14.50", "currency": "GBP"}, "14.50 GBP"),
    )
    found = {"relationId": "found_at", "source": "d", "target": "b", "quote": "came back to Harbour"}
    whole, usage = {"entities": [harbour, damage], "relationships": [found]}, {"inputTokens": 412, "outputTokens": 118}
    sides = ("parent", "candidate")
    return [
        extraction("cracked-spine", "parent", {"entities": [harbour]}, fields=(1, 1, 4), relationships=(0, 0, 1)),
        extraction("cracked-spine", "candidate", whole, usage, fields=(fields_right, 4, 4), relationships=(1, 1, 1)),
        *(
            extraction("nothing-damaged", side, {"entities": [hillside]}, fields=(1, 1, 1), observations=(0, 0, 0))
            for side in sides
        ),
        *(read(LISTING, side, LISTING["expected"]) for side in sides),
    ]


def damage_trials(top: Path) -> None:
    shared, contracts = ((PARENT, CANDIDATE), EVIDENCE), {"branches": (PARENT, 1, 1)}
    write(top / "strict-suite", suite(), *shared, traces(3), contracts)
    revised = suite(equivalentValues=["Send it for rebinding"])
    write(top / "revised-suite", revised, *shared, traces(4), contracts, "2026-12-14T11:30:00.000Z")
