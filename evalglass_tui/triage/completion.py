"""The names and values that the term being typed can be completed to."""

from collections.abc import Iterable
from itertools import islice

from evalglass_tui.model.examples import Examples
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.triage.example_text import SHAPES
from evalglass_tui.triage.folding import list_elements
from evalglass_tui.triage.query import FIELDS, TEXT_FIELDS, WORDS, keyed, last_term, literal

_MOST = 12
_MOST_SCANNED = 5000


def completions(text: str, notebook: Notebook, examples: Examples, flags: Iterable[str]) -> list[tuple[str, str]]:
    """Each candidate, with the whole text that choosing it gives."""
    term = last_term(text).removeprefix("-")
    fields = {f"{name}:": name for name in FIELDS}
    fields |= {f"{keyed('meta', key)}:": key for key in examples.metadata.common_keys}
    shapes = [f"{name}.has:" for name in TEXT_FIELDS]
    prefix = next((prefix for prefix in (*fields, *shapes) if term.startswith(prefix)), None)
    if prefix is None:
        about_text = (f"{name}{ending}" for ending in (":", ".length>", ".has:") for name in TEXT_FIELDS)
        typed, candidates = term, iter([*fields, "value<", *about_text])
    else:
        typed = term[len(prefix) :].rpartition(",")[2]
        known: Iterable[str | None]
        if prefix.startswith("meta."):
            values = examples.metadata.values_of(fields[prefix])[:_MOST_SCANNED]
            known = dict.fromkeys(one for value in values for one in list_elements(value) or (value,))
        else:
            known = SHAPES if prefix in shapes else _values(fields[prefix], notebook, flags)
        candidates = (literal(value) for value in islice(known, _MOST_SCANNED) if value is not None)
    fitting = (c for c in candidates if c != typed and c.lstrip('"').startswith(typed.lstrip('"')))
    return [(candidate, text.removesuffix(typed) + candidate) for candidate in islice(fitting, _MOST)]


def _values(field: str, notebook: Notebook, flags: Iterable[str]) -> Iterable[str | None]:
    run = notebook.run
    if field == "tag":
        return notebook.tag_names
    if field == "metric":
        return run.metric_names_and_labels
    if field == "code":
        return dict.fromkeys(cluster.code for cluster in run.clusters)
    if field == "id":
        return run.scores.example.values
    return flags if field == "is" else WORDS[field]
