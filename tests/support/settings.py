"""Settings files, and the concerns of a review."""

import json

from tests.support.commands import run

FILE = "evalglass-tui.toml"


def settle(folder, text=""):
    """Writes the settings in a folder, and returns that folder."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / FILE).write_text(text, encoding="utf-8")
    return folder


def table(metric, **keys):
    lines = [f"[metrics.{json.dumps(metric)}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    return "\n".join(lines) + "\n"


def pattern(right, of, errors=0):
    """The signs of a log's examples: first the right ones, then the wrong ones, and last the errors."""
    return "C" * right + "I" * (of - right - errors) + "E" * errors


def codes(*arguments, key="concerns"):
    return [concern["code"] for concern in run("diff", *arguments, "--json").json[key]]
