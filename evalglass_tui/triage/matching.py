"""Applies a query to a run: works out which of its scores the query keeps."""

import operator
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.arrays import distinct_in
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.examples import Example, Examples
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Codes, Column, Mask, ScoreTable, unpack
from evalglass_tui.notes.notebook import ItemNotes, Notebook
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.triage.example_text import Content, words_of
from evalglass_tui.triage.folding import ValueKey, as_number, folded, list_elements, normal_form, value_key
from evalglass_tui.triage.query import (
    COUNTS,
    REGEX,
    WHOLE_WORDS,
    WORDS,
    Pattern,
    Query,
    Term,
    compile_regex,
    name_matcher,
)
from evalglass_tui.triage.transcripts.behaviour import FLAGS, behaviour_of
from evalglass_tui.wording import texts_in

_REPORT_EVERY = 64
_JUDGE_TEXT_KEYS = ("rationale", "refusal_reason", "violations", "citations")
Finder = Callable[[Content], bool]
"""A function that says whether a term is found in some content."""

_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def matching(
    query: Query, notebook: Notebook, examples: Examples, flags: Mapping[str, Mask], within: Mask | None = None
) -> Mask:
    """Returns a mask of the scores that a query keeps, out of those in `within` if that is given.

    `flags` holds a mask for each word that `is:` may take. Text is slow to read, so it is searched last, and only in
    the scores that the other terms keep.
    """
    keep = np.ones(len(notebook.run.scores), dtype=bool) if within is None else within.copy()

    def hits_of(term: Term) -> Mask:
        if term.field == "is":
            return _flag_hits(query, term, flags, len(keep)) | _transcript_hits(term, examples)
        if term.reads_transcripts:
            return _transcript_hits(term, examples)
        if term.field in ("tag", "label"):
            return _note_hits(term, notebook)
        return _field_hits(term, notebook.run, examples)

    hits = {term: hits_of(term) for term in query.terms if not term.reads_text}

    def narrow(clauses: Iterable[Sequence[Term]]) -> None:
        for clause in clauses:
            clause_holds = np.logical_or.reduce([hits[term] != term.negated for term in clause])
            np.logical_and(keep, clause_holds, out=keep)

    narrow(clause for clause in query.clauses if all(term in hits for term in clause))
    if text_clauses := [clause for clause in query.clauses if not all(term in hits for term in clause)]:
        hits |= search(query, notebook, examples, keep)
        narrow(text_clauses)
    return keep


def _flag_hits(query: Query, term: Term, flags: Mapping[str, Mask], size: int) -> Mask:
    """Returns the scores that an `is:` term matches. Raises QueryError if it names a flag that is not available."""
    hit = np.zeros(size, dtype=bool)
    for word in filter(name_matcher(term.patterns), WORDS["is"]):
        if word in flags:
            hit |= flags[word]
        elif word in term.exact and word not in FLAGS:
            why = "waits for the history, which is being read" if word in PATTERNS else "works only in a diff"
            raise query.error(term, f"is:{word} {why}")
    return hit


def _transcript_hits(term: Term, examples: Examples) -> Mask:
    """Returns the scores whose example, in any attempt, did what a term asks for."""
    if not term.reads_transcripts:
        return np.zeros(len(examples.of_score), dtype=bool)
    behaviour = behaviour_of(examples)
    if term.field in COUNTS:
        counts = behaviour.counts[term.field]
        holds = values_matcher(term)
        wanted = [count for count in distinct_in(counts[~np.isnan(counts)]).tolist() if holds([str(int(count))])]
        return behaviour.holders(np.isin(counts, wanted))[examples.of_score]
    if term.field == "is":
        tests = [FLAGS[word] for word in term.agent_words]
        return behaviour.having(lambda deed: any(test(deed) for test in tests))[examples.of_score]
    matches = name_matcher(term.patterns)
    return behaviour.having(lambda deed: deed.kind == term.field and matches(deed.value))[examples.of_score]


def _note_hits(term: Term, notebook: Notebook) -> Mask:
    """Returns the scores that a `tag:` or `label:` term matches."""
    matches = name_matcher([tuple(map(str.casefold, pattern)) for pattern in term.patterns])

    def names(item_notes: ItemNotes) -> Iterable[str]:
        return item_notes.tag_names if term.field == "tag" else filter(item_notes.has_label, WORDS["label"])

    rows = [row for row, item_notes in notebook.by_row.items() if any(map(matches, names(item_notes)))]
    return notebook.mask(rows)


def _field_hits(term: Term, run: Run, examples: Examples) -> Mask:
    """Returns the scores that a term about a field of the score, or about metadata, matches."""
    scores = run.scores
    matches = name_matcher(term.patterns)

    def matching_rows(column: Column) -> Mask:
        return column.where(list(map(matches, column.values)))

    if term.field == "value":
        return _value_hits(term, scores)
    if term.field == "meta":
        column = examples.metadata.get(metadata_key(term.key, examples) or "")
        if column is None:
            return np.zeros(len(scores), dtype=bool)
        holds = values_matcher(term, known=column.code_of)
        return column.where([holds(_value_and_elements(value)) for value in column.values])[examples.of_score]
    if term.field == "status":
        return matching_rows(scores.status) | matching_rows(scores.validity)
    if term.field in ("code", "severity"):
        is_match = [
            any(matches(getattr(finding, term.field)) for finding in findings) for findings in scores.findings.values
        ]
        return scores.findings.where(is_match)
    if term.field == "metric":
        return scores.metric.where(_named_metrics(term, run))
    return matching_rows(scores.example)


def _value_hits(term: Term, scores: ScoreTable) -> Mask:
    if term.patterns:
        holds = values_matcher(term)
        texts = scores.text
        return (
            texts.where([bool(text) and holds([text]) for text in texts.values])
            if texts
            else np.zeros(len(scores), bool)
        )
    numbers = [float(number) for number in term.numbers]
    with np.errstate(over="ignore"):
        if term.operator in _COMPARE:
            hit = np.logical_or.reduce([_COMPARE[term.operator](scores.value, number) for number in numbers])
        else:
            is_equal = np.logical_or.reduce([abs(scores.value - number) <= TOLERANCE for number in numbers])
            hit = is_equal == (term.operator == "=")
    return np.asarray(hit & scores.is_counted)


def _named_metrics(term: Term, run: Run) -> list[bool]:
    """Returns, for each metric in the score table, whether the term matches its name or its label.

    A word that is one metric's name does not also match another metric that has the word as its label.
    """
    names = run.scores.metric.values
    by_name = name_matcher(term.patterns)
    label_patterns = [pattern for pattern in term.patterns if not (len(pattern) == 1 and pattern[0] in run.metrics)]
    by_label = name_matcher(label_patterns)
    labels = {name: metric.label for name, metric in run.metrics.items() if metric.label}
    return [by_name(name) or (name in labels and by_label(labels[name])) for name in names]


def metadata_key(typed: str, examples: Examples) -> str | None:
    """Returns a typed metadata key as the examples spell it, or None if no example has it."""
    if typed in examples.metadata:
        return typed
    return next((key for key in examples.metadata if normal_form(key) == normal_form(typed)), None)


def _value_and_elements(value: str | None) -> list[str]:
    """Returns a metadata value and, if it is a list, its elements: a list of tags matches whole or by any tag."""
    return [] if value is None else [value, *(list_elements(value) or ())]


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


def values_matcher(term: Term, known: Container[str] = ()) -> Callable[[Sequence[str]], bool]:
    """Returns a test of whether any of an item's values satisfies the term.

    For `!=`, the test is that the item has values and none of them is equal. A typed 1.10 finds the number 1.1, unless
    1.10 is itself among the `known` values, where it is more likely a version.
    """
    if compare := _COMPARE.get(term.operator):

        def is_in_range(value: str) -> bool:
            number = as_number(value)
            return number is not None and any(compare(number, limit) for limit in term.numbers)

        return lambda values: any(map(is_in_range, values))
    numbers: set[ValueKey | None] = {*term.numbers}
    numbers.update(value_key(typed) if typed in known else as_number(typed) for typed in term.exact)
    has_name = name_matcher(term.patterns)
    wants_equal = term.operator != "!="
    has_numbers = any(isinstance(number, int | float) for number in numbers)

    def is_equal(value: str) -> bool:
        return has_name(value) or (has_numbers and value_key(value) in numbers)

    return lambda values: bool(values) and any(map(is_equal, values)) == wants_equal
