"""Which scores a query keeps."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from evalglass_tui.history.patterns import PATTERNS
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Column, Mask
from evalglass_tui.notes.notebook import ItemNotes, Notebook
from evalglass_tui.stats.estimates import TOLERANCE
from evalglass_tui.triage.folding import list_elements, normal_form
from evalglass_tui.triage.query import WORDS, Query, Term
from evalglass_tui.triage.search import search
from evalglass_tui.triage.values import COMPARE, name_matcher, values_matcher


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
    scores, matches = run.scores, name_matcher(term.patterns)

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
