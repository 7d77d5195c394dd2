"""Finds the last thing that the user asked in a prompt, which may be a chat in JSON or in a model's own template."""

import re
from typing import Any

from evalglass_tui.formats.logs.fields import mappings, text
from evalglass_tui.triage.example_text import decode_if_json

_USERS_TURN = re.compile(
    r"<\|im_start\|>user|<\|start_header_id\|>user<\|end_header_id\|>|<\|header_start\|>user<\|header_end\|>"
    r"|<start_of_turn>user|<\|turn>user|<\|start\|>user<\|message\|>|<\|start_of_role\|>user<\|end_of_role\|>"
    r"|<[|\uff5c](?:user|User|USER_TOKEN)[|\uff5c]>|\[INST\]"
)
_MARK = re.compile(r"<[|\uff5c][^<>\s]{1,40}>|<[^<>\s]{1,40}\|>|<(?:start|end)_of_turn>|\[/?INST\]|</s>")
_BETWEEN_MARKS = re.compile(r"(?:\s|assistant|model|final|</?think>)*")
"""Matches all that a template may write between the end of the user's turn and the start of the answer."""


def last_question(prompt: Any) -> str:
    """Returns the text of a prompt's last turn by the user. A plain prompt is all one such turn."""
    messages = mappings(decode_if_json(prompt))
    if asked := [message.get("content") for message in messages if message.get("role") == "user"]:
        parts = [text(part.get("text")) for part in mappings(asked[-1])]
        return ("\n".join(parts) if parts else text(asked[-1])).strip()
    if not isinstance(prompt, str):
        return ""
    *earlier, last = _USERS_TURN.split(prompt)
    return next(filter(None, map(str.strip, _MARK.split(last))), "") if earlier else prompt.strip()


def without_answers_opening(prompt: str) -> str:
    """Returns a prompt without the marks with which a chat template ends the last turn and opens the answer."""
    end = len(prompt)
    for mark in reversed(list(_MARK.finditer(prompt))):
        if not _BETWEEN_MARKS.fullmatch(prompt, mark.end(), end):
            break
        end = mark.start()
    return prompt[:end]
