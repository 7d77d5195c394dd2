"""The formats that can be read. A format is imported only when a file's name suggests it."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Registration:
    """What is known of a format without importing it."""

    module: str
    """The module whose `FORMAT` is the format's class."""
    title: str
    patterns: tuple[str, ...]
    """Glob patterns for the files that may be its runs, each matched against `folder/file`."""
    presenter: str = "evalglass_tui.present.presenter"
    """The module whose `PRESENTER` shows its runs."""
    history_folder: str = ""
    """The name of a folder that holds only older runs, which a search for the latest ones can pass over."""
    is_fallback: bool = False
    """Whether it is skipped, unless the user asks for it, in a folder that holds another format's run or project."""
    is_known_by_content: bool = False
    """Whether it recognises its files under any name. Such a format is asked first about a file that the user names."""
    is_last_resort: bool = False
    """Whether it could read other formats' files too, and so gets only those that none of them takes."""

    files_without_runs: tuple[str, ...] = ()
    """The names of the runner's files that a user may expect runs in, such as its database."""
    how_to_get_a_run: str = ""
    """The advice for a user who has only those."""

    @cached_property
    def suggests(self) -> Callable[[str], object]:
        """A test of whether a `folder/file` matches one of the patterns."""
        any_pattern = "|".join(map(fnmatch.translate, self.patterns))
        return re.compile(any_pattern, re.IGNORECASE).match


ALL = "all"
"""The word that stands for every format, in place of one format's name."""


def _log_format(module: str, title: str, *patterns: str, **more: Any) -> Registration:
    """Returns the registration of a format whose runs are log files, which can only be told by their content."""
    return Registration(
        module=f"{__package__}.{module}",
        title=title,
        patterns=(*patterns, "baselines/*.jsonl"),
        is_fallback=True,
        is_known_by_content=True,
        **more,
    )


FORMATS = {
    "evalglass": Registration(
        module="evalglass_tui.formats.evalglass.format",
        presenter="evalglass_tui.formats.evalglass.present.presenter",
        title="EvalGlass runs (runrecord.json)",
        patterns=("*/runrecord.json", "baselines/*.json", "*.yaml", "*.yml"),
        history_folder=".series",
    ),
    "ontave": Registration(
        module="evalglass_tui.formats.ontave.format",
        presenter="evalglass_tui.formats.ontave.present.presenter",
        title="Ontave trials (evaluation.json)",
        patterns=("*/evaluation.json",),
    ),
    "inspect": _log_format("inspect_ai.format", "Inspect AI logs (.eval, .json)", "*.eval", "*.json"),
    "promptfoo": _log_format(
        "promptfoo.format",
        "promptfoo outputs (.json, .jsonl)",
        "*.json",
        "*.jsonl",
        files_without_runs=("promptfoo.db", "promptfoo.db-wal", "promptfooconfig.yaml"),
        how_to_get_a_run="promptfoo keeps its runs in a database of its own. To get the last one as a file, run:\n"
        "  promptfoo export eval latest -o results.json\n"
        "`promptfoo list evals` has the ids of earlier ones, and `promptfoo eval -o FILE` writes a file at once.",
    ),
    "lm-eval": _log_format("lm_eval.format", "lm-evaluation-harness results (results_*.json)", "*.json"),
    "deepeval": _log_format("tables.deepeval", "DeepEval test runs (.json)", "*.json"),
    "pydantic-evals": _log_format("tables.pydantic_evals", "pydantic-evals reports (.json)", "*.json"),
    "table": _log_format(
        "tables.format",
        "tables of scores (.csv, .tsv, .json, .jsonl, .parquet) if you name the file or add --runner table",
        *("*.csv", "*.tsv", "*.json", "*.jsonl", "*.ndjson", "*.parquet"),
        is_last_resort=True,
    ),
}


def advice_about(file_names: Iterable[str]) -> str:
    """Returns how to get a run from a runner that these files belong to, or "" if there is no such advice."""
    names = set(file_names)
    return next(
        (entry.how_to_get_a_run for entry in FORMATS.values() if names.intersection(entry.files_without_runs)), ""
    )
