"""What can befall an attempt without failing it: an output that is cut off or filtered, a retry, another model.

The runner scores such an attempt like any other, so its figures do not show them.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from evalglass_tui.formats.logs.outcomes import error_finding, finding
from evalglass_tui.formats.logs.scoreboard import Scoreboard
from evalglass_tui.model.scores import Finding
from evalglass_tui.privacy import HIDDEN, is_model_name
from evalglass_tui.wording import plural

_CUT_OFF = finding("stop.max_tokens", "info", "the output was cut off at the limit on tokens")
_STOPS = {
    "max_tokens": _CUT_OFF,
    "length": _CUT_OFF,
    "model_length": finding("stop.model_length", "info", "the output was cut off, as the model's context was full"),
    "content_filter": finding("stop.content_filter", "info", "the output was stopped by a content filter"),
}
_RETRIED = "retried"


def stop_findings(reason: str) -> Iterator[Finding]:
    """Yields a finding if a model stopped for this reason before it had finished."""
    if reason in _STOPS:
        yield _STOPS[reason]


def retry_finding(error: str) -> Finding:
    return finding(_RETRIED, "info", f"it was retried after {error_finding(error).message}")


def fallback_finding(model: str) -> Finding:
    """Returns the finding that another model answered. Its message may go into a public comment."""
    return finding(
        "fallback", "info", f"{model if is_model_name(model) else HIDDEN} answered for the model that was asked"
    )


def warn_of_incidents(board: Scoreboard, attempts: Collection[Collection[Finding]], noun: str) -> None:
    """Adds a notice for each kind of incident. `attempts` has the incidents of each, and `noun` is the word for one."""

    def in_general(incident: Finding) -> str:
        words = "the result is from a retry after an error" if incident.code == _RETRIED else incident.message
        return f"{words} (code:{incident.code})"

    counts = Counter(words for incidents in attempts for words in dict.fromkeys(map(in_general, incidents)))
    for words, count in counts.most_common():
        board.warn(f"for {count:,} of {plural(len(attempts), noun)}, {words}")
