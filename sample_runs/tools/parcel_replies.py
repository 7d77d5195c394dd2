"""The rows of the parcel-replies sample, and its notes file, written from the format in docs/reference/files.md.

The labels are model-labelled: the model that wrote each kind of reply also said whether that kind is acceptable.
"""

import hashlib
import json
import random
from typing import Any

from arithmetic import Json

SEED = 11
QUESTIONS = 160
LABELS = 50
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
ASKED = ["When does parcel {} come?", "Which day should I be home for {}?", "Any news of my order {}?"]
# The reply, how often it is given, and its label.
REPLIES = [
    ("It is on its way, and arrives on {day}.", 36, "pass"),
    ("Expect it on {day}, between 9 and 17.", 32, "pass"),
    ("It arrives on {other}.", 12, "fail"),
    ("It could be {day}, or perhaps {other}.", 13, "fail"),
    ("It will not come on {day} after all.", 3, "fail"),
    ("It left our depot on {other}, and arrives on {day}.", 2, "pass"),
    ("Delivery: {day:.3}, before noon.", 2, "pass"),
]


def question(number: int) -> tuple[Json, str]:
    """A row and its label."""
    draw = random.Random(f"{SEED}/{number}")
    (day, other), (reply, _, label) = draw.sample(DAYS, 2), draw.choices(REPLIES, [one[1] for one in REPLIES])[0]
    given = draw.choice(ASKED).format(f"PX-{draw.randrange(10_000, 100_000)}")
    texts = {"input": given, "output": reply.format(day=day, other=other), "reference": day}
    return {"id": f"p-{number:03d}"} | texts | {"metadata": {"channel": draw.choice(["chat", "email"])}}, label


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def entry(row: Json, identity: str, kind: str, value: str, **more: bool) -> Json:
    of_input, unit = digest(row["input"]), f"questions#{int(row['id'][2:])}"
    head = {"format": "evalglass-tui.note/1", "entry": digest(row["id"], kind, value)[:16]}
    head |= {"time": "2026-12-16T10:00:00.000000+00:00", "id": row["id"], "metric": "right_day"}
    digests = {"input": of_input, "output": digest(of_input, row["output"], None), "run": digest(identity, unit)}
    return head | {"kind": kind, "value": value} | more | {key: text[:16] for key, text in digests.items()}


def notes(questions: list[tuple[Json, str]], identity: str) -> list[Json]:
    """Labels for the start of the seeded sample, and a tag on most of the replies that fail."""
    drawn = sorted(
        questions, key=lambda one: hashlib.sha256(f"evalglass-tui.sample/1 {one[0]['id']}".encode()).digest()
    )
    entries = [entry(row, identity, "label", label, drawn=True) for row, label in drawn[:LABELS]]
    failing = [(row, label) for row, label in questions[:120] if row["reference"] not in row["output"]]
    for row, label in failing:
        entries.append(entry(row, identity, "tag", "bug" if label == "fail" else "bad-evaluator"))
        if label == "pass":
            entries.append(entry(row, identity, "note", "The day is right. The evaluator does not know short names."))
    return entries
