"""Items as JSON Lines or CSV."""

import codecs
import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from evalglass_tui import progress
from evalglass_tui.model.scores import Rows
from evalglass_tui.present.scores.attempts import attempt_document
from evalglass_tui.present.text import safe_lines, to_json
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import as_text

TEXTS = ("input", "output", "reference", "metadata")
CSV_COLUMNS = ("metric", "example_id", "unit_id", "value", "status", "validity", "evaluator_version", "diagnostics")
# New columns go at the end, so that the others keep their places. `attempts` is a log's, and all the
# rest but `details` are a diff's.
LATER_COLUMNS = ("move", "parent_value", "parent_output", "details", "parent_mean", "mean", "attempts")
_FORMULA_STARTS = ("=", "+", "-", "@")
_BATCH = 200

Document = dict[str, Any]


def item_documents(items: Items, rows: Rows, include_forbidden: bool) -> Iterator[Document]:
    for start in range(0, len(rows), _BATCH):
        progress.report("exporting", start / len(rows))
        batch = rows[start : start + _BATCH]
        examples = items.examples.read(items.examples.of_score[batch].tolist())
        for row, example in zip(batch.tolist(), examples, strict=True):
            allowed = example if example and (include_forbidden or not example.forbidden) else None
            document = items.scores.score(row) | {key: getattr(allowed, key, None) for key in (*TEXTS, "details")}
            if items.run.ref.is_log:
                document["attempts"] = list(map(attempt_document, allowed.attempts)) if allowed else None
            yield document


def json_lines(documents: Iterable[Document]) -> Iterator[str]:
    return (to_json(document, indent=None) + "\n" for document in documents)


def file_pieces(documents: Iterator[Document], suffix: str) -> Iterator[bytes]:
    as_csv = suffix.lower() == ".csv"
    if as_csv:
        yield codecs.BOM_UTF8  # without it, Excel reads the file in the local code page
    yield from (text.encode() for text in (csv_lines if as_csv else json_lines)(documents))


def csv_lines(documents: Iterator[Document]) -> Iterator[str]:
    first = list(islice(documents, 1))
    columns = (*CSV_COLUMNS, *TEXTS, *(key for key in LATER_COLUMNS if first and key in first[0]))
    yield _csv_line(columns)
    for document in chain(first, documents):
        yield _csv_line(_cell(document.get(column)) for column in columns)


def _csv_line(cells: Iterable[object]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(cells)
    return buffer.getvalue()


def _cell(value: Any) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    if value is None or type(value) in (int, float):
        return value
    text = safe_lines(as_text(value))
    return f"'{text}" if unicodedata.normalize("NFKC", text.lstrip()[:1]).startswith(_FORMULA_STARTS) else text
