"""Groups a run's failures by cause, and gives each group a title from what its messages share.

Every failure is in a group, with or without a diagnostic. One cause is one group, whatever metrics it hit.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain, product
from typing import NamedTuple

import numpy as np
import regex

from evalglass_tui import progress
from evalglass_tui.arrays import distinct_in
from evalglass_tui.json_codec import as_text
from evalglass_tui.model.metric import by_urgency
from evalglass_tui.model.scores import Codes, Mask, ScoreTable
from evalglass_tui.triage.example_text import UNSPACED
from evalglass_tui.triage.items import TROUBLES, Items
from evalglass_tui.triage.query import any_of
from evalglass_tui.triage.transcripts.behaviour import FLAGS, Behaviour
from evalglass_tui.triage.transcripts.deeds import Deed
from evalglass_tui.wording import GAP, one_line, with_gaps_joined

DERIVED = "derived"
"""The severity of a hit whose items have no diagnostic, and whose code is one of TROUBLES instead."""
_MOST_GROUPS_TRIED = 50

_MOST_MESSAGES_COMPARED = 60
_LONGEST_MESSAGE = 300
_FEWEST_SHARED_LETTERS = 6
# A number, id or path is a single token, so that a title never keeps just a piece of one.
_PART = rf"[\w--[{UNSPACED}]]++"
_TOKEN = regex.compile(rf"{_PART}(?:[-.,:/@]{_PART})*+|.", regex.V1)


@dataclass(frozen=True, eq=False)
class Hit:
    """The items of one metric that have one diagnostic code or, with no diagnostic, one kind of trouble."""

    metric: str
    code: str
    severity: str
    """The diagnostic's severity, or DERIVED if the code is a kind of trouble."""
    count: int
    subjects: Codes
    """The distinct things that were scored, as `ScoreTable.subject` numbers them, in ascending order."""
    messages: dict[str, list[int]] = field(default_factory=dict)
    """Each diagnostic message, with the subjects that have it."""

    @property
    def kind(self) -> tuple[bool, str]:
        """Whether the code is derived, and the code. The pair tells a trouble from a diagnostic of that name."""
        return self.severity == DERIVED, self.code

    @cached_property
    def title(self) -> str:
        return shared_title(list(self.messages))


@dataclass(frozen=True, eq=False)
class Cause:
    """The hits, in one metric or several, that seem to have the same cause."""

    hits: list[Hit]
    """The cause's hits, the gravest first."""
    excludes_tool_errors: bool = False
    """Whether its items with no diagnostic are only those in which no tool failed, since those are grouped apart."""

    @cached_property
    def size(self) -> int:
        """The number of items that the cause affects. One that is hit in several metrics counts once."""
        if len(self.hits) == 1:
            return self.hits[0].count
        return len(distinct_in(np.hstack([hit.subjects for hit in self.hits])))

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(hit.metric for hit in self.hits))

    def codes(self, derived: bool = False) -> list[str]:
        """Returns the cause's diagnostic codes or, with `derived`, its kinds of trouble."""
        return list(dict.fromkeys(hit.code for hit in self.hits if (hit.severity == DERIVED) == derived))

    @cached_property
    def messages(self) -> list[tuple[str, int]]:
        """Each message with the number of items that have it, whatever their metrics, the commonest first."""
        subjects_by_message: dict[str, set[int]] = defaultdict(set)
        for hit in self.hits:
            for message, subjects in hit.messages.items():
                subjects_by_message[message].update(subjects)
        return Counter({message: len(subjects) for message, subjects in subjects_by_message.items()}).most_common()

    @cached_property
    def title(self) -> str:
        """The text that the messages of the cause's gravest code share."""
        gravest = (hit.messages for hit in self.hits if hit.kind == self.hits[0].kind)
        return shared_title(list(dict.fromkeys(message for messages in gravest for message in messages)))

    @property
    def filter(self) -> str:
        """The filter that lists the cause's items."""
        has_code = any_of("code:", self.codes())
        troubles = self.codes(derived=True)
        clauses = [any_of("is:", troubles), "-code:*"] if troubles else [has_code]
        clauses += ["-is:tool-error"] if troubles and self.excludes_tool_errors else []
        if troubles and self.codes():
            # Filters have no brackets, so "A or (B and C)" is written as "(A or B) and (A or C)".
            clauses = [f"{has_code} OR {clause}" for clause in clauses]
        return " ".join([any_of("metric:", self.metrics), *clauses])


class ToolFailure(NamedTuple):
    """The examples in which one tool gave one kind of error."""

    deed: Deed
    calls: int
    examples: int
    failing: int
    """How many of the examples have an item that is failing or unscored."""
    items_by_metric: dict[str, int]
    """The number of their items in each metric, other than costs."""

    @property
    def metrics(self) -> list[str]:
        return list(self.items_by_metric)


def tool_failures(items: Items, behaviour: Behaviour) -> list[ToolFailure]:
    """Returns a run's tool errors by tool and masked message, first those with the most examples in trouble."""
    scores = items.scores
    is_a_score = ~scores.metric.is_one_of([name for name, metric in items.run.metrics.items() if metric.is_usage])
    is_in_trouble = is_a_score & items.is_in_trouble
    failures = []
    for deed in (deed for deed in behaviour.deeds if deed.message):
        progress.report("clustering")
        has_it = behaviour.holders(behaviour.attempts_with(deed))[items.examples.of_score]
        failing = len(distinct_in(scores.example.codes[has_it & is_in_trouble]))
        counts = np.bincount(scores.metric.codes[has_it & is_a_score]).tolist()
        by_metric = {name: count for name, count in zip(scores.metric.values, counts, strict=False) if count}
        failures.append(ToolFailure(deed, behaviour.times(deed), behaviour.count_examples(deed), failing, by_metric))
    return sorted(failures, key=lambda failure: (-failure.failing, -failure.examples, failure.deed))


def causes(items: Items, behaviour: Behaviour | None = None) -> list[Cause]:
    """Returns the causes of a run's failures: the gravest and largest first, and last those with no diagnostic.

    With `behaviour`, those last leave out the items that `tool_failures` groups.
    """
    has_tool_error = np.zeros(len(items), dtype=bool)
    if behaviour:
        has_tool_error = behaviour.having(FLAGS["tool-error"])[items.examples.of_score]
    hits = [*_diagnosed_hits(items.scores), *_undiagnosed_hits(items, ~has_tool_error)]
    known = {(hit.metric, hit.kind) for hit in hits}
    groups: list[list[Hit]] = []
    groups_by_key: dict[object, list[list[Hit]]] = defaultdict(list)
    for hit in hits:
        progress.report("clustering")
        # A hit can join only a group whose first hit has the same subjects or the same kind.
        keys = hit.subjects.tobytes(), hit.kind
        related = (group for key in keys for group in groups_by_key[key][:_MOST_GROUPS_TRIED])
        same_cause = (group for group in related if _is_same_cause(group[0], hit))
        group = next((group for group in same_cause if _has_exact_filter([*group, hit], known)), None)
        if group is None:
            group = []
            groups.append(group)
            for key in keys:
                groups_by_key[key].append(group)
        group.append(hit)
    return [Cause(group, bool(has_tool_error.any())) for group in groups]


def _is_same_cause(first: Hit, other: Hit) -> bool:
    if np.array_equal(first.subjects, other.subjects):
        return first.kind == other.kind or len(first.subjects) > 1  # one item can have two faults by chance
    if first.kind != other.kind or first.severity == DERIVED:
        return False
    return bool(first.title and first.title == other.title) or bool(np.isin(other.subjects, first.subjects).all())


def _has_exact_filter(hits: Sequence[Hit], known: set[tuple[str, tuple[bool, str]]]) -> bool:
    """Whether one filter can list these hits and none of the other `known` ones.

    A filter matches any of its codes on any of its metrics, so it may bring in hits that were not meant.
    """
    wanted = {(hit.metric, hit.kind) for hit in hits}
    metrics = {metric for metric, _ in wanted}
    kinds = {kind for _, kind in wanted}
    return known.intersection(product(metrics, kinds)) == wanted


def _diagnosed_hits(scores: ScoreTable) -> Iterator[Hit]:
    messages: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(dict)
    for metric, rows in scores.rows_by_metric.items():
        progress.report("clustering")
        rows_by_code: dict[int, list[int]] = defaultdict(list)
        rows = rows[scores.findings.codes[rows] != 0]
        for row, code in zip(rows.tolist(), scores.findings.codes[rows].tolist(), strict=True):
            rows_by_code[code].append(row)
        for code, code_rows in rows_by_code.items():
            subjects = scores.subject[code_rows].tolist()
            findings = scores.findings.values[code]
            for name, message in dict.fromkeys((finding.code, as_text(finding.message)) for finding in findings):
                messages[metric, name].setdefault(message, []).extend(subjects)
    for cluster in scores.clusters:
        key = cluster.metric, cluster.code
        hit_subjects = distinct_in(np.fromiter(chain.from_iterable(messages[key].values()), scores.subject.dtype))
        yield Hit(*key, cluster.severity, cluster.count, hit_subjects, messages[key])


def _undiagnosed_hits(items: Items, among: Mask) -> Iterator[Hit]:
    scores = items.scores
    for metric, trouble in product(by_urgency(items.run.metrics.values()), TROUBLES):
        rows = scores.rows_of(metric.name)
        rows = rows[(scores.findings.codes[rows] == 0) & items.flags[trouble][rows] & among[rows]]
        if len(rows):
            yield Hit(metric.name, trouble, DERIVED, len(rows), distinct_in(scores.subject[rows]))


def shared_title(messages: Sequence[str]) -> str:
    """Returns the text that some distinct messages share, with "…" where they differ.

    It returns "" if they share too little to be named by it.
    """
    if len(messages) < 2:
        return "".join(messages)
    step = math.ceil(len(messages) / _MOST_MESSAGES_COMPARED)
    compared = messages[::step]
    shared, *others = map(_tokens, compared)
    if len(compared) < len(messages):  # a number that these share may differ in those that were passed over
        shared = [GAP if any(map(str.isdigit, token)) else token for token in shared]
    for tokens in others:
        shared = _common_tokens(shared, tokens)
    title = with_gaps_joined("".join(shared))
    letters_needed = min(_FEWEST_SHARED_LETTERS, _fewest_letters(compared) or 1)
    return title if sum(map(str.isalpha, title)) >= letters_needed else ""


def _common_tokens(first: list[str], second: list[str]) -> list[str]:
    """Returns the tokens that both lists have, in order, with a gap wherever they differ."""
    common: list[str] = []
    for kind, start, end, *_ in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        common += first[start:end] if kind == "equal" else [GAP]
    return common


def _tokens(message: str) -> list[str]:
    text = one_line(message, 4 * _LONGEST_MESSAGE)
    tokens = _TOKEN.findall(text[:_LONGEST_MESSAGE])
    return [*tokens[:-1], GAP] if len(text) > _LONGEST_MESSAGE else tokens


def _fewest_letters(messages: Sequence[str]) -> int:
    return min(sum(map(str.isalpha, message[:_LONGEST_MESSAGE])) for message in messages)
