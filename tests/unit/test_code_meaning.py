"""Which edits to Python code can change what it does for an evaluator."""

import pytest

from evalglass_tui.files.code_meaning import meaning_of, parse_modules
from evalglass_tui.formats.evalglass.store.code_in_use import meanings_in_use

CODE = '''"""A module."""
LIMIT = 3
def check(text):
    """Whether it is short."""
    return len(text) < LIMIT
'''
APP = """
import os
PROMPT = open("prompt.md").read()
WORDS = open("stop words.txt").read()
def tidy(text):
    return strip(text)
def strip(text):
    return text.strip(WORDS)
def answer(question):
    return PROMPT + question
if __name__ == "__main__":
    print(answer("a"))
"""


def saved(tmp_path, name, code):
    (tmp_path / name).write_text(code)
    return tmp_path / name


def meaning(tmp_path, code):
    modules = parse_modules([saved(tmp_path, "code.py", code)])
    return next((meaning_of(module.body) for module in modules.values()), None)


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("LIMIT = 3", "LIMIT=(3)  # short", True),
        ("Whether it is short.", "Something else.", True),
        ('"""A module."""', "", True),
        ("check(text)", "check(text: str) -> bool", True),
        ("LIMIT = 3", "LIMIT = 4", False),
        ("LIMIT = 3", "LIMIT = 3.0", False),
        ("<", "<=", False),
    ],
)
def test_only_comments_docstrings_and_formatting_are_no_edit(tmp_path, old, new, is_same):
    assert (meaning(tmp_path, CODE) == meaning(tmp_path, CODE.replace(old, new))) == is_same


@pytest.mark.parametrize(
    "code",
    [
        'def judge():\n    "Be strict."\nask(judge.__doc__)',
        'class Judge(Signature):\n    "Be strict."',
        '@prompt\ndef judge():\n    "Be strict."',
    ],
)
def test_a_docstring_that_may_be_a_prompt_counts(tmp_path, code):
    assert meaning(tmp_path, code) != meaning(tmp_path, code.replace("strict", "kind"))


def test_code_that_cannot_be_parsed_has_no_meaning(tmp_path):
    assert meaning(tmp_path, "def (") is None


def in_use(tmp_path, app, body="app.tidy(row)"):
    evaluator = f"import app\ndef evaluate(row):\n    {body}"
    files = [
        saved(tmp_path, *file)
        for file in (("score.py", evaluator), ("app.py", app), ("prompt.md", ""), ("stop words.txt", ""))
    ]
    return {path.name: digest for path, digest in meanings_in_use(files, parse_modules(files), (), "evaluate").items()}


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("PROMPT + question", "question + PROMPT", True),
        ('answer("a")', 'answer("b")', True),
        ("import os", "import os, sys", True),
        ("text.strip(WORDS)", "text[:0]", False),
        ('WORDS = open("stop words.txt").read()', 'WORDS = ""', False),
        ("import os", "import os\nos.environ['LAX'] = '1'", False),
        ("import os", "import os\nfrom lax import strip", False),
    ],
)
def test_only_the_part_of_a_shared_file_that_an_evaluator_reaches_counts(tmp_path, old, new, is_same):
    assert (in_use(tmp_path, APP)["app.py"] == in_use(tmp_path, APP.replace(old, new))["app.py"]) == is_same


def test_a_data_file_counts_whole_if_code_in_use_names_it(tmp_path):
    found = in_use(tmp_path, APP)
    assert (found["prompt.md"], "stop words.txt" in found) == ("unused", False)


@pytest.mark.parametrize(
    ("body", "reaches_it"),
    [
        ("getattr(app, row)()", True),
        ("run(['python', 'app.py'])", True),
        ("other = app; other.answer()", True),
        ("import_module('app').answer()", True),
        ("from app import answer as ask", True),
        ("answer = row['answer'] or row.answer; return app.tidy(answer)", False),
    ],
)
def test_what_an_evaluator_may_reach(tmp_path, body, reaches_it):
    edited = APP.replace("PROMPT + question", "question")
    assert (in_use(tmp_path, APP, body)["app.py"] != in_use(tmp_path, edited, body)["app.py"]) == reaches_it


@pytest.mark.parametrize(
    "registers",
    [
        "@CHECKS.append\ndef check(): return 1",
        "def add(check): CHECKS.append(check)\nrule = add(lambda: 1)",
        "class Check(Base):\n    def run(self): return 1",
    ],
)
def test_code_that_puts_itself_in_a_table_counts(tmp_path, registers):
    app = f"CHECKS = []\nclass Base: pass\n{registers}"
    old, new = (in_use(tmp_path, code, "app.CHECKS, app.Base")["app.py"] for code in (app, app.replace("1", "2")))
    assert old != new


def test_code_that_is_too_deep_to_follow_counts_whole(tmp_path):
    assert in_use(tmp_path, APP, "app.tidy(" + "+".join(["row"] * 1500) + ")").get("prompt.md") is None
