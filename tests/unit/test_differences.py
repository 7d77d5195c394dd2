"""An output against its reference: every difference can be seen, or is put in words."""

import pytest

from evalglass_tui.present.scores.differences import comparison_detail
from evalglass_tui.present.scores.word_diff import word_diff
from tests.support.rendering import words_of

NAMES = ("Output", "Reference")


def shown(output, reference, width=80):
    return words_of(comparison_detail(NAMES, output, reference), width)


def test_only_the_words_that_differ_are_marked():
    *sides, notes = word_diff(NAMES, "due in two weeks", "due in three weeks")
    assert [[side.text[mark.start : mark.end] for mark in side.marks] for side in sides] == [["two"], ["three"]]
    assert notes == []


@pytest.mark.parametrize(
    ("output", "reference", "sign", "words"),
    [
        ("Paris ", "Paris", "Paris·", "At the end, the output has a space that the reference lacks."),
        ("Paris", "Paris\n", "Paris↵", "At the end, the reference has a line break that the output lacks."),
        ("10\u00a0kg", "10 kg", "10␣kg", "has a no-break space (U+00A0) where the reference has a space."),
        ("if x:\n  y", "if x:\n    y", "··y", "At the start of line 2, the reference has 2 spaces that the output"),
        ("a\r\nb", "a\nb", "a\\r", "the output has a carriage return that the reference lacks."),
        ("Pa\u200bris", "Paris", "Pa<U+200B>ris", "a zero width space (U+200B)"),
        ("cafe\u0301", "caf\u00e9", "caf", "a combining acute accent (U+0301)"),
        ("P\u0430ris", "Paris", "ris", "a cyrillic small letter a (U+0430)"),
        ("42", 42, '"42"', "the output is text, and the reference is a number."),
        (1, 1.0, "1.0", "the output is a whole number, and the reference is a decimal."),
        ("true", True, '"true"', "the output is text, and the reference is a boolean."),
        ('{"a": 1}', {"a": 1}, '\\"a\\"', "the output is text that holds JSON, and the reference is an object."),
        ({"city": "Paris "}, {"city": "Paris"}, "Paris·", "the output has a space that the reference lacks."),
        ({"n": "42"}, {"n": 42}, '"42"', "the output is text, and the reference is a number."),
        ('{"a":1}', '{"a": 1}', "·1", "The JSON is the same, but it is written differently."),
    ],
)
@pytest.mark.parametrize("width", [60, 140])
def test_an_invisible_difference_is_marked_and_put_in_words(output, reference, sign, words, width):
    text = shown(output, reference, width)
    assert sign in text
    assert words in text
    assert "same as" not in text


@pytest.mark.parametrize("value", ["Paris", 42, {"a": [1, {"b": None}]}])
def test_equal_values_are_shown_once(value):
    assert shown(value, value).startswith("Output same as the reference")


def test_a_difference_far_into_a_long_text_is_found():
    text = "word " * 50_000
    assert word_diff(NAMES, text + "end ", text + "end").notes == [
        "At the end, the output has a space that the reference lacks."
    ]


def test_the_differences_of_a_large_object_come_before_it():
    reference = {f"key{n}": n for n in range(500)}
    text = shown(reference | {"key400": -1}, reference)
    assert text.startswith("Output against reference ≠ key400 output -1 reference 400 These are all the differences.")


@pytest.mark.parametrize(
    ("output", "reference", "words"),
    [
        ({"role": "admin", "content": "x", "approved": False}, {"role": "admin", "content": "x"}, "± approved"),
        ([{"role": "user", "content": "Paris"}], [{"role": "user", "content": "Rome"}], "≠ [0].content"),
        ({"a ": 1}, {"a": 1}, "± “a·”"),
        ("1\u00a0000 eur total", "1 000 eur sum", "a no-break space"),
    ],
)
def test_a_difference_is_not_lost_in_a_chat_a_key_or_beside_another(output, reference, words):
    assert words in shown(output, reference)


@pytest.mark.parametrize(("output", "reference"), [("true", 1), ("0", False)])
def test_a_boolean_and_a_number_are_not_the_same_content(output, reference):
    assert "Same content" not in shown(output, reference)
