"""The text behind a score."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Example:
    example_id: str
    path: Path
    line: int
    input: Any
    output: Any
    reference: Any = None
    context: Any = None
    metadata: Any = None
    stepwise: bool = False
    """Input and output are lists with one entry per step."""
    forbidden: bool = False
    """Its source's data policy keeps it out of exports and the clipboard."""
