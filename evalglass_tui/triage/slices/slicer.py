"""Reads as much of a run's text as its effort allows, and finds the slices of its metrics."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.arrays import seeded_sample
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW, Examples
from evalglass_tui.model.scores import Codes, Floats, Mask
from evalglass_tui.triage.example_text import Content
from evalglass_tui.triage.slices.behaviour_groups import behaviour_groups
from evalglass_tui.triage.slices.findings import HOW_MUCH, MEAN, Ranking
from evalglass_tui.triage.slices.groups import SMALLEST, Groups
from evalglass_tui.triage.slices.metadata_groups import MetadataGroups, metadata_groups
from evalglass_tui.triage.slices.outcomes import Outcomes
from evalglass_tui.triage.slices.stepwise import Stepwise
from evalglass_tui.triage.slices.text_groups import SLICED_FIELDS, TextCollector
from evalglass_tui.triage.transcripts.behaviour import Behaviour
from evalglass_tui.wording import plural

_BROKEN_OFF = ("unscored", "lost")
"""The troubles of an attempt that broke off, and so is bound to have done less."""
_LONGEST_EXAMPLE = 1_000_000
_REPORT_EVERY = 16


@dataclass(frozen=True)
class Effort:
    """Limits on the search for slices. All are sizes, so that the findings are the same however busy the machine is."""

    characters: int = 25_000_000
    """The most characters of text that one sample holds."""
    examples: int = 50_000
    """The most examples that one sample holds. Past this or `characters`, only a random sample's text is read."""
    keys: int = 1_000
    """The most metadata keys that are tested. Those that the most examples have are taken."""
    samples: float = math.inf
    """How many full samples' worth of text is read in all, where metrics score different examples."""
    searches: float = math.inf
    """The most searches that one `Slicer` makes."""
    reads_transcripts: bool = True
    """Whether what an agent did is tested too. Every transcript is then read, and not only those of the sample."""


QUICK_EFFORT = Effort(characters=2_000_000, examples=5_000, keys=100, samples=2, searches=50)
"""The limits for a command in which finding slices is not the main job."""


class _TextGroups(NamedTuple):
    """The groups that the examples' text makes, which examples were read, and sentences on what was left out."""

    groups: list[Groups]
    was_read: Mask
    limits: list[str]


class Slicer:
    """Finds the slices of a run's metrics. Metrics that score the same examples share one reading of their text."""

    def __init__(self, examples: Examples, effort: Effort, read_behaviour: Callable[[], Behaviour | None]) -> None:
        self._read_behaviour = read_behaviour
        self._examples = examples
        self._effort = effort
        self._lock = threading.Lock()
        self._cached: tuple[Codes, MetadataGroups, _TextGroups] | None = None
        self._samples_read = 0.0
        self._searches_made = 0

    def rank(self, outcomes: Outcomes, searches: int = 1) -> Ranking:
        """Returns the slices in which the examples did significantly worse, the strongest first.

        `searches` is the number of rankings that share the risk of a false finding.
        """
        everyone = outcomes.items > 0
        has_row = everyone & (outcomes.numbers != NO_ROW)
        whole = outcomes.figures(everyone)
        has_repeats = bool(outcomes.items.max(initial=0) > 1)
        ranking = Ranking(outcomes.metric, outcomes.of, whole=whole, rest=whole, has_repeats=has_repeats)
        if why := self._why_untestable(outcomes, everyone, has_row):
            return replace(ranking, why_untested=why)
        self._searches_made += 1
        metadata, text = self._groups_of(outcomes.numbers)
        known_of_all = self._with_behaviour(metadata.groups, outcomes)

        def search(groups: list[Groups], tested: Mask, counted: Mask) -> Ranking:
            stepwise = Stepwise(groups, outcomes, tested, searches)
            findings, covered = stepwise.findings()
            whole = outcomes.figures(counted)
            rest = outcomes.figures(counted & ~covered)
            return replace(ranking, findings=findings, whole=whole, rest=rest, tried=stepwise.tried)

        was_read = has_row & text.was_read
        if np.array_equal(was_read, has_row):
            result = search(known_of_all + text.groups, has_row, everyone)
        elif np.count_nonzero(was_read if outcomes.of == MEAN else outcomes.rate[was_read]) < SMALLEST:
            # The sample of text holds too little of the trouble to find a cause in it.
            result = replace(search(known_of_all, has_row, everyone), is_text_untested=True)
        else:
            result = replace(search(known_of_all + text.groups, was_read, was_read), is_of_a_sample=True)
            if not any(finding.is_in_text and not finding.is_in_behaviour for finding in result.findings):
                # The text explains nothing, so the rest can be tested on every example instead of the sample.
                result = replace(search(known_of_all, has_row, everyone), tried=result.tried)
        if not (result.tried or result.findings):
            if result.is_text_untested:
                why = "Too little of their text was read."
            else:
                why = f"No {SMALLEST} examples share anything that the others lack."
            result = replace(result, why_untested=why)
        limits = *text.limits, *self._limit_sentences(outcomes, has_row, metadata)
        return replace(result, limits=limits, skipped_keys=metadata.skipped_keys)

    def _with_behaviour(self, metadata: list[Groups], outcomes: Outcomes) -> list[Groups]:
        """Returns the groups of the metadata together with those of the transcripts, if the run is an agent's."""
        behaviour = self._read_behaviour() if self._effort.reads_transcripts else None
        if behaviour is None:
            return metadata
        errors, others = behaviour_groups(behaviour, outcomes.numbers)
        if outcomes.of in _BROKEN_OFF:
            others = [groups for groups in others if groups.field != HOW_MUCH]
        return [*errors, *metadata, *others]

    def _limit_sentences(self, outcomes: Outcomes, has_row: Mask, metadata: MetadataGroups) -> Iterator[str]:
        """Yields a sentence for each thing that limited the search, other than how much text was read."""
        items = outcomes.items[outcomes.items > 0]
        if without_row := len(items) - int(np.count_nonzero(has_row)):
            yield f"Left out, for want of text and metadata: {plural(without_row, 'example')}."
        if metadata.keys_left_out:
            yield f"Left out, as the rarest of very many: {plural(metadata.keys_left_out, 'metadata key')}."
        if items.min() < items.max():
            yield f"Some examples have more repeats than others, so the test took the first {items.min():,} of each."
        if self._effort.reads_transcripts and (behaviour := self._read_behaviour()) and behaviour.caveat:
            yield behaviour.caveat
        elif self._examples.caveat:
            yield f"The text may not be what was scored: {self._examples.caveat.removesuffix('.')}."

    def _why_untestable(self, outcomes: Outcomes, everyone: Mask, has_row: Mask) -> str:
        """Returns why no slice can be tested on these outcomes, or "" if the search can go ahead."""
        badness = outcomes.badness[everyone]
        if not len(badness):
            return "No item has a score of its own in this metric."
        if _are_alike(badness):
            if outcomes.of == MEAN or 0 < outcomes.rate[everyone][0] < 1:
                return f"Every example has the same {'value' if outcomes.of == MEAN else 'share of them'}."
            return f"{'Every' if badness[0] else 'No'} item is {outcomes.of}."
        if _are_alike(outcomes.badness[outcomes.is_tested]):
            return f"Every item that could get {outcomes.of} did."
        if not has_row.any():
            return f"Slices need the examples' text or metadata. {self._examples.why_missing}".strip()
        if _are_alike(outcomes.badness[has_row & outcomes.is_tested]):
            return "The only examples whose result differs have no text or metadata."
        if _are_alike(outcomes.tested_badness[has_row & outcomes.is_tested]):
            return "The examples differ only in repeats that not all of them have."
        if self._searches_made >= self._effort.searches:
            return f"The limit of searches here is {self._searches_made:,}. The slices command has none."
        return ""

    def _groups_of(self, numbers: Codes) -> tuple[MetadataGroups, _TextGroups]:
        """Returns the groups of the examples with these numbers. Those of the latest call are cached."""
        with self._lock:
            if self._cached is None or not np.array_equal(self._cached[0], numbers):
                self._cached = None  # dropped first, so that two sets of groups are never in memory at once
                text = self._read_text(numbers)
                metadata = metadata_groups(self._examples.metadata, numbers, self._effort.keys)
                self._cached = numbers, metadata, text
            return self._cached[1:]

    def _read_text(self, numbers: Codes) -> _TextGroups:
        """Reads examples in a seeded random order until the effort is spent, and returns the groups of their text."""
        effort = self._effort
        was_read = np.zeros(len(numbers), dtype=bool)
        characters = 0
        too_long = 0
        readable = np.flatnonzero(numbers != NO_ROW)
        share_of_a_sample = min(1, max(0, effort.samples - self._samples_read))
        most_examples = int(share_of_a_sample * effort.examples)
        most_characters = share_of_a_sample * effort.characters
        places = seeded_sample(readable, most_examples)
        collectors = [TextCollector(field, len(numbers)) for field in SLICED_FIELDS]
        try:
            examples = self._examples.read(numbers[places].tolist())
            for done, (place, example) in enumerate(zip(places.tolist(), examples, strict=True)):
                if done % _REPORT_EVERY == 0:
                    progress.report("looking for causes", max(done / len(places), characters / most_characters))
                if characters > most_characters:
                    break
                contents = [Content(getattr(example, field)) for field in SLICED_FIELDS]
                length = sum(content.length or 0 for content in contents)
                if length > _LONGEST_EXAMPLE:
                    too_long += 1
                    continue
                was_read[place] = True
                characters += length
                for collector, content in zip(collectors, contents, strict=True):
                    collector.add(place, content)
        except InputError as error:
            return _TextGroups([], np.zeros_like(was_read), [f"The text could not be tested: {error}."])
        limits = []
        n_read = int(np.count_nonzero(was_read))
        self._samples_read += min(1, max(n_read / effort.examples, characters / effort.characters))
        if n_read + too_long < len(readable):
            limits.append(f"Text was tested in a seeded random sample: {n_read:,} of the {len(readable):,} examples.")
        if too_long:
            limits.append(f"Left out, for being over a million characters: the text of {plural(too_long, 'example')}.")
        return _TextGroups([groups for collector in collectors for groups in collector.groups()], was_read, limits)


def _are_alike(values: Floats) -> bool:
    return bool((values == values[:1]).all())
