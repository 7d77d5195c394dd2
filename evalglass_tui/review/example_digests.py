"""Digests of each example's text, from which a later review can tell what was edited without holding the text."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from evalglass_tui.store.source_rows import Row

DIGITS = 16
FROM_A_TASK = "task"
"""Stands in for the digest of an output that the task command produced, which is saved nowhere."""

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


@dataclass
class ExampleDigests:
    """Gathered while the sources are indexed. Rows that share an id, such as repeats or steps, add to one digest."""

    has_task: bool = False
    examples: dict[str, str] = field(default_factory=dict)
    contexts: dict[str, dict[str, str]] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    doubt: str = ""
    """Why the rows may not be those that the run scored."""

    def add(self, example_id: str, row: Row) -> None:
        """Each part is hashed with the input, so that a short one cannot be guessed from a committed receipt."""
        earlier = self.examples.get(example_id, "")
        given = earlier[:DIGITS] + _canonical(row.input)
        of_input = hashlib.sha256(given.encode())
        of_gold = hashlib.sha256((earlier + given + _canonical(row.reference)).encode())
        self.examples[example_id] = f"{of_input.hexdigest()[:DIGITS]} {of_gold.hexdigest()[:DIGITS]}"
        if row.is_rejected:
            return

        def extended(digest: str, value: Any) -> str:
            state = of_input.copy()
            state.update((digest + _canonical(value)).encode())
            return state.hexdigest()[:DIGITS]

        if self.has_task and row.whole_trace_row is None:
            self.outputs[example_id] = FROM_A_TASK
        else:
            # An evaluator can read all of a trace row, its timings included.
            self.outputs[example_id] = extended(self.outputs.get(example_id, ""), row.whole_trace_row or row.output)
        if parts := _by_key("context", row.context) | _by_key("metadata", row.metadata):
            digests = self.contexts.setdefault(example_id, {})
            for key, value in parts.items():
                digests[key] = extended(digests.get(key, ""), value)


def _by_key(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {f"{name}.{key}": field for key, field in value.items()}
    return {} if value is None else {name: value}


def input_part(digests: str) -> str:
    return digests.partition(" ")[0]
