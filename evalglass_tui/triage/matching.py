"""Applies a query to a run: works out which of its scores the query keeps."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from evalglass_tui.arrays import distinct_in
from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Column, Mask, ScoreTable
from evalglass_tui.notes.notebook import ItemNotes, Notebook
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.triage.folding import list_elements, normal_form
from evalglass_tui.triage.query import COUNTS, WORDS, Query, Term, name_matcher
from evalglass_tui.triage.term_values import COMPARISONS, values_matcher
from evalglass_tui.triage.text_search import search
from evalglass_tui.triage.transcripts.behaviour import FLAGS, behaviour_of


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
        if term.operator in COMPARISONS:
            hit = np.logical_or.reduce([COMPARISONS[term.operator](scores.value, number) for number in numbers])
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
