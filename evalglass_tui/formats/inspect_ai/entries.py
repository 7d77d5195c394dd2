"""Checks one entry of a log's results against the scores of its samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from evalglass_tui.formats.inspect_ai.header import Entry, StoredMetric
from evalglass_tui.formats.inspect_ai.log import Log
from evalglass_tui.formats.inspect_ai.metrics import Item, is_built_in, is_random, possible_values
from evalglass_tui.formats.inspect_ai.samples import Sample, Score
from evalglass_tui.formats.inspect_ai.values import (
    NEWEST_RULES,
    Rules,
    is_unscored,
    possible_rules,
    reduce,
    reducer_named,
    same_reduction,
    under_rules,
    value_at,
    verdict_number,
)
from evalglass_tui.formats.logs.fields import sequence
from evalglass_tui.model.checks import Check
from evalglass_tui.stats.claims import agree, claim_text, comparison_check, describe_differences
from evalglass_tui.wording import first_few, plural

_EDITS_TRIED = 30
"""How many edits by hand are undone, at most, in search of scores that give the stored results."""


class Figures(NamedTuple):
    """An entry's stored and recomputed figures by label, and the metrics that could not be recomputed."""

    stored: dict[str, Any]
    recomputed: dict[str, Any]
    unconfirmed: list[StoredMetric]

    @property
    def differences(self) -> str:
        return describe_differences(self.stored, self.recomputed)


@dataclass(frozen=True, eq=False)
class EntryReading:
    """One way of recomputing an entry from the samples, such as by the rules of an older release."""

    log: Log
    entry: Entry
    key: str | None
    """The key of the scorer's values that the entry is about, or None for the whole value."""
    rules: Rules = NEWEST_RULES
    before_edit: str | None = None
    """A timestamp, if scores are to be taken as they were before it."""
    uses_stored_reductions: bool = False
    """Whether each example's value is taken from the log's reductions, and not from its epochs."""
    reads_verdicts: bool = False
    """Whether words such as "pass" and "fail" are taken for 1 and 0, which Inspect leaves to a custom metric."""

    def score_of(self, sample: Sample) -> Score | None:
        """Returns the score that a sample has under this reading, if any."""
        if self.rules.drops_errored and sample.error:
            return None
        score = sample.scores.get(self.entry.scorer)
        if score and self.before_edit is not None:
            score = score.as_it_was_before(self.before_edit)
        if score and (self.rules.null_is_zero or self.rules.reads_nan_text):
            score = score._replace(value=under_rules(score.value, self.rules))
        if score and self.reads_verdicts:
            verdict = verdict_number(value_at(score.value, self.key))
            score = score._replace(value=verdict if self.key is None else {self.key: verdict})
        return score

    @cached_property
    def is_reduced(self) -> bool:
        """Whether each example's epochs are reduced to one item. Otherwise Inspect takes every epoch for an item."""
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
        sole_reducer = str(configured[0]) if len(configured) == 1 and self.is_reduced else None
        return self.entry.reducer or sole_reducer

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
        single_epoch_cache: dict[Any, Any] = {}
        for name, samples in self.log.samples.items():
            scores = [score for sample in samples if (score := self.score_of(sample))]
            if not scores:
                continue
            if len(scores) == 1 and type(value := scores[0].value) is str:  # by far the commonest case
                if value not in single_epoch_cache:
                    single_epoch_cache[value] = reduce([value], reducer, 1)
                reduced[name] = single_epoch_cache[value]
            else:
                values = [
                    score.value for score in scores if not (score.reason == "excluded" and is_unscored(score.value))
                ]
                reduced[name] = reduce(values, reducer, len(values))
        return reduced

    def _items(self) -> Iterator[Item]:
        samples = self.log.samples
        if self.is_reduced:
            for name, value in (self.reduced or {}).items():
                epochs = samples.get(name, ())
                first = next(
                    (score for score in map(self.score_of, epochs) if score and score.reason != "excluded"), None
                )
                yield Item(value_at(value, self.key), epochs[0].groups if epochs else {}, first and first.likelihood)
        else:
            for _, sample in self.log.every_sample():
                if score := self.score_of(sample):
                    yield Item(value_at(score.value, self.key), sample.groups, score.likelihood)

    @cached_property
    def figures(self) -> Figures:
        header = self.log.header
        entry = self.entry
        items = list(self._items())
        scored = [item for item in items if not is_unscored(item.value)]
        stored: dict[str, Any] = {}
        recomputed: dict[str, Any] = {}
        if entry.scored is not None:
            stored["scored_samples"] = entry.scored
            recomputed["scored_samples"] = len(scored)
        if entry.unscored is not None:
            stored["unscored_samples"] = entry.unscored
            recomputed["unscored_samples"] = len(items) - len(scored)
        unconfirmed = []
        for metric in entry.metrics:
            possible = possible_values(metric, scored, header.release)
            agreeing = [value for value in possible if agree(metric.value, value)]
            is_percentage = any(agree(metric.value, 100 * value) for value in possible)
            if agreeing or (possible and not is_percentage and not header.may_be_custom(entry.scorer, metric)):
                stored[metric.label] = metric.value
                recomputed[metric.label] = agreeing[0] if agreeing else possible[0]
            elif not is_random(metric):
                unconfirmed.append(metric)
        return Figures(stored, recomputed, unconfirmed)

    @property
    def gives_the_figures(self) -> bool:
        """Whether the examples have values, and no figure recomputed from them differs from the stored one."""
        return self.reduced is not None and not self.figures.differences

    @cached_property
    def wrongly_reduced(self) -> list[str]:
        """The ids of the examples whose stored reduction is not what their epochs give."""
        stored = self.stored_reductions
        recomputed = self.reduced
        if stored is None or recomputed is None or stored == recomputed:
            return []
        return [
            name
            for name in stored | recomputed
            if name not in stored or name not in recomputed or not same_reduction(stored[name], recomputed[name])
        ]

    @property
    def matches_the_log(self) -> bool:
        """Whether this reading gives both the stored figures and the stored reductions."""
        return self.gives_the_figures and not self.wrongly_reduced


def check_entry(log: Log, entry: Entry, key: str | None, name: str) -> tuple[EntryReading, list[Check]]:
    """Checks an entry, and returns the reading to show with the checks. `name` is the name of the entry's metric."""
    readings = [EntryReading(log, entry, key, rules) for rules in possible_rules(log.header.release)]
    likeliest = readings[0]
    if fitting := next((reading for reading in readings if reading.matches_the_log), None):
        return fitting, list(_figure_checks(fitting, name))

    def unconfirmed(why: str) -> Check:
        return Check("results", "unconfirmed", why, name, {metric.label: metric.value for metric in entry.metrics})

    from_reductions = replace(likeliest, uses_stored_reductions=True)
    if likeliest.reduced is None and from_reductions.reduced is None:
        return likeliest, [unconfirmed(f"{_why_not_reduced(likeliest)}, so the figures are shown as stored")]
    if likeliest.reduced is None:
        checks = list(_figure_checks(from_reductions, name))
        if from_reductions.gives_the_figures:
            why = f"{_why_not_reduced(likeliest)}; the figures follow from the log's own reduced scores"
            checks.append(unconfirmed(why))
        return from_reductions, checks
    if why := _honest_cause(likeliest):
        return likeliest, [unconfirmed(f"{why}: {likeliest.figures.differences or 'the reduced scores differ'}")]
    if entry.reducer and likeliest.wrongly_reduced and from_reductions.gives_the_figures:
        why = f"{entry.reducer} gives other values than the log's reduced scores, as when it had options of its own"
        caveat = unconfirmed(f"{why}; the figures follow from those")
        return from_reductions, [caveat, *_figure_checks(from_reductions, name)]
    return likeliest, list(_figure_checks(likeliest, name))


def _why_not_reduced(reading: EntryReading) -> str:
    if not reading.log.samples:
        return "the log has no samples"
    return f"the reducer {reading.reducer_name} is not one of Inspect's own"


def _honest_cause(reading: EntryReading) -> str:
    """Returns why an honest log could store figures that its samples do not give, or "" if it could not."""
    header = reading.log.header
    scorer = reading.entry.scorer
    scores = [sample.scores[scorer] for _, sample in reading.log.every_sample() if scorer in sample.scores]
    edit_times = sorted({moment for score in scores for moment, _ in score.edits})
    earlier_readings = (replace(reading, before_edit=moment) for moment in islice(edit_times, _EDITS_TRIED))
    if any(earlier.matches_the_log for earlier in earlier_readings) or len(edit_times) > _EDITS_TRIED:
        edited = sum(bool(score.edits) for score in scores)
        return f"{plural(edited, 'score')} changed by hand after the results were worked out"
    if header.release.may_precede(0, 3, 123) and any(is_unscored(score.value) for score in scores):
        return "this release of Inspect did not leave out scores of NaN"
    stored, recomputed, _ = reading.figures
    grouped = {metric.label for metric in reading.entry.metrics if metric.group == "grouped"}
    only_grouped_differ = all(agree(stored[label], recomputed[label]) or label in grouped for label in stored)
    if edit_times and not reading.wrongly_reduced and only_grouped_differ:
        return "after an edit, Inspect may take a custom metric of the same name for the one that it groups by"
    without_error = sum(not sample.error for _, sample in reading.log.every_sample())
    is_partial = header.status != "success" and header.results.get("completed_samples") != without_error
    return "the run did not finish, and its results cover other samples than it holds" if is_partial else ""


def _figure_checks(reading: EntryReading, name: str) -> Iterator[Check]:
    """Yields the checks of an entry's figures, its reductions and its custom metrics."""
    stored, recomputed, unconfirmed = reading.figures
    if stored:
        source = "the reduced scores" if reading.uses_stored_reductions else "the samples"
        yield comparison_check("results", name, stored, recomputed, f"{source} give the stored {first_few(stored)}")
    if wrong := reading.wrongly_reduced:
        stored_value = claim_text((reading.stored_reductions or {}).get(wrong[0]))
        recomputed_value = claim_text((reading.reduced or {}).get(wrong[0]))
        message = f"the epochs do not give the reduced score of {plural(len(wrong), 'sample')}"
        example = f"{wrong[0]} is stored as {stored_value}, not {recomputed_value}"
        yield Check("reductions", "contradicted", f"{message}: {example}", name)
    elif reading.stored_reductions is not None and not reading.uses_stored_reductions:
        yield Check("reductions", "ok", "the epochs give the reduced score of every sample", name)
    if unconfirmed:
        labels = first_few(metric.label for metric in unconfirmed)
        message = f"{labels} cannot be recomputed: it takes code that is not in the log"
        yield Check("custom", "unconfirmed", message, name, {metric.label: metric.value for metric in unconfirmed})
