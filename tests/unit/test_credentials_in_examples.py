"""What a report takes for a credential in an example, and what it leaves as evidence."""

import pytest

from evalglass_tui.present.report.credentials import credentials_in

RANDOM = "q7Zk2Lm9Xc4Vb8Nt1Rw5Ys"


@pytest.mark.parametrize(
    "value",
    [
        "**Password:** sesame",
        "**API key**: sesame",
        "API key: sesame\nMore text",
        'os.environ["API_KEY"] = "sesame"',
        'api_key: str = "sesame"',
        "'password' => 'sesame'",
        '"password": ["sesame"]',
        r"{\"password\": \"sesame\"}",
        "| password | sesame |",
        "password:\n  sesame",
        "DB_PASSWORD    = sesame",
        "Server=x;Pwd=sesame;Port=1",
        "log_in(password=sesame)",
        "/in?password=sesame&next=home",
        "bot --api-key sesame --fast",
        'The password is "sesame", as before.',
        "The password is **sesame**.",
        "Your API key is: sesame",
        "<password>sesame</password>",
        {"auth": {"api_keys": ["sesame"]}},
        [{"client_secret": {"value": "sesame"}}],
    ],
)
def test_the_value_of_a_plain_name_is_a_credential(value):
    assert set(credentials_in(value)) == {"sesame"}


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ({"headers": {"X-Mine": RANDOM}}, RANDOM),
        (f"Use the token: {RANDOM} for it", RANDOM),
        ({"Authorization": ["Basic bWUgeW8="]}, "Basic bWUgeW8="),
        ("Cookie: session=hunter2", "session=hunter2"),
        ("My password is hunter2, I think.", "hunter2"),
        ("password=$up3r-s3cret", "$up3r-s3cret"),
        ("password: correct_horse.battery", "correct_horse.battery"),
        ("password=ab;9c&d!", "ab;9c&d!"),
        ('password = "correct horse battery"', "correct horse battery"),
        ("Your password: hunter2 is weak", "hunter2"),
    ],
)
def test_under_a_name_that_only_hints_a_value_has_to_look_like_one(value, secret):
    assert set(credentials_in(value)) == {secret}


@pytest.mark.parametrize(
    "value",
    [
        'input("Enter your password: ")\nprint("Welcome")',
        'api_key = os.environ["OPENAI_API_KEY"]',
        "def log_in(user, password=default_password): ...",
        "connect(password=password)",
        "password = get_password()",
        "api_key: ${API_KEY}",
        "--api-key $API_KEY",
        "api_key=<your-key>",
        "connect(api_key=self.api_key)",
        "That password is incorrect. The API key is case-sensitive! The password isolates nothing.",
        "Password: choose one that is long",
        "Authorization: required for all refunds over $100",
        "Who may cash bearer instruments?",
        "https://host/find?q=green+tea",
        {"prior_authorization": "approved", "secret": "an elephant", "key": "order_2024_00012345", "answerKey": "B"},
        {"max_tokens": RANDOM, "id": RANDOM},
    ],
)
def test_code_prose_and_answers_are_evidence(value):
    assert list(credentials_in(value)) == []


def test_what_follows_the_name_of_a_metric_is_no_credential():
    assert list(credentials_in("keeps_password: partly", harmless_names={"keeps_password"})) == []
