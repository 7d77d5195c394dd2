"""How the user names one run among several, as FILE::PART or FOLDER::TEXT, and how the choices are listed."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import (
    exists,
    short_path,
)
from evalglass_tui.model.ref import RunRef


def split_part(path: Path) -> tuple[Path, str]:
    """Splits FILE::PART or FOLDER::TEXT at the first `::` after a path that exists, as either half may hold one."""
    typed = str(path)
    for separator in re.finditer("::", typed):
        if exists(Path(typed[: separator.start()])):
            return Path(typed[: separator.start()]), typed[separator.end() :]
    raise UserError(f"{path}: no such file or folder")


def runs_named(text: str, refs: list[RunRef], may_be_cut: bool = True) -> list[RunRef]:
    """Returns the runs with this name, else those with this task or model, else those whose name holds each word.

    Without `may_be_cut`, a model with its provider must be whole: `openai/gpt-4o` is not `openai/gpt-4o-mini`.
    """
    wanted = text.casefold()
    parts = {ref.key: ref.name.casefold().split(" / ") for ref in refs}

    def holds(ref: RunRef, word: str) -> bool:
        is_whole_name = not may_be_cut and re.search(r"\w[/:]\w", word)
        return word in parts[ref.key] if is_whole_name else word in ref.name.casefold()

    return (
        [ref for ref in refs if ref.name == text]
        or [ref for ref in refs if wanted in parts[ref.key]]
        or [ref for ref in refs if any(part.rpartition("/")[2] == wanted for part in parts[ref.key])]
        or [ref for ref in refs if holds(ref, wanted)]
        or [ref for ref in refs if not may_be_cut and all(holds(ref, word) for word in wanted.split())]
    )


def one_per_line(refs: list[RunRef], argument: Callable[[RunRef], object] = lambda ref: ref.shown_path) -> str:
    lines = []
    for ref in refs:
        name = f"  ({ref.name})" if ref.features.is_known_by_series else ""
        lines.append(f"\n  {argument(ref)}{name}")
    return "".join(lines)


def choices_in(folder: Path, refs: list[RunRef], latest: list[RunRef]) -> str:
    """Returns a line for each of some runs, with the shortest way to name it among the `latest` runs below a folder."""

    def argument(ref: RunRef) -> str:
        pieces = [*sorted(ref.name.split(" / "), key=len), ref.name] if ref.features.is_known_by_series else []
        for top in (folder, ref.path.parent):
            nearby = [other for other in latest if other.path.is_relative_to(top)]
            if text := next((piece for piece in pieces if runs_named(piece, nearby, may_be_cut=False) == [ref]), ""):
                return f"{short_path(top)}::{text}"
        return short_path(ref.shown_path)

    return one_per_line(refs, lambda ref: shlex.quote(argument(ref)))
