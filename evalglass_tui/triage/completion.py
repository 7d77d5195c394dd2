"""The names that a filter can use: completions, and suggestions for a slip."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import islice

from evalglass_tui.model.examples import Examples
from evalglass_tui.model.run import Run
from evalglass_tui.triage.query import FIELDS, WORDS, Query, last_term, literal, meta_field

_MOST = 12
_MOST_SCANNED = 5000


def completions(text: str, run: Run, examples: Examples, tags: Iterable[str]) -> list[tuple[str, str]]:
    """Each candidate, with the whole text that choosing it gives."""
    term = last_term(text).removeprefix("-")
    fields = {f"{name}:": name for name in FIELDS} | {meta_field(key): key for key in examples.metadata}
    prefix = next((prefix for prefix in fields if term.startswith(prefix)), None)
    if prefix is None:
        typed, candidates = term, iter([*fields, "value<"])
    else:
        typed = term[len(prefix) :].rpartition(",")[2]
        values = examples.metadata[fields[prefix]].values if prefix.startswith("meta.") else None
        known = islice(values or _values(fields[prefix], run, tags), _MOST_SCANNED)
        candidates = (literal(value) for value in known if value is not None)
    fitting = (c for c in candidates if c != typed and c.lstrip('"').startswith(typed.lstrip('"')))
    return [(candidate, text.removesuffix(typed) + candidate) for candidate in islice(fitting, _MOST)]


def _values(field: str, run: Run, tags: Iterable[str]) -> Iterable[str | None]:
    if field == "metric":
        return run.metrics
    if field == "code":
        return dict.fromkeys(cluster.code for cluster in run.clusters)
    if field == "id":
        return run.scores.example.values
    return tags if field == "is" else WORDS[field]


def unknown_names(query: Query, run: Run, examples: Examples) -> Iterator[str]:
    """For a filter that matches nothing: the metrics and metadata keys in it that this run does not have."""
    labels = {metric.label: name for name, metric in run.metrics.items()}
    for term in query.terms:
        names = [pattern[0] for pattern in term.patterns if len(pattern) == 1] if term.field == "metric" else []
        for name in (name for name in names if name not in run.metrics):
            yield f"No metric is called {name}.{_suggestion(labels.get(name, name), run.metrics)}"
        if term.field == "meta" and term.key not in examples.metadata:
            yield f"No row has the metadata key {term.key}.{_suggestion(term.key, examples.metadata)}"


def _suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {close}?" for close in get_close_matches(name, list(known), 1, 0.5))
