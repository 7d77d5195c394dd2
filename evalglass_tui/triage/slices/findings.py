"""What a search for slices found, and how far it looked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from evalglass_tui.model.measurement import Interval
from evalglass_tui.privacy import is_label, is_secret_name
from evalglass_tui.triage.query import literal
from evalglass_tui.wording import join_with_and

MEAN = "mean"
"""The value of `Ranking.of`, in place of a word such as "failing", where a metric is sliced by its values."""
DID = "did"
"""The field of a condition on something that the agent did, such as calling a tool."""
HOW_MUCH = "how much"
"""The field of a group by how much the agent did or left undone, which is as often a symptom as a cause."""


@dataclass(frozen=True)
class Condition:
    """Something that is true of some examples, such as having a metadata value or a word."""

    field: str
    """What the condition is about: "meta", DID, HOW_MUCH, or the name of a text field."""
    key: str
    value: str
    """The value that, together with `key`, describes the condition in JSON output."""
    term: str
    """The condition as a term of a filter."""
    words: str
    """The condition as a reader sees it."""
    opposite_words: str = ""
    is_negated: bool = False
    public_words: tuple[str, str] | None = None
    """For a condition on a transcript, its words and its opposite's for a comment. They quote no text."""

    def negated(self) -> "Condition":
        term = self.term.removeprefix("-") if self.is_negated else f"-{self.term}"
        return replace(
            self, term=term, words=self.opposite_words, opposite_words=self.words, is_negated=not self.is_negated
        )


@dataclass(frozen=True)
class Figures:
    """The counts, rate and mean of some examples. An example with repeats counts once."""

    n: int = 0
    hits: int = 0
    """The number of examples with an item in trouble."""
    rate: float | None = None
    """The share of an example's items that are in trouble, on average."""
    mean: float | None = None
    interval: Interval | None = None
    """The confidence interval of the mean if the mean is what is sliced, and otherwise of the rate."""
    opposite_hits: int | None = None
    """In a diff, the number of examples that moved the other way."""


@dataclass(frozen=True)
class Slice:
    """A group of examples that did significantly worse than the others, defined by conditions that all hold."""

    conditions: tuple[Condition, ...]
    inside: Figures
    elsewhere: Figures
    p: float
    adjusted_p: float
    """The p-value on the examples that stronger findings leave, corrected for everything that was tried."""
    explains: int = 0
    """The number of the slice's hits that are in no stronger finding."""
    parts: tuple["Slice", ...] = ()
    """The narrower slices within this one that are worse still."""

    @property
    def is_in_text(self) -> bool:
        return any(condition.field != "meta" for condition in self.conditions)

    @property
    def is_in_behaviour(self) -> bool:
        return all(condition.public_words for condition in self.conditions)

    @property
    def name(self) -> str:
        return ", ".join(condition.words for condition in self.conditions)

    def public_name(self, input_keys: tuple[str, ...], command: str = "diff") -> str:
        """Names the slice for a comment: never by an example's text, and by metadata only if it reads as a label."""
        if self.is_in_behaviour:
            return ", ".join(own.public_words[own.is_negated] for own in self.conditions if own.public_words)
        if self.is_in_text:
            return f"the {self.conditions[0].field}s have something in common, which evalglass-tui {command} names"
        keys = [condition.key for condition in self.conditions]
        if not all(map(is_label, keys)):
            return f"the metadata shares a value, which evalglass-tui {command} names"
        is_private = any(key.startswith(input_keys) or is_secret_name(key) for key in keys)
        if is_private or not all(is_label(condition.value) for condition in self.conditions):
            return f"the examples are alike in {join_with_and(keys)}, as evalglass-tui {command} shows"
        return self.name

    @property
    def where(self) -> dict[str, str]:
        """The conditions as keys and values, for JSON output."""
        return {
            condition.key: f"not {condition.value}" if condition.is_negated else condition.value
            for condition in self.conditions
        }

    @property
    def terms(self) -> str:
        """The conditions as the text of a filter."""
        return " ".join(condition.term for condition in self.conditions)


@dataclass(frozen=True)
class Ranking:
    """The result of one search for slices, in one metric and for one kind of trouble."""

    metric: str
    of: str
    """The word that `is:` takes for the items in trouble, or MEAN."""
    findings: tuple[Slice, ...] = ()
    """The significant slices, the strongest first."""
    whole: Figures = Figures()
    """The figures of all the examples."""
    rest: Figures = Figures()
    """The figures of the examples that are in no finding."""
    tried: int = 0
    """The number of groups that were tested."""
    why_untested: str = ""
    """Why nothing was tried, or "". If it is set, having no finding is not an all-clear."""
    limits: tuple[str, ...] = ()
    """Sentences about what was left out of the search."""
    is_of_a_sample: bool = False
    """Whether the figures count only the sample of examples whose text was read."""
    is_text_untested: bool = False
    """Whether too little text was read to find a cause in it. Having no finding then clears only the metadata."""
    has_repeats: bool = False
    skipped_keys: tuple[str, ...] = ()
    """The metadata keys that were not tested, because their values are nearly unique and so group nothing."""

    @property
    def finding(self) -> Slice | None:
        """The strongest finding, if there is any."""
        return self.findings[0] if self.findings else None

    def filter_for(self, slice_: Slice | None) -> str:
        """Returns the filter for the items in trouble in a slice or, given None, outside all the findings."""
        return self._filter([slice_.terms]) if slice_ else self.filter_outside(*self.findings)

    def filter_outside(self, *slices: Slice) -> str:
        """Returns the filter for the items in trouble that are in none of these slices."""
        clauses = [" OR ".join(condition.negated().term for condition in slice_.conditions) for slice_ in slices]
        return self._filter(clauses)

    def _filter(self, terms: Iterable[str]) -> str:
        trouble = [] if self.of == MEAN else [f"is:{self.of}"]
        return " ".join([f"metric:{literal(self.metric)}", *trouble, *terms])
