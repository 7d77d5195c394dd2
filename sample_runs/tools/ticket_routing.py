"""A sample Inspect AI project with settings, a baseline, and a later run that fails its gates."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import inspect_logs
from arithmetic import Json

TICKETS = 120
_TIMES = ("2026-12-10T10:15:00+00:00", "2026-12-17T14:40:00+00:00")
_PROMPTS = ("Name the team. Anything that smells of fraud goes to security.", "Name the team.")
_TOPICS = {
    "invoice": ("billing", "Invoice {} lists a seat that we gave up."),
    "login": ("accounts", "The reset link for workspace {} has expired."),
    "export": ("support", "The export of report {} stops half way."),
    "upgrade": ("sales", "What would {} more seats cost us?"),
    "fraud": ("security", "Somebody else paid with our card, in order {}."),
}
_SETTINGS = """\
# Which team a ticket goes to. The floor reads the lower end of the 95% interval.
[metrics.match]
at_least = 0.85
must_pass = "meta.topic:fraud"

[metrics."usage/tokens"]
at_most = 20
"""


def _ticket(number: int, is_later: bool) -> Json:
    """The later prompt no longer says where fraud goes, so half of those tickets end up with billing."""
    draw = random.Random(f"ticket/{number}")
    topic = list(_TOPICS)[number % len(_TOPICS)]
    team, text = _TOPICS[topic]
    slip = draw.random()
    answer = "support" if slip < 0.06 and topic != "fraud" else team
    if is_later and topic == "fraud" and slip < 0.5:
        answer = "billing"
    question = text.format(draw.randrange(100, 999))
    return inspect_logs.sample(f"t-{number:03d}", question, team, f"Send it to {answer}", metadata={"topic": topic})


def ticket_routing(project: Path) -> None:
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    (project / "evalglass-tui.toml").write_text(_SETTINGS, encoding="utf-8", newline="\n")
    numbers = range(1, TICKETS + 1)
    for is_later, (when, prompt) in enumerate(zip(_TIMES, _PROMPTS, strict=True)):
        samples = [_ticket(number, bool(is_later)) for number in numbers]
        start = inspect_logs.opening([sample["id"] for sample in samples], when, "routing", prompt=prompt)
        path = inspect_logs.write_log(project / "logs" / f"{when[:10]}_routing.eval", start, samples)
        if not is_later:  # a baseline is this program's own file, so no stand-in writes it
            promote = [sys.executable, "-m", "evalglass_tui", "promote", str(path), "--yes"]
            subprocess.run(promote, check=True, capture_output=True)
    for private_folder in project.glob("**/.evalglass-tui*"):
        shutil.rmtree(private_folder, ignore_errors=True)
