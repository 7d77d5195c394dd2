"""The names of the files and folders of EvalGlass."""

NAME = "evalglass"
CONFIG = "evalglass.yaml"
RECORD = "runrecord.json"
SCORECARD = "scorecard.json"
MANIFEST = "manifest.json"
MARKER = "run.complete"
SEALED_FILES = (RECORD, SCORECARD, MANIFEST, MARKER)
SERIES = ".series"
INDEX = "index.jsonl"
BASELINES = "baselines"
USUAL_PROJECT = "evals"
VENDORED = "_evalglass"
