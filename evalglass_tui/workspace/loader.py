"""Loads a run through its format, and applies the user's settings to it."""

from dataclasses import replace
from pathlib import Path

from evalglass_tui.errors import UserError
from evalglass_tui.model.ref import RunRef, Use, naming_committed_files
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import SettingsFile
from evalglass_tui.settings.file import find_settings, folder_of, read_settings
from evalglass_tui.stats.clusters import as_clustered
from evalglass_tui.workspace.catalog import Catalog


class Loader:
    """Loads runs for one job. A run that is looked at has its own settings, and earlier runs are held to the same."""

    def __init__(self, catalog: Catalog, named_settings: Path | None) -> None:
        self._catalog = catalog
        self.named_settings = named_settings

    def subject(self, ref: RunRef, use: Use = "subject") -> Run:
        """Reads a run under the settings that are found for it. Raises InputError if either is unreadable."""
        return self.under_todays_settings(self._catalog.format(ref.format).load(ref, use), use)

    def under_todays_settings(self, run: Run, use: Use = "subject") -> Run:
        """Returns a run under its settings as they are now, in place of any that it had."""
        path = find_settings(folder_of(run), self.named_settings)
        return self.under(run, read_settings(path) if path else None, use)

    def under(self, run: Run, settings: SettingsFile | None, use: Use) -> Run:
        """Returns a run under some settings, in place of any that it had."""
        as_read = run.as_read or run
        if settings is None or run.ref.features.holds_its_parent:
            return as_read
        from evalglass_tui.settings.applying import apply_settings

        format = self._catalog.format(run.ref.format)
        with_ids = format.without_varying(as_read, settings.review)
        applied = apply_settings(with_ids, settings, use, lambda run: format.examples(run, use))
        return replace(applied, as_read=as_read)

    def earlier(self, ref: RunRef, later: Run, use: Use) -> Run:
        """Reads a run that a later one is compared with. Raises UserError if the two are of different formats."""
        format = self._catalog.format(later.ref.format)
        if ref.format != later.ref.format:
            raise UserError(f"{ref.shown_path} is not {format.noun}, so the two cannot be compared.")
        with naming_committed_files(ref.committed):
            run = format.load(ref, use)
        run = self.under(format.as_parent_of(run, later), later.settings_file, use)
        return run if run.clustering else as_clustered(run, later.clustering)  # a baseline keeps no metadata
