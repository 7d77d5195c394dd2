"""What a run was made with, as text that is fit to show in a review."""

import re
from collections.abc import Iterator
from typing import Any

from evalglass_tui.formats.logs.fields import canonical
from evalglass_tui.model.run import Fact

_SECRET = re.compile(r"api[-_]?key|access[-_]?key|secret|password|authori[sz]ation|credential|cookie|token$", re.I)
_SPECIAL_TOKEN = re.compile(r"(bos|eos|pad|unk|end|start|stop)_?token$", re.I)
_LOGIN_OR_QUERY = re.compile(r"(?<=://)[^/@\s]+@|(?<=[?&])(?:key|api[-_]?key|token|sig)=[^&\s]+", re.I)
_ADDRESS = re.compile(r" at 0x[0-9a-f]+(?=>)", re.I)
_LONGEST_MODEL = 20
_HIDDEN = "(hidden)"


def settings_of(name: str, value: Any) -> dict[str, str]:
    """An entry for each leaf, with dotted names. Runners store keys and passwords, which must not reach a review."""
    return dict(_leaves(name, _cleaned(value)))


def model_fact(model: str) -> Fact:
    """On a narrow screen, a long name loses its provider or owner."""
    return Fact(model, short=model.rpartition("/")[2] if len(model) > _LONGEST_MODEL else "")


def comparable(value: Any) -> str:
    """One text for a group of settings, which is the same whenever they are."""
    return canonical(_cleaned(value))


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _HIDDEN if _is_secret(key) else _cleaned(v) for key, v in value.items() if v not in (None, {})}
    if isinstance(value, list):
        return list(map(_cleaned, value))
    # Python writes a function with its address, which differs in every run.
    return _LOGIN_OR_QUERY.sub(_HIDDEN, _ADDRESS.sub("", value)) if isinstance(value, str) else value


def _is_secret(key: str) -> bool:
    return _SECRET.search(key) is not None and _SPECIAL_TOKEN.search(key) is None


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner)
    elif value is not None:
        yield name, value if isinstance(value, str) else canonical(value)
