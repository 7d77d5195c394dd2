"""What a column's name suggests. Names are matched by their words, in any case, and mostly by their last part."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from evalglass_tui.formats.logs.direction import is_word_for_good, is_word_for_harm
from evalglass_tui.wording import words_in_name


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


# Patterns for a name's words, joined by underscores. The earlier that one stands, the likelier the role.
_TEXT_ROLES = {
    "id": r"""(example|sample|task|question|case|test_case|test|instance|item|problem|input|query)_?id qid id uuid
        (test|case|test_case|example)_name name \w+_id""",
    "input": r"""user_input question query inputs? prompt instructions? problem task
        (user|input|question|query)_(query|question|message|prompt|text) text""",
    "reference": r"""expected(_(output|answer|response))? ground_?truths? references?
        (correct|true|ideal)_(answers?|response|output) (reference|gold|golden|expected|ground_truth|target)_\w+
        gold truth targets? ideal y_true true_label label""",
    "output": r"""actual_output (model|final|generated|llm)_(answer|output|response) outputs? response completion
        prediction predicted\w* pred y_pred generation reply actual solution answer \w+_(answer|response|output)""",
}
_GROUPS = {"input": _any_of("inputs?"), "output": _any_of("outputs?"), "reference": _any_of("references? expected")}
"""The first parts of a name that say whose text it is, whatever follows."""
_NO_EXAMPLES_ID = _any_of(
    "trace span run review request response completion session experiment model eval evaluation job commit"
)
_MATERIAL = _any_of(
    r"input context passage document article (image|audio|file)(_(path|url|name))? table schema choices options"
)
_BACKGROUND = _any_of(
    "contexts? passages? docs? documents? chunks? sources? evidence notes? description title topic category subject"
)
_GENERIC_ID = _any_of("id uuid")
_SCORE_GROUP = _any_of("scores? feedback assertions? checks?")
_ASSERTION_GROUP = _any_of("assertions? checks?")
_GIVEN_GROUP = _any_of("inputs? references? expected metadata meta config params")
_SET_UP_GROUP = _any_of(r"config params model\w*")
_LIST_OF_SCORES = _any_of("scores? metrics? evals? evaluations? results? checks? assertions? feedback grades? criteria")
_METRICS_NAME = _any_of("(metric|scorer|evaluator|score|check)(_name)? criterion criteria dimension name key")
_SCORE_KEYS = ("score", "value", "metric_value", "metric_score", "result", "rating", "passed", "pass", "success")
_SCORE = _any_of(
    r"similarity ok judge rating grade verdict hit auc valid adherence toxicity hallucinat\w* [wc]er perplexity"
)
_SETTING_OR_COUNT = _any_of(
    """ids? index idx order seed temperature top threshold max min limit budget timeout count calls length len turns
    steps version confidence n num number k epoch repeat trial attempt iteration rollout run year level difficulty
    unnamed column weight list"""
)
_NO_EVALUATORS = _any_of("expected gold reference target human label status")
_USAGE = _any_of("latency duration time runtime seconds secs? ms tokens cost usd elapsed ttft")
_NOT_USAGE = _any_of("per start started end ended created finished")
_NOT_A_TIME = _any_of("tokens cost usd")
_REASON = _any_of("reasons? reasoning explanation justification rationale comments? feedback critique")
_ERROR = re.compile(r"(?i)(?:^|[\W_])(?:errors?|exception|err)(?:[\W_]?(?:message|msg))?$")
_RUN = _any_of(
    """model run variant system architecture experiment version prompt config configuration provider method pipeline
    strategy arm agent llm engine checkpoint setup commit list"""
)
_REPEAT = _any_of("epoch repeat repetition rep trial seed rollout attempt iteration iter idx index sample")
_ID_PART = _any_of("(turn|step)(_(id|idx|index|number|no))? (dataset|split|subset|benchmark|suite)(_name)?")
_CONVERSATION = _any_of("conversation conv dialog dialogue chat thread")
_THRESHOLD = _any_of("threshold cutoff")
_EVALUATOR = _any_of("judge grader evaluator scorer rubric")
_NEUTRAL = _any_of(
    r"""judge grader evaluator eval evaluation metrics? llm gpt\d* ai auto human model answer response output results?
    test overall final total avg average mean raw weighted normalized similarity semantic overlap feedback value v\d+"""
)
_SETTING = _any_of("temperature top max seed")
_SIZE = _any_of("(num|n|total)_(cases|tests|examples|samples|questions|items|rows) (sample|example|case|test)_count")

Likelihood = Literal["score", "possible", "usage", "never", "unknown"]


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    return tuple(words_in_name(unicodedata.normalize("NFKC", name)))


def _parts(name: str) -> list[str]:
    return re.split(r"[./]", name)


def _key(name: str) -> str:
    """Returns the words of a name's last part, joined by underscores."""
    return "_".join(words(_parts(name)[-1]))


def _is_under(name: str, group: re.Pattern[str]) -> bool:
    return any(group.fullmatch(_key(part)) for part in _parts(name)[:-1])


def _has(name: str, pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, words(_parts(name)[-1])))


def rank_as(role: str, name: str) -> int | None:
    """Returns how likely a name is to be the id, input, output or reference, from 0 for the most. None if it is not."""
    patterns = _TEXT_ROLES[role].split()
    rank = next((rank for rank, pattern in enumerate(patterns) if re.fullmatch(pattern, _key(name))), None)
    if role == "id":
        return None if any(map(_NO_EXAMPLES_ID.fullmatch, words(name))) else rank
    group = next((group for group, pattern in _GROUPS.items() if _is_under(name, pattern)), None)
    if group is None:
        return None if _is_under(name, _SET_UP_GROUP) else rank
    if group != role:
        return None
    return len(patterns) if rank is None else rank


def is_part_of_the_input(name: str) -> bool:
    return _is_under(name, _GROUPS["input"]) or bool(_MATERIAL.fullmatch(_key(name)))


def is_background(name: str) -> bool:
    """Whether a name is that of a text which is given with an example or describes it, and so is no answer."""
    return is_part_of_the_input(name) or _has(name, _BACKGROUND)


def is_generic_id(name: str) -> bool:
    """Whether a name could as well be that of a row's id as of an example's."""
    return bool(_GENERIC_ID.fullmatch(_key(name)))


def is_position(example_name: str) -> bool:
    """Whether an example's name is one that a tool gives by counting."""
    return re.fullmatch(r"(conversational_)?test_case_\d+|Case \d+", example_name) is not None


def is_nameless(name: str) -> bool:
    """Whether a column has no title in the file, or one that pandas gave it."""
    return re.fullmatch(r"column \d+|Unnamed: \d+|__index_level_\d+__", name) is not None


def is_any_id(name: str) -> bool:
    return words(name)[-1:] in (("id",), ("uuid",), ("qid",))


def is_plain_answer(name: str) -> bool:
    """Whether a name is one that stands for the reference as often as for the output."""
    return _key(name) in ("answer", "solution") and not _is_under(name, _GROUPS["output"])


def likelihood(name: str) -> Likelihood:
    """Returns what a column of numbers or verdicts is, going by its name alone."""
    if _is_under(name, _GIVEN_GROUP):
        return "never"
    if _key(name) in ("value", "result") and len(_parts(name)) > 1:
        return likelihood(re.split(r"[./](?=[^./]*$)", name)[0])
    own = words(_parts(name)[-1])
    is_harm = any(map(is_word_for_harm, own))
    is_score = any(map(is_word_for_good, own)) or _has(name, _SCORE) or (is_harm and "rate" in own)
    if own and is_word_for_harm(own[-1]) and not own[-1].startswith("refus"):  # to refuse is as often right as wrong
        is_score = True
    if _has(name, _SETTING_OR_COUNT):
        return "possible" if is_score or is_harm or _is_under(name, _SCORE_GROUP) else "never"
    if _has(name, _USAGE) and is_score:
        return "possible"
    if _has(name, _USAGE):
        return "never" if _has(name, _NOT_USAGE) else "usage"
    if is_score or _is_under(name, _SCORE_GROUP):
        return "possible" if is_not_from_an_evaluator(name) else "score"
    return "possible" if is_harm else "unknown"


def is_not_from_an_evaluator(name: str) -> bool:
    """Whether a score under this name may be what was expected, or the application's own, and no evaluator's."""
    first, *rest = words(_parts(name)[-1]) or ("",)
    is_a_comparison = not {"match", "matches", "correct"}.isdisjoint(rest)
    return (bool(_NO_EVALUATORS.fullmatch(first)) and not is_a_comparison) or _is_under(name, _GROUPS["output"])


def is_score(name: str) -> bool:
    """Whether a name is that of a score, whatever its column holds. That of an error is one only over numbers."""
    return likelihood(name) == "score" and subject_of_error(name) is None


def is_assertion(name: str) -> bool:
    return _is_under(name, _ASSERTION_GROUP)


def units_per_second(name: str) -> float | None:
    """Returns how much a second is in a column of usage, or None if that is no time."""
    if _has(name, _NOT_A_TIME):
        return None
    return 1000.0 if "ms" in words(name) else 1.0


def subject_of_reason(name: str) -> str | None:
    """Returns the part of a name before a word such as "reason", or None if it does not end in one."""
    last = words(name)[-1:]
    return name[: name.lower().rfind(last[0])].rstrip(" _./-") if last and _REASON.fullmatch(last[0]) else None


def subject_of_error(name: str) -> str | None:
    """Returns the part of a name before a word such as "error", or None if it does not end in one."""
    spaced = re.sub(r"(?<=[a-z])(?=E)", "_", name)
    return spaced[: match.start()] if (match := _ERROR.search(spaced)) else None


def is_plain_error(name: str) -> bool:
    """Whether a name's last part is only a word for an error, so that it cannot mean a kind of mistake."""
    return subject_of_error(_parts(name)[-1]) == ""


def scores_about(subject: str | None, scores: Iterable[str]) -> list[str]:
    """Returns the scores that a reason or error with this subject belongs to: the one so named, or those under it."""
    opening = words(subject or "")
    under = [name for name in scores if opening and words(name)[: len(opening)] == opening]
    return [name for name in under if name == subject] or [name for name in under if words(name) == opening] or under


def is_run(name: str) -> bool:
    others = {"id", "name", "label", "type"}
    own = set(words(_parts(name)[-1])) - others
    return bool(own) and all(map(_RUN.fullmatch, own))


def is_conversation(name: str) -> bool:
    return _has(name, _CONVERSATION)


def is_id_part(name: str) -> bool:
    return bool(_ID_PART.fullmatch(_key(name)))


def is_about_the_scoring(name: str) -> bool:
    """Whether a column says how scores are given, as a threshold or the judge's model does."""
    return (
        _has(name, _THRESHOLD)
        or _key(name) in ("max_score", "max_points", "out_of")
        or (any(map(_EVALUATOR.fullmatch, words(name))) and _has(name, _RUN))
    )


def is_vague_score(name: str) -> bool:
    """Whether a name is that of a score of something unknown. `hate_score` may be as bad as `tone_score` is good."""
    rest = [word for word in words(name) if word not in ("score", "scores")]
    return not any(map(is_word_for_good, rest)) and not all(map(_NEUTRAL.fullmatch, rest))


def is_repeat(name: str) -> bool:
    return _has(name, _REPEAT)


def is_setting(name: str) -> bool:
    """Whether a column that has one value throughout says how the run was set up."""
    return _has(name, _RUN) or _has(name, _SETTING)


def is_size(name: str) -> bool:
    """Whether a name is that of a number of examples."""
    return bool(_SIZE.fullmatch(_key(name)))


def may_list_scores(name: str) -> bool:
    return _has(name, _LIST_OF_SCORES)


def is_metrics_name(name: str) -> bool:
    """Whether a column or key may hold the names of metrics."""
    return bool(_METRICS_NAME.fullmatch(_key(name))) and _key(name) != "score"


def score_among(keys: Iterable[str]) -> str | None:
    """Returns the key that would hold the score, beside one that holds the name of a metric."""
    by_key = {_key(key): key for key in keys}
    return next((by_key[key] for key in _SCORE_KEYS if key in by_key), None)


def is_known(name: str) -> bool:
    """Whether a text is a name that means something here, as those in a header do."""
    is_text = any(rank_as(role, name) is not None for role in _TEXT_ROLES)
    return is_text or likelihood(name) in ("score", "usage")
