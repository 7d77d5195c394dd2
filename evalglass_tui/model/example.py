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
    details: Any = None
    """What a trace holds of a call besides its input and output: raw output, tool calls and the like, by name."""
    stepwise: bool = False
    """Input, output and details are lists with one entry per step."""
    forbidden: bool = False
    """A data policy, its own or its source's, keeps it out of exports and the clipboard."""
