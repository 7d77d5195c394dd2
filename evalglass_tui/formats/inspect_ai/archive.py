"""Reads the members of a zipped log in memory and within limits. Nothing is extracted.

`zipfile` gives only the directory. It fails on a Zstandard member of several frames, which is how Inspect writes a
large one, and reading a member from its offset is also quicker and needs no open archive.
"""

import io
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TextIO

from evalglass_tui import limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import decode_json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_SIGNATURE = b"PK\x03\x04"
_STORED = 0
_DEFLATE = 8
_ZSTANDARD = 93
_SIZES_FOLLOW_THE_DATA = 0x08
_SIZE_IS_ELSEWHERE = 0xFFFFFFFF
_PIECE_BYTES = limits.MIB


class Member(NamedTuple):
    """One file in a zip archive, as its header describes it."""

    name: str
    offset: int
    method: int
    packed_size: int
    size: int
    checksum: int


class Archive:
    """Reads the members of a zip file that is already open."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file = file
        self._path = path

    def members(self) -> dict[str, Member]:
        """Returns the members by name. Of two with the same name, the last one is kept."""
        try:
            with zipfile.ZipFile(self._file) as directory:
                entries = directory.infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error):
            raise InputError(self._path, "not a whole zip file; it was cut short, or is no log") from None
        if sum(entry.file_size for entry in entries) > limits.INFLATED_BYTES:
            raise InputError(self._path, f"inflates past the limit of {limits.INFLATED_BYTES // limits.MIB:,} MiB")
        return {
            entry.filename: Member(
                entry.filename,
                entry.header_offset,
                entry.compress_type,
                entry.compress_size,
                entry.file_size,
                entry.CRC,
            )
            for entry in entries
        }

    def first_member(self) -> Member | None:
        """Returns the first member from its own header, or None if that header is not enough.

        This avoids the directory, which takes long to read in a large log.
        """
        self._file.seek(0)
        header = self._file.read(_LOCAL_HEADER.size)
        if len(header) < _LOCAL_HEADER.size:
            return None
        signature, flags, method, checksum, packed_size, size, name_size, _ = _LOCAL_HEADER.unpack(header)
        if signature != _SIGNATURE or flags & _SIZES_FOLLOW_THE_DATA or _SIZE_IS_ELSEWHERE in (packed_size, size):
            return None
        name = self._file.read(name_size).decode(errors="replace")
        return Member(name, 0, method, packed_size, size, checksum)

    def json(self, member: Member) -> Any:
        content = b"".join(self.pieces(member))
        if len(content) > limits.JSON_CONTAINERS and content.count(b"{") + content.count(b"[") > limits.JSON_CONTAINERS:
            raise self._error(member, f"holds more than the limit of {limits.JSON_CONTAINERS:,} objects and lists")
        return decode_json(content, self._path, member.name)

    def text(self, member: Member) -> TextIO:
        """Opens a member as a text file, so that it can be decoded a piece at a time."""
        return io.TextIOWrapper(io.BufferedReader(_MemberFile(self, member)), encoding="utf-8-sig")

    def pieces(self, member: Member) -> Iterator[bytes]:
        """Yields a member's inflated bytes a piece at a time, and then checks its size and checksum.

        It raises InputError as soon as the member has given more than it declares.
        """
        if member.size > limits.WHOLE_JSON_BYTES:
            raise self._error(member, f"inflates past the limit of {limits.WHOLE_JSON_BYTES // limits.MIB} MiB")
        size = checksum = 0
        try:
            for piece in self._inflated_pieces(member):
                size += len(piece)
                checksum = zlib.crc32(piece, checksum)
                if size > member.size:
                    raise self._error(member, f"inflates past the {member.size:,} bytes that it declares")
                yield piece
        except (zlib.error, zstd.ZstdError, struct.error, ValueError, OverflowError):
            size = -1  # no member has this size, so it is reported as damaged below
        if (size, checksum) != (member.size, member.checksum):
            raise self._error(member, "damaged, or the file has changed since it was read")

    def _inflated_pieces(self, member: Member) -> Iterator[bytes]:
        if member.method not in (_STORED, _DEFLATE, _ZSTANDARD):
            raise self._error(member, f"compressed by zip method {member.method}; only deflate and Zstandard are read")
        self._file.seek(member.offset)
        *_, name_size, extra_size = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
        start = member.offset + _LOCAL_HEADER.size + name_size + extra_size
        packed = self._packed_pieces(start, start + member.packed_size)
        if member.method == _STORED:
            return packed
        return _inflate_deflate(packed) if member.method == _DEFLATE else _inflate_zstd(packed)

    def _packed_pieces(self, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            self._file.seek(start)
            if not (piece := self._file.read(min(_PIECE_BYTES, end - start))):
                return
            start += len(piece)
            yield piece

    def _error(self, member: Member, cause: str) -> InputError:
        return InputError(self._path, cause, member.name)


def _inflate_deflate(packed: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for piece in packed:
        while piece and not inflater.eof:
            yield inflater.decompress(piece, _PIECE_BYTES)
            piece = inflater.unconsumed_tail
    yield inflater.flush()


def _inflate_zstd(packed: Iterator[bytes]) -> Iterator[bytes]:
    """Yields the inflated pieces of Zstandard data, which may have several frames."""
    frame = zstd.ZstdDecompressor()
    for piece in packed:
        while piece or not (frame.needs_input or frame.eof):
            if frame.eof:
                frame = zstd.ZstdDecompressor()
            yield frame.decompress(piece, _PIECE_BYTES)
            piece = frame.unused_data


class _MemberFile(io.RawIOBase):
    """A member as a binary file. It can seek only to its start, which is enough to find where an error is."""

    def __init__(self, archive: Archive, member: Member) -> None:
        self._archive = archive
        self._member = member
        self.seek(0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = 0) -> int:
        self._pieces = filter(None, self._archive.pieces(self._member))
        self._unread = memoryview(b"")
        self._position = 0
        return 0

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size] = self._unread[:size]
        self._unread = self._unread[size:]
        self._position += size
        return size
