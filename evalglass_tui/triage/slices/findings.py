"""What a search for slices found, and how far it looked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from evalglass_tui.model.measurement import Interval
from evalglass_tui.triage.query import literal

MEAN = "mean"
"""Takes the place of a word such as "failing" where a metric is sliced by its values."""


@dataclass(frozen=True)
class Condition:
    """Something that holds of an example."""

    field: str
    """`meta`, or the text that it is about."""
    key: str
    value: str
    """With the key, what scripts are told."""
    term: str
    """As a filter."""
    words: str
    opposite_words: str = ""
    is_negated: bool = False

    def negated(self) -> "Condition":
        term = self.term.removeprefix("-") if self.is_negated else f"-{self.term}"
        words = self.opposite_words
        opposite = self.words
        return replace(self, term=term, words=words, opposite_words=opposite, is_negated=not self.is_negated)


@dataclass(frozen=True)
class Figures:
    """Of some examples. An example with repeats counts once."""

    n: int = 0
    hits: int = 0
    """Those with an item in trouble."""
    rate: float | None = None
    """The share of an example's items that are in trouble, on average."""
    mean: float | None = None
    interval: Interval | None = None
    """Of the mean where that is what is sliced, and otherwise of the rate."""
    opposite_hits: int | None = None
    """In a diff, those that moved the other way."""


@dataclass(frozen=True)
class Slice:
    conditions: tuple[Condition, ...]
    inside: Figures
    elsewhere: Figures
    p: float
    adjusted_p: float
    """On the examples that stronger findings leave, and corrected for everything tried."""
    explains: int = 0
    """The hits that no stronger finding holds."""
    parts: tuple["Slice", ...] = ()
    """Parts of it that are worse still."""

    @property
    def is_in_text(self) -> bool:
        return any(condition.field != "meta" for condition in self.conditions)

    @property
    def name(self) -> str:
        return ", ".join(condition.words for condition in self.conditions)

    @property
    def where(self) -> dict[str, str]:
        return {one.key: f"not {one.value}" if one.is_negated else one.value for one in self.conditions}

    @property
    def terms(self) -> str:
        return " ".join(condition.term for condition in self.conditions)


@dataclass(frozen=True)
class Ranking:
    metric: str
    of: str
    """The word that `is:` takes for the items in trouble, or MEAN."""
    findings: tuple[Slice, ...] = ()
    """The strongest first. Only what is significant is kept."""
    whole: Figures = Figures()
    rest: Figures = Figures()
    """The examples that are in no finding."""
    tried: int = 0
    why_untested: str = ""
    """Why nothing was tried. Having no finding is then no all-clear."""
    limits: tuple[str, ...] = ()
    """Sentences about what was left out of the search."""
    is_of_a_sample: bool = False
    """The figures count only the examples whose text was read."""
    is_text_untested: bool = False
    """Too little was read to find a cause there. Having no finding then clears only the metadata."""
    has_repeats: bool = False
    skipped_keys: tuple[str, ...] = ()
    """Nearly unique, so they name items rather than group them."""

    @property
    def finding(self) -> Slice | None:
        return self.findings[0] if self.findings else None

    def filter_for(self, found: Slice | None) -> str:
        """What lists the items in trouble in a slice or, with none given, in the rest."""
        return self._filter([found.terms]) if found else self.filter_outside(*self.findings)

    def filter_outside(self, *slices: Slice) -> str:
        return self._filter(" OR ".join(condition.negated().term for condition in one.conditions) for one in slices)

    def _filter(self, terms: Iterable[str]) -> str:
        trouble = [] if self.of == MEAN else [f"is:{self.of}"]
        return " ".join([f"metric:{literal(self.metric)}", *trouble, *terms])
