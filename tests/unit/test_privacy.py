"""Which texts are taken for credentials, and which may go into a comment."""

import json

import pytest

from evalglass_tui.formats.logs.settings import settings_of
from evalglass_tui.privacy import is_public_value, public_code, public_name, public_setting_name, without_credentials

WORD = "opensesame"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"https://me:{WORD}@host/v1", "https://(hidden)@host/v1"),
        (f"https://me:p@{WORD}@host/", "https://(hidden)@host/"),
        (f"postgres://me:a/{WORD}@host/db", "postgres://(hidden)@host/db"),
        (f"https://host/?code={WORD}", "https://host/?(hidden)"),
        (f"exec:python bot.py --api-key {WORD} --fast", "exec:python bot.py --api-key (hidden) --fast"),
        (f"bot --token={WORD} --fast", "bot --token=(hidden) --fast"),
        (f"bot --password 'two {WORD}' --fast", "bot --password '(hidden)' --fast"),
        (f"OPENAI_API_KEY={WORD} bot", "OPENAI_API_KEY=(hidden) bot"),
        (f"curl -u me:{WORD} host", "curl -u (hidden) host"),
        (f"curl -H 'Authorization: Basic {WORD}' host", "curl -H 'Authorization: (hidden)' host"),
        (
            f"POST /chat\r\nHost: h\r\nx-api-key: {WORD}\r\n\r\n{{}}",
            "POST /chat\r\nHost: h\r\nx-api-key: (hidden)\r\n\r\n{}",
        ),
        (f'{{"model": "m", "api_key": "{WORD}"}}', '{"model": "m", "api_key": "(hidden)"}'),
        (json.dumps(json.dumps({"key": WORD})), json.dumps(json.dumps({"key": "(hidden)"}))),
        (f'["--api-key", "{WORD}", "go"]', '["--api-key", "(hidden)", "go"]'),
        (f"user=me&password={WORD}", "user=me&(hidden)"),
        (f"Incorrect key provided: sk-{WORD}{WORD}.", "Incorrect key provided: (hidden)."),
        (f"POST /\ntoken: {WORD}\nauth: {WORD}", "POST /\ntoken: (hidden)\nauth: (hidden)"),
        ("Invalid API key: 9f8e7d6c5b4a for this host", "Invalid API key: (hidden) for this host"),
        (f"<user>me</user><password>{WORD}</password>", "<user>me</user><password>(hidden)</password>"),
        (f'[{{"name": "x-api-key", "value": "{WORD}"}}]', '[{"name": "x-api-key", "value": "(hidden)"}]'),
        (f"Incorrect API key provided: {WORD}.", "Incorrect API key provided: (hidden)."),
        (f"sent Bearer {WORD}", "sent (hidden)"),
    ],
)
def test_a_credential_is_hidden_and_the_rest_is_kept(text, shown):
    assert without_credentials(text) == shown


@pytest.mark.parametrize(
    "text",
    [
        "Answer key: B. Keep the password secret, and pass it on.",
        "Is {{question}} safe? The next token: {{rest}}",
        '{"max_tokens": 50, "api_key": "{{ env.KEY }}"}',
        "openai:chat:gpt-4o-mini, at https://host:8080/v1/chat",
        "Talk about hockey: briefly. Turkey: Ankara\nKeep this secret: be nice",
        "Explain Bearer bonds.",
        '["password", "reset"]',
    ],
)
def test_a_prompt_is_left_as_it_is(text):
    assert without_credentials(text) == text


def test_a_setting_is_hidden_by_its_name_at_any_depth_or_for_being_random():
    names = ("apiKey", "hf_token", "Subscription-Key", "X-Auth", "header", "passphrase", "clientSecret", "pass", "pin")
    given = dict.fromkeys(names, WORD) | {"headers": {"X-Mine": WORD}, "tools": [{"tls": {"passphrase": WORD}}]}
    kept = {"max_tokens": 5, "eos_token": "</s>", "bypass": True, "revision": "0123456789abcdef0123456789abcdef"}
    shown = {name: one.shown for name, one in settings_of(given | kept | {"mine": f"A1b2C3d4E5{WORD}"}).items()}
    assert [name for name, value in shown.items() if WORD in value] == []
    assert [shown[name] for name in kept] == ["5", "</s>", "true", kept["revision"]]


@pytest.mark.parametrize(
    ("name", "value", "is_public"),
    [
        ("config.temperature", "0.7", True),
        ("config.stream", "false", True),
        ("model", "openai/gpt-4o-2024-08-06", True),
        ("provider", "bedrock:anthropic.claude-v2:1", True),
        ("model_args.pretrained", "EleutherAI/pythia-160m", True),
        ("config.sesame", WORD, False),
        ("config.card", "4111111111111111", False),
        ("prompt", "Be brief", False),
        ("provider", "https://host/v1", False),
        ("provider", "exec:bot", False),
        ("provider", "me:pw@host", False),
        ("model", "/home/me/checkpoints", False),
        ("model", f"sk-{WORD}{WORD}", False),
    ],
)
def test_a_comment_shows_only_numbers_booleans_and_models(name, value, is_public):
    assert is_public_value(name, value) == is_public


def test_a_comment_shows_a_name_only_if_it_is_no_sentence_or_address():
    names = ["q-017", "gold#12", "two words", "django__django-12345/a-rather-long-name-of-a-task"]
    assert list(map(public_name, names)) == names
    assert set(map(public_name, ["where is my parcel", "me@example.com", "荷物はどこにありますか"])) == {"(hidden)"}
    assert public_setting_name("config.replies.where is it.text") == "config.replies"
    assert [public_code("error.debtor_overdue"), public_code("assert.is-json")] == ["error.(hidden)", "assert.is-json"]
