"""The terms of a query that read text: that of ids, examples, diagnostics, notes and what a judge said."""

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
from evalglass_tui.triage.values import values_matcher
from evalglass_tui.wording import texts_in

_REPORT_EVERY = 64
_JUDGES_WORDS = ("rationale", "refusal_reason", "violations", "citations")
Finder = Callable[[Content], bool]


def search(query: Query, notebook: Notebook, examples: Examples, keep: Mask) -> dict[Term, Mask]:
    """Which of the kept scores each text term is found in. Each text is read once, whatever the number of terms."""
    run, scores, rows = notebook.run, notebook.run.scores, np.flatnonzero(keep)
    finders = {term: _finder(query, term) for term in query.terms if term.reads_text}

    def in_example(example: Example) -> list[bool]:
        content = cache(lambda field: Content(example.texts if field == "text" else getattr(example, field)))
        return [finder(content(term.field)) for term, finder in finders.items()]

    def in_other_text(value: Any) -> list[bool]:
        content = Content(list(texts_in(value)))
        return [term.field == "text" and finder(content) for term, finder in finders.items()]

    def ids(codes: list[int]) -> Iterator[Any]:
        return (scores.example.values[code] for code in codes)

    def diagnostics(codes: list[int]) -> Iterator[Any]:
        return (unpack(scores.rest.values[code]).get("diagnostics") for code in codes)

    def judges_words(places: list[int]) -> Iterator[Any]:
        for row in rows[places].tolist():
            call = run.judge_call(row) if run.judge_call and not examples.is_withheld(row) else None
            yield call and [call.get(key) for key in _JUDGES_WORDS]

    found = _find_in(examples.of_score[rows], examples.read, in_example, len(finders))
    if any(term.field == "text" for term in finders):
        found |= _find_in(scores.example.codes[rows], ids, in_other_text, len(finders))
        found |= _find_in(scores.rest.codes[rows], diagnostics, in_other_text, len(finders))
        if run.judge_call:
            found |= _find_in(np.arange(len(rows), dtype=np.int32), judges_words, in_other_text, len(finders))
    hits = np.zeros((len(finders), len(keep)), dtype=bool)
    hits[:, rows] = found.T
    for row, said in notebook.by_row.items():
        if said.notes and keep[row] and not examples.is_withheld(row):
            hits[:, row] |= in_other_text(said.note_text)
    return dict(zip(finders, hits, strict=True))


def _find_in(
    codes: Codes, read: Callable[[list[int]], Iterable[Any]], find: Callable[[Any], list[bool]], terms: int
) -> Mask:
    """A row per code and a column per term. A code may be -1."""
    distinct = np.flatnonzero(np.bincount(codes + 1)) - 1
    found = np.zeros((int(distinct.max(initial=0)) + 2, terms), dtype=bool)
    for done, (code, value) in enumerate(zip(distinct.tolist(), read(distinct.tolist()), strict=True)):
        if done % _REPORT_EVERY == 0:
            progress.report("searching", done / len(distinct))
        if value is not None:
            found[code] = find(value)
    return found[codes]


def _finder(query: Query, term: Term) -> Finder:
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
    # Folding would leave nothing of a search for a no-break space or a zero-width one.
    blanks = [text for text in term.exact if not folded(text).strip()]
    patterns = [tuple(map(folded, one)) for one in term.patterns if len(one) > 1 or one[0] not in blanks]
    spans_words = any(" " in piece for pattern in patterns for piece in pattern)

    def find(content: Content) -> bool:
        text = content.searched_folded
        forms = (text, " ".join(text.split())) if spans_words else (text,)
        return any(_holds(form, pattern) for form in forms for pattern in patterns) or any(
            blank in piece for blank in blanks for piece in content.searched
        )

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


def _holds(text: str, pattern: Pattern) -> bool:
    at = 0
    for piece in pattern:
        at = text.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return True
