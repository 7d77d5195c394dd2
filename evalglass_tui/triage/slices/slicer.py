"""Reads as much of a run's text as its effort allows, and finds the slices of its metrics."""

import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW, Examples
from evalglass_tui.model.scores import Codes, Floats, Mask
from evalglass_tui.triage.example_text import Content
from evalglass_tui.triage.slices.findings import MEAN, Ranking
from evalglass_tui.triage.slices.groups import SMALLEST, Groups
from evalglass_tui.triage.slices.metadata_groups import MetadataGroups, metadata_groups
from evalglass_tui.triage.slices.outcomes import Outcomes
from evalglass_tui.triage.slices.stepwise import Stepwise
from evalglass_tui.triage.slices.text_groups import SLICED_FIELDS, TextCollector
from evalglass_tui.wording import plural

_SEED = 0
_LONGEST_EXAMPLE = 1_000_000
_REPORT_EVERY = 16


@dataclass(frozen=True)
class Effort:
    """Limits on the search for slices. All are sizes, so that the findings are the same however busy the machine is."""

    characters: int = 25_000_000
    examples: int = 50_000
    """Past this many, or that many characters, the text of a random sample is read."""
    keys: int = 1_000
    """Of metadata. Those that the most examples have are taken."""
    samples: float = math.inf
    """How many full samples' worth of text is read in all, where metrics score different examples."""
    searches: float = math.inf


QUICK_EFFORT = Effort(characters=2_000_000, examples=5_000, keys=100, samples=2, searches=50)
"""For a command whose main job is another."""


class _Text(NamedTuple):
    groups: list[Groups]
    was_read: Mask
    limits: list[str]


class Slicer:
    """Metrics that score the same examples share one reading of their text."""

    def __init__(self, examples: Examples, effort: Effort) -> None:
        self._examples = examples
        self._effort = effort
        self._lock = threading.Lock()
        self._kept: tuple[Codes, MetadataGroups, _Text] | None = None
        self._samples_read = 0.0
        self._searches_made = 0

    def rank(self, outcomes: Outcomes, searches: int = 1) -> Ranking:
        """`searches` is the number of rankings that share the risk of a false finding."""
        everyone = outcomes.items > 0
        known = everyone & (outcomes.numbers != NO_ROW)
        whole = outcomes.figures(everyone)
        has_repeats = bool(outcomes.items.max(initial=0) > 1)
        ranking = Ranking(outcomes.metric, outcomes.of, whole=whole, rest=whole, has_repeats=has_repeats)
        if why := self._why_untestable(outcomes, everyone, known):
            return replace(ranking, why_untested=why)
        self._searches_made += 1
        metadata, text = self._groups_of(outcomes.numbers)

        def search(some: list[Groups], tested: Mask, counted: Mask) -> Ranking:
            stepwise = Stepwise(some, outcomes, tested, searches)
            findings, covered = stepwise.findings()
            whole = outcomes.figures(counted)
            rest = outcomes.figures(counted & ~covered)
            return replace(ranking, findings=findings, whole=whole, rest=rest, tried=stepwise.tried)

        read = known & text.was_read
        if np.array_equal(read, known):
            found = search(metadata.groups + text.groups, known, everyone)
        elif np.count_nonzero(read if outcomes.of == MEAN else outcomes.rate[read]) < SMALLEST:
            found = replace(search(metadata.groups, known, everyone), is_text_untested=True)
        else:
            found = replace(search(metadata.groups + text.groups, read, read), is_of_a_sample=True)
            if not any(finding.is_in_text for finding in found.findings):
                found = replace(search(metadata.groups, known, everyone), tried=found.tried)
        if not (found.tried or found.findings):
            why = f"No {SMALLEST} examples share anything that the others lack."
            found = replace(found, why_untested="Too little of their text was read." if found.is_text_untested else why)
        limits = *text.limits, *self._limits(outcomes, known, metadata)
        return replace(found, limits=limits, skipped_keys=metadata.skipped_keys)

    def _limits(self, outcomes: Outcomes, known: Mask, metadata: MetadataGroups) -> Iterator[str]:
        items = outcomes.items[outcomes.items > 0]
        if rowless := len(items) - int(np.count_nonzero(known)):
            yield f"Left out, for want of text and metadata: {plural(rowless, 'example')}."
        if metadata.keys_left_out:
            yield f"Left out, as the rarest of very many: {plural(metadata.keys_left_out, 'metadata key')}."
        if items.min() < items.max():
            yield f"Some examples have more repeats than others, so the test took the first {items.min():,} of each."
        if self._examples.caveat:
            yield f"The text may not be what was scored: {self._examples.caveat.removesuffix('.')}."

    def _why_untestable(self, outcomes: Outcomes, everyone: Mask, known: Mask) -> str:
        badness = outcomes.badness[everyone]
        if not len(badness):
            return "No item has a score of its own in this metric."
        if _are_alike(badness):
            if outcomes.of == MEAN or 0 < outcomes.rate[everyone][0] < 1:
                return f"Every example has the same {'value' if outcomes.of == MEAN else 'share of them'}."
            return f"{'Every' if badness[0] else 'No'} item is {outcomes.of}."
        if _are_alike(outcomes.badness[outcomes.is_tested]):
            return f"Every item that could get {outcomes.of} did."
        if not known.any():
            return f"Slices need the examples' text or metadata. {self._examples.why_missing}".strip()
        if _are_alike(outcomes.badness[known & outcomes.is_tested]):
            return "The only examples whose result differs have no text or metadata."
        if _are_alike(outcomes.tested_badness[known & outcomes.is_tested]):
            return "The examples differ only in repeats that not all of them have."
        if self._searches_made >= self._effort.searches:
            return f"The limit of searches here is {self._searches_made:,}. The slices command has none."
        return ""

    def _groups_of(self, numbers: Codes) -> tuple[MetadataGroups, _Text]:
        with self._lock:
            if self._kept is None or not np.array_equal(self._kept[0], numbers):
                self._kept = None  # so that two are never in memory
                text = self._read_text(numbers)
                self._kept = numbers, metadata_groups(self._examples.metadata, numbers, self._effort.keys), text
            return self._kept[1:]

    def _read_text(self, numbers: Codes) -> _Text:
        effort = self._effort
        was_read = np.zeros(len(numbers), dtype=bool)
        characters = 0
        too_long = 0
        readable = np.flatnonzero(numbers != NO_ROW)
        share = min(1, max(0, effort.samples - self._samples_read))
        most_examples = int(share * effort.examples)
        most_characters = share * effort.characters
        places = np.random.default_rng(_SEED).permutation(readable)[:most_examples]
        collectors = [TextCollector(field, len(numbers)) for field in SLICED_FIELDS]
        try:
            examples = self._examples.read(numbers[places].tolist())
            for done, (place, example) in enumerate(zip(places.tolist(), examples, strict=True)):
                if done % _REPORT_EVERY == 0:
                    progress.report("looking for causes", max(done / len(places), characters / most_characters))
                if characters > most_characters:
                    break
                contents = [Content(getattr(example, field)) for field in SLICED_FIELDS]
                if (length := sum(content.length or 0 for content in contents)) > _LONGEST_EXAMPLE:
                    too_long += 1
                    continue
                was_read[place], characters = True, characters + length
                for collector, content in zip(collectors, contents, strict=True):
                    collector.add(place, content)
        except InputError as error:
            return _Text([], np.zeros_like(was_read), [f"The text could not be tested: {error}."])
        limits = []
        read = int(np.count_nonzero(was_read))
        self._samples_read += min(1, max(read / effort.examples, characters / effort.characters))
        if read + too_long < len(readable):
            limits.append(f"Text was tested in a seeded random sample: {read:,} of the {len(readable):,} examples.")
        if too_long:
            limits.append(f"Left out, for being over a million characters: the text of {plural(too_long, 'example')}.")
        return _Text([groups for collector in collectors for groups in collector.groups()], was_read, limits)


def _are_alike(values: Floats) -> bool:
    return bool((values == values[:1]).all())
