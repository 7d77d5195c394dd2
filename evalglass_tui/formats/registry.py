"""The formats that can be read. A format is imported only when a file's name suggests it."""

import fnmatch
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `--help` names the formats, and must not wait for NumPy
    from evalglass_tui.formats.base import Format


@dataclass(frozen=True)
class Registration:
    module: str
    """Its `FORMAT` is the format's class."""
    title: str
    patterns: tuple[str, ...]
    """Of the files that it wants to be shown, each as `folder/file`."""
    history_folder: str = ""
    """The name of a folder that holds only older runs, which a search for the latest ones can pass over."""
    is_log: bool = False
    """Unless they are asked for, logs are passed over in a folder that holds runs of any other kind."""

    @cached_property
    def suggests(self) -> Callable[[str], object]:
        return re.compile("|".join(map(fnmatch.translate, self.patterns)), re.IGNORECASE).match

    def format_class(self) -> "type[Format[Any]]":
        found: type[Format[Any]] = import_module(self.module, __package__).FORMAT
        return found


ALL = "all"
"""In place of a format's name, it stands for every one."""

_EVALGLASS_FILES = ("*/runrecord.json", "baselines/*.json", "*.yaml", "*.yml")

FORMATS = {
    "evalglass": Registration(".evalglass.format", "EvalGlass runs (runrecord.json)", _EVALGLASS_FILES, ".series"),
    "ontave": Registration(".ontave.format", "Ontave trials (evaluation.json)", ("*/evaluation.json",)),
    "inspect": Registration(".inspect_ai.format", "Inspect AI logs (.eval, .json)", ("*.eval", "*.json"), is_log=True),
    "promptfoo": Registration(
        ".promptfoo.format", "promptfoo outputs (.json, .jsonl)", ("*.json", "*.jsonl"), is_log=True
    ),
    "lm-eval": Registration(
        ".lm_eval.format", "lm-evaluation-harness results (results_*.json)", ("*.json",), is_log=True
    ),
}
