"""Bounds on input, well above real use, so that a runaway file is refused rather than exhausting the machine."""

MIB = 1 << 20

RECORD_BYTES = 4096 * MIB
SOURCE_BYTES = 4096 * MIB
JSON_VALUE_BYTES = 64 * MIB
WHOLE_JSON_BYTES = 512 * MIB
"""A log, or a member of a zipped one, that has to be decoded in one piece."""
INFLATED_BYTES = 32 * 1024 * MIB
"""All the members of a zipped log together."""
JSON_CONTAINERS = 10_000_000
"""Opening brackets in one member of a zipped log. Decoded, an empty object takes twenty times its text."""
LINE_BYTES = 16 * MIB
CONFIG_BYTES = 1 * MIB
NESTING = 100
YAML_NODES = 200_000
REGEX_SECONDS = 1.0
REGEX_REPEATS = 100_000
SAVED_BYTES = 1024 * MIB
HISTORY_RUNS = 100
HISTORY_BYTES = 512 * MIB
"""Of the earlier runs together. `history --last` reads further back."""
QUICK_HISTORY_BYTES = 32 * MIB
SMALL_RUN_BYTES = 2 * MIB
"""The explorer opens a larger run on its stored numbers, and verifies it behind them."""
NOTES_BYTES = 128 * MIB
COMMITS_LISTED = 1000
ITERATIONS_KEPT = 50
"""In watch mode, on the timeline and as saved context."""
