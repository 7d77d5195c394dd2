"""Which scores a query keeps."""

import fnmatch
import glob
import operator
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Codes, Column, Mask, unpack
from evalglass_tui.notes.notebook import ItemNotes, Notebook
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.triage.example_text import Content, words_of
from evalglass_tui.triage.folding import ValueKey, as_number, folded, list_elements, normal_form, value_key
from evalglass_tui.triage.query import REGEX, WHOLE_WORDS, WORDS, Pattern, Query, Term, compile_regex
from evalglass_tui.wording import texts_in

_REPORT_EVERY = 64
_JUDGES_WORDS = ("rationale", "refusal_reason", "violations", "citations")
Finder = Callable[[Content], bool]

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def matching(
    query: Query, notebook: Notebook, examples: Examples, flags: Mapping[str, Mask], within: Mask | None = None
) -> Mask:
    """`flags` holds a mask for each word that `is:` may take. Text is searched last, in what the fields leave."""
    keep = np.ones(len(notebook.run.scores), dtype=bool) if within is None else within.copy()

    def hit(term: Term) -> Mask:
        if term.field == "is":
            return _flagged(query, term, flags, len(keep))
        return _noted(term, notebook) if term.field in ("tag", "label") else _field(term, notebook.run, examples)

    hits = {term: hit(term) for term in query.terms if not term.reads_text}

    def narrow(clauses: Iterable[Sequence[Term]]) -> None:
        for clause in clauses:
            np.logical_and(keep, np.logical_or.reduce([hits[term] != term.negated for term in clause]), out=keep)

    narrow(clause for clause in query.clauses if all(term in hits for term in clause))
    if with_text := [clause for clause in query.clauses if not all(term in hits for term in clause)]:
        hits |= search(query, notebook, examples, keep)
        narrow(with_text)
    return keep


def _flagged(query: Query, term: Term, flags: Mapping[str, Mask], size: int) -> Mask:
    hit = np.zeros(size, dtype=bool)
    for word in filter(name_matcher(term.patterns), WORDS["is"]):
        if word in flags:
            hit |= flags[word]
        elif word in term.exact:
            why = "waits for the history, which is being read" if word in PATTERNS else "works only in a diff"
            raise query.error(term, f"is:{word} {why}")
    return hit


def _noted(term: Term, notebook: Notebook) -> Mask:
    matches = name_matcher([tuple(map(str.casefold, pattern)) for pattern in term.patterns])

    def names(said: ItemNotes) -> Iterable[str]:
        return said.tag_names if term.field == "tag" else filter(said.has_label, WORDS["label"])

    return notebook.mask([row for row, said in notebook.by_row.items() if any(map(matches, names(said)))])


def _field(term: Term, run: Run, examples: Examples) -> Mask:
    scores = run.scores
    matches = name_matcher(term.patterns)

    def having(column: Column) -> Mask:
        return column.where(list(map(matches, column.values)))

    if term.field == "value":
        with np.errstate(over="ignore"):
            if term.operator in COMPARE:
                hit = np.logical_or.reduce([COMPARE[term.operator](scores.value, float(n)) for n in term.numbers])
            else:
                is_equal = np.logical_or.reduce([abs(scores.value - float(n)) <= TOLERANCE for n in term.numbers])
                hit = is_equal == (term.operator == "=")
        return np.asarray(hit & scores.is_counted)
    if term.field == "meta":
        column = examples.metadata.get(metadata_key(term.key, examples) or "")
        if column is None:
            return np.zeros(len(scores), dtype=bool)
        holds = values_matcher(term, known=column.code_of)
        return column.where([holds(_with_elements(value)) for value in column.values])[examples.of_score]
    if term.field == "status":
        return having(scores.status) | having(scores.validity)
    if term.field in ("code", "severity"):
        lists = scores.findings.values
        return scores.findings.where([any(matches(getattr(f, term.field)) for f in found) for found in lists])
    if term.field == "metric":
        return scores.metric.where(_named_metrics(term, run))
    return having(scores.example)


def _named_metrics(term: Term, run: Run) -> list[bool]:
    """By name or by label. A word that is one metric's name does not also bring in another that has it as its label."""
    names = run.scores.metric.values
    by_name = name_matcher(term.patterns)
    by_label = name_matcher(
        [pattern for pattern in term.patterns if not (len(pattern) == 1 and pattern[0] in run.metrics)]
    )
    labels = {name: metric.label for name, metric in run.metrics.items() if metric.label}
    return [by_name(name) or (name in labels and by_label(labels[name])) for name in names]


def metadata_key(typed: str, examples: Examples) -> str | None:
    """The key as the examples spell it."""
    if typed in examples.metadata:
        return typed
    return next((key for key in examples.metadata if normal_form(key) == normal_form(typed)), None)


def _with_elements(value: str | None) -> list[str]:
    """A list of tags matches as a whole and by each tag."""
    return [] if value is None else [value, *(list_elements(value) or ())]


def search(query: Query, notebook: Notebook, examples: Examples, keep: Mask) -> dict[Term, Mask]:
    """Which of the kept scores each text term is found in. Each text is read once, whatever the number of terms."""
    run = notebook.run
    scores = notebook.run.scores
    rows = np.flatnonzero(keep)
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


def name_matcher(patterns: Sequence[Pattern]) -> Callable[[str | None], bool]:
    """The whole name must match, in any Unicode form."""
    exact = {normal_form(pattern[0]) for pattern in patterns if len(pattern) == 1}
    globs = ["*".join(glob.escape(normal_form(piece)) for piece in pattern) for pattern in patterns if len(pattern) > 1]
    if not globs:
        return lambda name: name is not None and normal_form(name) in exact
    wild = re.compile("|".join(map(fnmatch.translate, globs))).match
    return lambda name: name is not None and ((normal := normal_form(name)) in exact or wild(normal) is not None)


def values_matcher(term: Term, known: Container[str] = ()) -> Callable[[Sequence[str]], bool]:
    """Whether any of an item's values holds. For `!=`, whether it has values and none is equal.

    1.10 finds the number 1.1, unless it is itself among the `known` values, where it is more likely a version.
    """
    if compare := COMPARE.get(term.operator):

        def is_past(value: str) -> bool:
            number = as_number(value)
            return number is not None and any(compare(number, limit) for limit in term.numbers)

        return lambda values: any(map(is_past, values))
    numbers: set[ValueKey | None] = {*term.numbers}
    numbers.update(value_key(typed) if typed in known else as_number(typed) for typed in term.exact)
    has_name = name_matcher(term.patterns)
    is_wanted = term.operator != "!="
    has_numbers = any(isinstance(number, int | float) for number in numbers)

    def is_equal(value: str) -> bool:
        return has_name(value) or (has_numbers and value_key(value) in numbers)

    return lambda values: bool(values) and any(map(is_equal, values)) == is_wanted
