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
    "group_regression": "got worse in one group",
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
    "regression": "A fall this large is unlikely to be chance, also among this many scores.",
    "group_regression": "The mean hides it. It holds after correcting for every group that was tried.",
    "no_receipt": "Reference answers that are edited to fit the outputs look just like a gain.",
    "no_improvement": "A gain is an improvement beyond noise in a metric that could also reject the candidate.",
    "informational_regression": "This metric cannot reject a candidate, but its evidence is that things got worse.",
    "direction_unknown": "Neither the run nor the metric's name settles which way is better, so only you can tell.",
    "inconclusive": "To promote, the evidence must rule out a fall beyond the margin, and not just fail to prove one.",
    "drift": "The parent already had some or all of this fall. Promoting with a waiver accepts the new level.",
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
# By code, what to do about a concern short of waiving it, unless the concern itself has a remedy.
_REMEDIES = {
    "contradicted": "run the evaluation again",
    "verdict_red": "fix what fails",
    "unfinished": "let the run finish",
    "regression": "fix what got worse",
    "no_improvement": "add examples, so that a gain can show",
    "informational_regression": "fix what got worse",
    "group_regression": "fix that group",
    "drift": "win back what was lost",
    "no_receipt": "promote a run that you trust and commit its receipt",
    "no_baseline": "promote a run on that branch first",
    "stale_run": "run it again",
    "unconfirmed": "mend what evalglass-tui verify names",
    "not_comparable": "run the parent under the same set-up",
    "rules_changed": "put the rules back",
    "scores_lost": "mend the errors and run it again",
    "examples_dropped": "put them back",
    "duplicate_ids": "give each example its own id and as many repeats in both runs",
    "reference_changed": "undo the edits (is:edited lists them)",
    "evaluator_changed": "undo that, or score the parent in the same way",
    "context_changed": "undo the edits (is:edited lists them)",
    "unexplained_gain": "find what changed in the scoring",
    "gate_disarmed": "make it gate again",
    "passes_by_additions": "fix the old examples",
    "gated_value_worse": "fix what got worse",
    "unchecked": "run both again in full",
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
    return join_parts(" ", _metric_names(review, concern.metrics) if concern.metrics else None, what_happened(concern))


def what_happened(concern: Concern) -> str:
    """Returns what a concern's metrics did, such as "got worse", or with no metrics, the start of its message."""
    if not concern.metrics:
        return concern.message.partition(": ")[0]
    forms = {"its": "their", "s": "s"} if len(concern.metrics) > 1 else {"its": "its", "s": ""}
    return concern.summary or _SUMMARIES[concern.code].format(**forms)


def concern_sentence(review: Waivable, concern: Concern) -> Text:
    """Returns a concern as a whole sentence: its summary, and then its message."""
    against = f" That is against {concern.against}." if concern.against else None
    if not concern.metrics:
        return line(sentence(concern.message), against)
    is_true_of_each = len(concern.metrics) > 1 and concern.code in _CODES_TRUE_OF_EACH_METRIC and not concern.summary
    each = "in each, " if is_true_of_each else ""
    ending = f": {each}{concern.message.removesuffix('.')}." if concern.message else "."
    return line(_summary(review, concern), ending, against)


def what_to_do(concern: Concern) -> str:
    """Returns a sentence on how to get past an open concern, which ends with the flag that waives it."""
    remedy = concern.remedy or _REMEDIES[concern.code]
    if concern.waiver is None:
        return f"{sentence(remedy)} It cannot be waived."
    return sentence(f"{remedy}, or accept it with {' '.join(_flags(concern))}")


def _flags(concern: Concern) -> list[str]:
    """Returns the flags that waive a concern and as little else as a short line allows."""
    waivers = concern.own_waivers if 0 < len(concern.own_waivers) <= MOST_NAMED else [concern.code]
    return [f"--allow {shlex.quote(waiver)}" for waiver in waivers]


def concern_sign(review: Waivable, concern: Concern) -> Text:
    if concern.is_waived(review.waivers):
        return glyph("notice")
    return glyph("reject" if concern.code in REJECTING else "review")


def concern_words(review: Waivable, concern: Concern, with_next_step: bool) -> Text:
    """Returns a concern's sentence, marked if it is waived.

    `with_next_step` adds what to do about an open one, and the code of a waived one.
    """
    how = "Approved in this change." if concern.is_approved else "Waived."
    if concern.is_waived(review.waivers):
        ending = f"{how} [{concern.code}]" if with_next_step else how
    else:
        ending = what_to_do(concern) if with_next_step else ""
    return join_parts(" ", concern_sentence(review, concern), (ending, "muted") if ending else None)


def concerns_in_brief(review: Waivable) -> str:
    """Returns the number of concerns, as in "2 open concerns, 1 waived"."""
    approved = sum(concern.is_approved for concern in review.waived)
    counts = {"approved in this change": approved, "waived": len(review.waived) - approved}
    set_aside = "".join(f", {count} {words}" for words, count in counts.items() if count)
    return (plural(len(review.open), "open concern") if review.open else "no open concern") + set_aside


def waiver_flags(review: Waivable) -> str:
    """Returns the flags that would waive every open concern, for a shell."""
    return " ".join(dict.fromkeys(flag for concern in review.open for flag in _flags(concern)))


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
    if review.is_of_the_baselines_own_run:
        return line(opening, ", but this is the very run that the baseline was made from, so no change was tested.")
    metrics = review.diff.metrics.values()
    improved = [metric.name for metric in metrics if metric.has_improved]
    gain = line(_metric_names(review, improved), " improved") if improved else "nothing improved beyond noise"
    return join_parts(
        " ",
        line(opening, ", and ", gain, "."),
        f"{plural(len(review.missed), 'check')} could not be made." if review.missed else None,
    )
