"""promptfoo behind the format protocol."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import Stamp, cached_until_changed, stamp
from evalglass_tui.files.reading import CHANGED, file_digest
from evalglass_tui.formats.base import Search
from evalglass_tui.formats.logs.format import LogFormat
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.promptfoo.output import NAME, SIGNATURE, ColumnRef, Output, read_columns, read_output
from evalglass_tui.formats.promptfoo.series import linked, marks_of_tests, versions_of
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.settings import ReviewSettings


class _ReadFile(NamedTuple):
    """An output file as it was when it was read."""

    state: tuple[Path, Stamp | None]
    output: Output
    digest: str


class Promptfoo(LogFormat):
    name = NAME
    noun = "a promptfoo output"
    verdict_exit_codes = (0, 100)
    settle_seconds = 15.0
    signature = SIGNATURE

    _last_read: _ReadFile | None = None
    """The file that was read last. It is kept because a file's columns are usually loaded one after another."""

    def runs_in(self, path: Path) -> list[RunRef]:
        return _refs(path)

    def suite_marks(self, ref: RunRef) -> set[str]:
        return marks_of_tests(ref.path)

    def find(self, search: Search) -> list[RunRef]:
        """Returns the columns among some files. Those in the same folders get one series if they are versions."""
        refs = super().find(search)
        by_place = defaultdict(list)
        for ref in refs:
            by_place[ref.series_folders or ref.folder].append(ref)
        with_series = {ref.key: ref for neighbours in by_place.values() for ref in linked(neighbours)}
        return [with_series[ref.key] for ref in refs]

    def in_series_of(self, ref: RunRef, others: Sequence[RunRef]) -> list[RunRef]:
        """Returns the columns that are versions of one, wherever they lie. The rest of its file helps to tell."""
        own_file = [ref]
        with suppress(InputError):
            own_file = _refs(ref.path) if isinstance(ref, ColumnRef) else own_file
        return versions_of(ref, own_file, others)

    def without_varying(self, run: LogRun, review: ReviewSettings) -> LogRun:
        keys = {key for kept in run.digests.values() for key, _ in kept.metadata} if review.varying else set()
        names = {key.split(".")[1] for key in keys if key.startswith("vars.")}
        varying = frozenset(name for name in names if review.is_varying(f"vars.{name}"))
        if not varying or run.ref.role == "baseline":
            return run
        return replace(self.read(run.ref, varying), ref=run.ref, read_runs_beside=run.read_runs_beside)

    def read(self, ref: RunRef, varying: frozenset[str] = frozenset()) -> LogRun:
        from evalglass_tui.formats.promptfoo.loading import open_column

        state = (ref.path, stamp(ref.path))
        last = self._last_read
        if last is None or last.state != state:
            last = _ReadFile(state, read_output(ref.path), file_digest(ref.path))
            self._last_read = last
        output = last.output.with_varying(varying) if varying else last.output
        for column_ref, column in zip(output.refs(), output.columns, strict=True):
            if column_ref.part == ref.part:
                return open_column(output, column, column_ref, last.digest)
        raise InputError(ref.path, f"{CHANGED}, and now has other columns")

    def may_be_half_written(self, run: LogRun) -> bool:
        """Whether the run is JSON Lines, which grows by a row for each answer and never shows that it is whole."""
        return run.path.suffix == ".jsonl"


@cached_until_changed
def _refs(path: Path) -> list[RunRef]:
    return read_columns(path).refs()


FORMAT = Promptfoo
