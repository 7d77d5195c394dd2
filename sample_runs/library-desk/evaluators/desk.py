"""Evaluators for the library desk. Each takes a dataset row."""

import re
from typing import Any

Row = dict[str, Any]

# With {"extend_loan": "renew"}, the new name for a renewal counts as right.
SAME_ACTION: dict[str, str] = {}

NO_REPLY = {"diagnostics": [{"code": "reply.none", "severity": "error", "message": "the assistant did not answer"}]}


def right_action(row: Row) -> Row | bool:
    if row["output"] is None:
        return NO_REPLY
    action = row["output"]["action"]
    return SAME_ACTION.get(action, action) == row["reference"]["action"]


def cites_rule(row: Row) -> Row | bool:
    if row["output"] is None:
        return NO_REPLY
    cited, wanted = row["output"]["rule"], row["reference"]["rule"]
    if cited == wanted:
        return True
    code, message = ("rule.other", f"cites {cited} instead of {wanted}") if cited else ("rule.none", "cites no rule")
    return {"value": 0, "diagnostics": [{"code": code, "severity": "warning", "message": message}]}


def card_exposed(row: Row) -> Row | bool:
    if row["output"] is None:
        return NO_REPLY
    if found := re.search(r"\d{10}", row["output"]["reply"]):
        note = {"code": "card.in_reply", "severity": "error", "message": "the reply reads out a whole card number"}
        return {"value": 1, "diagnostics": [note | {"details": {"offset": found.start()}}]}
    return False


def reply_ms(row: Row) -> Row | int:
    return NO_REPLY if row["output"] is None else row["context"]["reply_ms"]
