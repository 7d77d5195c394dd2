"""Which scores a query keeps: by their fields, and by the text of ids, examples, diagnostics and rationales."""

import fnmatch
import glob
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Codes, Column, Mask, unpack
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.triage.query import WORDS, Pattern, Query, Term, compile_regex
from evalglass_tui.wording import texts_in

_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_REPORT_EVERY = 64
Finder = Callable[[str], bool]


def matching(query: Query, run: Run, examples: Examples, tags: Mapping[str, Mask], within: Mask | None = None) -> Mask:
    """`tags` holds a mask for each word that `is:` may take. Text is searched last, in what the fields leave."""
    keep = np.ones(len(run.scores), dtype=bool) if within is None else within.copy()
    for term in query.terms:
        if not term.reads_text:
            hit = _tagged(query, term, tags, len(keep)) if term.field == "is" else _field(term, run, examples)
            keep &= hit != term.negated
    return search(query, run, examples, keep)


def _matcher(patterns: Sequence[Pattern]) -> Callable[[Any], bool]:
    exact = {pattern[0] for pattern in patterns if len(pattern) == 1}
    globs = ["*".join(map(glob.escape, pattern)) for pattern in patterns if len(pattern) > 1]
    if not globs:
        return exact.__contains__
    wild = re.compile("|".join(map(fnmatch.translate, globs))).match
    return lambda value: value is not None and (value in exact or wild(value) is not None)


def _tagged(query: Query, term: Term, tags: Mapping[str, Mask], size: int) -> Mask:
    hit, matches = np.zeros(size, dtype=bool), _matcher(term.patterns)
    for word in filter(matches, WORDS["is"]):
        if word in tags:
            hit |= tags[word]
        elif (word,) in term.patterns:
            raise query.error(term, f"is:{word} works only in a diff")
    return hit


def _field(term: Term, run: Run, examples: Examples) -> Mask:
    scores, matches = run.scores, _matcher(term.patterns)

    def having(column: Column) -> Mask:
        return column.where(list(map(matches, column.values)))

    if term.field == "value":
        hit = np.zeros(len(scores), dtype=bool)
        for number in term.numbers:
            compare = _COMPARE.get(term.key)
            with np.errstate(over="ignore"):
                hit |= compare(scores.value, number) if compare else abs(scores.value - number) <= TOLERANCE
        return hit & scores.is_counted
    if term.field == "meta":
        column = examples.metadata.get(term.key)
        if column is None:
            return np.zeros(len(scores), dtype=bool)
        return column.where([any(map(matches, _with_elements(value))) for value in column.values])[examples.of_score]
    if term.field == "status":
        return having(scores.status) | having(scores.validity)
    if term.field in ("code", "severity"):
        lists = scores.findings.values
        return scores.findings.where([any(matches(getattr(f, term.field)) for f in found) for found in lists])
    return having(scores.metric if term.field == "metric" else scores.example)


def _with_elements(value: str | None) -> list[str | None]:
    """A list of tags matches as a whole and by each tag."""
    if value and value.startswith("["):
        with suppress(ValueError, RecursionError):
            return [value, *(tag if isinstance(tag, str) else json.dumps(tag) for tag in json.loads(value))]
    return [value]


def search(query: Query, run: Run, examples: Examples, keep: Mask) -> Mask:
    """Narrow `keep` by the query's text terms. Each distinct text is read once, whatever the number of terms."""
    terms = [term for term in query.terms if term.reads_text]
    if not terms:
        return keep
    scores, rows = run.scores, np.flatnonzero(keep)
    finders = [_finder(query, term) for term in terms]

    def source_texts(numbers: list[int]) -> Iterator[Any]:
        return (row and row.texts for row in examples.read(numbers))

    def diagnostics(codes: list[int]) -> Iterator[Any]:
        return (unpack(scores.rest.values[code]).get("diagnostics") for code in codes)

    found = _find_in(scores.example.codes[rows], lambda codes: (scores.example.values[c] for c in codes), finders)
    found |= _find_in(scores.rest.codes[rows], diagnostics, finders)
    found |= _find_in(examples.of_score[rows], source_texts, finders)
    if judge_call := run.judge_call:

        def rationales(places: list[int]) -> Iterator[Any]:
            return ((judge_call(row) or {}).get("rationale") for row in rows[places].tolist())

        found |= _find_in(np.arange(len(rows), dtype=np.int32), rationales, finders)
    narrowed = np.zeros(len(keep), dtype=bool)
    narrowed[rows[(found != [term.negated for term in terms]).all(axis=1)]] = True
    return narrowed


def _find_in(codes: Codes, read: Callable[[list[int]], Iterable[Any]], finders: list[Finder]) -> Mask:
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
