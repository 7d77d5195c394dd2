"""The settings, model and revision that a run was made with, as text that is safe to show in a review."""

import re
from collections.abc import Iterator
from typing import Any

from evalglass_tui.formats.logs.fields import Json, digest
from evalglass_tui.json_codec import sorted_json
from evalglass_tui.model.run import Fact, Revision, Setting
from evalglass_tui.privacy import HIDDEN, is_model_name, is_secret_name, public_name, setting_without_credentials

DATASET = "dataset"
"""The key of the settings that say where the examples and their reference answers come from."""

_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)", re.I)
_PASSWORD = re.compile(r"pass(wd|word|phrase|code)$|pwd$", re.I)
_LOGIN = re.compile(r"(?<=://)[^/\s@]{1,300}+(?=@)")
_LONGEST_MODEL_NAME = 20


def settings_of(value: dict[str, Any]) -> dict[str, Setting]:
    """Returns an entry for each leaf, with dotted names. Runners store keys and passwords too, which are hidden."""
    return dict(_leaves("", _normalised(value)))


def settings_digest(value: Any) -> str:
    """Returns a digest of a group of settings, which ignores unset keys and memory addresses."""
    return digest([_normalised(value)])


def scoring_digest(value: Any) -> str:
    """Returns the digest of what a scorer is set up with. A baseline stores it, so passwords are left out.

    Those could be guessed from it, while a key or a token is too long, and a "secret" may be the reference answer.
    """
    return settings_digest(_without_passwords(value))


def _without_passwords(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: HIDDEN if _PASSWORD.search(key) else _without_passwords(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_passwords, value))
    return _LOGIN.sub(HIDDEN, value) if isinstance(value, str) else value


def public_run_name(task: str, model: str) -> str:
    """Returns a run's name for a public comment, without any part that may be private."""
    return f"{public_name(task)} / {model if is_model_name(model) else HIDDEN}"


def model_fact(model: str) -> Fact:
    """Returns the fact that shows a model's name. On a narrow screen, a long name loses its provider or owner."""
    model = setting_without_credentials(model)
    return Fact(model, short=model.rpartition("/")[2] if len(model) > _LONGEST_MODEL_NAME else "")


def revision_fact(revision: Revision | None) -> Fact:
    """Returns the fact that shows the git commit, with an empty value if there is none."""
    if not revision:
        return Fact("", "muted", "git")
    edits = " + edits" if revision.is_dirty else ""
    return Fact(revision.commit[:12] + edits, "muted", "git")


def _normalised(value: Any) -> Any:
    """Returns a value without what differs for no reason: unset keys, and the memory address of a function."""
    if isinstance(value, dict):
        return {key: _normalised(inner) for key, inner in value.items() if inner not in (None, {})}
    if isinstance(value, list):
        return list(map(_normalised, value))
    return _ADDRESS.sub("", value) if isinstance(value, str) else value


def _leaves(prefix: str, value: Json) -> Iterator[tuple[str, Setting]]:
    """Yields the dotted name and the setting of each leaf. An object with a credential's name counts as one leaf."""
    for key, inner in value.items():
        dotted = ".".join(filter(None, [prefix, setting_without_credentials(key)]))
        if isinstance(inner, dict) and not is_secret_name(key):
            yield from _leaves(dotted, inner)
        else:
            shown = _without_secrets(key, inner)
            text = setting_without_credentials(shown if isinstance(shown, str) else sorted_json(shown))
            yield dotted, Setting(text, digest(inner))


def _without_secrets(name: str, value: Any) -> Any:
    """Hides whatever lies under the name of a credential, at any depth."""
    if is_secret_name(name):
        return HIDDEN
    if isinstance(value, dict):
        return {key: _without_secrets(key, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_secrets("", inner) for inner in value]
    return value
