"""Sentences on how far an evaluator agrees with the labels."""

from collections.abc import Iterator

from rich.text import Text

from evalglass_tui.model.measurement import Interval, Measurement
from evalglass_tui.notes.agreement import Agreement, Progress
from evalglass_tui.number_text import number, span
from evalglass_tui.present.listing import Remark
from evalglass_tui.present.metrics.detail import failure_rule_words
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.wording import is_or_are, plural

_HOW_TO_LABEL = "To learn whether it can be believed, label some outputs yourself: L, or evalglass-tui label."


def _interval_words(interval: Interval | None) -> str:
    return span(interval).replace("–", " to ")


def rate_words(rate: Measurement) -> str:
    """Returns a rate with its interval, in the form "value (lower to upper)"."""
    return f"{number(rate.value)} ({_interval_words(rate.interval)})"


def headline(agreement: Agreement) -> Text:
    """Returns the sentence that says how many of the labels the evaluator agrees with."""
    table = agreement.confusion
    title = agreement.metric.title
    if not table.n:
        return line(f"{title} has no label that counts in this run. {_HOW_TO_LABEL}")
    agrees = (f"agrees with {table.agreed:,} of {plural(table.n, 'label')}", "strong")
    unscored = agreement.uncounted.unscored
    abstains = (f" It gave no score to {unscored:,} more.", "warn") if unscored else None
    return line(f"{title} ", agrees, f": {rate_words(table.accuracy)}.", abstains)


def kappa_words(agreement: Agreement) -> str:
    table = agreement.confusion
    if (interval := table.kappa_interval()) is None:
        return "none, since evaluator and labels give every item the same verdict"
    ends = f"{interval.lower:z.2f} to {interval.upper:z.2f}".replace("-", "−")  # simulated, so 2 decimals only
    return f"{number(table.kappa)} ({ends}), where chance is 0"


def corrected_words(agreement: Agreement) -> Text:
    """Returns a sentence on the pass rate corrected for the evaluator's errors, or on the labels still needed."""
    rate = agreement.pass_rate
    sample = agreement.sample
    corrected = agreement.corrected_pass_rate
    if rate.value is None:
        return line("No item has a score, so there is no pass rate to correct.")
    examples = agreement.notebook.run.scores.count_examples(agreement.name)
    size = f"n = {rate.n:,}" if rate.n == examples else f"of the {rate.n:,} in {examples:,} that have a score"
    says = f"Pass rate: the evaluator says {number(rate.value)} ({size})"
    if corrected is None:
        ending = ""
        if sample.left_out:
            ending = ", of items that the sample lacks. In the explorer, L offers them first"
        elif len(sample.labelled) > 1:
            ending = f"; {len(sample.labelled):,} count so far"
        more = plural(
            sample.labels_needed, "more random label" if sample.labelled or sample.left_out else "random label"
        )
        return line(f"{says}. Correcting that for its errors takes ", (more, "strong"), f"{ending}.")
    return line(
        f"{says}; ", (f"corrected, {rate_words(corrected)}", "strong"), f", from {corrected.n:,} random labels."
    )


def _failure_rule_words(agreement: Agreement) -> str:
    """Returns a sentence on which scores count as failing."""
    verdicts = agreement.verdicts
    if verdicts.is_assumed:
        middle = f"{failure_rule_words(verdicts.metric)}, the middle of its range"
        guess = "" if verdicts.metric.direction else " Which end is the bad one is a guess."
        return f"It has no threshold, so failing means {middle}, or a warning or an error.{guess}"
    return f"Failing means {failure_rule_words(verdicts.metric)}."


def _run_warnings(agreement: Agreement) -> Iterator[str]:
    """Yields the reasons to doubt the figures that lie in the run, its metric or the notes file."""
    notebook = agreement.notebook
    if notebook.run.status == "contradicted":
        yield "This run is contradicted, so its scores may not be the evaluator's."
    if notebook.run.unfinished:
        yield f"This run {notebook.run.unfinished.why_and_how_far}."
    if caveat := notebook.subjects.examples.caveat:
        yield f"The text may not be what was scored: {caveat}."
    if not notebook.run.saves_every_output and any(own.output is None for own in notebook.subjects.of(agreement.rows)):
        yield "Some outputs were not saved. Labels still count for a rerun with the same code and the same scores."
    if agreement.metric.caution:
        yield f"The metric is marked: {agreement.metric.caution}."
    yield from notebook.contents.problems


def _sample_warnings(agreement: Agreement) -> Iterator[str]:
    """Yields the reasons to doubt the figures that lie in how the labels were chosen and given."""
    table = agreement.confusion
    sample = agreement.sample
    why_lacking = "were skipped, have a new output or are new"
    if not_blind := agreement.given_after_seeing_score:
        yield (
            f"It agrees with {plural(not_blind, 'label')} given or changed when its score could be seen. "
            "Looking again at only the disputed items can only raise these figures."
        )
    if not_random := table.n - agreement.random_count:
        yield (
            f"{plural(not_random, 'label')} of {table.n:,} {is_or_are(not_random)} not known to be random, "
            "so the figures may not hold for other items. The corrected rate leaves such labels out."
        )
    if sample.left_out:
        yield (
            f"The corrected rate leaves out {plural(sample.left_out, 'random label')}, since over a fifth of the items "
            f"drawn with them {why_lacking}."
        )
    if agreement.corrected_pass_rate and sample.lacking:
        yield (
            f"The random sample lacks {plural(sample.lacking, 'label')}, of items that {why_lacking}. "
            "The corrected interval is wider, to allow for any answer."
        )
    if agreement.contested_count:
        yield f"{plural(agreement.contested_count, 'item')} had been labelled both ways. The later label counts."


def remarks_on(agreement: Agreement) -> list[Remark]:
    """Returns the warnings and notices that go with the figures of an agreement."""
    stale, unscored, repeats, elsewhere = agreement.uncounted
    left_out = [
        (stale, f"{is_or_are(stale)} stale: the output has changed, or is not known to be the same"),
        (unscored, f"{is_or_are(unscored)} of an item with no score"),
        (repeats, f"{is_or_are(repeats)} of a further repeat of an example that counts once"),
        (elsewhere, f"{is_or_are(elsewhere)} of an example that this run lacks, or has with another input"),
    ]
    warnings = [*_run_warnings(agreement), *_sample_warnings(agreement)]
    warnings += (f"Not counted: {plural(count, 'label')} {words}." for count, words in left_out if count)
    flattery = "If the evaluator was tuned on these labels, they flatter it. Label new items to be sure."
    notices = [_failure_rule_words(agreement), flattery] if agreement.rows else []
    return [*(Remark("warning", words) for words in warnings), *(Remark("notice", words) for words in notices)]


def study_in_words(agreement: Agreement) -> str:
    """Returns an agreement as one paragraph, for a calibration record. It holds figures, and no example's text."""
    table = agreement.confusion
    run = agreement.notebook.run
    rates = (("positive", table.true_positive_rate), ("negative", table.true_negative_rate))
    return " ".join(
        [
            f"Draft from run {run.run_id} ({run.identity[:12]}).",
            headline(agreement).plain,
            f"With pass as positive: tp {table.tp}, fp {table.fp}, fn {table.fn}, tn {table.tn}.",
            *(f"True {side} rate {rate_words(rate)}, n = {rate.n}." for side, rate in rates if rate.n),
            f"Cohen's kappa {kappa_words(agreement)}.",
            corrected_words(agreement).plain,
            "Intervals are 95%.",
            *(remark.words for remark in remarks_on(agreement)),
        ]
    )


def progress_words(progress: Progress, trusted: bool = True) -> Text:
    """Returns how agreement has moved, as in "agrees with 46 of 50 labels, up 4; 1 newly disputed"."""
    stale, unscored, _, elsewhere = progress.uncounted
    agrees: Part = (f"agrees with {progress.agreed:,} of {plural(progress.labels, 'label')}", "strong")
    change = progress.resolved - progress.newly_disputed
    uncounted = stale + unscored + elsewhere
    moved: Part = None
    if change > 0:
        # A gain is not green where labels have dropped out, since those may have been the disputed ones.
        moved = (f"up {change:,}", "good" if trusted and not uncounted else "")
    elif change < 0:
        moved = (f"down {-change:,}", "bad")
    elif progress.is_compared:
        moved = ("level" if progress.resolved else "no change", "muted")
    counts = (
        (progress.newly_disputed, "newly disputed"),
        (stale, "stale"),
        (unscored, "unscored"),
        (elsewhere, "of other examples"),
    )
    return join_parts(
        "; ",
        line(f"{progress.metric} ", join_parts(", ", agrees if progress.labels else "has no label that counts", moved)),
        *((f"{count:,} {words}", "warn") for count, words in counts if count),
    )
