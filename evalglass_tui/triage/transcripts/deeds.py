"""Sums a transcript up as a few deeds, which take no more memory however long its text is."""

import re
from collections import Counter
from typing import Any, Literal, NamedTuple

from evalglass_tui.json_codec import as_text
from evalglass_tui.privacy import public_name
from evalglass_tui.triage.query import literal
from evalglass_tui.triage.transcripts.transcript import Transcript
from evalglass_tui.wording import GAP, one_line, shortened, texts_in, with_gaps_joined, without_colours, words_in_name

Kind = Literal["tool", "tool-error", "repeated-call", "stop"]
"""The kinds of deed. Each is also the field by which a filter asks for it."""

FINISHED = "finished"
_STOPS = {
    FINISHED: "stop end_turn stop_sequence tool_calls tool_use function_call completed complete success done eos",
    "max_tokens": "length max_output_tokens",
    "model_length": "model_context_window_exceeded prompt_too_long context_limit",
    "content_filter": "safety refusal",
    "turn_limit": "max_turns error_max_turns max_turns_reached max_steps max_iterations",
    "time_limit": "timeout",
}
"""Our word for why an attempt stopped, with the other words that runners and APIs have for it."""
_STOP_OF = {word: stop for stop, words in _STOPS.items() for word in words.split()} | {"unknown": ""}

_OTHER_STOP = "other"
_ONE_WORD = re.compile(r"[A-Za-z_.]{1,40}")

_NO_MESSAGE = "(no message)"
_LONGEST_NAME = 100
_LONGEST_MESSAGE = 120
_READ_OF_A_MESSAGE = 1000
_SHORTEST_ARGUMENT = 3
_PARTICULARS = re.compile(
    r"""(?<!\w)(?:"[^"]*+"|'[^']*+'|`[^`]*+`|“[^”]*+”)|\w++://\S++|(?<![\w/])[~.]{0,2}/[\w.@/-]++"""
    r"|(?P<word>\w++(?:[-.,:/@]\w++)*+)"
)
"""Matches a quotation, a URL, a path, or else a word, which may be a number or an id."""
_HTTP_STATUS = re.compile(r"[45]\d\d")
_BEFORE_A_STATUS = re.compile(r"(?:^|\b(?:http\S*|status|code|error|\w+error)\W{0,3})$", re.IGNORECASE)


class Deed(NamedTuple):
    """Something that an attempt did: it called a tool, got an error from one, repeated a call, or stopped."""

    kind: Kind
    name: str
    """The tool, or why it stopped."""
    message: str = ""
    """For one kind of error, its masked message. A deed with none stands for every error of the tool."""

    @property
    def value(self) -> str:
        """What a filter matches it by."""
        return f"{self.name}: {self.message}" if self.message else self.name

    @property
    def term(self) -> str:
        return f"{self.kind}:{literal(self.value)}"

    @property
    def clause(self) -> str:
        """The deed in words, to follow "where"."""
        if self.kind == "tool-error":
            return f"{self.name} fails" + (f" with “{self.message}”" if self.message else "")
        if self.kind == "stop":
            return f"the attempt stops at {self.name}"
        return f"{self.name} is called" + (" again with the same arguments" if self.kind == "repeated-call" else "")

    @property
    def in_public(self) -> "Deed":
        """The deed as a pull-request comment may show it: with no message, and a name only if it is no more."""
        return Deed(self.kind, public_name(self.name))

    @property
    def is_truncation(self) -> bool:
        """Whether it says that a limit ended the attempt before the model had."""
        return self.kind == "stop" and (self.name in ("max_tokens", "model_length") or self.name.endswith("_limit"))


def deeds_of(transcript: Transcript) -> Counter[Deed]:
    """Returns how often a transcript shows each deed."""
    deeds: Counter[Deed] = Counter()
    seen = set()
    for step in transcript.steps:
        name = step.name[:_LONGEST_NAME]
        if step.kind == "call":
            deeds[Deed("tool", name)] += 1
            if step.content:  # where a log leaves the arguments out, different calls would look the same
                if (key := step.key) in seen:
                    deeds[Deed("repeated-call", name)] += 1
                seen.add(key)
        elif step.is_error:
            deeds[Deed("tool-error", name)] += 1
            deeds[Deed("tool-error", name, masked(as_text(step.content), step.arguments))] += 1
    if stop := stop_word(transcript.stop):
        deeds[Deed("stop", stop)] = 1
    return deeds


def stop_word(recorded: str) -> str:
    """Returns one word for a reason to stop, whichever API gave it, or "" if that is no reason.

    Comments and baselines show the word, so a reason that is a sentence gives only "other".
    """
    word = "_".join(words_in_name(recorded[:_LONGEST_NAME])).removeprefix("finish_reason_").removeprefix("stop_reason_")
    is_a_word = not word or word in _STOP_OF or word in _STOPS or _ONE_WORD.fullmatch(recorded)
    return _STOP_OF.get(word, word) if is_a_word else _OTHER_STOP


def masked(error: str, arguments: Any = None) -> str:
    """Returns the gist of a tool's error, with a gap for whatever belongs to one call: ids, numbers, paths, arguments.

    An HTTP status stays, since 404 and 503 are different faults.
    """
    is_a_traceback = "Traceback (most recent call last)" in error[:_READ_OF_A_MESSAGE]
    part = error[-_READ_OF_A_MESSAGE:] if is_a_traceback else error[:_READ_OF_A_MESSAGE]
    lines = [text for text in without_colours(part).splitlines() if text.strip()] or [_NO_MESSAGE]
    gist = lines[-1] if is_a_traceback else " ".join(lines) if lines[0].rstrip()[-1] in ":{" else lines[0]
    if gist.lstrip().startswith("{"):  # the quotes of JSON would all be masked
        gist = re.sub(r'["{}]', "", gist)
    for value in sorted(texts_in(arguments), key=len, reverse=True):
        if len(value) >= _SHORTEST_ARGUMENT and value in gist:
            gist = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", GAP, gist)
    gist = with_gaps_joined(one_line(_PARTICULARS.sub(_mask, gist), len(gist)))
    return shortened(gist, _LONGEST_MESSAGE) or _NO_MESSAGE


def _mask(match: re.Match[str]) -> str:
    word = match["word"]
    if word and _HTTP_STATUS.fullmatch(word) and _BEFORE_A_STATUS.search(match.string[: match.start()][-40:]):
        return word
    return word if word and not re.search(r"[\d@]", word) else GAP
