"""Reads one large JSON object a piece at a time.

Handed a whole file, a decoder needs five times the file's size in memory and holds the interpreter lock throughout.
"""

import hashlib
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

import msgspec

from evalglass_tui import json_codec, limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import stamp
from evalglass_tui.files.reading import TOO_DEEP

ListDecoder = Callable[[str], list[Any]]
"""A fast decoder of JSON lists. It raises msgspec.DecodeError for text that it cannot decode."""

PIECE = 1 << 17
"""How many characters are read at a time."""
# A token cut by the end of the buffer fails, or ends early, within this many characters of that end.
_MARGIN = 32
# A thread may wait 5 ms for the interpreter lock before it starts on a block, so a block must be worth that.
_HASHED_AT_ONCE = 2 * limits.MIB
_SPACE = re.compile(r"[ \t\n\r]*")
_BETWEEN_OBJECTS = re.compile(r"\}[ \t\n\r]*,[ \t\n\r]*\{[ \t\n\r]*")


class _Sha256:
    """A SHA-256 that hashes a block on another core while the next is gathered.

    On a processor with no SHA instructions, hashing a file takes a third as long as decoding it.
    """

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._block = bytearray()
        self._hashing: threading.Thread | None = None

    def update(self, data: bytes) -> None:
        self._block += data
        if len(self._block) >= _HASHED_AT_ONCE:
            self._hashing = threading.Thread(target=self._hash.update, args=[self._next_block()])
            self._hashing.start()

    def hexdigest(self) -> str:
        self._hash.update(self._next_block())
        return self._hash.hexdigest()

    def _next_block(self) -> bytearray:
        """Takes what has been gathered, once all before it is hashed."""
        if self._hashing:
            self._hashing.join()
        block, self._block = self._block, bytearray()
        return block


def _decode_list(text: str, quick: ListDecoder) -> tuple[list[Any], int]:
    """Returns the list that a text begins with, and the index at which it ends."""
    try:
        return quick(text), len(text)
    except msgspec.DecodeError:  # only `json` reads bare NaN, half surrogate pairs and trailing text
        return json_codec.decode_at(text)


class JsonStream:
    """A cursor in a JSON file. The caller walks the structure, and decodes one value or batch at a time."""

    def __init__(self, file: TextIO, path: Path, piece: int = PIECE) -> None:
        self._file = file
        self._path = path
        self._piece = piece
        file_stamp = stamp(path)
        self._size = file_stamp.size if file_stamp else 0
        self._text = ""
        """The buffer: the part of the file that is in memory."""
        self._at = 0
        """The index in the buffer of the next character to decode."""
        self._dropped = 0
        """How many characters of the file come before the buffer."""
        self._ended = False
        """Whether the buffer reaches the end of the file."""
        self._hash = _Sha256()

    def keys(self) -> Iterator[str]:
        """Yields the keys of the top-level object. After each, the caller must consume its value."""
        if not self._peek():
            raise InputError(self._path, "the file is empty")
        yield from self.inner_keys()
        if self._peek():
            raise self._error("not JSON: text follows the end of the object")

    def inner_keys(self) -> Iterator[str]:
        """Yields the keys of the object that comes next. After each, the caller must consume its value."""
        self._expect("{", "should be a JSON object")
        more = not self._accept("}")
        while more:
            if self._peek() != '"':
                raise self._error("not JSON: expected a key")
            key = self.value()
            self._expect(":", "not JSON: expected ':'")
            yield key
            more = self._continues("}")

    def elements(self) -> Iterator[None]:
        """Yields before each element of the list that comes next, for the caller to consume that element."""
        self._expect("[", "should be a list")
        more = not self._accept("]")
        while more:
            yield
            more = self._continues("]")

    def digest(self) -> str:
        """Returns the SHA-256 of the text read so far, which is all of it once `keys` is exhausted."""
        return self._hash.hexdigest()

    def at_list(self) -> bool:
        """Whether the next value is a list."""
        return self._peek() == "["

    def value(self) -> Any:
        """Decodes the next value whole, reading more of the file until it is complete."""
        self._peek()
        while True:
            try:
                value, end = json_codec.decode_at(self._text, self._at)
            except json_codec.DecodeError as error:
                is_unterminated = error.msg.startswith("Unterminated")
                cut_off = error.pos > len(self._text) - _MARGIN or is_unterminated
                if self._ended or not cut_off:
                    self._at = len(self._text) if is_unterminated else error.pos
                    raise self._error(f"not JSON: {error.msg}") from None
            except RecursionError:
                raise self._error(TOO_DEEP) from None
            except ValueError:
                raise self._error("holds a number with thousands of digits") from None
            else:
                if self._ended or end <= len(self._text) - _MARGIN:
                    self._at = end
                    return value
            self._read_more()

    def batches(self, quick: ListDecoder = msgspec.json.decode) -> Iterator[list[Any]]:
        """Yields the elements of the list that comes next, a few hundred at a time.

        Elements come as `quick` decodes them or as plain dicts and lists, so a caller must take both. The first element
        is always plain, and so is any batch that `quick` refuses.
        """
        self._expect("[", "should be a list")
        more = not self._accept("]")
        separator = ""  # the text that was last seen between two objects, such as "}, {"
        while more:
            if len(self._text) - self._at < self._piece // 2:
                self._read_more()
            if separator and (batch := self._decode_up_to_last(separator, quick)):
                more = self._continues("]")
            else:
                batch = [self.value()]
                failed_separator = separator  # empty if none was known yet
                between = _BETWEEN_OBJECTS.match(self._text, self._at - 1)
                separator = between[0] if between else ""
                more = self._continues("]")
                # With no new separator to try, take most of the buffer one element at a time.
                stop = self._dropped + len(self._text) - self._piece // 4
                while more and separator in ("", failed_separator) and self._dropped + self._at < stop:
                    batch.append(self.value())
                    more = self._continues("]")
            yield batch

    def _decode_up_to_last(self, separator: str, quick: ListDecoder) -> list[Any]:
        """Decodes all the elements before the buffer's last `separator` in one call, or returns an empty list.

        The separator may lie inside an element. A cut there cannot parse, so a wrong guess is harmless.
        """
        cut = self._text.rfind(separator, self._at)
        if cut < 0:
            return []
        try:
            elements, end = _decode_list(f"[{self._text[self._at : cut + 1]}]", quick)
        except (ValueError, RecursionError):
            return []
        if elements:
            # Less the two brackets that were added, this moves to the list's own closing bracket, or else to the cut.
            self._at += end - 2
        return elements

    def _read_more(self) -> None:
        """Drops the decoded part of the buffer, and appends the next piece of the file."""
        pending = self._text[self._at :]
        if len(pending) > limits.JSON_VALUE_BYTES:
            raise self._error(f"one value is larger than the limit of {limits.JSON_VALUE_BYTES // limits.MIB} MiB")
        piece = self._file.read(max(self._piece, len(pending)))
        self._hash.update(piece.encode())
        self._dropped += self._at
        self._text = pending + piece
        self._at = 0
        self._ended = not piece
        progress.report("reading scores", min(1.0, self._dropped / max(self._size, 1)))

    def _peek(self) -> str:
        """Skips white space and returns the next character, or "" at the end of the file."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]
            self._read_more()

    def _accept(self, mark: str) -> bool:
        """Consumes the next character if it is `mark`, and returns whether it was."""
        is_next = self._peek() == mark
        self._at += is_next
        return is_next

    def _expect(self, mark: str, cause: str) -> None:
        if not self._accept(mark):
            raise self._error(cause)

    def _continues(self, closer: str) -> bool:
        """Consumes a comma or the closing bracket, and returns whether another element follows."""
        if self._accept(","):
            return True
        self._expect(closer, f"not JSON: expected ',' or '{closer}'")
        return False

    def _error(self, cause: str) -> InputError:
        if self._ended and self._at >= len(self._text):
            cause = "the file ends in the middle of the JSON; it was cut short"
        return InputError(self._path, cause, self._place(self._dropped + self._at))

    def _place(self, offset: int) -> str:
        """Returns the line and column of an offset. It reads the file again, so the fast path counts no lines."""
        self._file.seek(0)
        line = column = 1
        while offset > 0 and (piece := self._file.read(min(offset, PIECE))):
            offset -= len(piece)
            breaks = piece.count("\n")
            line += breaks
            column = len(piece) - piece.rfind("\n") if breaks else column + len(piece)
        return f"line {line:,}, column {column:,}"
