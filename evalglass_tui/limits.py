"""Bounds on input, well above real use, so that a runaway file is refused rather than exhausting the machine."""

MIB = 1 << 20

RECORD_BYTES = 4096 * MIB
"""The largest file of a run, a log or a baseline."""
SOURCE_BYTES = 4096 * MIB
"""The largest dataset, JSON Lines file or other source of a run."""
JSON_VALUE_BYTES = 64 * MIB
"""The largest value in streamed JSON, and the default limit on any file."""
WHOLE_JSON_BYTES = 512 * MIB
"""The largest log, or member of a zipped one, that has to be decoded in one piece."""
INFLATED_BYTES = 32 * 1024 * MIB
"""The largest total size of a zipped log's members, once decompressed."""
JSON_CONTAINERS = 10_000_000
"""The most opening brackets in one member of a zipped log. Decoded, an empty object takes twenty times its text."""
TABLE_BYTES = 512 * MIB
"""The largest table of scores, also once it is decompressed. It is held in memory."""
TABLE_COLUMNS = 2000
TABLE_CELLS = 50_000_000
LINE_BYTES = 16 * MIB
CONFIG_BYTES = 1 * MIB
NESTING = 100
"""The most levels of lists and objects inside one another."""
YAML_NODES = 200_000
"""The most values in a config, once its aliases are expanded."""
REGEX_SECONDS = 1.0
"""The longest that a filter's regex may take on one text."""
REGEX_REPEATS = 100_000
"""The largest product of a regex's counted repeats, such as {100}."""
SAVED_BYTES = 1024 * MIB
"""The largest receipt, saved copy of a file, or file that is read from a git repository."""
HISTORY_RUNS = 100
HISTORY_BYTES = 512 * MIB
"""The largest total size of the earlier runs in a history. `history --last` reads further back."""
QUICK_HISTORY_BYTES = 32 * MIB
"""The largest total size of the earlier runs that are read for a job that is mainly about something else."""
SMALL_RUN_BYTES = 2 * MIB
"""The size from which the explorer opens a run on its stored numbers, and verifies it in the background."""
NOTES_BYTES = 128 * MIB
COMMITS_LISTED = 1000
ITERATIONS_KEPT = 50
"""How many runs watch mode keeps, on the timeline and as saved context."""
NAMED_FILES = 20_000
"""The most files that one pattern of the settings may match, or that are watched below one folder."""
COMMENT_CHARACTERS = 60_000
"""The longest Markdown comment. GitHub takes 65,536 characters, and a workflow may add some of its own."""
REPORT_EXAMPLES = 1000
"""The most examples in a report."""
REPORT_BYTES = 9_000_000
"""The size up to which examples are added to a report."""
REPORT_PART_CHARACTERS = 100_000
"""How much of one example or section a report shows in full. Past that, its texts and lists are shortened."""
REPORT_TEXT_CHARACTERS = 20_000
"""The most characters that a report shows of one text, such as an output."""
REPORT_ROWS = 300
"""The most rows of one table in a report."""
