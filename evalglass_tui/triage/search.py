"""Text search over ids, source rows, diagnostics and rationales."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.model.run import Record
from evalglass_tui.model.scores import Codes, Mask, Rows, unpack
from evalglass_tui.store.examples import Examples
from evalglass_tui.triage.query import Pattern, Query, Term, compile_regex
from evalglass_tui.wording import texts_in

Finder = Callable[[str], bool]

_REPORT_EVERY = 64


def search(query: Query, record: Record, examples: Examples, keep: Mask) -> Mask:
    """Narrow `keep` by the query's text terms. Each distinct text is read once, whatever the number of terms."""
    terms = [term for term in query.terms if term.reads_text]
    if not terms:
        return keep
    scores, rows = record.scores, np.flatnonzero(keep)
    finders = [_finder(query, term) for term in terms]

    def source_texts(numbers: list[int]) -> Iterator[Any]:
        return (row and (row.input, row.output, row.reference, row.details) for row in examples.read(numbers))

    def diagnostics(codes: list[int]) -> Iterator[Any]:
        return (unpack(scores.rest.values[code]).get("diagnostics") for code in codes)

    found = _look(scores.example.codes[rows], lambda codes: (scores.example.values[c] for c in codes), finders)
    found |= _look(scores.rest.codes[rows], diagnostics, finders)
    found |= _look(examples.of_score[rows], source_texts, finders)
    if record.evidence:
        found |= _look_in_rationales(record, rows, finders)
    narrowed = np.zeros(len(keep), dtype=bool)
    narrowed[rows[(found != [term.negated for term in terms]).all(axis=1)]] = True
    return narrowed


def _look(codes: Codes, read: Callable[[list[int]], Iterable[Any]], finders: list[Finder]) -> Mask:
    """A row per code and a column per finder. A code may be -1."""
    distinct = np.flatnonzero(np.bincount(codes + 1)) - 1
    found = np.zeros((int(distinct.max(initial=0)) + 2, len(finders)), dtype=bool)
    for done, (code, value) in enumerate(zip(distinct.tolist(), read(distinct.tolist()), strict=True)):
        if done % _REPORT_EVERY == 0:
            progress.report("searching", done / len(distinct))
        if value is not None:
            text = "\n".join(texts_in(value))
            found[code] = [finder(text) for finder in finders]
    return found[codes]


def _look_in_rationales(record: Record, rows: Rows, finders: list[Finder]) -> Mask:
    def rationales(positions: list[int]) -> Iterator[Any]:
        for row in rows[positions].tolist():
            call = record.judge_call(row)
            yield call.fields.get("rationale") if call else None

    return _look(np.arange(len(rows), dtype=np.int32), rationales, finders)


def _finder(query: Query, term: Term) -> Finder:
    if term.field == "text":
        patterns = [tuple(piece.casefold() for piece in pattern) for pattern in term.patterns]
        return lambda text: any(_holds(text.casefold(), pattern) for pattern in patterns)
    pattern = compile_regex(term.key)

    def find(text: str) -> bool:
        progress.report("searching")
        try:
            return pattern.search(text, timeout=limits.REGEX_SECONDS, concurrent=True) is not None
        except (TimeoutError, MemoryError):
            raise query.error(
                term, f"the regex took over {limits.REGEX_SECONDS:g} s on one text; simplify it"
            ) from None

    return find


def _holds(text: str, pattern: Pattern) -> bool:
    at = 0
    for piece in pattern:
        at = text.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return True
