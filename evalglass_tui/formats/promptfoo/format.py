"""promptfoo behind the format protocol."""

from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import Stamp, stamp, until_changed
from evalglass_tui.files.reading import CHANGED, file_digest
from evalglass_tui.formats.logs.format import LogFormat
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.promptfoo.output import NAME, SIGNATURE, Output, read_columns, read_output
from evalglass_tui.model.ref import RunRef


class Promptfoo(LogFormat):
    name = NAME
    noun = "a promptfoo output"
    verdict_exit_codes = (0, 100)
    settle_seconds = 15.0
    signature = SIGNATURE

    _last_read: tuple[tuple[Path, Stamp | None], Output, str] | None = None
    """The columns of a file are usually loaded one after another."""

    def runs_in(self, path: Path) -> list[RunRef]:
        return _refs(path)

    def read(self, ref: RunRef) -> LogRun:
        from evalglass_tui.formats.promptfoo.loading import open_column

        state = (ref.path, stamp(ref.path))
        last = self._last_read
        if last is None or last[0] != state:
            last = self._last_read = state, read_output(ref.path), file_digest(ref.path)
        _, output, identity = last
        for own, column in zip(output.refs(), output.columns, strict=True):
            if own.part == ref.part:
                return open_column(output, column, own, identity)
        raise InputError(ref.path, f"{CHANGED}, and now has other columns")

    def may_be_half_written(self, run: LogRun) -> bool:
        """JSON Lines grows by a row for each answer, and nothing in it shows that it is whole."""
        return run.path.suffix == ".jsonl"


@until_changed
def _refs(path: Path) -> list[RunRef]:
    return read_columns(path).refs()


FORMAT = Promptfoo
