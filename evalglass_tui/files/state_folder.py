"""A project's .evalglass-tui folder: private, git-ignored, and never a way out of the project."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalglass_tui import limits
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import exists, is_inside, our_folder
from evalglass_tui.files.reading import M, open_bytes, validate
from evalglass_tui.files.writing import PRIVATE, make_folder, write_whole

DIGEST = r"^[0-9a-f]{64}$"


def validate_versioned(model: type[M], data: Any, formats: Sequence[str], path: Path) -> M:
    """Validates the data of one of our files, after checking that its "format" is one that this release reads."""
    stored_format = data.get("format") if isinstance(data, dict) else None
    if stored_format not in formats:
        raise InputError(path, f"its format is {stored_format!r:.60}, and this release reads {' and '.join(formats)}")
    return validate(model, data, path)


@dataclass(frozen=True)
class StateFolder:
    root: Path
    """The project's folder."""

    def path(self, name: str) -> Path:
        """Returns the path of a file in the folder. Raises UserError if a link takes it outside the project."""
        path = our_folder(self.root) / name
        if not is_inside(path, self.root):
            raise UserError(f"{path} is a link that leads outside the project, so it is not used")
        return path

    def write(self, name: str, content: bytes) -> None:
        write_whole(self._prepare_path(name), [content], PRIVATE)

    def _prepare_path(self, name: str) -> Path:
        """Returns the path of a file, after making its folder and the .gitignore if they are missing."""
        ignore = self.path(".gitignore")
        path = self.path(name)
        for folder in (ignore.parent, path.parent):
            make_folder(folder, 0o700)
        if not exists(ignore):
            write_whole(ignore, [b"*\n"], PRIVATE)
        return path

    def keep(self, content: bytes) -> str:
        """Stores content once, compressed, and returns the digest that it is stored under."""
        digest = hashlib.sha256(content).hexdigest()
        if not exists(self.path(f"objects/{digest}.gz")):
            self.write(f"objects/{digest}.gz", gzip.compress(content, 3, mtime=0))
        return digest

    def fetch(self, digest: str) -> bytes:
        """Returns the content that `keep` stored under a digest. Raises InputError if it is missing or damaged."""
        path = self.path(f"objects/{digest}.gz")
        with open_bytes(path, limits.SOURCE_BYTES) as file:
            try:
                content = zlib.decompressobj(wbits=31).decompress(file.read(), limits.SAVED_BYTES)
            except zlib.error:
                content = None
        if content is None or hashlib.sha256(content).hexdigest() != digest:
            raise InputError(path, "the saved copy is damaged")
        return content

    def digests_in(self, folder: str) -> dict[str, Path]:
        """Returns the files in a subfolder that are named after a digest, by that digest."""
        top = self.path(folder)
        if not top.is_dir():
            return {}
        return {path.stem: path for path in top.iterdir() if re.match(DIGEST, path.stem)}
