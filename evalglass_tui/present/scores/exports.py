"""Items as JSON Lines or CSV."""

import codecs
import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from evalglass_tui import progress
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.scores import Rows
from evalglass_tui.present.notes.items import note_document
from evalglass_tui.present.scores.attempts import attempt_document
from evalglass_tui.present.scores.fields import rationale
from evalglass_tui.present.text import safe_lines, to_readable_json
from evalglass_tui.stats.estimates import mean
from evalglass_tui.triage.items import Items

_TEXT_COLUMNS = ("input", "output", "reference", "metadata")
_SCORE_COLUMNS = ("metric", "example_id", "unit_id", "value", "status", "validity", "evaluator_version", "diagnostics")
# New columns go at the end, so that the others keep their places. Only a diff has those about a parent, and only
# a log has `attempts`.
_LATER_COLUMNS = (
    *("move", "parent_value", "parent_output", "details", "parent_mean", "mean", "attempts"),
    *("rationale", "context", "label", "tags", "note", "value_text"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")
_NEGATIVE_NUMBER = re.compile(r"-(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_BATCH_ROWS = 200

Document = dict[str, Any]


class Export(NamedTuple):
    """The rows to write to a file, which are made only as they are read."""

    documents: Iterator[Document]
    columns: Sequence[str] | None = None
    """The columns of a CSV file. By default, they are those of an export of items."""


def _with_examples(examples: Examples, rows: Rows) -> Iterator[tuple[int, Example | None]]:
    """Yields each row with its example, reading the examples in batches."""
    for start in range(0, len(rows), _BATCH_ROWS):
        progress.report("exporting", start / len(rows))
        batch = rows[start : start + _BATCH_ROWS]
        yield from zip(batch.tolist(), examples.read(examples.of_score[batch].tolist()), strict=True)


def item_documents(items: Items, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
    """Yields each of these scores for export, with its example's text and its notes."""
    items = items.exportable(include_forbidden)
    examples = items.examples
    for row, example in _with_examples(examples, rows):
        document = items.scores.score(row) | {key: getattr(example, key, None) for key in (*_TEXT_COLUMNS, "details")}
        if items.run.ref.features.folds_repeats:
            document["attempts"] = list(map(attempt_document, example.attempts)) if example else None
        if items.scores.text:
            document.setdefault("value_text", None)
        is_withheld = examples.is_withheld(row)
        document["rationale"] = None if is_withheld else rationale(items, row, example)
        document["context"] = getattr(example, "context", None)
        yield document | note_document(items.notebook, [row], is_withheld)


def per_example_export(items: Items, rows: Rows, include_forbidden: bool) -> Export:
    """Returns an export with a row for each example that has one of these scores, and a column for every metric."""
    scores = items.scores
    texts = (*_TEXT_COLUMNS, "context")
    fixed = ("example_id", "unit_id", "unscored", *texts)
    names = [metric.name for metric in by_urgency(items.run.metrics.values())]
    column_of = {name: f"metric:{name}" if name in fixed else name for name in names}
    text_column_of = {name: f"{name}:text" for name in names if scores.texts_of(name)}

    # A metric called "tags" or "note" keeps its column name. A label belongs to one metric, so it gets no column.
    note_columns = {key: f"notes:{key}" if key in names else key for key in ("tags", "note")}

    def document(row: int, example: Example | None) -> Document:
        siblings = items.siblings(row).tolist()
        notes = note_document(items.notebook, siblings, examples.is_withheld(row))
        counted = defaultdict(list)
        unscored = {}
        for sibling in siblings:
            if scores.is_counted[sibling]:
                counted[scores.metric[sibling]].append(sibling)
            elif scores.is_unscored[sibling]:
                unscored[scores.metric[sibling]] = scores.why_unscored(sibling)
        values = {
            column: mean(scores.value[counted[name]]) if name in counted else None for name, column in column_of.items()
        }
        own_words = {scores.metric[sibling]: scores.text_at(sibling) for sibling in siblings}
        in_words = {column: own_words.get(name) or None for name, column in text_column_of.items()}
        return {
            "example_id": scores.example[row],
            "unit_id": scores.unit[row],
            **values,
            **in_words,
            "unscored": unscored or None,
            **{key: getattr(example, key, None) for key in texts},
            **{column: notes[key] for key, column in note_columns.items()},
        }

    examples = items.examples if include_forbidden else items.examples.exportable
    documents = (document(*pair) for pair in _with_examples(examples, items.one_per_example(rows)))
    columns = [*fixed[:2], *column_of.values(), *fixed[2:], *note_columns.values(), *text_column_of.values()]
    return Export(documents, columns)


def file_pieces(export: Export, as_csv: bool) -> Iterator[bytes]:
    """Yields the bytes of an export a line at a time, as CSV or as JSON Lines."""
    if as_csv:
        yield codecs.BOM_UTF8  # without it, Excel reads the file in the local code page
    lines = _csv_lines(export) if as_csv else (to_readable_json(document) + "\n" for document in export.documents)
    yield from (text.encode() for text in lines)


def _csv_lines(export: Export) -> Iterator[str]:
    first = list(islice(export.documents, 1))
    later_columns = [key for key in _LATER_COLUMNS if first and key in first[0]]
    columns = export.columns or (*_SCORE_COLUMNS, *_TEXT_COLUMNS, *later_columns)
    yield _csv_line(columns)
    for document in chain(first, export.documents):
        yield _csv_line(map(document.get, columns))


def _csv_line(values: Iterable[object]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(map(_csv_cell, values))
    return buffer.getvalue()


def _csv_cell(value: Any) -> object:
    """Returns a value as a CSV cell that is safe to open in a spreadsheet.

    Text that would be run as a formula gets a leading apostrophe. Numbers stay numbers.
    """
    if value is None or type(value) in (int, float):
        return value
    text = safe_lines(as_text(value))
    is_formula = unicodedata.normalize("NFKC", text.lstrip()[:1]).startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(text) else text
