"""Reads as much of a run's text as there is time for, and finds the slices of its metrics."""

import math
import threading
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import NO_ROW, Examples
from evalglass_tui.model.scores import Codes, Mask
from evalglass_tui.triage.example_text import Content
from evalglass_tui.triage.slices.findings import MEAN, Ranking
from evalglass_tui.triage.slices.groups import SMALLEST, Groups
from evalglass_tui.triage.slices.metadata_groups import metadata_groups
from evalglass_tui.triage.slices.outcomes import Outcomes
from evalglass_tui.triage.slices.stepwise import Stepwise
from evalglass_tui.triage.slices.text_groups import SLICED_FIELDS, TextCollector
from evalglass_tui.wording import plural

_SEED = 0
_LONGEST_EXAMPLE = 1_000_000
_REPORT_EVERY = 16
_READING_SECONDS, _TESTING_SECONDS = 1.2, 0.6


@dataclass(frozen=True)
class Effort:
    """Past either size, the text of a random sample of the examples is read."""

    characters: int = 25_000_000
    examples: int = 50_000
    reading_ends: float = math.inf

    @classmethod
    def quick(cls) -> "Effort":
        """For a command whose main job is another. Its clock starts now."""
        return cls(2_000_000, 5_000, time.monotonic() + _READING_SECONDS)


class _Groups(NamedTuple):
    of_metadata: list[Groups]
    skipped_keys: tuple[str, ...]
    of_text: list[Groups]
    was_read: Mask
    failure: str


class Slicer:
    """Metrics that score the same examples share one reading of their text."""

    def __init__(self, examples: Examples, effort: Effort) -> None:
        self._examples, self._effort, self._lock = examples, effort, threading.Lock()
        self._kept: tuple[Codes, _Groups] | None = None

    def rank(self, outcomes: Outcomes, looks: int = 1) -> Ranking:
        """`looks` is the number of rankings that share the risk of a false finding."""
        everyone = outcomes.items > 0
        known, whole = everyone & (outcomes.numbers != NO_ROW), outcomes.figures(everyone)
        has_repeats = bool(outcomes.items.max(initial=0) > 1)
        ranking = Ranking(outcomes.metric, outcomes.of, whole=whole, rest=whole, has_repeats=has_repeats)
        if why := self._why_untestable(outcomes, everyone, known):
            return replace(ranking, why_untested=why)
        groups = self._groups_of(outcomes.numbers)
        read, limits = known & groups.was_read, [groups.failure]
        if rowless := whole.n - int(np.count_nonzero(known)):
            limits.append(f"Left out, for want of text and metadata: {plural(rowless, 'example')}.")
        if self._examples.caveat:
            limits.append(f"The text may not be what was scored: {self._examples.caveat.removesuffix('.')}.")

        def search(some: list[Groups], tested: Mask, counted: Mask) -> Ranking:
            stepwise = Stepwise(some, outcomes, tested, looks)
            findings, covered = stepwise.findings()
            whole, rest = outcomes.figures(counted), outcomes.figures(counted & ~covered)
            return replace(ranking, findings=findings, whole=whole, rest=rest, tried=stepwise.tried)

        if np.array_equal(read, known):
            found = search(groups.of_metadata + groups.of_text, known, everyone)
        else:
            found = replace(search(groups.of_metadata + groups.of_text, read, read), is_of_a_sample=True)
            sizes = f"{found.whole.n:,} of the {plural(int(np.count_nonzero(known)), 'example')}"
            limits.append("" if groups.failure else f"Text was tested in a seeded random sample: {sizes}.")
            if not any(finding.is_in_text for finding in found.findings):
                found = replace(search(groups.of_metadata, known, everyone), tried=found.tried)
        why = "" if found.tried or found.findings else f"No {SMALLEST} examples share anything that the others lack."
        return replace(found, why_untested=why, limits=tuple(filter(None, limits)), skipped_keys=groups.skipped_keys)

    def _why_untestable(self, outcomes: Outcomes, everyone: Mask, known: Mask) -> str:
        badness = outcomes.badness[everyone]
        if not len(badness):
            return "No item counts."
        if badness.min() == badness.max():
            if outcomes.of == MEAN or 0 < badness[0] < 1:
                return "Every example did the same."
            return f"{'Every' if badness[0] else 'No'} item is {outcomes.of}."
        if not known.any():
            return f"Slices need the examples' text or metadata. {self._examples.why_missing}".strip()
        if np.ptp(outcomes.badness[known] / 2) == 0:
            return "The examples that did otherwise than the rest have no text or metadata."
        if time.monotonic() > self._effort.reading_ends + _TESTING_SECONDS:
            return "There was no time left for it here. The slices command takes as long as it needs."
        return ""

    def _groups_of(self, numbers: Codes) -> _Groups:
        with self._lock:
            if self._kept is None or not np.array_equal(self._kept[0], numbers):
                self._kept = None  # so that two are never in memory
                of_text, was_read, failure = self._read_text(numbers)
                of_metadata, skipped_keys = metadata_groups(self._examples.metadata, numbers)
                self._kept = numbers, _Groups(of_metadata, skipped_keys, of_text, was_read, failure)
            return self._kept[1]

    def _read_text(self, numbers: Codes) -> tuple[list[Groups], Mask, str]:
        effort, was_read, characters = self._effort, np.zeros(len(numbers), dtype=bool), 0
        places = np.random.default_rng(_SEED).permutation(np.flatnonzero(numbers != NO_ROW))[: effort.examples]
        collectors = [TextCollector(field, len(numbers)) for field in SLICED_FIELDS]
        try:
            examples = self._examples.read(numbers[places].tolist())
            for done, (place, example) in enumerate(zip(places.tolist(), examples, strict=True)):
                if done % _REPORT_EVERY == 0:
                    progress.report("looking for causes", max(done / len(places), characters / effort.characters))
                if characters > effort.characters or time.monotonic() > effort.reading_ends:
                    break
                contents = [Content(getattr(example, field)) for field in SLICED_FIELDS]
                if (length := sum(content.length or 0 for content in contents)) <= _LONGEST_EXAMPLE:
                    was_read[place], characters = True, characters + length
                    for collector, content in zip(collectors, contents, strict=True):
                        collector.add(place, content)
        except InputError as error:
            return [], np.zeros_like(was_read), f"The text could not be tested: {error}."
        return [groups for collector in collectors for groups in collector.groups()], was_read, ""
