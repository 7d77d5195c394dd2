"""An agent that books meeting rooms. A new prompt sends it to a calendar that has been shut down, for large groups."""

import random
import shutil
from pathlib import Path

import inspect_logs
from arithmetic import Json

REQUESTS = 48
EPOCHS = 3
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
LARGE_GROUP = 12
PROMPT = "Book meeting rooms with the tools, and end with booked or full."
RUNS = {
    "2026-12-16T09:30:00+00:00": PROMPT,
    "2026-12-17T14:10:00+00:00": f"{PROMPT} For large groups, look in the hall calendar first.",
}


def attempt(number: int, epoch: int, prompt: str) -> Json:
    """Each attempt has the same luck in both runs, so that they differ only by what the prompt changes."""
    request, luck = random.Random(f"request {number}"), random.Random(f"attempt {number} {epoch}")
    day, people, hour = request.choice(DAYS), request.choice([2, 3, 4, 6, 8, 14, 20]), request.randrange(9, 17)
    room = f"{request.choice('ABC')}{request.randrange(1, 9)}" if request.random() < 0.8 else None
    slot = {"day": day, "hour": hour}
    calls: list[tuple[str, Json, str | Exception]] = [("find_rooms", {"seats": people}, f"3 rooms seat {people}.")]
    free = ("check_calendar", slot, f"Room {room} is free." if room else "Every room is taken.")
    if people >= LARGE_GROUP and "hall calendar" in prompt:
        errors = (OSError(f"HTTP 404: no calendar at /halls/{day} (request {luck.randrange(10**6)})") for _ in range(2))
        calls += [("hall_calendar", slot, error) for error in errors]
        answer = "I could not see the halls, so I take it that we are full"
    else:
        timed_out = luck.random() < 0.12
        calls += [
            ("check_calendar", slot, TimeoutError(f"timed out after {luck.randrange(3000, 3100)} ms"))
        ] * timed_out
        answer = "The calendar did not answer, so I take it that we are full"
        if not timed_out or luck.random() < 0.6:
            calls += [free, *([("book_room", slot | {"room": room}, "Confirmed.")] if room else [])]
            answer = f"Room {room} is booked" if room else "Sorry, we are full"
    question = f"I need a room for {people} people on {day} at {hour}:00."
    answered = inspect_logs.sample(f"r-{number:02d}", question, "booked" if room else "full", answer, epoch)
    return inspect_logs.with_calls(answered | {"metadata": {"day": day}}, calls)


def room_booking(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for created, prompt in RUNS.items():
        samples = [
            attempt(number, epoch, prompt) for epoch in range(1, EPOCHS + 1) for number in range(1, REQUESTS + 1)
        ]
        ids = list(dict.fromkeys(sample["id"] for sample in samples))
        start = inspect_logs.opening(ids, created, "room_booking", EPOCHS, prompt)
        name = f"{created[:19].replace(':', '-')}_room_booking.eval"
        inspect_logs.write_log(folder / "logs" / name, start, samples)
