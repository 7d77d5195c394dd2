"""Help with writing a filter: completions, and warnings about one that may not mean what its writer thinks."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

import numpy as np

from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW, Examples
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.triage.example_text import SHAPES, Content
from evalglass_tui.triage.folding import as_number, list_elements
from evalglass_tui.triage.matching import metadata_key
from evalglass_tui.triage.query import (
    AGENT_FIELDS,
    COUNTS,
    FIELDS,
    ORDERINGS,
    REGEX,
    TEXT_FIELDS,
    THOUSANDS,
    WORDS,
    Query,
    Term,
    keyed,
    last_term,
    literal,
    name_matcher,
)
from evalglass_tui.triage.term_values import values_matcher
from evalglass_tui.triage.transcripts.behaviour import behaviour_of, known_behaviour
from evalglass_tui.wording import first_few, plural, suggestion

_EXAMPLES_READ = 200
_CONNECTIVE_ADVICE = {
    "OR": "OR joins only the two terms beside it, and either may hold.",
    "AND": "AND is not needed: all terms must hold.",
    "NOT": "NOT negates the term after it, as a minus does.",
}
# Regexes for what a user may mean as syntax but is searched for as text, each with its advice.
_TAKEN_AS_TEXT = {
    r"(?i:or)|\|\|?": "For either of two terms, write OR between them.",
    r"(?i:and)|&&?": "All terms must hold anyway.",
    r"(?i:not)|!.+": "To negate a term, put a minus before it.",
    r"[<>=!]=?[\d.]*": "To compare, write value<0.5, meta.KEY>4 or input.length>200.",
    r"\([^)]*|[^(]*\)|\(.*:.*\)": "Brackets do not group terms.",
    r"['‘“„].*|.*[’”]": 'To keep words together, use "straight double quotes".',
}
_NUMBER_WITH_COMMA = re.compile(r"(?<!\d)\d++(?:,\d++)+")
_LOOKS_LIKE_A_FIELD = re.compile(r"(?P<name>[^\W\d][\w./-]*)(?P<operator>[<>!=]=|[<>=:])(?P<value>.+)")

_MOST_COMPLETIONS = 12
_MOST_SCANNED = 5000


def filter_warnings(query: Query, run: Run, examples: Examples) -> Iterator[str]:
    """Yields a warning for each part of a query that may not do what its writer meant. Tags are not checked here."""
    yield from (_CONNECTIVE_ADVICE[word] for word in query.connectives)
    if not len(examples) and any(
        term.reads_text or term.reads_transcripts or term.field == "meta" for term in query.terms
    ):
        yield f"The examples' text and metadata could not be searched. {examples.why_missing}"
    for term in query.terms:
        written = query.written(term)
        if term.operator in ORDERINGS and len(term.numbers) > 1:
            yield f"In {written}, the comma separates two numbers. Decimals take a point."
        if term.reads_text and term.operator != REGEX and not term.aspect:
            yield from _pattern_warnings(term, written)
        if term.field == "text":
            if term.operator == ":":
                has_neighbours = len(query.terms) > 1
                yield from _bare_text_warnings(written, has_neighbours, run, examples)
        elif term.field == "meta" and len(examples):
            yield from _metadata_warnings(term, examples)
        elif term.field in TEXT_FIELDS and (term.key or _compares_text(term)) and len(examples):
            yield from _text_field_warnings(term, examples)
        elif term.reads_transcripts and len(examples):
            yield from _transcript_warnings(term, written, examples)
        elif term.field == "value":
            texts = run.scores.text.values if run.scores.text else ()
            for typed in (typed for typed in term.exact if typed not in texts):
                yield f"No score is the text {typed}.{suggestion(typed, texts)}"
        elif term.field in ("metric", "id", "code"):
            yield from _name_warnings(term, run)
        elif term.field == "is" and term.exact == ["failing"] and not term.negated:
            yield from why_nothing_can_fail(run, _metrics_asked_for(query, run))


def _metrics_asked_for(query: Query, run: Run) -> list[Metric]:
    """Returns the metrics that a query's `metric:` terms keep, or with no such term, all but cost and time."""
    terms = [term for term in query.terms if term.field == "metric"]
    return [
        metric
        for metric in run.metrics.values()
        if (terms or not metric.is_usage)
        and all(any(map(name_matcher(term.patterns), (metric.name, metric.label))) != term.negated for term in terms)
    ]


def why_nothing_can_fail(run: Run, metrics: Sequence[Metric]) -> Iterator[str]:
    """Yields a sentence if no item of these metrics could be called failing, whatever it scored."""
    has_diagnostics = {cluster.metric for cluster in run.clusters if cluster.severity != "info"}
    with_scores = [metric for metric in metrics if len(run.scores.counting_rows(metric.name))]
    if metrics and not with_scores:
        yield f"The run has no scores of single examples in {first_few(metric.title for metric in metrics)}."
    elif with_scores and all(one.has_no_failure_rule and one.name not in has_diagnostics for one in with_scores):
        names = first_few(metric.title for metric in with_scores)
        yield f"Nothing says which values fail in {names}. A direction and a threshold in the settings would."


def tag_warnings(query: Query, notebook: Notebook) -> Iterator[str]:
    """Yields a warning for each tag in a query that no item has."""
    typed_tags = (name for term in query.terms if term.field == "tag" for name in term.exact)
    for name in typed_tags:
        if name.casefold() not in notebook.tag_names:
            yield f"No item has the tag {name}.{suggestion(name, notebook.tag_names)}"


def _pattern_warnings(term: Term, written: str) -> Iterator[str]:
    """Yields warnings about a search for an empty text, or for a number with a comma that may be meant as a list."""
    if term.operator == ":" and "" in term.exact:
        field = "output" if term.field == "text" else term.field
        yield f"{written} is found in every text. For an empty one, write {field}.length=0."
    if '"' in written:
        return
    numbers = [number for text in term.exact for number in _NUMBER_WITH_COMMA.findall(text)]
    if not all(map(THOUSANDS.fullmatch, numbers)):
        yield f"In {written}, the comma is part of the number. For either of two, write OR between two terms."


def _bare_text_warnings(written: str, has_neighbours: bool, run: Run, examples: Examples) -> Iterator[str]:
    """Yields warnings about a term with no field that looks like syntax but is searched for as text."""
    body = written.removeprefix("-")
    if '"' in body:
        return
    if body != written and (as_number(body) is not None or body.startswith("-")):
        yield f'{written} leaves out the items that hold {body}. To find {written}, write "{written}".'
    if re.search(r"\d\*\d", body):
        yield f'In {body}, the star stands for any text. To find a star, write "{body}".'
    if field := _LOOKS_LIKE_A_FIELD.fullmatch(body):
        meant = _meant_field(field["name"], field["operator"], field["value"], run, examples)
        advice = f"Did you mean {meant}?" if meant else "It names no field."
        yield f"{body} is searched for as text. {advice}"
    elif has_neighbours or len(body) > 3:
        for pattern, advice in _TAKEN_AS_TEXT.items():
            if re.fullmatch(pattern, body):
                yield f"{body} is searched for as text. {advice}"
                break


def _meant_field(name: str, operator: str, value: str, run: Run, examples: Examples) -> str:
    """Returns the term that the user probably meant by `name`, `operator` and `value`, or "" if there is no guess."""
    if key := metadata_key(name.removeprefix("metadata."), examples):
        return f"{keyed('meta', key)}{operator}{value}"
    if name in run.metrics:
        return f"metric:{literal(name)} value{operator}{value}"
    if name in FIELDS:
        return f"{'-' if operator == '!=' else ''}{name}:{value}"
    close = get_close_matches(name.lower(), ["value", *COUNTS, *(f"{field}.length" for field in TEXT_FIELDS)], 1)
    return f"{close[0]}{operator}{value}" if close else ""


def _name_warnings(term: Term, run: Run) -> Iterator[str]:
    """Yields a warning for each metric, id or code in a term that the run does not have."""
    known: Collection[str] = run.metric_names_and_labels
    if term.field == "id":
        known = [name for name in run.scores.example.values if name is not None]
    elif term.field == "code":
        known = {cluster.code for cluster in run.clusters}
    for name in term.exact:
        if not any(map(name_matcher([(name,)]), known)):
            what = "No metric is called" if term.field == "metric" else f"No item has the {term.field}"
            yield f"{what} {name}.{suggestion(name, known)}"


def _transcript_warnings(term: Term, written: str, examples: Examples) -> Iterator[str]:
    """Yields warnings about a term that asks for what no transcript records, since no match is then no all-clear."""
    behaviour = behaviour_of(examples)
    kinds = {deed.kind for deed in behaviour.deeds}
    if behaviour.caveat:
        yield behaviour.caveat
    if key := metadata_key(term.field, examples):
        yield f"{written} looks at the transcripts. For the metadata, write {keyed('meta', key)}{term.operator}"
    if term.field in COUNTS:
        if unknown := int(np.isnan(behaviour.counts[term.field]).sum()):
            yield f"The {term.field} of {plural(unknown, 'attempt')} are not recorded, and so are not compared."
    elif term.field == "stop" or "truncated" in term.agent_words:
        if "stop" not in kinds:
            yield "The run does not record why an attempt stopped."
    elif not (kinds - {"stop"} or behaviour.unread):
        yield "The run records no tool call."
    if term.field in AGENT_FIELDS and kinds:
        known = {deed.value for deed in behaviour.deeds if (deed.kind == "stop") == (term.field == "stop")}
        for name in (name for name in term.exact if known and name not in known):
            what = "stopped for the reason" if term.field == "stop" else "called"
            yield f"No attempt {what} {name}.{suggestion(name, known)}"


def _metadata_warnings(term: Term, examples: Examples) -> Iterator[str]:
    """Yields warnings about a metadata key or value that no example has, or about values that are not numbers."""
    key = metadata_key(term.key, examples)
    if key is None:
        yield f"No row has the metadata key {term.key}.{suggestion(term.key, examples.metadata.common_keys)}"
        return
    stored = examples.metadata.values_of(key)
    values = dict.fromkeys(text for value in stored for text in (value, *(list_elements(value) or ())))
    if term.operator in ORDERINGS:
        non_numbers = [value for value in values if as_number(value) is None and list_elements(value) is None]
        if non_numbers:
            yield f"Rows where {key} is no number, such as {non_numbers[0][:40]}, are not compared."
        return
    for typed in term.exact:
        is_among = values_matcher(Term("meta", patterns=((typed,),)), values)
        if not is_among(list(values)):
            yield f"No row has {key}={typed}.{suggestion(typed, values)}"


def _text_field_warnings(term: Term, examples: Examples) -> Iterator[str]:
    """Yields warnings about a field inside a text, or an exact value, that none of the first examples has."""
    early_examples = set(examples.of_score[: 100 * _EXAMPLES_READ].tolist()) - {NO_ROW}
    numbers = sorted(early_examples)[:_EXAMPLES_READ]
    with suppress(InputError):  # the search itself reports text that cannot be read
        contents = [Content(getattr(example, term.field)) for example in examples.read(numbers)]
        opening = "No" if len(numbers) == len(examples) else f"Of the first {len(numbers):,} examples, no"
        if term.key and not any(content.under(term.key).fields for content in contents):
            paths = {path for content in contents for path, _ in content.fields}
            yield f"{opening} {term.field} has a field {term.key}.{suggestion(term.key, paths)}"
        elif _compares_text(term):
            values = dict.fromkeys(value for content in contents for value in content.values_at(term.key))
            for typed in term.exact:
                is_among = values_matcher(Term(term.field, patterns=((typed,),)))
                if not is_among(list(values)):
                    what = f"has {term.key}={typed}" if term.key else f"is exactly {typed}"
                    yield f"{opening} {term.field} {what}.{suggestion(typed, values)}"


def _compares_text(term: Term) -> bool:
    return term.operator in ("=", "!=") and not term.aspect


def completions(text: str, notebook: Notebook, examples: Examples, flags: Iterable[str]) -> list[tuple[str, str]]:
    """Returns the completions of a filter's last term, each with the whole filter that choosing it gives."""
    term = last_term(text).removeprefix("-")
    fields = {f"{name}:": name for name in FIELDS}
    fields |= {f"{keyed('meta', key)}:": key for key in examples.metadata.common_keys}
    shape_prefixes = [f"{name}.has:" for name in TEXT_FIELDS]
    prefix = next((prefix for prefix in (*fields, *shape_prefixes) if term.startswith(prefix)), None)
    if prefix is None:
        text_prefixes = (f"{name}{ending}" for ending in (":", ".length>", ".has:") for name in TEXT_FIELDS)
        typed = term
        candidates = iter([*fields, "value<", *(f"{name}>" for name in COUNTS), *text_prefixes])
    else:
        typed = term[len(prefix) :].rpartition(",")[2]
        known: Iterable[str | None]
        if prefix.startswith("meta."):
            values = examples.metadata.values_of(fields[prefix])[:_MOST_SCANNED]
            known = dict.fromkeys(element for value in values for element in list_elements(value) or (value,))
        elif fields.get(prefix) in AGENT_FIELDS:
            behaviour = known_behaviour(examples)
            deeds = behaviour.deeds if behaviour else ()
            known = (deed.name for deed in deeds if deed.kind == fields[prefix] and not deed.message)
        else:
            known = SHAPES if prefix in shape_prefixes else _known_values(fields[prefix], notebook, flags)
        candidates = (literal(value) for value in islice(known, _MOST_SCANNED) if value is not None)
    start = typed.lstrip('"')
    fitting = (candidate for candidate in candidates if candidate != typed and candidate.lstrip('"').startswith(start))
    return [(candidate, text.removesuffix(typed) + candidate) for candidate in islice(fitting, _MOST_COMPLETIONS)]


def _known_values(field: str, notebook: Notebook, flags: Iterable[str]) -> Iterable[str | None]:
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
