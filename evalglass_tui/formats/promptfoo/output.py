"""Recognises a promptfoo output file of any version, and reads it into its columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

from evalglass_tui import json_codec, limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import modified_time
from evalglass_tui.files.reading import parse_time, read_json, read_json_lines, read_start
from evalglass_tui.formats.logs.fields import Json, digest, finite, mapping, mappings, sequence, text, whole_number
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, Signature, first_line
from evalglass_tui.formats.logs.settings import scoring_digest
from evalglass_tui.formats.promptfoo.rows import Row, fresh_variables, label_of
from evalglass_tui.json_codec import sorted_json
from evalglass_tui.model.ref import RunRef, Variant
from evalglass_tui.privacy import setting_without_credentials
from evalglass_tui.wording import shortened

NAME = "promptfoo"

_FILE_KEYS = ("evalId", "results", "config", "shareableUrl", "metadata", "vars", "runtimeOptions", "traces")
_SUMMARY_KEYS = ("version", "timestamp", "prompts", "stats", "table")
_ROW_KEYS = (
    *("cost", "description", "error", "failureReason", "gradingResult", "id", "latencyMs", "namedScores", "prompt"),
    *("promptId", "promptIdx", "provider", "repeatGroupId", "repeatIndex", "response", "score", "success"),
    *("testCase", "testIdx", "tokenUsage", "traceId", "evaluationId"),
)
_HEAD = re.compile(r'\s*\{\s*"evalId"\s*:\s*(?P<id>null|"[^"\\]*")\s*,\s*"results"\s*:\s*\{\s*"version"\s*:\s*3\s*,'
                   r'\s*"timestamp"\s*:\s*"(?P<time>[^"]*)"\s*,\s*"prompts"\s*:\s*(?=\[)')  # fmt: skip
"""Matches the start of a file of version 3, up to its list of columns."""
HEAD_BYTES = 256 * 1024
_SCORING_FUNCTION = re.compile(r'"assertScoringFunction": ("(?:[^"\\]|\\.)*"|\{)')
_LONGEST_LABEL = 60
_LABEL_FROM_A_FILE = re.compile(
    r"(?:(?P<own>[^\n]{1,200}?): )??(?P<file>[^:\n]{1,500}\.(?:txt|md|j2|jsonl?|ya?ml|csv)): "
)
"""Matches the start of a label that promptfoo made of a prompt's file and text, after any that the user gave."""


def _is_a_row(fields: Json) -> bool:
    has_promptfoo_field = "gradingResult" in fields or "promptIdx" in fields or "raw" in mapping(fields, "prompt")
    return "success" in fields and "prompt" in fields and has_promptfoo_field


def _is_an_output(fields: Json) -> bool:
    summary = mapping(fields, "results") or fields
    return "version" in summary and "results" in summary and "successes" in mapping(summary, "stats")


SIGNATURE = Signature(
    top_keys=frozenset({*_FILE_KEYS, *_SUMMARY_KEYS, *_ROW_KEYS}),
    marks=(b'"evalId"', b'"successes"', b'"promptIdx"', b'"gradingResult"'),
    fits=lambda fields: _is_an_output(fields) or _is_a_row(fields),
    opening=re.compile(r'\s*\{\s*"evalId"\s*:[^,]*,\s*"results"\s*:\s*\{\s*"version"'),
)


@dataclass(frozen=True)
class ColumnRef(RunRef):
    """A ref to a column, with what tells whether one in another file is a version of it."""

    kind: str = ""
    """Its provider, and the label that the user gave its prompt. Its versions share both."""
    own_series: str = ""
    """Its series as far as its own file shows: its kind, and its place among the columns of that kind."""
    prompt_file: str = ""
    prompt_text: str = ""
    """As much of the prompt as promptfoo made its label of, or "" if that is all the user's."""
    config: str = ""
    """A digest of its provider's config, if it has a twin."""

    @property
    def has_a_twin(self) -> bool:
        """Whether another provider in its file has the same name."""
        return bool(self.config)


@dataclass(eq=False)
class Column:
    """One provider with one prompt, and its rows. Each column is a run."""

    provider: str
    label: str
    template: str | None = None
    stored: Json = field(default_factory=dict)
    """The totals that the file stores in the column's `metrics`."""
    rows: list[Row] = field(default_factory=list)
    runs_since: int = 0
    """How many later runs were appended to the same file."""

    @property
    def shown_provider(self) -> str:
        return setting_without_credentials(self.provider)

    @property
    def own_label(self) -> str:
        """The label that the user gave the prompt, or "". With none, promptfoo makes one of the prompt's text."""
        if from_a_file := _LABEL_FROM_A_FILE.match(self.label):
            return from_a_file["own"] or ""
        prompt = self.template or (self.rows[0].sent_prompt if self.rows else "")
        return "" if self.label == prompt or "{{" in self.label else self.label


@dataclass(eq=False)
class Output:
    """The content of an output file."""

    path: Path
    columns: list[Column]
    whole: Json = field(default_factory=dict)
    """The file's top-level object. It is empty for JSON Lines, which holds rows only."""
    summary: Json = field(default_factory=dict)
    """The object that holds the version, the rows and the totals. It too is empty for JSON Lines."""

    @property
    def config(self) -> Json:
        return mapping(self.whole, "config")

    @cached_property
    def config_text(self) -> str:
        """The config as JSON, in which a key can be looked for however deep it lies."""
        return sorted_json(self.config)

    @property
    def version(self) -> int:
        return whole_number(self.summary.get("version")) or 3

    @property
    def repeats(self) -> int:
        """How often each test was run, as far as the file says."""
        options = mapping(self.config, "evaluateOptions") | mapping(self.whole, "runtimeOptions")
        return whole_number(options.get("repeat")) or 1

    @cached_property
    def formulas(self) -> dict[str, Any]:
        """The formulas of the derived metrics, by name."""
        return {text(entry.get("name")): entry.get("value") for entry in mappings(self.config.get("derivedMetrics"))}

    @cached_property
    def scoring_functions(self) -> list[str]:
        """Every `assertScoringFunction` in the config.

        Such a function takes the place of the usual rule for passing. Rows do not say which test has one.
        """
        return sorted(set(_SCORING_FUNCTION.findall(self.config_text)))

    def spans_of(self, row: Row) -> list[Json]:
        """Returns the spans that were traced while a row was run, in the order in which they started."""
        spans = self._spans.get(_place_in_the_table(row.fields), [])
        return sorted(spans, key=lambda span: finite(span.get("startTime")) or 0)

    @cached_property
    def _spans(self) -> dict[tuple[str, str], list[Json]]:
        traces = mappings(self.whole.get("traces"))
        return {_place_in_the_table(mapping(trace, "metadata")): mappings(trace.get("spans")) for trace in traces}

    def twins_of(self, column: Column) -> list[Column]:
        """Returns the columns of one evaluation that have a column's provider name and prompt, itself included."""
        names = attrgetter("provider", "label", "template", "runs_since")
        return [other for other in self.columns if names(other) == names(column)]

    def provider_config(self, column: Column) -> Json:
        """Returns the config of a column's provider.

        A provider can go by another id than it was declared with, so its place counts where all ran on every prompt.
        """
        providers = list(map(_provider_options, sequence(self.config.get("providers"))))
        namesakes = [one for one in providers if column.provider == (one.get("label") or one.get("id"))]
        if namesakes:
            return mapping(namesakes[self.twins_of(column).index(column) % len(namesakes)], "config")
        prompts = len({(other.label, other.template) for other in self.columns})
        is_full = len(self.columns) == prompts * len(providers)
        return mapping(providers[self.columns.index(column) // prompts], "config") if is_full else {}

    def with_varying(self, names: frozenset[str]) -> "Output":
        """Returns the output with some more variables taken for ones that each run writes afresh."""
        columns = [
            replace(column, rows=[replace(row, varying=row.varying | names) for row in column.rows])
            for column in self.columns
        ]
        return replace(self, columns=columns)

    def refs(self) -> list[RunRef]:
        """Returns a ref for each column, in their order."""
        refs = [self._ref(part, column) for part, column in enumerate(self.columns, 1)]
        alike: dict[tuple[str, int], list[ColumnRef]] = defaultdict(list)
        for ref, column in zip(refs, self.columns, strict=True):
            alike[ref.kind, column.runs_since].append(ref)
        told_apart = {ref.key: ref for siblings in alike.values() for ref in _told_apart(siblings)}
        return [told_apart[ref.key] for ref in refs]

    def _ref(self, part: int, column: Column) -> ColumnRef:
        recorded_time = parse_time(self.summary.get("timestamp"))
        run_id = text(self.whole.get("evalId"))
        twins = self.twins_of(column)
        provider = column.shown_provider + (f" #{twins.index(column) + 1}" if len(twins) > 1 else "")
        label = shortened(" ".join(setting_without_credentials(column.label).split()), _LONGEST_LABEL)
        from_a_file = _LABEL_FROM_A_FILE.match(column.label)
        text_in_label = column.label[from_a_file.end() if from_a_file else 0 :]
        return ColumnRef(
            NAME,
            self.path,
            part=part if len(self.columns) > 1 else None,
            name=" / ".join(filter(None, (provider, label))),
            time=recorded_time or (modified_time(self.path) or 0) - column.runs_since,
            has_recorded_time=recorded_time is not None,
            folder=self.path.parent,
            series_in_notes=sorted_json([column.provider, column.label]),
            features=LOG_FEATURES,
            origin=f"{run_id} {part}" if run_id else _first_row_id(column),
            kind=sorted_json([column.provider, column.own_label]),
            prompt_file=from_a_file["file"] if from_a_file else "",
            prompt_text="" if column.label == column.own_label else text_in_label,
            config=scoring_digest(self.provider_config(column)) if len(twins) > 1 else "",
        )


def _place_in_the_table(fields: Json) -> tuple[str, str]:
    return text(fields.get("testIdx")), text(fields.get("promptIdx"))


def _told_apart(siblings: list[ColumnRef]) -> Iterator[ColumnRef]:
    """Yields the columns of one kind and evaluation, each with its series and with what a baseline knows it by."""
    files = Counter((ref.config, ref.prompt_file) for ref in siblings if ref.prompt_file)
    marks: list[tuple[str, ...]] = []
    for ref in siblings:
        by_file = [digest(["file", ref.config, ref.prompt_file])] if files[ref.config, ref.prompt_file] == 1 else []
        by_text: list[str | int] = ["text", ref.config, ref.prompt_text]
        # With no config to tell them apart, as in JSON Lines, twins have only their order.
        if any(other[-1] == digest(by_text) for other in marks):
            by_text.append(len(marks))
        marks.append((*by_file, digest(by_text)))
    for place, ref in enumerate(siblings):
        series = f"{ref.kind} #{place + 1}" if place else ref.kind
        variant = Variant(ref.kind, marks[place], (*marks[:place], *marks[place + 1 :]))
        yield replace(
            ref, series=series, own_series=series, variant=variant if ref.prompt_text or ref.has_a_twin else None
        )


def _provider_options(declared: Any) -> Json:
    """Returns a provider in the config as its options, whether it is written as an id, as those or as {id: options}."""
    if not isinstance(declared, dict):
        return {"id": declared}
    return (
        {"id": next(iter(declared)), **mapping(*declared.values())}
        if len(declared) == 1 and "id" not in declared
        else declared
    )


def _first_row_id(column: Column) -> str:
    return text(column.rows[0].fields.get("id")) if column.rows else ""


def read_output(path: Path) -> Output:
    output = _read_lines(path) if _has_a_row_on_each_line(path) else _read_whole(path)
    if not output.columns:
        raise InputError(path, "it has no prompt and no result, so there is no run in it")
    return output


def _has_a_row_on_each_line(path: Path) -> bool:
    with suppress(InputError):
        return not SIGNATURE.has_usual_opening(path) and _is_a_row(mapping(first_line(path)))
    return False


def read_columns(path: Path) -> Output:
    """Reads only enough of a file to name its runs, so the columns may lack their rows.

    Version 3 lists its columns before its rows. Any other file is read whole.
    """
    start = read_start(path, HEAD_BYTES)
    if (head := _HEAD.match(start)) and head["id"] != "null":
        with suppress(ValueError):
            prompts = json_codec.decode_at(start, head.end())[0]
            output = Output(path, _columns(prompts), {"evalId": head["id"].strip('"')}, {"timestamp": head["time"]})
            # Twins are told apart by their configs, which come last.
            if output.columns and all(len(output.twins_of(column)) == 1 for column in output.columns):
                return output
    return read_output(path)


def _columns(prompts: Any) -> list[Column]:
    entries = (prompt if isinstance(prompt, dict) else {"raw": prompt} for prompt in sequence(prompts))
    return [
        Column(text(entry.get("provider")), label_of(entry), text(entry.get("raw")), mapping(entry, "metrics"))
        for entry in entries
    ]


def _read_whole(path: Path) -> Output:
    """Reads a file that is one JSON object, and puts each row in its column."""
    whole = mapping(read_json(path, limits.WHOLE_JSON_BYTES))
    summary = mapping(whole, "results") or whole
    if not isinstance(summary.get("results"), list):
        raise InputError(path, "should be a list of rows", "results")
    table = mapping(summary, "table")
    columns = _columns(summary.get("prompts") or mapping(table, "head").get("prompts"))
    tests: dict[str, list[Json]] = {}
    for line in mappings(table.get("body")):
        tests.setdefault(sorted_json(mapping(line, "test", "vars")), []).append(mapping(line, "test"))
    declared = _declared_variables(mapping(whole, "config"))
    for index, fields in enumerate(summary["results"]):
        row = _row(fields, path, f"results[{index}]", tests, declared)
        if (column := _column_of(row, columns)) is None:
            raise InputError(path, "its provider and prompt are in none of the file's columns", f"results[{index}]")
        column.rows.append(row)
    return Output(path, columns, whole, summary)


def _declared_variables(config: Json) -> set[tuple[str, str]]:
    """Returns the name and value of each variable that the config's own tests are written with."""
    tests = [mapping(config, "defaultTest"), *mappings(config.get("tests"))]
    return {(name, value) for test in tests for name, value in mapping(test, "vars").items() if type(value) is str}


def _row(fields: Any, path: Path, place: str, tests: dict[str, list[Json]], declared: set[tuple[str, str]]) -> Row:
    """Returns a row with its test. Raises InputError if the JSON is no row.

    `tests` are those in an older file's table, by their variables. Where different tests have the same variables, the
    row gets none, since any could be the wrong one.
    """
    if not (isinstance(fields, dict) and isinstance(fields.get("success"), bool)):
        raise InputError(path, "should be a row of results, with a `success` of true or false", place)
    candidates = tests.get(sorted_json(mapping(fields, "vars")), []) if tests else []
    test = mapping(fields, "testCase")
    if not test and candidates and candidates.count(candidates[0]) == len(candidates):
        test = candidates[0]
    return Row(fields, test, fresh_variables(mapping(fields, "vars") or mapping(test, "vars"), test, declared))


def _column_of(row: Row, columns: list[Column]) -> Column | None:
    """Returns a row's column, by its index or else by its provider and prompt."""
    if (index := whole_number(row.fields.get("promptIdx"))) is not None:
        return columns[index] if index < len(columns) else None
    providers = (row.provider, text(mapping(row.fields, "provider").get("id")), "")
    label = row.prompt_label
    for provider in providers:
        for column in columns:
            if column.provider == provider and column.label == label:
                return column
    return None


def _read_lines(path: Path) -> Output:
    """Reads a file of JSON Lines, which has a row on each line.

    Some releases append each rerun, so a new run starts wherever a test and prompt come up again.
    """
    runs: list[dict[int, Column]] = [{}]
    seen: set[tuple[int | None, int]] = set()
    # All rows stay in memory, so the limit is that of a file that is decoded whole.
    for line, fields in read_json_lines(path, limits.WHOLE_JSON_BYTES):
        row = _row(fields, path, f"line {line.number:,}", {}, set())
        test_index = whole_number(fields.get("testIdx"))
        prompt_index = whole_number(fields.get("promptIdx")) or 0
        cell = (test_index, prompt_index)
        if cell in seen and test_index is not None:
            runs.append({})
            seen.clear()
        seen.add(cell)
        runs[-1].setdefault(prompt_index, Column(row.provider, row.prompt_label)).rows.append(row)
    for runs_since, run in enumerate(reversed(runs)):
        for column in run.values():
            column.runs_since = runs_since
    return Output(path, [run[index] for run in runs for index in sorted(run)])
