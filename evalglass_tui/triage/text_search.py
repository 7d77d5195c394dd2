"""Searches the text of a run's examples, diagnostics and notes for the terms of a filter."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.scores import Codes, Mask, unpack
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.triage.example_text import Content, words_of
from evalglass_tui.triage.folding import folded, normal_form
from evalglass_tui.triage.query import REGEX, WHOLE_WORDS, Pattern, Query, Term, compile_regex
from evalglass_tui.triage.term_values import values_matcher
from evalglass_tui.wording import texts_in

_REPORT_EVERY = 64
_JUDGE_TEXT_KEYS = ("rationale", "refusal_reason", "violations", "citations")
Finder = Callable[[Content], bool]
"""A function that says whether a term is found in some content."""


def search(query: Query, notebook: Notebook, examples: Examples, keep: Mask) -> dict[Term, Mask]:
    """Returns, for each text term, which of the kept scores it is found in.

    Each text is read once, whatever the number of terms.
    """
    run = notebook.run
    scores = notebook.run.scores
    rows = np.flatnonzero(keep)
    finders = {term: _finder(query, term) for term in query.terms if term.reads_text}

    def in_example(example: Example) -> list[bool]:
        content = cache(lambda field: Content(_all_texts(example) if field == "text" else getattr(example, field)))
        return [finder(content(term.field)) for term, finder in finders.items()]

    def in_other_text(value: Any) -> list[bool]:
        content = Content(list(texts_in(value)))
        return [term.field == "text" and finder(content) for term, finder in finders.items()]

    def ids(codes: list[int]) -> Iterator[Any]:
        return (scores.example.values[code] for code in codes)

    def diagnostics(codes: list[int]) -> Iterator[Any]:
        return (unpack(scores.rest.values[code]).get("diagnostics") for code in codes)

    def judge_texts(places: list[int]) -> Iterator[Any]:
        for row in rows[places].tolist():
            call = run.judge_call(row) if run.judge_call and not examples.is_withheld(row) else None
            yield call and [call.get(key) for key in _JUDGE_TEXT_KEYS]

    is_found = _find_in(examples.of_score[rows], examples.read, in_example, len(finders))
    if any(term.field == "text" for term in finders):
        is_found |= _find_in(scores.example.codes[rows], ids, in_other_text, len(finders))
        is_found |= _find_in(scores.rest.codes[rows], diagnostics, in_other_text, len(finders))
        if run.judge_call:
            is_found |= _find_in(np.arange(len(rows), dtype=np.int32), judge_texts, in_other_text, len(finders))
    hits = np.zeros((len(finders), len(keep)), dtype=bool)
    hits[:, rows] = is_found.T
    for row, item_notes in notebook.by_row.items():
        if item_notes.notes and keep[row] and not examples.is_withheld(row):
            hits[:, row] |= in_other_text(item_notes.note_text)
    return dict(zip(finders, hits, strict=True))


def _all_texts(example: Example) -> list[Any]:
    """Returns an example's texts, with any steps of its agent that they lack."""
    from evalglass_tui.triage.transcripts.transcript import transcripts_of

    traces = example.read_traces() if example.read_traces else ()
    transcripts = transcripts_of(example) if any(trace.messages or trace.calls for trace in traces) else ()
    return [example.texts, [(step.name, step.content) for own in transcripts for step in own.steps]]


def _find_in(
    codes: Codes, read: Callable[[list[int]], Iterable[Any]], find: Callable[[Any], list[bool]], n_terms: int
) -> Mask:
    """Returns which terms are found in the value behind each code, with a row per code and a column per term.

    `read` gives the values of some codes, and is asked for each distinct code once. A code may be -1.
    """
    distinct = np.flatnonzero(np.bincount(codes + 1)) - 1
    # There is a spare row at the end, which a code of -1 indexes.
    is_found = np.zeros((int(distinct.max(initial=0)) + 2, n_terms), dtype=bool)
    for done, (code, value) in enumerate(zip(distinct.tolist(), read(distinct.tolist()), strict=True)):
        if done % _REPORT_EVERY == 0:
            progress.report("searching", done / len(distinct))
        if value is not None:
            is_found[code] = find(value)
    return is_found[codes]


def _finder(query: Query, term: Term) -> Finder:
    """Returns the function that tests content against a text term."""
    if term.aspect == "has":
        return lambda content: any(map(content.has, term.exact))
    if term.operator not in (":", REGEX, WHOLE_WORDS):
        holds = values_matcher(term)
        if term.aspect == "length":
            return lambda content: content.length is not None and holds([str(content.length)])
        return lambda content: holds(list(content.values_at(term.key)))
    if term.operator == REGEX:
        find = _regex_finder(query, term)
    else:
        find = _words_finder(term) if term.operator == WHOLE_WORDS else _text_finder(term)

    def in_field(content: Content) -> bool:
        part = content.under(term.key) if term.key else content
        return bool(part.searched) and find(part)

    return in_field


def _words_finder(term: Term) -> Finder:
    def spaced(words: list[str]) -> str:
        return f" {' '.join(words)} "

    phrases = [spaced(words_of(folded(phrase))) for phrase in term.exact]
    return lambda content: any(map(spaced(content.words).__contains__, phrases))


def _text_finder(term: Term) -> Finder:
    # A search for a no-break or zero-width space is made on the unfolded text, since folding would leave nothing of it.
    blanks = [text for text in term.exact if not folded(text).strip()]
    not_blank = [pattern for pattern in term.patterns if len(pattern) > 1 or pattern[0] not in blanks]
    patterns = [tuple(map(folded, pattern)) for pattern in not_blank]
    spans_words = any(" " in piece for pattern in patterns for piece in pattern)

    def find(content: Content) -> bool:
        text = content.searched_folded
        forms = (text, " ".join(text.split())) if spans_words else (text,)
        if any(_contains_pattern(form, pattern) for form in forms for pattern in patterns):
            return True
        return any(blank in piece for blank in blanks for piece in content.searched)

    return find


def _regex_finder(query: Query, term: Term) -> Finder:
    pattern = compile_regex(unicodedata.normalize("NFC", term.exact[0]))

    def find(content: Content) -> bool:
        progress.report("searching")
        text = "\n".join(content.searched)
        try:
            forms = dict.fromkeys([text, unicodedata.normalize("NFC", text), normal_form(text)])
            return any(pattern.search(form, timeout=limits.REGEX_SECONDS, concurrent=True) for form in forms)
        except (TimeoutError, MemoryError):
            cause = f"the regex took over {limits.REGEX_SECONDS:g} s on one text; simplify it"
            raise query.error(term, cause) from None

    return find


def _contains_pattern(text: str, pattern: Pattern) -> bool:
    """Whether the pieces of a pattern all occur in the text, in order."""
    position = 0
    for piece in pattern:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return True
