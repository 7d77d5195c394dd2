"""Three tables of a plant shop's assistant, as a team's own script writes them. The last prompt hurts one topic."""

import csv
import random
import shutil
from pathlib import Path

PLANTS = ["basil", "fern", "cactus", "orchid", "ivy", "lavender", "aloe", "fig", "mint", "begonia", "palm", "thyme"]
PLANTS += ["jasmine", "rosemary", "yucca", "violet", "sage", "geranium", "olive", "bamboo"]
# topic: the question, and the answers that one plant or another has
TOPICS = {
    "water": ("How often should I water my {}?", ["twice a week", "once a week", "once a month"]),
    "light": ("Where should my {} stand?", ["in full sun", "in bright shade", "away from the window"]),
    "repotting": ("When should I repot my {}?", ["each spring", "every second spring", "when roots show"]),
    "feeding": ("How do I feed my {}?", ["monthly in summer", "twice a year", "not at all"]),
}
RUNS = [("2026-12-01", "v1"), ("2026-12-08", "v1"), ("2026-12-15", "v2")]
TITLES = ["id", "topic", "prompt_version", "question", "expected", "answer", "correct", "correct_reason"]
TITLES += ["warmth", "latency_ms", "error"]


def _row(number: int, plant: str, topic: str, day: str, prompt: str) -> list[object]:
    same, today = random.Random(f"{plant}/{topic}"), random.Random(f"{plant}/{topic}/{day}")
    ask, answers = TOPICS[topic]
    expected, other = same.sample(answers, 2)
    start = [f"p{number:02d}", topic, prompt, ask.format(plant), expected]
    if (number, day) == (31, "2026-12-08"):
        return [*start, "", "", "", "", "", "TimeoutError: no answer after 30 s"]
    answer, why = (other, "Gives the advice for another plant.") if same.random() < 0.08 else (expected, "")
    if prompt == "v2" and topic == "feeding" and same.random() < 0.6:
        answer, why = "please ask in the shop", "Gives no advice."
    warmth = same.choice([2, 3, 4]) + (prompt == "v2" and today.random() < 0.7)
    return [*start, answer, answer == expected, why, warmth, round(today.uniform(600, 1400)), ""]


def plant_care(project: Path) -> None:
    shutil.rmtree(project, ignore_errors=True)
    (project / "results").mkdir(parents=True)
    (project / "evalglass-tui.toml").write_text('[table]\nfiles = ["results/*.csv"]\n', newline="\n")
    questions = [(plant, topic) for plant in PLANTS for topic in TOPICS]
    for day, prompt in RUNS:
        with (project / "results" / f"{day}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(TITLES)
            writer.writerows(_row(number, *question, day, prompt) for number, question in enumerate(questions, 1))
