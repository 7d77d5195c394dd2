"""Digests of each example's text, from which a later review can tell what was edited without holding the text."""

import hashlib
from dataclasses import dataclass, field
from sys import intern
from typing import Any

from evalglass_tui.formats.evalglass.store.source_rows import Row
from evalglass_tui.json_codec import canonical_json
from evalglass_tui.model.inputs import FROM_A_TASK

DIGITS = 16


@dataclass
class RowDigests:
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
        given = earlier[:DIGITS] + canonical_json(row.input)
        of_input = hashlib.sha256(given.encode()).hexdigest()
        of_gold = hashlib.sha256((earlier + given + canonical_json(row.reference)).encode()).hexdigest()
        self.examples[example_id] = f"{of_input[:DIGITS]} {of_gold[:DIGITS]}"
        if row.is_rejected:
            return
        if self.has_task and row.whole_trace_row is None:
            self.outputs[example_id] = FROM_A_TASK
        else:
            # An evaluator can read all of a trace row, its timings included.
            output = row.whole_trace_row or row.output
            self.outputs[example_id] = _extended(of_input, self.outputs.get(example_id, ""), output)
        for name, part in (("context", row.context), ("metadata", row.metadata)):
            if part is None or part == {}:
                continue
            digests = self.contexts.setdefault(example_id, {})
            for key, value in part.items() if isinstance(part, dict) else [(None, part)]:
                key = name if key is None else intern(f"{name}.{key}")  # one string for all the rows
                digests[key] = _extended(of_input, digests.get(key, ""), value)


def _extended(of_input: str, earlier: str, value: Any) -> str:
    """A receipt shows only the start of `of_input`. BLAKE2 is used because it is quicker on short texts."""
    return hashlib.blake2b(f"{of_input}{earlier}{canonical_json(value)}".encode(), digest_size=DIGITS // 2).hexdigest()
