"""What EvalGlass's runs have, and the names of its files and folders."""

from evalglass_tui.model.ref import Features

NAME = "evalglass"
FEATURES = Features(has_seal=True, has_verdict=True, has_baseline=True, has_evaluator_files=True)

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
