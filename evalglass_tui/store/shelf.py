"""A short memory of files that several runs' checks share."""

from pathlib import Path

from evalglass_tui.errors import InputError
from evalglass_tui.model.location import Location
from evalglass_tui.model.run import Run
from evalglass_tui.model.scorecard import Scorecard
from evalglass_tui.store.files import Stamp, stamp
from evalglass_tui.store.history import read_scorecard, series
from evalglass_tui.store.projects import Projects
from evalglass_tui.store.record import read_run

_RUNS_KEPT = 2


class Shelf:
    """Verifying a project's history asks for the same parent and listing again and again. Use one per job."""

    def __init__(self, config: Path | None = None) -> None:
        self.projects = Projects(config)
        self._runs: dict[tuple[Path, Stamp | None], Run] = {}
        self._series: dict[Path, list[Location]] = {}
        self._scorecards: dict[Path, Scorecard | None] = {}

    def run(self, path: Path) -> Run:
        key = path, stamp(path)
        run = self._runs.pop(key, None) or read_run(path)
        self._runs = dict([*self._runs.items(), (key, run)][-_RUNS_KEPT:])
        return run

    def run_if_readable(self, path: Path) -> Run | None:
        try:
            return self.run(path)
        except InputError:
            return None

    def series(self, reports: Path) -> list[Location]:
        if reports not in self._series:
            self._series[reports] = series(reports)
        return self._series[reports]

    def scorecard(self, record: Path) -> Scorecard | None:
        if record not in self._scorecards:
            self._scorecards[record] = read_scorecard(record)
        return self._scorecards[record]
