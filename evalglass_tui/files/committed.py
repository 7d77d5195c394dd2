"""The files of a repository as they are at one revision, copied out so that they can be read like any others."""

import os
import shutil
import tempfile
import weakref
from pathlib import Path

from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.git import Repository
from evalglass_tui.files.paths import exists, is_inside, real, repository_of, short_path
from evalglass_tui.files.writing import cannot_write, make_folder


class CommittedFiles:
    """The files at one revision. Their copies are removed once nothing refers to this object."""

    def __init__(self, folder: Path, revision: str) -> None:
        """Finds a revision in the repository that holds a folder. Raises UserError if there is none."""
        self.revision = revision
        self._repository = Repository(repository_of(real(folder)))
        if not exists(self._repository.top / ".git"):
            raise UserError(f"--base needs a git repository, and none holds {folder}.")
        commit = self._repository.commit_at(revision)
        if commit is None:
            raise UserError(f"--base {revision}: this clone has no such revision. In CI, it has to be fetched first.")
        self._commit = commit.sha
        self._copies = Path(tempfile.mkdtemp(prefix="evalglass-tui-"))
        make_folder(self._copies / ".git")  # so that the copies are seen to lie in a repository, as the files do
        self._copied: set[Path] = set()
        weakref.finalize(self, shutil.rmtree, self._copies, ignore_errors=True)

    def place_of(self, path: Path) -> str:
        """Returns a path as every clone of the repository would name it."""
        return Path(os.path.relpath(real(path), self._repository.top)).as_posix()

    def copy_of(self, path: Path) -> Path:
        """Returns a temporary copy of a file, or of a folder's files. It does not exist if the revision has none."""
        if not is_inside(path, self._repository.top):
            return self._copies / ".git" / "none"  # no revision has a file there
        copy = self._copies / real(path).relative_to(self._repository.top)
        if self._copied.isdisjoint((path, path.parent)):
            files = self._repository.files_at(self._commit, path)
            if files is None:
                raise UserError(f"{self.name_of(path)} cannot be read. The clone may be partial or damaged.")
            for file, content in files.items():
                _write_copy(copy / file.relative_to(path), content)
            self._copied.add(path)
        return copy

    def name_of(self, path: Path) -> str:
        return f"{short_path(path)} at {self.revision}"

    def reworded(self, error: InputError) -> InputError:
        """Returns an error about a copy as one about the committed file."""
        if not error.path.is_relative_to(self._copies):
            return error
        original = self._repository.top / error.path.relative_to(self._copies)
        return InputError(Path(self.name_of(original)), error.cause, error.place)


def _write_copy(path: Path, content: bytes) -> None:
    make_folder(path.parent)
    try:
        path.write_bytes(content)
    except OSError as error:
        raise cannot_write(path, error) from None
