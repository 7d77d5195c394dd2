"""Writes the datasets and runs of the sample projects. The same bytes come out every time.

python sample_runs/tools/generate.py [FOLDER]
"""

import json
import random
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import parcel_replies
import runner
from arithmetic import Json, wilson_band
from damage_trials import damage_trials
from plant_care import plant_care
from room_booking import room_booking
from runner_logs import runner_logs
from ticket_routing import ticket_routing

SEED = 11
QUESTIONS = 200
TITLES = ["The Salt Almanac", "Bees in Winter", "A Field Guide to Bridges", "Night Ferry", "Soup for One"]
# topic: the question, the right action, the rule behind it and the right reply
TOPICS = {
    "renewal": ("Can I keep {} for longer?", "renew", "loans-3", "{} is renewed and now due in three weeks."),
    "hold": ("Please put {} aside for me.", "place_hold", "holds-1", "{} is on hold. We will write when it is in."),
    "fine": ("Why do I owe a fee for {}?", "explain_fee", "fees-2", "{} came back four days late, at 20 cents a day."),
    "lost": (
        "I cannot find {} anywhere.",
        "report_lost",
        "fees-5",
        "{} is marked as lost. You have 30 days to find it.",
    ),
}


class Release(NamedTuple):
    seed: int
    when: str
    wrong_action: float
    """How often the assistant picks one. It goes up and down, so the questions near the edge are flaky."""
    wrong_rule: float
    delay_ms: int
    is_promoted: bool = False
    has_new_voice: bool = False
    """That voice model calls a renewal by another name."""


RELEASES = [
    Release(0, "2026-11-23T09:12:00+00:00", 0.07, 0.24, 1250),
    Release(1, "2026-11-30T14:40:00+00:00", 0.05, 0.12, 1180, is_promoted=True),
    Release(4, "2026-12-03T11:20:00+00:00", 0.02, 0.09, 1110),
    Release(2, "2026-12-07T10:05:00+00:00", 0.04, 0.11, 1020, is_promoted=True),
    Release(5, "2026-12-08T15:47:00+00:00", 0.05, 0.11, 1060, has_new_voice=True),
    Release(6, "2026-12-10T09:58:00+00:00", 0.02, 0.08, 1070, has_new_voice=True),
    Release(3, "2026-12-14T16:31:00+00:00", 0.04, 0.05, 1090, has_new_voice=True),
]


def question(number: int, release: Release) -> Json:
    """Each question draws the same numbers in every release, so that runs differ only by what a release changes."""
    draw = random.Random(f"{SEED}/{number}")
    topic, title = draw.choices(list(TOPICS), [4, 2, 2, 1])[0], draw.choice(TITLES)
    channel = draw.choices(["web", "kiosk", "phone"], [4, 2, 2])[0]
    ask, action, rule, reply = TOPICS[topic]
    reference = {"action": action, "rule": rule, "reply": reply.format(title)}
    wrong_action, wrong_rule, delay = release.wrong_action, release.wrong_rule, release.delay_ms
    slip, miscite, leak, silence, voice, pace, mood = (draw.random() for _ in range(7))

    output, why = dict(reference), "Does what was asked and says what happens next."
    if slip < wrong_action:
        output |= {"action": "hand_over", "reply": f"Please ask at the front desk about {title}."}
        why = "Sends the patron elsewhere with a routine request."
    elif release.has_new_voice and (channel, topic) == ("phone", "renewal") and voice < 0.8:
        output |= {"action": "extend_loan", "reply": f"{title} is extended and now due in three weeks."}
    if miscite < wrong_rule:
        output["rule"] = None if mood < 0.4 else "general-1"
    if leak < 0.01:
        output["reply"] += f" Your card is {draw.randrange(10**9, 10**10)}."
    helpful = round(0.15 + 0.25 * mood if slip < wrong_action else 0.7 + 0.3 * mood, 2)
    verdict = {"value": helpful, "rationale": why, "facets": {"complete": helpful > 0.5, "polite": True}, "cost": 0.0}
    silent = silence < 0.035
    jitter = random.Random(f"{SEED}/{number}/{release.seed}").uniform(-80, 80)
    return {
        "id": f"q-{number:03d}",
        "input": ask.format(title),
        "output": None if silent else output,
        "reference": reference,
        "context": {"judge": None if silent else verdict, "reply_ms": round(delay * (0.6 + pace**2) + jitter)},
        "metadata": {"topic": topic, "channel": channel, "branch": draw.choice(["central", "harbour", "hillside"])},
    }


def start_afresh(project: Path) -> None:
    for folder in ("datasets", "reports", "baselines"):
        shutil.rmtree(project / folder, ignore_errors=True)
    (project / "datasets").mkdir()


def write_rows(path: Path, rows: list[Json]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8", newline="\n")


def library_desk(project: Path) -> None:
    start_afresh(project)
    (project / "baselines").mkdir()
    for release in RELEASES:
        write_rows(project / "datasets/questions.jsonl", [question(n, release) for n in range(1, QUESTIONS + 1)])
        folder = runner.publish(project, runner.evaluate(project), release.when)
        if release.is_promoted:
            shutil.copyfile(folder / "runrecord.json", project / "baselines/main.json")


def tampered_recipes(project: Path) -> None:
    start_afresh(project)
    draw, rows = random.Random(SEED), []
    for number in range(1, 31):
        grams, guests = draw.randrange(40, 400, 20), draw.choice([2, 6, 8])
        ask, right = f"A recipe for 4 takes {grams} g of flour. How much for {guests}?", grams * guests // 4
        given = right * 2 if number % 5 == 0 else right
        rows.append({"id": f"r-{number:02d}", "input": ask, "output": f"{given} g", "reference": f"{right} g"})
    write_rows(project / "datasets/scaling.jsonl", rows)
    record = runner.evaluate(project)
    # The forgery: 24 of 30 becomes 28 of 30 everywhere except in the scores.
    card = record["scorecard"]
    card["metrics"][0]["value"] = 28 / 30
    card["estimates"][0] |= {"point": 28 / 30, "interval": wilson_band(28, 30)}
    card["verdict"] |= {"verdict": "pass", "ci_should_fail": False, "reasons": {}}
    card["verdict"] |= {"passing_gates": ["amount_right"], "failing_gates": []}
    runner.publish(project, record, "2026-12-11T18:02:00+00:00")


def parcels(project: Path) -> None:
    start_afresh(project)
    questions = [parcel_replies.question(number) for number in range(1, parcel_replies.QUESTIONS + 1)]
    write_rows(project / "datasets/questions.jsonl", [row for row, _ in questions])
    record = runner.evaluate(project)
    runner.publish(project, record, "2026-12-15T09:20:00+00:00")
    write_rows(project / "evalglass-notes.jsonl", parcel_replies.notes(questions, runner.sha(runner.dump(record))))


if __name__ == "__main__":
    samples = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    library_desk(samples / "library-desk")
    parcels(samples / "parcel-replies")
    tampered_recipes(samples / "tampered-recipes")
    damage_trials(samples / "damage-trials")
    runner_logs(samples / "runner-logs")
    plant_care(samples / "plant-care")
    room_booking(samples / "room-booking")
    ticket_routing(samples / "ticket-routing")
