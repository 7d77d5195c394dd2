"""What a run was made with, as text that is fit to show in a review."""

import re
from collections.abc import Iterator
from typing import Any

from evalglass_tui.formats.logs.fields import canonical, digest
from evalglass_tui.model.revision import Revision
from evalglass_tui.model.run import Fact

_SECRET_NAME = re.compile(r"(key|token|auth|pass(wd|word))$|secret|authori[sz]ation|credential|cookie|header", re.I)
_HARMLESS_NAME = re.compile(r"(bos|eos|pad|unk|end|start|stop)_?token$|(group|_id)_key$", re.I)
_SECRET_IN_TEXT = re.compile(
    r"(?<=://)[^/@\s]+(?=@)"  # the login of a URL
    r"|(?<=[?&])[\w.%-]+=[^&\s\"']+"  # its query
    r"|(?i:\bbearer|authorization: basic) [\w.~+/=-]+"
    r"|\b(?:sk|hf|ghp)[-_][\w-]{16,}"
)
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)", re.I)
_LONGEST_MODEL = 20
_HIDDEN = "(hidden)"


def settings_of(value: dict[str, Any]) -> dict[str, str]:
    """An entry for each leaf, with dotted names. Runners store keys and passwords, which must not reach a review."""
    return dict(_leaves("", _without_secrets(_settled(value))))


def comparable(value: Any) -> str:
    """A digest of a group of settings, which is the same whenever they are."""
    return digest([_settled(value)])


def masked(text: str) -> str:
    return _SECRET_IN_TEXT.sub(_HIDDEN, text)


def model_fact(model: str) -> Fact:
    """On a narrow screen, a long name loses its provider or owner."""
    return Fact(model, short=model.rpartition("/")[2] if len(model) > _LONGEST_MODEL else "")


def revision_fact(revision: Revision | None) -> Fact:
    return Fact(revision.commit[:12] + (" + edits" if revision.is_dirty else "") if revision else "", "muted", "git")


def _settled(value: Any) -> Any:
    """Without what differs for no reason: keys that are not set, and the address that Python writes for a function."""
    if isinstance(value, dict):
        return {key: _settled(inner) for key, inner in value.items() if inner not in (None, {})}
    if isinstance(value, list):
        return list(map(_settled, value))
    return _ADDRESS.sub("", value) if isinstance(value, str) else value


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _HIDDEN if _is_secret(key) else _without_secrets(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    return masked(value) if isinstance(value, str) else value


def _is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None and _HARMLESS_NAME.search(name) is None


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner)
    else:
        yield name, value if isinstance(value, str) else canonical(value)
