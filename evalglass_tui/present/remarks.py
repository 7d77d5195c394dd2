"""A sentence that is a row of a list."""

from typing import NamedTuple

from evalglass_tui.present.badges import glyph
from evalglass_tui.present.listing import Wrapped
from evalglass_tui.present.text import line


class Remark(NamedTuple):
    state: str
    words: str

    @property
    def cell(self) -> Wrapped:
        return Wrapped(glyph(self.state), line((self.words, "muted" if self.state == "notice" else "")))
