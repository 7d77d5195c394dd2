"""The names of the files and folders of EvalGlass, of an Ontave trial, and of our own."""

CONFIG = "evalglass.yaml"
CONFIG_SUFFIXES = (".yaml", ".yml")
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
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})

OUR_FOLDER = ".evalglass-tui"
BACKUPS = "backups"
RECEIPT_ENDING = ".receipt.json"

EVALUATION = "evaluation.json"
SUITE = "suite.json"
TRIAL_FILES = (EVALUATION, SUITE, "parent.json", "candidate.json")
TRIAL_FOLDERS = ("contracts", "evidence")
