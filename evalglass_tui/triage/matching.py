"""Which scores a query keeps."""

import fnmatch
import glob
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from evalglass_tui.model.run import Record
from evalglass_tui.model.scores import Column, Mask
from evalglass_tui.rules.aggregates import TOLERANCE
from evalglass_tui.store.examples import Examples
from evalglass_tui.triage.query import WORDS, Pattern, Query, Term
from evalglass_tui.triage.search import search

_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


def matching(
    query: Query, record: Record, examples: Examples, tags: Mapping[str, Mask], within: Mask | None = None
) -> Mask:
    """`tags` holds a mask for each word that `is:` may take. Text is searched last, in what the fields leave."""
    keep = np.ones(len(record.scores), dtype=bool) if within is None else within.copy()
    for term in query.terms:
        if not term.reads_text:
            hit = _tagged(query, term, tags, len(keep)) if term.field == "is" else _field(term, record, examples)
            keep &= hit != term.negated
    return search(query, record, examples, keep)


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


def _field(term: Term, record: Record, examples: Examples) -> Mask:
    scores, matches = record.scores, _matcher(term.patterns)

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
