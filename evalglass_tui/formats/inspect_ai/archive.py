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

from evalglass_tui import json_codec, limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.reading import decode_json

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_SIGNATURE = b"PK\x03\x04"
_STORED, _DEFLATE, _ZSTANDARD = 0, 8, 93
_SIZES_FOLLOW_THE_DATA = 0x08
_SIZE_IS_ELSEWHERE = 0xFFFFFFFF
_PIECE = limits.MIB


class Member(NamedTuple):
    name: str
    offset: int
    method: int
    packed_size: int
    size: int
    checksum: int


class Archive:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file = file
        self._path = path

    def members(self) -> dict[str, Member]:
        """Of two with one name, the last."""
        try:
            with zipfile.ZipFile(self._file) as directory:
                entries = directory.infolist()
        except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error):
            raise InputError(self._path, "not a whole zip file; it was cut short, or is no log") from None
        if sum(entry.file_size for entry in entries) > limits.INFLATED_BYTES:
            raise InputError(self._path, f"inflates past the limit of {limits.INFLATED_BYTES // limits.MIB:,} MiB")
        return {
            e.filename: Member(e.filename, e.header_offset, e.compress_type, e.compress_size, e.file_size, e.CRC)
            for e in entries
        }

    def first_member(self) -> Member | None:
        """Without the directory, which takes long to read in a large log."""
        self._file.seek(0)
        header = self._file.read(_LOCAL_HEADER.size)
        if len(header) < _LOCAL_HEADER.size:
            return None
        signature, flags, method, checksum, packed_size, size, name_size, _ = _LOCAL_HEADER.unpack(header)
        if signature != _SIGNATURE or flags & _SIZES_FOLLOW_THE_DATA or _SIZE_IS_ELSEWHERE in (packed_size, size):
            return None
        return Member(self._file.read(name_size).decode(errors="replace"), 0, method, packed_size, size, checksum)

    def json(self, member: Member) -> Any:
        whole = b"".join(self.pieces(member))
        if len(whole) > limits.JSON_CONTAINERS and whole.count(b"{") + whole.count(b"[") > limits.JSON_CONTAINERS:
            raise self._error(member, f"holds more than the limit of {limits.JSON_CONTAINERS:,} objects and lists")
        try:
            return json_codec.decode_quickly(whole)
        except ValueError:  # the standard decoder is half as fast, but takes half a surrogate pair and words its errors
            return decode_json(whole, self._path, member.name)

    def text(self, member: Member) -> TextIO:
        """For a member that is decoded a piece at a time."""
        return io.TextIOWrapper(io.BufferedReader(_MemberFile(self, member)), encoding="utf-8-sig")

    def pieces(self, member: Member) -> Iterator[bytes]:
        """It stops as soon as the member has given more than it declares."""
        if member.size > limits.WHOLE_JSON_BYTES:
            raise self._error(member, f"inflates past the limit of {limits.WHOLE_JSON_BYTES // limits.MIB} MiB")
        size = checksum = 0
        try:
            for piece in self._inflated(member):
                size, checksum = size + len(piece), zlib.crc32(piece, checksum)
                if size > member.size:
                    raise self._error(member, f"inflates past the {member.size:,} bytes that it declares")
                yield piece
        except (zlib.error, zstd.ZstdError, struct.error, ValueError, OverflowError):
            size = -1
        if (size, checksum) != (member.size, member.checksum):
            raise self._error(member, "damaged, or the file has changed since it was read")

    def _inflated(self, member: Member) -> Iterator[bytes]:
        if member.method not in (_STORED, _DEFLATE, _ZSTANDARD):
            raise self._error(member, f"compressed by zip method {member.method}; only deflate and Zstandard are read")
        self._file.seek(member.offset)
        *_, name_size, extra_size = _LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size))
        start = member.offset + _LOCAL_HEADER.size + name_size + extra_size
        packed = self._packed(start, start + member.packed_size)
        return packed if member.method == _STORED else _deflate(packed) if member.method == _DEFLATE else _zstd(packed)

    def _packed(self, start: int, end: int) -> Iterator[bytes]:
        while start < end:
            self._file.seek(start)
            if not (piece := self._file.read(min(_PIECE, end - start))):
                return
            start += len(piece)
            yield piece

    def _error(self, member: Member, cause: str) -> InputError:
        return InputError(self._path, cause, member.name)


def _deflate(packed: Iterator[bytes]) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for piece in packed:
        while piece and not inflater.eof:
            yield inflater.decompress(piece, _PIECE)
            piece = inflater.unconsumed_tail
    yield inflater.flush()


def _zstd(packed: Iterator[bytes]) -> Iterator[bytes]:
    frame = zstd.ZstdDecompressor()
    for piece in packed:
        while piece or not (frame.needs_input or frame.eof):
            if frame.eof:
                frame = zstd.ZstdDecompressor()
            yield frame.decompress(piece, _PIECE)
            piece = frame.unused_data


class _MemberFile(io.RawIOBase):
    """It can seek only to its start, which is all that placing an error takes."""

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
        self._pieces, self._left, self._position = filter(None, self._archive.pieces(self._member)), memoryview(b""), 0
        return 0

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left, self._position = self._left[:size], self._left[size:], self._position + size
        return size
