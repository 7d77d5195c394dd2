"""Reads a run folder's seal: a manifest with the digests of its files, and a marker with the manifest's digest."""

from dataclasses import dataclass
from pathlib import Path

from evalglass_tui import json_codec, limits
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import Stamp, stamp
from evalglass_tui.files.reading import read_text
from evalglass_tui.formats.evalglass.rules.fingerprints import text_digest
from evalglass_tui.formats.evalglass.store.layout import MANIFEST, MARKER, RECORD, SEALED_FILES


@dataclass(frozen=True)
class Seal:
    manifest_digest: str
    files: dict[str, str] | None
    """The digest of each sealed file, by name. None if the manifest is malformed."""
    marker: str | None
    """The digest in run.complete. None while a write is unfinished."""

    @property
    def is_whole(self) -> bool:
        """Whether the write was finished and the manifest has not changed since."""
        return self.marker == self.manifest_digest

    @property
    def identity(self) -> str | None:
        """The record's digest according to the manifest."""
        return (self.files or {}).get(RECORD)


def read_seal(folder: Path) -> Seal:
    """Reads the seal of a run folder. Raises InputError if the manifest or an existing marker cannot be read."""
    text = read_text(folder / MANIFEST, limits.CONFIG_BYTES)
    marker = read_text(folder / MARKER, limits.CONFIG_BYTES).strip() if stamp(folder / MARKER) else None
    try:
        files = {name: str(digest) for name, digest in json_codec.decode(text)["files"].items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        files = None
    return Seal(text_digest(text), files, marker)


def sealed_identity(folder: Path) -> str | None:
    """Returns the record's digest according to a run folder's seal, or None unless that seal is whole."""
    try:
        seal = read_seal(folder)
    except InputError:
        return None
    return seal.identity if seal.is_whole else None


def folder_stamp(record: Path) -> tuple[Stamp | None, ...]:
    """Returns the stamps of a run's sealed files. They differ before and after a read if the runner wrote meanwhile."""
    return (stamp(record), *(stamp(record.with_name(name)) for name in SEALED_FILES[1:]))
