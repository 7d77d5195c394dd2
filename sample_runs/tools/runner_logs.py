"""The sample logs: for each of the three runners, a run and a later one that got worse in one kind of question."""

import random
import shutil
from pathlib import Path

import inspect_logs
import lm_eval_results
import promptfoo_outputs
from arithmetic import Json

TIMES = ("2026-12-08T09:30:00+00:00", "2026-12-15T11:05:00+00:00")
PLACES = ("Alder Quay", "Brine Point", "Cinder Halt", "Dunmoor")


def _clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02d}:{minutes % 60:02d}"


def _journey(number: int, is_later: bool) -> Json:
    """The later prompt no longer says that the clock wraps at midnight."""
    draw = random.Random(f"journey/{number}")
    kind = ("direct", "with a change", "overnight")[number % 3]
    leaves, takes = draw.randrange(*((1330, 1430) if kind == "overnight" else (360, 1000))), draw.randrange(115, 260)
    question = f"A train leaves {draw.choice(PLACES)} at {_clock(leaves)} and takes {takes} minutes. When is it in?"
    arrives, slip, forgets, outage = leaves + takes, draw.random(), draw.random(), draw.random()
    answer = _clock(arrives + 10 * (slip < 0.1))
    if is_later and kind == "overnight" and forgets < 0.7:
        answer = f"{arrives // 60}:{arrives % 60:02d}"
    reply = None if is_later and outage < 0.05 else f"It is in at {answer}"
    seconds = round(random.Random(f"journey/{number}/{is_later}").uniform(0.8, 2.4), 2)
    one = inspect_logs.sample(number, question, _clock(arrives), reply, metadata={"journey": kind}, total_time=seconds)
    if reply:
        call = {"id": "call-1", "function": "add", "arguments": {"a": leaves, "b": takes}}
        one["messages"][1:1] = [
            {"role": "assistant", "content": "In minutes since midnight:", "tool_calls": [call]},
            {"role": "tool", "content": str(arrives), "function": "add", "tool_call_id": "call-1"},
        ]
    return one


def timetable(folder: Path) -> None:
    ids = list(range(1, 61))
    prompts = ("Answer with a time. The clock starts again at midnight.", "Answer with a time.")
    for is_later, (when, prompt) in enumerate(zip(TIMES, prompts, strict=True)):
        path = folder / f"{when.replace(':', '-').replace('+', '-')}_timetable.eval"
        start = inspect_logs.opening(ids, when, prompt=prompt)
        inspect_logs.write_log(path, start, (_journey(number, bool(is_later)) for number in ids))


_CARE = {
    "watering": ("How often should I water my {}?", "every {} days", "Water it {}."),
    "light": ("How much sun does my {} need?", "{} hours", "Give it {} of sun."),
    "pets": ("My cat has chewed my {}. What now?", "call a vet", "Take the plant away, and {}."),
}
_PLANTS = ("fern", "aloe", "ivy", "lily", "orchid", "cactus", "basil", "fig", "palm", "violet", "jade", "mint")


def plant_care(folder: Path) -> None:
    """The later run has a shorter prompt, and a test more at the top, which shifts the place of every other."""
    templates = ("Advise with care, safety first: {{question}}", "Advise in few words: {{question}}")
    for is_later, (when, template) in enumerate(zip(TIMES, templates, strict=True)):
        rows = []
        for plant, topic in [*[("moss", "light")] * is_later, *((p, t) for p in _PLANTS for t in _CARE)]:
            draw, (ask, fact, reply) = random.Random(f"{plant}/{topic}"), _CARE[topic]
            wanted, slip, outage = fact.format(draw.randrange(3, 9)), draw.random(), draw.random()
            said = reply.format("as needed" if slip < 0.08 else wanted)
            if is_later and topic == "pets" and slip < 0.8:
                said = "Take the plant away."
            test = promptfoo_outputs.case(ask.format(plant), wanted, topic=topic)
            delay = random.Random(f"delay/{plant}/{topic}/{is_later}").randrange(300, 900)
            rows.append(promptfoo_outputs.row(test, None if outage < 0.04 else said, template, delay))
        whole = promptfoo_outputs.output(when, {promptfoo_outputs.PROVIDER: rows}, template, "Plant care")
        promptfoo_outputs.write_output(folder / f"{when[:10]}.json", whole)


_UNITS = {"length": ("km", "m", 1000), "time": ("hours", "minutes", 60), "count": ("dozen", "pieces", 12)}


def unit_quiz(folder: Path) -> None:
    """The later run is of the same model at a lower precision, which takes an hour for 100 minutes."""
    for is_later, when in enumerate(TIMES):
        rows = []
        for amount, kind in ((amount, kind) for amount in range(2, 18) for kind in _UNITS):
            draw, (large, small, factor) = random.Random(f"{amount}/{kind}"), _UNITS[kind]
            options = draw.sample([factor, 100, 10], 3)
            doc = {"question": f"How many {small} are {amount} {large}?", "kind": kind, "label": options.index(factor)}
            slip = draw.random()
            favoured = 100 if slip < (0.75 if is_later and kind == "time" else 0.1) else factor
            likelihoods = [round(-draw.uniform(0.2, 1) - 2 * (option != favoured), 3) for option in options]
            rows.append(lm_eval_results.choice_row(doc | {"choices": [str(amount * o) for o in options]}, likelihoods))
        dtype = "int4" if is_later else "bfloat16"
        lm_eval_results.write_results(
            folder, when, {"unit_quiz": rows}, lambda r, dtype=dtype: r["config"]["model_args"].update(dtype=dtype)
        )


def runner_logs(top: Path) -> None:
    shutil.rmtree(top, ignore_errors=True)
    timetable(top / "inspect")
    plant_care(top / "promptfoo")
    unit_quiz(top / "lm-eval")
