"""A group for every failure, with or without a diagnostic. One cause is one group, whatever metrics it hit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, product

import numpy as np
import regex

from evalglass_tui import progress
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.scores import Codes, ScoreTable
from evalglass_tui.triage.example_text import UNSPACED
from evalglass_tui.triage.items import TROUBLES, Items
from evalglass_tui.triage.query import literal
from evalglass_tui.wording import one_line

DERIVED = "derived"
_MOST_TRIED = 50

GAP = "…"
_MOST_COMPARED = 60
_LONGEST = 300
_FEWEST_SHARED = 6
# Numbers, ids and paths are one token each, so that no piece of one survives.
_PART = rf"[\w--[{UNSPACED}]]++"
_TOKEN = regex.compile(rf"{_PART}(?:[-.,:/@]{_PART})*+|.", regex.V1)
_RUN_OF_GAPS = regex.compile(rf"{GAP}(?:[ ,.;-]*+{GAP})+")


@dataclass(frozen=True, eq=False)
class Hit:
    """The items of one metric that have one diagnostic code or, with no diagnostic, one kind of trouble."""

    metric: str
    code: str
    severity: str
    """DERIVED if the code is a kind of trouble."""
    count: int
    subjects: Codes
    messages: dict[str, list[int]] = field(default_factory=dict)
    """With the subjects that have each."""

    @property
    def kind(self) -> tuple[bool, str]:
        return self.severity == DERIVED, self.code

    @cached_property
    def title(self) -> str:
        return shared_title(list(self.messages))


@dataclass(frozen=True, eq=False)
class Cause:
    hits: list[Hit]
    """The gravest first."""

    @cached_property
    def size(self) -> int:
        return self.hits[0].count if len(self.hits) == 1 else len(np.unique(np.hstack([h.subjects for h in self.hits])))

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(hit.metric for hit in self.hits))

    def codes(self, derived: bool = False) -> list[str]:
        return list(dict.fromkeys(hit.code for hit in self.hits if (hit.severity == DERIVED) == derived))

    @cached_property
    def messages(self) -> list[tuple[str, int]]:
        """With the number of items that have each, whatever their metrics. The commonest first."""
        carriers: dict[str, set[int]] = defaultdict(set)
        for hit in self.hits:
            for message, subjects in hit.messages.items():
                carriers[message].update(subjects)
        return Counter({message: len(subjects) for message, subjects in carriers.items()}).most_common()

    @cached_property
    def title(self) -> str:
        """From the messages of its gravest code."""
        first = (hit.messages for hit in self.hits if hit.kind == self.hits[0].kind)
        return shared_title(list(dict.fromkeys(message for messages in first for message in messages)))

    @property
    def filter(self) -> str:
        def term(name: str, values: Sequence[str]) -> str:
            return f"{name}:{','.join(map(literal, values))}"

        coded = term("code", self.codes())
        troubles = self.codes(derived=True)
        clauses = [term("is", troubles), "-code:*"] if troubles else [coded]
        either = f"{coded} OR " if troubles and self.codes() else ""
        return " ".join([term("metric", self.metrics), *(either + clause for clause in clauses)])


def causes(items: Items) -> list[Cause]:
    """The gravest and largest first, and last those with no diagnostic."""
    hits = [*_diagnosed(items.scores), *_undiagnosed(items)]
    known = {(hit.metric, hit.kind) for hit in hits}
    merged: list[list[Hit]] = []
    related: dict[object, list[list[Hit]]] = defaultdict(list)
    for hit in hits:
        progress.report("clustering")
        keys = hit.subjects.tobytes(), hit.kind
        near = (group for key in keys for group in related[key][:_MOST_TRIED])
        group = next(
            (group for group in near if _is_same_cause(group[0], hit) and _has_filter([*group, hit], known)), None
        )
        if group is None:
            merged.append(group := [])
            for key in keys:
                related[key].append(group)
        group.append(hit)
    return list(map(Cause, merged))


def _is_same_cause(first: Hit, other: Hit) -> bool:
    if np.array_equal(first.subjects, other.subjects):
        return first.kind == other.kind or len(first.subjects) > 1  # one item can have two faults by chance
    if first.kind != other.kind or first.severity == DERIVED:
        return False
    return bool(first.title and first.title == other.title) or bool(np.isin(other.subjects, first.subjects).all())


def _has_filter(hits: Sequence[Hit], known: set[tuple[str, tuple[bool, str]]]) -> bool:
    """A filter takes any of its codes on any of its metrics, and that must bring in nothing else."""
    own = {(hit.metric, hit.kind) for hit in hits}
    return known.intersection(product({metric for metric, _ in own}, {kind for _, kind in own})) == own


def _diagnosed(scores: ScoreTable) -> Iterator[Hit]:
    messages: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(dict)
    for metric, own in scores.rows_by_metric.items():
        progress.report("clustering")
        carrying: dict[int, list[int]] = defaultdict(list)
        own = own[scores.findings.codes[own] != 0]
        for row, code in zip(own.tolist(), scores.findings.codes[own].tolist(), strict=True):
            carrying[code].append(row)
        for code, carriers in carrying.items():
            subjects = scores.subject[carriers].tolist()
            for name, message in dict.fromkeys((f.code, as_text(f.message)) for f in scores.findings.values[code]):
                messages[metric, name].setdefault(message, []).extend(subjects)
    for cluster in scores.clusters:
        key = cluster.metric, cluster.code
        hit = np.unique(np.fromiter(chain.from_iterable(messages[key].values()), scores.subject.dtype))
        yield Hit(*key, cluster.severity, cluster.count, hit, messages[key])


def _undiagnosed(items: Items) -> Iterator[Hit]:
    scores = items.scores
    for metric, trouble in product(by_urgency(items.run.metrics.values()), TROUBLES):
        rows = scores.rows_of(metric.name)
        if len(rows := rows[(scores.findings.codes[rows] == 0) & items.flags[trouble][rows]]):
            yield Hit(metric.name, trouble, DERIVED, len(rows), np.unique(scores.subject[rows]))


def shared_title(messages: Sequence[str]) -> str:
    """The messages must be distinct. It is empty if they share too little to name them by."""
    if len(messages) < 2:
        return "".join(messages)
    compared = messages[:: -(-len(messages) // _MOST_COMPARED)]
    shared, *others = map(_tokens, compared)
    if len(compared) < len(messages):  # a number that these share may differ in those that were passed over
        shared = [GAP if any(map(str.isdigit, token)) else token for token in shared]
    for tokens in others:
        changes = SequenceMatcher(None, shared, tokens, autojunk=False).get_opcodes()
        shared = [t for kind, start, end, *_ in changes for t in (shared[start:end] if kind == "equal" else GAP)]
    title = _RUN_OF_GAPS.sub(GAP, "".join(shared))
    return title if sum(map(str.isalpha, title)) >= min(_FEWEST_SHARED, _fewest_letters(compared) or 1) else ""


def _tokens(message: str) -> list[str]:
    text = one_line(message, 4 * _LONGEST)
    tokens = _TOKEN.findall(text[:_LONGEST])
    return [*tokens[:-1], GAP] if len(text) > _LONGEST else tokens


def _fewest_letters(messages: Sequence[str]) -> int:
    return min(sum(map(str.isalpha, message[:_LONGEST])) for message in messages)
