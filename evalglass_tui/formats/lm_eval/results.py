"""A results file of lm-evaluation-harness: its tasks and groups, their stored figures, and where their samples are."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui import limits
from evalglass_tui.files.paths import exists, modified_time
from evalglass_tui.files.reading import read_json
from evalglass_tui.formats.logs.direction import HIGHER, LOWER, Sense, sense_of
from evalglass_tui.formats.logs.fields import (
    Json,
    digest,
    finite,
    mapping,
    mappings,
    number,
    sequence,
    text,
    whole_number,
)
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, Release
from evalglass_tui.model.ref import RunRef
from evalglass_tui.privacy import setting_without_credentials
from evalglass_tui.wording import plural

NAME = "lm-eval"
NO_FILTER = "none"
A_FUNCTION = "a function"
RATES = ("acc", "acc_norm", "acc_bytes", "acc_mutual_info", "exact_match")
"""The built-in metrics that pass or fail each document."""

_TIME = re.compile(r"_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d(?:\.\d+)?)$")
_ARGUMENT = re.compile(r"(?:^|,)\s*(\w+)=(.*?)(?=,\s*\w+=|,?\s*$)", re.DOTALL)
_DEFAULT_AGGREGATIONS = {
    "word_perplexity": "weighted_perplexity",
    "byte_perplexity": "weighted_perplexity",
    "mcc": "matthews_corrcoef",
    **{name: name for name in ("perplexity", "bits_per_byte", "f1", "brier_score", "bleu", "chrf", "chrf++", "ter")},
}
_LOWER_IS_BETTER = ("ppl", "perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte", "brier_score", "ter")


class Figure(NamedTuple):
    """One stored result of a task or group."""

    task: str
    metric: str
    filter: str
    value: float
    stderr: float | None
    """The stored standard error, or None where it is absent or stored as "N/A"."""

    @property
    def short_name(self) -> str:
        return self.metric + ("" if self.filter == NO_FILTER else f",{self.filter}")

    @property
    def name(self) -> str:
        return f"{self.task}/{self.short_name}"


@dataclass(frozen=True)
class ResultsRef(RunRef):
    """A ref to a results file that also knows its samples files."""

    samples: tuple[Path, ...] = ()
    """The samples files that the harness writes after the results. They may not exist yet."""


@dataclass(frozen=True, eq=False)
class Results:
    """The path and the decoded JSON of a results file."""

    path: Path
    fields: Json

    @classmethod
    def read(cls, path: Path) -> "Results":
        return cls(path, mapping(read_json(path, limits.WHOLE_JSON_BYTES)))

    @property
    def config(self) -> Json:
        return mapping(self.fields, "config")

    @cached_property
    def release(self) -> Release:
        return Release.parse(self.fields.get("lm_eval_version"))

    @cached_property
    def model_args(self) -> Json:
        """The model's arguments, which are stored either as an object or as `key=value,key=value`."""
        arguments = self.config.get("model_args")
        return dict(_ARGUMENT.findall(arguments)) if isinstance(arguments, str) else mapping(arguments)

    @property
    def model(self) -> str:
        names = (self.fields.get("model_name"), *map(self.model_args.get, ("pretrained", "model")))
        return text(next(filter(None, names), self.config.get("model")))

    def task_config(self, task: str) -> Json:
        return mapping(self.fields, "configs", task)

    def children(self, name: str) -> list[str]:
        """Returns the tasks and groups that lie directly in a group."""
        return [text(child) for child in sequence(mapping(self.fields, "group_subtasks").get(name)) if child != name]

    def is_group(self, name: str) -> bool:
        return bool(self.children(name)) or (name in mapping(self.fields, "groups") and not self.task_config(name))

    def leaves(self, name: str) -> list[str]:
        """Returns the tasks in a group at any depth. For a task, that is the task itself."""
        tasks = []
        waiting = [name]
        seen = {name}
        while waiting:
            current = waiting.pop()
            children = self.children(current)
            if not children:
                tasks.append(current)
            waiting += [child for child in children if child not in seen]
            seen.update(children)
        return tasks

    @cached_property
    def tasks(self) -> list[str]:
        return [name for name in self.figures if not self.is_group(name)]

    @cached_property
    def figures(self) -> dict[str, list[Figure]]:
        """The stored figures, by task or group."""
        by_name = {name: mapping(stored) for name, stored in mapping(self.fields, "results").items()}
        has_filters = "configs" in self.fields or any("," in key for stored in by_name.values() for key in stored)
        return {name: _figures(name, stored, has_filters) for name, stored in by_name.items()}

    def documents_run(self, task: str) -> int | None:
        """Returns how many of a task's documents were run, if the results say."""
        return whole_number(mapping(self.fields, "n-samples", task).get("effective"))

    def _metric_list(self, task: str) -> list[Json]:
        return mappings(self.task_config(task).get("metric_list"))

    def _declaration(self, figure: Figure) -> Json:
        """Returns the entry for a figure's metric in its task's `metric_list`, or an empty one."""
        return next((entry for entry in self._metric_list(figure.task) if entry.get("metric") == figure.metric), {})

    def aggregation(self, figure: Figure) -> str:
        """Returns how a figure is made from the rows' values: an aggregation's name, or the source of a function."""
        declaration = self._declaration(figure)
        if not declaration and any("\n" in text(entry.get("metric")) for entry in self._metric_list(figure.task)):
            # A metric that is a function is stored as its source, so its entry cannot be found by name.
            return A_FUNCTION
        return text(declaration.get("aggregation")) or _DEFAULT_AGGREGATIONS.get(figure.metric, "mean")

    def is_aggregation_sure(self, figure: Figure) -> bool:
        """Whether the results show how a figure was made, so that samples which give another value contradict it.

        A task that is written as a class declares no metrics, and its `f1` can be anything. So can a metric that was
        registered with an aggregation of its own.
        """
        declaration = self._declaration(figure)
        config = self.task_config(figure.task)
        takes_the_defaults = "doc_to_text" in config and not (config.get("metric_list") or "process_results" in config)
        is_built_in = figure.metric in (*RATES, *_DEFAULT_AGGREGATIONS)
        return bool(declaration.get("aggregation")) or (is_built_in and (bool(declaration) or takes_the_defaults))

    def inline_samples(self, task: str) -> list[Any]:
        """Returns the samples of a task that the results hold themselves, as when simple_evaluate()'s are saved."""
        return sequence(mapping(self.fields, "samples").get(task))

    def sense(self, figure: Figure) -> Sense:
        """Returns which way a figure is better, as the results state it or else as its name suggests."""
        statements = (
            mapping(self.fields, "higher_is_better", figure.task).get(figure.metric),
            self._declaration(figure).get("higher_is_better"),
        )
        for is_higher_better in statements:
            if isinstance(is_higher_better, bool):
                return HIGHER if is_higher_better else LOWER
        return LOWER if figure.metric in _LOWER_IS_BETTER else sense_of(figure.metric)

    def samples_file(self, task: str) -> Path | None:
        """Returns where a task's samples would be, or None if that cannot be told.

        Release 0.4.2 names the file after the model's arguments, and later ones after the time of the results.
        """
        if any(mark in task for mark in "/\\\0"):
            return None
        if time := _TIME.search(self.path.stem):
            return self.path.with_name(f"samples_{task}_{time[1]}.jsonl")
        arguments = re.sub(r"[/=\\\0]", "__", text(self.config.get("model_args")))
        old_style_path = self.path.with_name(f"{arguments}_{task}.jsonl")
        return old_style_path if exists(old_style_path) else None

    def task_hash(self, task: str) -> Any:
        """Returns the stored hash of a task's samples. A run that logged no samples has none."""
        return mapping(self.fields, "task_hashes").get(task)

    @property
    def title(self) -> str:
        in_groups = {child for name in self.figures for child in self.children(name)}
        top_level = sorted(name for name in self.figures if name not in in_groups)
        return ", ".join(top_level) if len(top_level) <= 2 else f"{top_level[0]} + {plural(len(top_level) - 1, 'task')}"

    def ref(self) -> ResultsRef:
        recorded_time = finite(self.fields.get("date")) or _time_in_name(self.path)
        samples_files = (self.samples_file(task) for task in self.tasks if self.task_hash(task))
        return ResultsRef(
            NAME,
            self.path,
            name=f"{self.title} / {setting_without_credentials(self.model)}",
            time=recorded_time or modified_time(self.path),
            has_recorded_time=recorded_time is not None,
            folder=self.path.parent,
            series=digest([self.model, sorted(self.tasks)]),
            features=LOG_FEATURES,
            origin=digest([self.model, self.fields["date"], self.title]) if "date" in self.fields else "",
            samples=tuple(filter(None, samples_files)),
        )


def is_from_the_harness(fields: Json) -> bool:
    """Whether JSON has the three parts that every release writes, and its figures or settings are the harness's."""
    keys = (key for figures in mapping(fields, "results").values() for key in mapping(figures))
    has_parts = all(isinstance(fields.get(part), dict) for part in ("results", "versions", "config"))
    has_versions = bool(mapping(fields, "results").keys() & mapping(fields, "versions").keys())
    is_early_release = has_versions and "num_fewshot" in mapping(fields, "config")
    return has_parts and (
        is_early_release or any(key == "alias" or "," in key or key.endswith("_stderr") for key in keys)
    )


def _figures(task: str, stored: Json, has_filters: bool) -> list[Figure]:
    """Returns the figures in a task's stored results. With `has_filters`, their keys are `metric,filter`."""
    figures = []
    for key, stored_value in stored.items():
        metric, comma, filter_name = key.partition(",")
        value = number(stored_value)
        if value is not None and (comma or not has_filters) and not metric.endswith("_stderr"):
            stderr = number(stored.get(f"{metric}_stderr{comma}{filter_name}"))
            figures.append(Figure(task, metric, filter_name or NO_FILTER, value, stderr))
    return figures


def _time_in_name(path: Path) -> float | None:
    match = _TIME.search(path.stem)
    if not match:
        return None
    try:
        return datetime.strptime(match[1].partition(".")[0], "%Y-%m-%dT%H-%M-%S").timestamp()
    except (ValueError, OverflowError):
        return None
