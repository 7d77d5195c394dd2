"""Writes a report, and reads it as a person would: the words, without the markup."""

import tempfile
from html.parser import HTMLParser
from pathlib import Path

from tests.support.commands import run

_INLINE = ("span", "a")


class Page(HTMLParser):
    def __init__(self, html, printed=""):
        super().__init__()
        self.html, self.printed = html, printed
        self.elements, self.examples = [], []
        """Each tag with its attributes; and the words of each example."""
        self._words, self._open = [], []
        self.feed(html)
        self.text = " ".join("".join(self._words).split())
        self.examples = [" ".join("".join(words).split()) for words in self.examples]

    @classmethod
    def read(cls, path):
        return cls(Path(path).read_text(encoding="utf-8"))

    @property
    def ids(self):
        return [words.split()[0] for words in self.examples]

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag in ("li", "style", "script"):
            self._open.append(tag)
            self.examples += [[]] * (tag == "li")
        self.handle_data("" if tag in _INLINE else " ")

    def handle_endtag(self, tag):
        if self._open[-1:] == [tag]:
            self._open.pop()

    def handle_data(self, data):
        if self._open == ["li"]:
            self.examples[-1].append(data)
        if self._open in ([], ["li"]):
            self._words.append(data)


def report(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        done = run("report", *arguments, "--output", path)
        assert done.code == 0, done.err
        return Page(path.read_text(encoding="utf-8"), done.out + done.err)
