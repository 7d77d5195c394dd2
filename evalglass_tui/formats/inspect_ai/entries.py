"""Checks one entry of a log's results against the scores of its samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from evalglass_tui.formats.inspect_ai.header import Entry, StoredMetric
from evalglass_tui.formats.inspect_ai.log import Log, Sample, Score
from evalglass_tui.formats.inspect_ai.metrics import Item, is_built_in, is_random, possible_values
from evalglass_tui.formats.inspect_ai.values import (
    TODAYS_RULES,
    Rules,
    is_unscored,
    leaf,
    possible_rules,
    reduce,
    reducer_named,
    same_reduction,
    under_rules,
)
from evalglass_tui.formats.logs.fields import sequence
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import agree, comparison, differences, plain
from evalglass_tui.wording import first_few, plural

_EDITS_TRIED = 30


class Figures(NamedTuple):
    """An entry's figures by label, and the metrics that could not be recomputed."""

    stored: dict[str, Any]
    recomputed: dict[str, Any]
    unconfirmed: list[StoredMetric]

    @property
    def differences(self) -> str:
        return differences(self.stored, self.recomputed)


@dataclass(frozen=True, eq=False)
class EntryReading:
    """One way of getting from the samples to an entry's items."""

    log: Log
    entry: Entry
    key: str | None
    rules: Rules = TODAYS_RULES
    before_edit: str | None = None
    """Scores are taken as they were before this moment."""
    uses_stored_reductions: bool = False

    def score_of(self, sample: Sample) -> Score | None:
        score = None if self.rules.drops_errored and sample.error else sample.scores.get(self.entry.scorer)
        if score and self.before_edit is not None:
            score = score.before(self.before_edit)
        if score and (self.rules.null_is_zero or self.rules.reads_nan_text):
            score = score._replace(value=under_rules(score.value, self.rules))
        return score

    @cached_property
    def is_reduced(self) -> bool:
        """Otherwise Inspect takes every epoch for an item."""
        header = self.log.header
        entry = self.entry
        if header.config.get("epochs_reducer") == [] or any(metric.group == "frequency" for metric in entry.metrics):
            return False
        if entry.reducer or all(map(is_built_in, entry.metrics)):
            return True
        # A custom metric can ask for the epochs, which shows only in the entry's counts.
        return (entry.scored or 0) + (entry.unscored or 0) <= len(self.log.samples) or not self.log.samples

    @property
    def reducer_name(self) -> str | None:
        configured = sequence(self.log.header.config.get("epochs_reducer"))
        only = str(configured[0]) if len(configured) == 1 and self.is_reduced else None
        return self.entry.reducer or only

    @property
    def stored_reductions(self) -> dict[str, Any] | None:
        return self.log.reductions.get((self.entry.scorer, self.entry.reducer)) if self.is_reduced else None

    @cached_property
    def reduced(self) -> dict[str, Any] | None:
        """The value of each example that has a score. None if the reducer is unknown, or there are no samples."""
        if self.uses_stored_reductions:
            return self.stored_reductions
        reducer = reducer_named(self.reducer_name if self.is_reduced else None, self.rules)
        if reducer is None or not self.log.samples:
            return None
        reduced = {}
        of_one_epoch: dict[Any, Any] = {}
        for name, samples in self.log.samples.items():
            if not (scores := [score for sample in samples if (score := self.score_of(sample))]):
                continue
            if len(scores) == 1 and type(value := scores[0].value) is str:  # by far the commonest case
                if value not in of_one_epoch:
                    of_one_epoch[value] = reduce([value], reducer, 1)
                reduced[name] = of_one_epoch[value]
            else:
                values = [s.value for s in scores if not (s.reason == "excluded" and is_unscored(s.value))]
                reduced[name] = reduce(values, reducer, len(values))
        return reduced

    def _items(self) -> Iterator[Item]:
        samples = self.log.samples
        if self.is_reduced:
            for name, value in (self.reduced or {}).items():
                yield Item(leaf(value, self.key), samples[name][0].groups if name in samples else {})
        else:
            for _, sample in self.log.every_sample():
                if score := self.score_of(sample):
                    yield Item(leaf(score.value, self.key), sample.groups)

    @cached_property
    def figures(self) -> Figures:
        header = self.log.header
        entry = self.entry
        items = list(self._items())
        scored = [item for item in items if not is_unscored(item.value)]
        counts = {"scored": (entry.scored, len(scored)), "unscored": (entry.unscored, len(items) - len(scored))}
        pairs: dict[str, Any] = {f"{what}_samples": pair for what, pair in counts.items() if pair[0] is not None}
        unconfirmed = []
        for metric in entry.metrics:
            possible = possible_values(metric, scored, header.release)
            if any(agree(metric.value, value) for value in possible):
                pairs[metric.label] = metric.value, next(v for v in possible if agree(metric.value, v))
            elif possible and not header.may_be_custom(entry.scorer, metric):
                pairs[metric.label] = metric.value, possible[0]
            elif not is_random(metric):
                unconfirmed.append(metric)
        stored, recomputed = ({label: pair[side] for label, pair in pairs.items()} for side in (0, 1))
        return Figures(stored, recomputed, unconfirmed)

    @property
    def gives_the_figures(self) -> bool:
        return self.reduced is not None and not self.figures.differences

    @cached_property
    def wrongly_reduced(self) -> list[str]:
        stored = self.stored_reductions
        ours = self.reduced
        if stored is None or ours is None or stored == ours:
            return []
        return [n for n in stored | ours if n not in stored or n not in ours or not same_reduction(stored[n], ours[n])]

    @property
    def holds(self) -> bool:
        return self.gives_the_figures and not self.wrongly_reduced


def checked(log: Log, entry: Entry, key: str | None, name: str) -> tuple[EntryReading, list[Check]]:
    """The reading to show, and what is known of the entry. `name` is that of its metric."""
    readings = [EntryReading(log, entry, key, rules) for rules in possible_rules(log.header.release)]
    first = readings[0]
    if fitting := next((reading for reading in readings if reading.holds), None):
        return fitting, list(_figure_checks(fitting, name))

    def unconfirmed(why: str) -> Check:
        return Check("results", "unconfirmed", why, name, {metric.label: metric.value for metric in entry.metrics})

    stored = replace(first, uses_stored_reductions=True)
    if first.reduced is None and stored.reduced is None:
        return first, [unconfirmed(f"{_why_not_reduced(first)}, so the figures are shown as stored")]
    if first.reduced is None:
        follows = unconfirmed(f"{_why_not_reduced(first)}; the figures follow from the log's own reduced scores")
        return stored, [*_figure_checks(stored, name), *([follows] if stored.gives_the_figures else [])]
    if why := _honest_cause(first):
        return first, [unconfirmed(f"{why}: {first.figures.differences or 'the reduced scores differ'}")]
    if entry.reducer and first.wrongly_reduced and stored.gives_the_figures:
        why = f"{entry.reducer} gives other values than the log's reduced scores, as when it had options of its own"
        return stored, [unconfirmed(f"{why}; the figures follow from those"), *_figure_checks(stored, name)]
    return first, list(_figure_checks(first, name))


def _why_not_reduced(reading: EntryReading) -> str:
    return (
        f"the reducer {reading.reducer_name} is not one of Inspect's own"
        if reading.log.samples
        else "the log has no samples"
    )


def _honest_cause(reading: EntryReading) -> str:
    """Why an honest log could store figures that its samples do not give."""
    header = reading.log.header
    scorer = reading.entry.scorer
    scores = [sample.scores[scorer] for _, sample in reading.log.every_sample() if scorer in sample.scores]
    moments = sorted({moment for score in scores for moment, _ in score.earlier})
    earlier = (replace(reading, before_edit=moment) for moment in islice(moments, _EDITS_TRIED))
    if any(one.holds for one in earlier) or len(moments) > _EDITS_TRIED:
        return (
            f"{plural(sum(bool(s.earlier) for s in scores), 'score')} changed by hand after the results were worked out"
        )
    if header.release.may_precede(0, 3, 123) and any(is_unscored(score.value) for score in scores):
        return "this release of Inspect did not leave out scores of NaN"
    stored, recomputed, _ = reading.figures
    grouped = {metric.label for metric in reading.entry.metrics if metric.group == "grouped"}
    if moments and not reading.wrongly_reduced and all(agree(stored[k], recomputed[k]) or k in grouped for k in stored):
        return "after an edit, Inspect may take a custom metric of the same name for the one that it groups by"
    sound = sum(not sample.error for _, sample in reading.log.every_sample())
    is_partial = header.status != "success" and header.results.get("completed_samples") != sound
    return "the run did not finish, and its results cover other samples than it holds" if is_partial else ""


def _figure_checks(reading: EntryReading, name: str) -> Iterator[Check]:
    stored, recomputed, unconfirmed = reading.figures
    if stored:
        source = "the reduced scores" if reading.uses_stored_reductions else "the samples"
        yield comparison("results", name, stored, recomputed, f"{source} give the stored {first_few(stored)}")
    if wrong := reading.wrongly_reduced:
        was, ours = (plain((side or {}).get(wrong[0])) for side in (reading.stored_reductions, reading.reduced))
        message = f"the epochs do not give the reduced score of {plural(len(wrong), 'sample')}"
        yield Check("reductions", "contradicted", f"{message}: {wrong[0]} is stored as {was}, not {ours}", name)
    elif reading.stored_reductions is not None and not reading.uses_stored_reductions:
        yield Check("reductions", "ok", "the epochs give the reduced score of every sample", name)
    if unconfirmed:
        message = (
            f"{first_few(m.label for m in unconfirmed)} cannot be recomputed: it takes code that is not in the log"
        )
        yield Check("custom", "unconfirmed", message, name, {metric.label: metric.value for metric in unconfirmed})
