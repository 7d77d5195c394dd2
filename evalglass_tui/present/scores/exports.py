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

TEXTS = ("input", "output", "reference", "metadata")
CSV_COLUMNS = ("metric", "example_id", "unit_id", "value", "status", "validity", "evaluator_version", "diagnostics")
# New columns go at the end, so that the others keep their places. Only a diff has those about a parent, and only
# a log has `attempts`.
LATER_COLUMNS = (
    *("move", "parent_value", "parent_output", "details", "parent_mean", "mean", "attempts"),
    *("rationale", "context", "label", "tags", "note"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")
_NEGATIVE_NUMBER = re.compile(r"-(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_BATCH = 200

Document = dict[str, Any]


class Export(NamedTuple):
    documents: Iterator[Document]
    columns: Sequence[str] | None = None
    """For CSV. By default, those of items."""


def _with_examples(examples: Examples, rows: Rows) -> Iterator[tuple[int, Example | None]]:
    for start in range(0, len(rows), _BATCH):
        progress.report("exporting", start / len(rows))
        batch = rows[start : start + _BATCH]
        yield from zip(batch.tolist(), examples.read(examples.of_score[batch].tolist()), strict=True)


def item_documents(items: Items, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
    items = items.exportable(include_forbidden)
    examples = items.examples
    for row, example in _with_examples(examples, rows):
        document = items.scores.score(row) | {key: getattr(example, key, None) for key in (*TEXTS, "details")}
        if items.run.ref.features.folds_repeats:
            document["attempts"] = list(map(attempt_document, example.attempts)) if example else None
        is_withheld = examples.is_withheld(row)
        document["rationale"] = None if is_withheld else rationale(items, row, example)
        document["context"] = getattr(example, "context", None)
        yield document | note_document(items.notebook, [row], is_withheld)


def per_example_export(items: Items, rows: Rows, include_forbidden: bool) -> Export:
    """A row for each example that has one of these scores, with a column for every metric."""
    scores = items.scores
    texts = (*TEXTS, "context")
    fixed = ("example_id", "unit_id", "unscored", *texts)
    names = [m.name for m in by_urgency(items.run.metrics.values())]
    column_of = {name: f"metric:{name}" if name in fixed else name for name in names}

    # A metric that is called "tags" keeps its column. A label is of one metric, so it has none here.
    note_columns = {key: f"notes:{key}" if key in names else key for key in ("tags", "note")}

    def document(row: int, example: Example | None) -> Document:
        siblings = items.siblings(row).tolist()
        said = note_document(items.notebook, siblings, examples.is_withheld(row))
        counted = defaultdict(list)
        unscored = {}
        for sibling in siblings:
            if scores.is_counted[sibling]:
                counted[scores.metric[sibling]].append(sibling)
            elif scores.is_unscored[sibling]:
                unscored[scores.metric[sibling]] = scores.why_unscored(sibling)
        return {
            "example_id": scores.example[row],
            "unit_id": scores.unit[row],
            **{column: mean(scores.value[counted[m]]) if m in counted else None for m, column in column_of.items()},
            "unscored": unscored or None,
            **{key: getattr(example, key, None) for key in texts},
            **{column: said[key] for key, column in note_columns.items()},
        }

    examples = items.examples if include_forbidden else items.examples.exportable
    documents = (document(*pair) for pair in _with_examples(examples, items.one_per_example(rows)))
    return Export(documents, [*fixed[:2], *column_of.values(), *fixed[2:], *note_columns.values()])


def file_pieces(export: Export, as_csv: bool) -> Iterator[bytes]:
    if as_csv:
        yield codecs.BOM_UTF8  # without it, Excel reads the file in the local code page
    lines = _csv_lines(export) if as_csv else (to_readable_json(document) + "\n" for document in export.documents)
    yield from (text.encode() for text in lines)


def _csv_lines(export: Export) -> Iterator[str]:
    first = list(islice(export.documents, 1))
    columns = export.columns or (*CSV_COLUMNS, *TEXTS, *(key for key in LATER_COLUMNS if first and key in first[0]))
    yield _csv_line(columns)
    for document in chain(first, export.documents):
        yield _csv_line(map(document.get, columns))


def _csv_line(values: Iterable[object]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(map(_cell, values))
    return buffer.getvalue()


def _cell(value: Any) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    if value is None or type(value) in (int, float):
        return value
    text = safe_lines(as_text(value))
    is_formula = unicodedata.normalize("NFKC", text.lstrip()[:1]).startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula and not _NEGATIVE_NUMBER.fullmatch(text) else text
