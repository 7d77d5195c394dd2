"""Which edits to Python code can change what it does for an evaluator."""

import pytest

from evalglass_tui.files.code_meaning import meanings, meanings_in_use

CODE = '''"""A module."""
LIMIT = 3
def check(text):
    """Whether it is short."""
    return len(text) < LIMIT
'''
APP = """
import os
PROMPT = open("prompt.md").read()
WORDS = open("words.txt").read()
def tidy(text):
    return strip(text)
def strip(text):
    return text.strip(WORDS)
def answer(question):
    return PROMPT + question
if __name__ == "__main__":
    print(answer("a"))
"""


def meaning(tmp_path, code):
    (tmp_path / "code.py").write_text(code)
    return meanings([tmp_path / "code.py"]).get(tmp_path / "code.py")


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("LIMIT = 3", "LIMIT=(3)  # short", True),
        ("Whether it is short.", "Something else.", True),
        ('"""A module."""', "", True),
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


def in_use(tmp_path, app, evaluator="import app\napp.tidy('a')"):
    (tmp_path / "app.py").write_text(app)
    (tmp_path / "score.py").write_text(evaluator)
    shared = [tmp_path / name for name in ("app.py", "prompt.md", "words.txt")]
    found = meanings_in_use(shared, [tmp_path / "score.py"], lambda path: path.suffix == ".py")
    return {path.name: digest for path, digest in found.items()}


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("PROMPT + question", "question + PROMPT", True),
        ('answer("a")', 'answer("b")', True),
        ("import os", "import os, sys", True),
        ("text.strip(WORDS)", "text[:0]", False),
        ('WORDS = open("words.txt").read()', 'WORDS = ""', False),
        ("import os", "import os\nos.environ['LAX'] = '1'", False),
        ("import os", "import os\nfrom lax import strip", False),
    ],
)
def test_only_the_part_of_a_shared_file_that_an_evaluator_reaches_counts(tmp_path, old, new, is_same):
    assert (in_use(tmp_path, APP)["app.py"] == in_use(tmp_path, APP.replace(old, new))["app.py"]) == is_same


def test_a_data_file_counts_whole_if_code_in_use_names_it(tmp_path):
    assert in_use(tmp_path, APP).keys() == {"app.py", "prompt.md"}


@pytest.mark.parametrize("evaluator", ["import app\ngetattr(app, name)()", "run(['python', 'app.py'])"])
def test_an_evaluator_that_may_reach_anything_uses_it_all(tmp_path, evaluator):
    edited = APP.replace("PROMPT + question", "question")
    assert in_use(tmp_path, APP, evaluator)["app.py"] != in_use(tmp_path, edited, evaluator)["app.py"]
