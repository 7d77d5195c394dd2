"""Every check and its result and, for a run, the fingerprints and the project's settings."""

from evalglass_tui.model.report import Run
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.present.layout import Piece
from evalglass_tui.present.listing import Listing
from evalglass_tui.present.runs.checks import CheckRow, checks_listing, entry_detail, run_checks_listing
from evalglass_tui.ui.panes.base import Pane


class ChecksPane(Pane[Run | Trial]):
    TITLE = "Checks"

    def listing(self, data: Run | Trial) -> Listing[CheckRow]:
        return checks_listing(data.checks, ()) if isinstance(data, Trial) else run_checks_listing(data)

    def detail(self, data: Run | Trial, item: CheckRow) -> Piece:
        return entry_detail(item)
