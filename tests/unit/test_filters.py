"""A filter finds what a person would, or says why it may not have."""

import unicodedata

import pytest

from evalglass_tui.triage.query import QueryError, literal, parse
from tests.support.memory import case, items_in_memory, places


def kept(query, *cases):
    return places(items_in_memory(cases), query)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("meta.steps>4", [1, 2, 3]),
        ("meta.steps > 4", [1, 2, 3]),
        ("meta.steps >5", [3]),
        ("meta.steps>=12", [3]),
        ("meta.steps<5", [0]),
        ("meta.steps<=5", [0, 1, 2]),
        ("meta.steps:5", [1, 2]),
        ("meta.steps=5.0", [1, 2]),
        ("meta.steps!=5", [0, 3]),
        ("-meta.steps:5", [0, 3, 4]),
        ("value!=1", [1, 3]),
        ("value < 1", [1, 3]),
        ("value==1", [0, 2]),
        ("meta.steps<5 OR meta.steps>5", [0, 3]),
        ("is:failing meta.steps<5 OR meta.steps>5", [3]),
        ("is:failing AND NOT meta.steps>5", [1]),
    ],
)
def test_numbers_are_compared_as_numbers(query, expected):
    steps = [case(score, metadata={"steps": n}) for score, n in [(1, 4), (0, 5), (1, 5.0), (0, 12)]]
    assert kept(query, *steps, case(None)) == expected


def test_a_version_or_a_long_id_is_not_rounded_into_another():
    versions = [case(metadata={"v": value}) for value in ("1.10", 1.1, 2**53, 2**53 + 1, "007", 7)]
    asked = ("1.10", "1.1", 2**53 + 1, "007", "7")
    assert [kept(f"meta.v:{value}", *versions) for value in asked] == [[0], [1], [3], [4], [5]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("refund", [0, 1, 2, 3, 4]),
        ("input:refund", [0, 4]),
        ("input~refund", [0]),
        ("output:refund", [1]),
        ("reference:refund", [2]),
        ("context:refund", [3]),
        ("output.intent:other", [0, 2, 3]),
        ("output.intent=other", [0, 2]),
        ("output.intent!=other", [1, 3]),
        ("output.slots.count>2", [1]),
        ("-output.intent:*", [4]),
        ("input.length>10", [0]),
        ("input.length<8", [4]),
        ("output:/^oth/", [0, 2]),
        ("context:refund OR reference:refund", [2, 3]),
    ],
)
def test_a_term_can_keep_to_one_field(query, expected):
    cases = [
        case(input="A refund, please", output={"intent": "other"}),
        case(output={"intent": "refund", "slots": {"count": 3}}),
        case(output='{"intent": "other"}', reference="refund"),
        case(output='```json\n{"intent": "another"}\n```', context=["the refund policy"]),
        case(input="refunds"),
    ]
    assert kept(query, *cases) == expected


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("東京", '{"city": "\\u6771\\u4eac"}'),
        ("café", unicodedata.normalize("NFD", "Café")),
        (unicodedata.normalize("NFD", "café"), "CAFÉ"),
        ("ORD-12", "ＯＲＤ－１２"),
        ("カード", "ｶｰﾄﾞ"),
        ("don't", "don’t"),
        ("istanbul", "İstanbul"),
        ("refund", "re\u00adfund"),
        ('"two words"', "two\u00a0words"),
        ('"two words"', "two\n  words"),
        ("$1,000", "it costs $1,000"),
        ('"2*3"', "what is 2*3"),
        ('"-5"', "it is -5"),
        ("OR", "Portland, OR"),
    ],
)
def test_what_reads_the_same_is_found_and_nothing_else(typed, stored):
    near_misses = case(input="$1 and 000, 2 and 3, 5, two other wrds, cafe", output="x")
    assert kept(typed, near_misses, case(input=stored, output="x")) == [1]


def test_the_keys_of_a_chat_are_not_text():
    chat = [{"role": "user", "content": "hello"}]
    assert kept("content", case(input=chat), case(input={"content": "hello"})) == [1]


@pytest.mark.parametrize(
    ("shape", "having", "lacking"),
    [
        ("number", "room 4", "room four"),
        ("date", "by 2026-03-01", "call 555-1234"),
        ("date", "on 3rd of March", "3 apples"),
        ("date", "3月1日まで", "3人"),
        ("code", "order ORD-1234", "page 1234"),
        ("url", "see https://a.example/b", "http is a protocol"),
        ("email", "write to a@b.example", "@someone"),
        ("code-block", "```sh\nls\n```", "`ls`"),
        ("non-latin", "привет", "Grüße, 5 € 😀"),
    ],
)
def test_shapes(shape, having, lacking):
    assert kept(f"input.has:{shape}", case(input=lacking), case(input=having)) == [1]


@pytest.mark.parametrize(
    ("query", "notice"),
    [
        ("steps>4", "Did you mean meta.steps>4?"),
        ("m<1", "Did you mean metric:m value<1?"),
        ("question or answer", "write OR between them"),
        ("(question OR answer)", "Brackets do not group terms"),
        ("'a question'", "straight double quotes"),
        ("-5", 'To find -5, write "-5"'),
        ("2*3", "the star stands for any text"),
        ("value<0,5", "Decimals take a point"),
        ("meta.step>4", "Did you mean steps?"),
        ("meta.locale:DE", "Did you mean de?"),
        ("meta.locale>4", "is no number, such as de"),
        ("output.intnet:other", "Did you mean intent?"),
        ("output.intent=OTHER", "Did you mean other?"),
        ("input:404,30", "the comma is part of the number"),
        ("--force", 'To find --force, write "--force"'),
        ('output:""', "write output.length=0"),
        ("id:7", "No item has the id 7"),
    ],
)
def test_a_slip_is_named(query, notice):
    items = items_in_memory([case(output={"intent": "other"}, metadata={"steps": 5, "locale": "de"})])
    assert notice in " ".join(items.filter_warnings(parse(query)))
    assert items.filter_warnings(parse('meta.steps>4 output.intent:other "-5" $1,000 value<0.5')) == []


def test_a_comma_between_values_lists_both():
    assert kept("value=50,100", case(50), case(100), case(50_100)) == [0, 1]


def test_two_negations_cancel_and_a_length_takes_thousands():
    cases = case(input="x"), case(input="y" * 1000)
    assert (kept("NOT NOT x", *cases), kept("input.length=1,000", *cases)) == ([0], [1])


@pytest.mark.parametrize("query", ["meta.steps>many", "input.length:long", "input.has:cats", "input~", "meta.a~b"])
def test_what_cannot_be_understood_is_refused(query):
    with pytest.raises(QueryError):
        parse(query)


@pytest.mark.parametrize("value", ["a,b", "x*", "OR", "=1", 'say "hi"', "/a/", "a\nb", " ", ""])
def test_a_literal_finds_its_own_value_only(value):
    cases = [case(metadata={"k": one}) for one in ("a", "b", "xy", "1", value)]
    assert kept(f"meta.k:{literal(value)}", *cases) == [4]
