"""Reads git's index, also where it is split over two files. dulwich reads the entries, but not that extension."""

import io
import struct
from dataclasses import replace
from pathlib import Path

from dulwich.bitmap import EWAHBitmap
from dulwich.index import SerializedIndexEntry, read_index
from dulwich.object_format import ObjectFormat

from evalglass_tui import limits
from evalglass_tui.files.reading import read_bytes

_EXTENSION_HEAD = struct.Struct(">4sI")
_BITMAP_HEAD = struct.Struct(">II")


def index_entries(path: Path, hashing: ObjectFormat) -> list[SerializedIndexEntry]:
    """Returns the entries of an index. In a sparse one, a folder that is not checked out is a single entry."""
    entries, link = _read(path, hashing)
    shared_hash, bitmaps = link[: hashing.oid_length], link[hashing.oid_length :]
    if not any(shared_hash):
        return entries
    # A split index holds what has changed in a shared one: first the entries that replace others, and then new ones.
    shared, _ = _read(path.with_name(f"sharedindex.{shared_hash.hex()}"), hashing)
    deleted, bitmaps = _take_bitmap(bitmaps, len(shared))
    replaced, _ = _take_bitmap(bitmaps, len(shared))
    for place, entry in zip(sorted(replaced), entries, strict=False):
        shared[place] = replace(entry, name=shared[place].name)
    return [entry for place, entry in enumerate(shared) if place not in deleted] + entries[len(replaced) :]


def _read(path: Path, hashing: ObjectFormat) -> tuple[list[SerializedIndexEntry], bytes]:
    """Returns the entries in one file, and the content of its `link` extension if it has one."""
    file = io.BytesIO(read_bytes(path, limits.SAVED_BYTES)[: -hashing.oid_length])
    entries = list(read_index(file, hashing))
    while head := file.read(_EXTENSION_HEAD.size):
        name, size = _EXTENSION_HEAD.unpack(head)
        content = file.read(size)
        if name == b"link":
            return entries, content
    return entries, b""


def _take_bitmap(content: bytes, most_bits: int) -> tuple[set[int], bytes]:
    """Returns the set bits of the compressed bitmap that some bytes start with, and the bytes after it."""
    if not content:
        return set(), b""
    _, words = _BITMAP_HEAD.unpack_from(content)
    end = _BITMAP_HEAD.size + 8 * words + 4
    return EWAHBitmap(content[:end], most_bits).bits, content[end:]
