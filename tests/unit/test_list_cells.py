"""What a narrow cell keeps."""

import pytest

from evalglass_tui.present.scores.table import shorten_name
from evalglass_tui.triage.transcripts.messages import last_user_message


@pytest.mark.parametrize(
    ("name", "shared_start", "expected"),
    [
        ("q-17", "q-", "q-17"),
        ("datasets/support/gold#17", "datasets/support/gold#", "datasets/…17"),
        ("abcdefghijklmnopqrstuvwxyz", "", "abcdef…vwxyz"),
    ],
)
def test_an_id_keeps_what_tells_it_apart(name, shared_start, expected):
    assert shorten_name(name, 12, shared_start) == expected


def test_a_chat_previews_as_its_last_user_message():
    turns = [("system", "Be kind"), ("user", "Hello"), ("assistant", "Yes?"), ("user", "Where is it?")]
    assert last_user_message([{"role": role, "content": text} for role, text in turns]) == "Where is it?"
