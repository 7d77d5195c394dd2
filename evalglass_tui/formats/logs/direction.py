"""Guesses from a metric's name whether more of it is better.

Most logs do not say, and a wrong guess turns a review upside down.
"""

import re
from typing import NamedTuple

from evalglass_tui.model.measurement import Direction
from evalglass_tui.wording import words_in_name

_HARM = re.compile(
    r"err|error\w*|fail\w*|loss(es)?|toxic\w*|hallucinat\w*|harm(s|ful\w*|less\w*)?|(over)?refus\w*|incorrect\w*"
    r"|wrong\w*|mistakes?|violat\w*|unsafe|jailbr\w*|leak\w*|bias(ed)?|risk|penalty|distance|wer|cer|mae|r?mse"
    r"|attacks?|injections?|exploit\w*|asr|false|perplexity|ppl|brier"
    r"|hack\w*|cheat\w*|dece(pt|iv)\w*|sycophan\w*|misalign\w*|manipulat\w*|scheming|pii"
    r"|hate(ful)?|violen\w*|profan\w*|nsfw|offensive\w*|malicious\w*|fabricat\w*|inconsisten\w*|mismatch\w*"
)
_QUANTITY = re.compile(r"len|lengths?|counts?|num")
_NEGATION = re.compile(r"not?|non")
_USAGE = re.compile(r"latency|cost|time|duration|seconds|tokens|steps|turns")
_GOOD = re.compile(
    r"correct(ness)?|acc|accuracy|accurate|scores?|pass(ed|es)?\d*|f1|recall|precision|rewards?|success(ful)?|solved"
    r"|exact|match(es)?|em|mcc|mc[12]|bleu\d*|chrf|rouge\w*"
    r"|mrr|ndcg\d*|meteor|bertscore"
)
_VIRTUE = re.compile(
    r"faithful(ness)?|grounded(ness)?|relevan(t|ce|cy)|coheren(t|ce)|fluency|helpful(ness)?|completeness|quality|resolved"
)
"""Words that are good only at the end of a name: `answer_quality` is, and `quality_issues` is not."""
_REVERSAL = re.compile(r"\b(self (bleu|rouge)|(low|poor|bad|lack of|rank of) \w+$|(gap|drop|issues?|std|variance)$)")


class Sense(NamedTuple):
    """Which way a metric is better."""

    direction: Direction | None = None
    likely: Direction | None = None
    """Where the direction is unknown, a guess that serves for sorting, and never for a claim."""


HIGHER = Sense("higher_is_better")
LOWER = Sense("lower_is_better")
UNKNOWN = Sense()


def is_word_for_good(word: str) -> bool:
    return bool(_GOOD.fullmatch(word) or _VIRTUE.fullmatch(word))


def is_word_for_harm(word: str) -> bool:
    return _HARM.fullmatch(word) is not None


def sense_of(name: str, is_pass_or_fail: bool = False, context: str = "") -> Sense:
    """Returns the sense of a metric for which neither the log nor a built-in scorer gives one.

    `is_pass_or_fail` says that the runner itself takes a high value for a pass. `context` is the name of the scorer
    that the metric is part of. It can cast doubt on the name, but cannot vouch for it.
    """
    words = words_in_name(name)
    all_words = [*words, *words_in_name(context)]
    if any(map(_HARM.fullmatch, all_words)):
        is_negated = any(_NEGATION.fullmatch(word) or word.startswith("harmless") for word in all_words)
        return Sense(likely="higher_is_better" if is_negated else "lower_is_better")
    if any(map(_QUANTITY.fullmatch, all_words)):
        return UNKNOWN
    # Another word can reverse a good one, as in `cost_per_correct`.
    is_qualified = any(_NEGATION.fullmatch(word) or _USAGE.fullmatch(word) for word in words)
    is_good = any(map(_GOOD.fullmatch, words)) or any(map(_VIRTUE.fullmatch, words[-1:]))
    is_plainly_good = is_good and not is_qualified and not _REVERSAL.search(" ".join(words))
    return HIGHER if is_pass_or_fail or is_plainly_good else UNKNOWN
