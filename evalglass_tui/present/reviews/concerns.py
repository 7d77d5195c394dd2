"""Concerns as plain sentences, and the one sentence that sums up a review."""

import shlex
from collections.abc import Sequence

from rich.text import Text

from evalglass_tui.present.badges import glyph, tone
from evalglass_tui.present.metrics.names import label_and_name
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.review.concerns import REJECTING, Concern, Waivable
from evalglass_tui.review.review import Review
from evalglass_tui.wording import plural, sentence

MOST_NAMED = 3
"""The most metrics that a sentence names. Beyond that, it only counts them."""
# By code, what a concern's metrics did. Other concerns are about a whole run, and their message says it all.
_SUMMARIES = {
    "verdict_red": "failed {its} gate{s}",
    "regression": "got worse",
    "informational_regression": "got worse",
    "drift": "got worse over several promotions",
    "rules_changed": "ran under other rules",
    "scores_lost": "lost scores",
    "examples_dropped": "lost examples",
    "duplicate_ids": "scored some ids more than once",
    "reference_changed": "ran on edited examples",
    "evaluator_changed": "may have been scored differently",
    "context_changed": "ran on edited context or metadata",
    "unexplained_gain": "scored the same outputs better",
    "gate_disarmed": "stopped gating",
    "passes_by_additions": "passed only thanks to added examples",
    "gated_value_worse": "got worse",
    "unchecked": "could not be fully checked",
}
# The message of these concerns holds for each of their metrics separately, so it is introduced with "in each".
_CODES_TRUE_OF_EACH_METRIC = (
    "verdict_red",
    "regression",
    "informational_regression",
    "scores_lost",
    "examples_dropped",
    "gate_disarmed",
    "unchecked",
)
WHY_IT_MATTERS = {
    "contradicted": "Its numbers cannot be believed. Run it again.",
    "verdict_red": "A baseline that fails its own gates makes every later run look better.",
    "unfinished": "The samples that are missing may be the very ones that fail.",
    "regression": "The 95% interval of the change lies wholly on the wrong side of zero.",
    "no_improvement": "A gain is an improvement beyond noise in a metric that could also reject the candidate.",
    "informational_regression": "This metric cannot reject a candidate, but its evidence is that things got worse.",
    "direction_unknown": "Neither the run nor the metric's name settles which way is better, so only you can tell.",
    "inconclusive": "There are too few examples to prove a fall of this size, or to rule it out.",
    "drift": "Each fall was within noise when it was promoted. Waiving this accepts the new level.",
    "no_baseline": "A branch that is compared only with itself can hide any change.",
    "stale_run": "The run says nothing of the files as they are now.",
    "unconfirmed": "The Checks tab says which claims could not be recomputed.",
    "not_comparable": "The figures only describe the two runs. Once this is waived they are compared, as usual.",
    "rules_changed": "The candidate was held to other rules than the parent, so the same verdict may mean less.",
    "scores_lost": "Unscored items leave the comparison, so failures that turned into errors look like no change.",
    "examples_dropped": "Dropped examples leave the comparison, so removing failures looks like no change.",
    "duplicate_ids": "That suits repeats. But different examples that share an id can hide each other's moves.",
    "reference_changed": "Scores can move because the expected answer changed, and not the model.",
    "evaluator_changed": "Scores can move because the evaluator or judge changed, and not the model.",
    "context_changed": "An evaluator can read context and metadata, so an expected answer may be kept there.",
    "unexplained_gain": "The same outputs scored better, so whatever scores them has changed.",
    "gate_disarmed": "It can no longer turn a run red, however bad it gets.",
    "passes_by_additions": "Easy new examples can carry a gate that the old ones still fail.",
    "gated_value_worse": "The comparison is of means, which can improve while the gated figure gets worse.",
    "unchecked": "There is too little evidence to rule out a regression.",
}
HOW_TO_APPROVE = "If that is meant, run the evaluation on the branch, then this, and commit what it writes:"
_ADVICE_OPENINGS = {"reject": "Do not", "review": "Look before you"}


def _metric_names(review: Waivable, names: Sequence[str]) -> Text:
    """Returns the subject of a sentence about some metrics: their titles, or their number if there are many."""
    if len(names) > MOST_NAMED:
        return line((plural(len(names), review.subject_noun), "strong"))
    titles = []
    for name in names:
        metric = review.metric(name)
        titles.append(label_and_name(metric, "strong") if metric else line((name, "strong")))
    return join_parts(" and ", join_parts(", ", *titles[:-1]), titles[-1])


def _summary(review: Waivable, concern: Concern) -> Text:
    """Returns a concern in a few words, such as "accuracy got worse"."""
    if not concern.metrics:
        return line(concern.message.partition(": ")[0])
    forms = {"its": "their", "s": "s"} if len(concern.metrics) > 1 else {"its": "its", "s": ""}
    what_happened = concern.summary or _SUMMARIES[concern.code].format(**forms)
    return line(_metric_names(review, concern.metrics), " ", what_happened)


def concern_sentence(review: Waivable, concern: Concern) -> Text:
    """Returns a concern as a whole sentence: its summary, and then its message."""
    against = f" That is against {concern.against}." if concern.against else None
    if not concern.metrics:
        return line(sentence(concern.message), against)
    is_true_of_each = len(concern.metrics) > 1 and concern.code in _CODES_TRUE_OF_EACH_METRIC and not concern.summary
    each = "in each, " if is_true_of_each else ""
    ending = f": {each}{concern.message.removesuffix('.')}." if concern.message else "."
    return line(_summary(review, concern), ending, against)


def concern_sign(review: Waivable, concern: Concern) -> Text:
    if concern.is_waived(review.waivers):
        return glyph("notice")
    return glyph("reject" if concern.code in REJECTING else "review")


def concern_words(review: Waivable, concern: Concern, with_code: bool) -> Text:
    """Returns a concern's sentence, marked if it is waived.

    `with_code` adds its code, for output whose reader may have to type it after --allow.
    """
    how = "Approved in this change." if concern.is_approved else "Waived."
    waived = (how, "muted") if concern.is_waived(review.waivers) else None
    code = (f"[{concern.code}]", "muted") if with_code and concern.waiver else None
    return join_parts(" ", concern_sentence(review, concern), waived, code)


def concerns_in_brief(review: Waivable) -> str:
    """Returns the number of concerns, as in "2 open concerns, 1 waived"."""
    approved = sum(concern.is_approved for concern in review.waived)
    counts = {"approved in this change": approved, "waived": len(review.waived) - approved}
    set_aside = "".join(f", {count} {words}" for words, count in counts.items() if count)
    return (plural(len(review.open), "open concern") if review.open else "no open concern") + set_aside


def waiver_flags(review: Waivable) -> str:
    """Returns the flags that would waive every open concern, for a shell."""
    return " ".join(dict.fromkeys(f"--allow {shlex.quote(concern.waiver or '')}" for concern in review.open))


def _advice(review: Waivable) -> Text:
    """Returns the recommendation of a review that has open concerns, with the first of them as its reason."""
    first = review.open[0]
    has_no_baseline = isinstance(review, Review) and not review.candidate.ref.features.has_baseline
    action = "keep this change" if has_no_baseline else "promote"
    advice = (f"{_ADVICE_OPENINGS[review.recommendation]} {action}: ", tone(review.recommendation))
    rescored = {name for concern in review.concerns if concern.code == "evaluator_changed" for name in concern.metrics}
    is_in_doubt = first.code != "evaluator_changed" and not rescored.isdisjoint(first.metrics)
    return line(advice, _summary(review, first), ". Note that the scoring changed." if is_in_doubt else ".")


def headline(review: Waivable) -> Text:
    """Returns the recommendation and its main reason. With no open concern, it says how far the evidence goes."""
    if review.open:
        return _advice(review)
    set_aside = "approved in this change" if all(concern.is_approved for concern in review.waived) else "waived"
    opening = (f"Every concern is {set_aside}" if review.waived else "No concern was found", "strong")
    if not isinstance(review, Review):
        return line(opening, ".")
    if review.diff is None:
        return line(opening, ", but there is no baseline to compare with.")
    parent = review.diff.parent
    if parent.ref.origin and parent.identity == review.candidate.identity:
        return line(opening, ", but this is the very run that the baseline was made from, so no change was tested.")
    metrics = review.diff.metrics.values()
    improved = [metric.name for metric in metrics if metric.delta.outcome == "improvement"]
    gain = line(_metric_names(review, improved), " improved") if improved else "nothing improved beyond noise"
    worse_in_a_slice = list(dict.fromkeys(ranking.metric for ranking in review.worse if ranking.findings))
    return join_parts(
        " ",
        line(opening, ", and ", gain, "."),
        line("But ", _metric_names(review, worse_in_a_slice), " got worse in one group of examples.")
        if worse_in_a_slice
        else None,
        f"{plural(len(review.missed), 'check')} could not be made." if review.missed else None,
    )
