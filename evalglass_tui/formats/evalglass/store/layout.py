"""EvalGlass's features as a format, and the names of its files and folders."""

from evalglass_tui.model.ref import Features

NAME = "evalglass"
FEATURES = Features(has_seal=True, has_verdict=True, has_baseline=True, needs_baseline=True, has_evaluator_files=True)

CONFIG = "evalglass.yaml"
RECORD = "runrecord.json"
SCORECARD = "scorecard.json"
MANIFEST = "manifest.json"
MARKER = "run.complete"
"""The file that is written last, and holds the manifest's digest."""
SEALED_FILES = (RECORD, SCORECARD, MANIFEST, MARKER)
SERIES = ".series"
"""The folder, inside a reports folder, that holds the history."""
INDEX = "index.jsonl"
USUAL_PROJECT = "evals"
"""The folder in which a repository usually keeps its EvalGlass project."""
VENDORED = "_evalglass"
"""The folder in which a project may keep its own copy of EvalGlass."""
