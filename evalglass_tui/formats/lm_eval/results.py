"""A results file: its tasks and groups, their stored figures, and where their samples are."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from evalglass_tui.files.paths import exists, modified
from evalglass_tui.files.reading import read_json
from evalglass_tui.formats.logs.direction import HIGHER, LOWER, Sense, sense_of
from evalglass_tui.formats.logs.fields import Json, count, digest, finite, mapping, mappings, number, sequence, text
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, Release
from evalglass_tui.model.ref import RunRef
from evalglass_tui.privacy import setting_without_credentials
from evalglass_tui.wording import plural

NAME = "lm-eval"
NO_FILTER = "none"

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
    """None where it is stored as "N/A"."""

    @property
    def short_name(self) -> str:
        return self.metric + ("" if self.filter == NO_FILTER else f",{self.filter}")

    @property
    def name(self) -> str:
        return f"{self.task}/{self.short_name}"


@dataclass(frozen=True)
class ResultsRef(RunRef):
    samples: tuple[Path, ...] = ()
    """The files that the harness goes on to write."""


@dataclass(frozen=True, eq=False)
class Results:
    path: Path
    fields: Json

    @classmethod
    def read(cls, path: Path) -> "Results":
        return cls(path, mapping(read_json(path)))

    @property
    def config(self) -> Json:
        return mapping(self.fields, "config")

    @cached_property
    def release(self) -> Release:
        return Release.named(self.fields.get("lm_eval_version"))

    @cached_property
    def model_args(self) -> Json:
        given = self.config.get("model_args")
        return dict(_ARGUMENT.findall(given)) if isinstance(given, str) else mapping(given)

    @property
    def model(self) -> str:
        named = (self.fields.get("model_name"), *map(self.model_args.get, ("pretrained", "model")))
        return text(next(filter(None, named), self.config.get("model")))

    def task_config(self, task: str) -> Json:
        return mapping(self.fields, "configs", task)

    def children(self, name: str) -> list[str]:
        return [text(child) for child in sequence(mapping(self.fields, "group_subtasks").get(name)) if child != name]

    def is_group(self, name: str) -> bool:
        return bool(self.children(name)) or (name in mapping(self.fields, "groups") and not self.task_config(name))

    def leaves(self, name: str) -> list[str]:
        found = []
        waiting = [name]
        seen = {name}
        while waiting:
            children = self.children(current := waiting.pop())
            found += [] if children else [current]
            waiting += [child for child in children if child not in seen]
            seen.update(children)
        return found

    @cached_property
    def tasks(self) -> list[str]:
        return [name for name in self.figures if not self.is_group(name)]

    @cached_property
    def figures(self) -> dict[str, list[Figure]]:
        """By task or group."""
        has_filters = "configs" in self.fields
        return {
            name: _figures(name, mapping(own), has_filters) for name, own in mapping(self.fields, "results").items()
        }

    def effective(self, task: str) -> int | None:
        return count(mapping(self.fields, "n-samples", task).get("effective"))

    def _declared(self, figure: Figure) -> Json:
        declared = mappings(self.task_config(figure.task).get("metric_list"))
        return next((one for one in declared if one.get("metric") == figure.metric), {})

    def aggregation(self, figure: Figure) -> str:
        """A name, or the text of a function."""
        declared = self._declared(figure)
        if not declared and any(
            "\n" in text(m.get("metric")) for m in mappings(self.task_config(figure.task).get("metric_list"))
        ):
            return "a function"  # such a metric is stored as its source, so its entry cannot be told
        return text(declared.get("aggregation")) or _DEFAULT_AGGREGATIONS.get(figure.metric, "mean")

    def sense(self, figure: Figure) -> Sense:
        said = (
            mapping(self.fields, "higher_is_better", figure.task).get(figure.metric),
            self._declared(figure).get("higher_is_better"),
        )
        if (is_higher_better := next((one for one in said if isinstance(one, bool)), None)) is not None:
            return HIGHER if is_higher_better else LOWER
        return LOWER if figure.metric in _LOWER_IS_BETTER else sense_of(figure.metric)

    def samples_file(self, task: str) -> Path | None:
        """Where they would be. Release 0.4.2 names the file after the model's arguments."""
        if any(mark in task for mark in "/\\\0"):
            return None
        if time := _TIME.search(self.path.stem):
            return self.path.with_name(f"samples_{task}_{time[1]}.jsonl")
        arguments = re.sub(r"[/=\\\0]", "__", text(self.config.get("model_args")))
        old = self.path.with_name(f"{arguments}_{task}.jsonl")
        return old if exists(old) else None

    def task_hash(self, task: str) -> Any:
        return mapping(self.fields, "task_hashes").get(task)

    @property
    def title(self) -> str:
        inner = {child for name in self.figures for child in self.children(name)}
        top = sorted(name for name in self.figures if name not in inner)
        return ", ".join(top) if len(top) <= 2 else f"{top[0]} + {plural(len(top) - 1, 'task')}"

    def ref(self) -> ResultsRef:
        recorded = finite(self.fields.get("date")) or _time_in_name(self.path)
        awaited = (self.samples_file(task) for task in self.tasks if self.task_hash(task))
        return ResultsRef(
            NAME,
            self.path,
            name=f"{self.title} / {setting_without_credentials(self.model)}",
            time=recorded or modified(self.path),
            has_recorded_time=recorded is not None,
            folder=self.path.parent,
            series=digest([self.model, sorted(self.tasks)]),
            features=LOG_FEATURES,
            origin=digest([self.model, self.fields["date"], self.title]) if "date" in self.fields else "",
            samples=tuple(filter(None, awaited)),
        )


def is_from_the_harness(fields: Json) -> bool:
    """Whether JSON has the three parts that every release writes, and names its figures as the harness does."""
    keys = (key for figures in mapping(fields, "results").values() for key in mapping(figures))
    has_parts = all(isinstance(fields.get(part), dict) for part in ("results", "versions", "config"))
    return has_parts and any(key == "alias" or "," in key or key.endswith("_stderr") for key in keys)


def _figures(task: str, stored: Json, has_filters: bool) -> list[Figure]:
    figures = []
    for key, stored_value in stored.items():
        metric, comma, own_filter = key.partition(",")
        value = number(stored_value)
        if value is not None and (comma or not has_filters) and not metric.endswith("_stderr"):
            stderr = number(stored.get(f"{metric}_stderr{comma}{own_filter}"))
            figures.append(Figure(task, metric, own_filter or NO_FILTER, value, stderr))
    return figures


def _time_in_name(path: Path) -> float | None:
    found = _TIME.search(path.stem)
    try:
        return datetime.strptime(found[1].partition(".")[0], "%Y-%m-%dT%H-%M-%S").timestamp() if found else None
    except (ValueError, OverflowError):
        return None
