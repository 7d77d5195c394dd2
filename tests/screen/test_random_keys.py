"""Seeded keys and resizes, pressed without waiting for the work that they start."""

import random
import shutil

import pytest
from inspect_logs import sample

from tests.support.driving import explore
from tests.support.logs import inspect_log
from tests.support.projects import GATE, HOSTILE, SAMPLES, UNSAFE, Project, metric, note, row
from tests.support.seeds import SEED, rounds
from tests.support.trials import item, one_task, sample_trials, want

KEYS = [
    *["enter", "escape", "j", "tab"] * 4,
    *"12345667kgGhlznpJKsSvwayYdbPmrftccTTNuULLAC",
    *("space", "space", "slash", "question_mark", "pagedown", "backspace", "ctrl+r", "ctrl+p", "x", "e", "asterisk"),
    "full_stop",
]


SIZES = [(80, 24), (160, 50), (200, 60), (40, 10), (9, 4)]


STEPS = rounds(brief=15, thorough=100)


def hostile_run(root):
    texts = {"input": HOSTILE, "output": {HOSTILE: HOSTILE}, "metadata": {HOSTILE: HOSTILE}}
    examples = [row(n, note(HOSTILE, message=HOSTILE, value=n % 2), id=f"{HOSTILE}{n}", **texts) for n in range(6)]
    metrics = [metric(HOSTILE.replace("\ud83d", ""), **GATE, threshold=0.9)]
    return Project.create(root, examples[1:], metrics).copy_to_baseline().run(examples[:-1]).root


def hostile_trial(root):
    text = HOSTILE.replace("\ud83d", "")
    one_task(root, text, {"expected": [want("label", text)]}, {"entities": [item(label=("x", text))]}, fields=(0, 1, 1))
    return root


def hostile_logs(root):
    call = {"role": "assistant", "content": HOSTILE, "tool_calls": [{"function": HOSTILE, "arguments": HOSTILE}]}
    for when in (1, 2):
        texts = {"metadata": {HOSTILE: HOSTILE}, "messages": [call], "choices": [HOSTILE]}
        samples = [
            sample(n, HOSTILE, HOSTILE, HOSTILE + "!" * when * n, epoch, **texts) for n in range(3) for epoch in (1, 2)
        ]
        inspect_log(
            root,
            samples,
            when,
            start=lambda log, when=when: log["eval"].update(task=HOSTILE, task_args={HOSTILE: when}),
        )
    return root


SUBJECTS = {
    "library-desk": lambda root: Project.sample(root).root,
    "tampered-recipes": lambda root: Project.sample(root, "tampered-recipes").root,
    "parcel-replies": lambda root: Project.sample(root, "parcel-replies").root,
    "damage-trials": sample_trials,
    "runner-logs": lambda root: shutil.copytree(SAMPLES / "runner-logs", root),
    "hostile logs": hostile_logs,
    "hostile run": hostile_run,
    "hostile trial": hostile_trial,
}


@pytest.mark.seeded
@pytest.mark.parametrize("subject", SUBJECTS)
async def test_no_keys_crash_it_or_let_text_loose(root, subject, monkeypatch):
    path, draw = SUBJECTS[subject](root), random.Random(subject + SEED)
    monkeypatch.chdir(root)
    for name in ("EDITOR", "VISUAL"):
        monkeypatch.delenv(name, raising=False)
    async with explore(path) as ui:
        for _ in range(STEPS):
            if draw.random() < 0.06:
                await ui.pilot.resize_terminal(*draw.choice(SIZES))
            for key in draw.choices(KEYS, k=draw.choice([1, 1, 4])):
                ui.app.simulate_key(key)
            await ui.pilot.pause(0.01)
            assert not set(UNSAFE) & set(ui.text)
        assert ui.app.is_running
