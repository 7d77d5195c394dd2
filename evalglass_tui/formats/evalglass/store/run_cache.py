"""A short memory of files that several runs' checks share."""

from pathlib import Path

from evalglass_tui import progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import Stamp, stamp
from evalglass_tui.formats.evalglass.schema.record import Record
from evalglass_tui.formats.evalglass.schema.scorecard import Scorecard
from evalglass_tui.formats.evalglass.store.history import read_scorecard, series
from evalglass_tui.formats.evalglass.store.projects import Projects
from evalglass_tui.formats.evalglass.store.record import read_record
from evalglass_tui.model.ref import RunRef

_RECORDS_KEPT = 2


class RunCache:
    """Verifying a project's history asks for the same parent and listing again and again. Use one per job."""

    def __init__(self, config: Path | None = None) -> None:
        self.projects = Projects(config)
        self._records: dict[tuple[Path, Stamp | None], Record] = {}
        self._series: dict[Path, list[RunRef]] = {}
        self._scorecards: dict[Path, Scorecard | None] = {}

    def record(self, path: Path) -> Record:
        key = path, stamp(path)
        record = self._records.pop(key, None) or read_record(path)
        self._records = dict([*self._records.items(), (key, record)][-_RECORDS_KEPT:])
        return record

    def record_if_readable(self, path: Path) -> Record | None:
        try:
            return self.record(path)
        except InputError:
            return None

    def series(self, reports: Path) -> list[RunRef]:
        if reports not in self._series:
            self._series[reports] = series(reports)
        return self._series[reports]

    def copies(self, reports: Path | None, run_id: str) -> list[RunRef]:
        """The history of one run id, oldest first. A copy that does not say which id it has counts too."""
        return [copy for copy in self.series(reports) if copy.name in ("", run_id)] if reports else []

    def scorecard(self, path: Path) -> Scorecard | None:
        if path not in self._scorecards:
            progress.report("looking for the parent")
            self._scorecards[path] = read_scorecard(path)
        return self._scorecards[path]
