"""Plain tables behind the format protocol. A file is one only if the user says so, since any data could be a table."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import NOTES_FILE, RECEIPT_ENDING, entries, is_scratch
from evalglass_tui.files.reading import opens_like_json
from evalglass_tui.formats.base import Search
from evalglass_tui.formats.logs.recognition import is_a_baseline, is_our_own_output
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.formats.tables.base import TableFormat
from evalglass_tui.model.checks import Notice
from evalglass_tui.model.columns import FLAG, GUESS, SETTINGS, ColumnChoice, Given
from evalglass_tui.model.ref import RunRef, Use
from evalglass_tui.model.settings import SettingsFile
from evalglass_tui.settings.file import find_settings, read_settings
from evalglass_tui.wording import one_line

if TYPE_CHECKING:
    from evalglass_tui.formats.tables.loading import TableRun
    from evalglass_tui.formats.tables.table import Table
    from evalglass_tui.review.concerns import ReviewFindings
    from evalglass_tui.review.diff import Diff

_JSON = (".json", ".jsonl", ".ndjson")
_VALUES_SHOWN = 5


class Tables(TableFormat):
    name = "table"
    noun = "a table"
    suffixes = (".csv", ".tsv", ".parquet", *_JSON)
    features = replace(TableFormat.features, has_columns=True)
    settle_seconds = 2.0

    def _settings(self, folder: Path) -> SettingsFile | None:
        path = find_settings(folder, self.lookup.settings)
        return read_settings(path) if path else None

    def choices(self, path: Path) -> tuple[Given, ...]:
        settings = self._settings(path.parent)
        in_settings = (Given(*column, SETTINGS) for column in (settings.table.columns if settings else ()))
        return (*in_settings, *(Given(*column, FLAG) for column in self.lookup.columns))

    def read_table(self, path: Path) -> "Table":
        from evalglass_tui.formats.tables.guessing import guess_table
        from evalglass_tui.formats.tables.reading import read_sheet

        return guess_table(read_sheet(path), self.choices(path))

    def find(self, search: Search) -> list[RunRef]:
        if not search.is_one_file or is_a_baseline(search.top):
            return super().find(search)
        path = search.top
        if not self._listed([path]):
            return [replace(ref, is_alone=True) for ref in self.logs_among([path], is_named=True)]
        beside = Search(path.parent, [file for file in entries(path.parent) if file.is_file()])
        return [ref for ref in super().find(beside) if ref.path == path]  # its series depends on its neighbours

    def own_files(self, files: Sequence[Path], is_named: bool) -> Iterator[tuple[Path, InputError | None]]:
        for path in files if is_named else self._listed(files):
            suffix = path.suffix.lower()
            if suffix in _JSON and self._is_other_json(path):
                continue
            fits_its_suffix = suffix in _JSON or (suffix in self.suffixes and not opens_like_json(path))
            if fits_its_suffix or not is_named or self.lookup.runner == self.name:
                yield path, None

    def _listed(self, files: Sequence[Path]) -> list[Path]:
        """Returns the files that the settings list as tables or, with --runner, that have a table's suffix."""
        listed: set[Path] = set()
        all_settings = set()
        for folder in {path.parent for path in files}:
            with suppress(InputError):  # loading any run says what is wrong with the settings
                if (settings := self._settings(folder)) and settings.table.files:
                    all_settings.add(settings)
        for settings in all_settings:
            from evalglass_tui.settings.named_files import files_named

            listed.update(files_named(settings, settings.table.files))
        if self.lookup.runner == self.name:
            listed.update(path for path in files if path.suffix.lower() in self.suffixes)
        return [path for path in files if path in listed and not _is_ours_or_scratch(path)]

    def _is_other_json(self, path: Path) -> bool:
        from evalglass_tui.formats.tables.reading import NoRows

        try:
            self.runs_in(path)
        except InputError as error:
            return isinstance(error, NoRows)
        return False

    def damage_of(self, path: Path) -> InputError | None:
        return None

    def load(self, ref: RunRef, use: Use) -> LogRun:
        if ref.role == "baseline":
            return super().load(ref, use)
        table = self.table_in(ref.path)
        # A parent may be from before a column was added.
        unmet = table.missing if use == "subject" or table.question else ()
        if flag := next((given for given in unmet if given.source == FLAG), None):
            raise InputError(ref.path, table.no_such_column(flag))
        run = super().load(ref, use)
        may_be_absent = ("error", "reason", "metadata", "ignore")
        lacking = [table.no_such_column(given) for given in unmet if given.role not in may_be_absent]
        return replace(
            run, notices=(*run.notices, *(Notice(words.rstrip("."), qualifies_scores=True) for words in lacking))
        )

    def columns(self, ref: RunRef) -> list[ColumnChoice]:
        table = self.table_in(ref.path)

        def choice(name: str, role: str) -> ColumnChoice:
            values = islice(filter(None, dict.fromkeys(table.sheet.texts(name))), _VALUES_SHOWN)
            source = table.given[name].source if name in table.given else GUESS
            return ColumnChoice(name, role, source, [one_line(value, 200) for value in values])

        return [choice(name, role) for name, role in table.roles.items()]

    def own_findings(self, candidate: LogRun, diff: "Diff | None") -> "ReviewFindings":
        from evalglass_tui.formats.tables.concerns import other_scales, unsure_output

        findings = super().own_findings(candidate, diff)
        if diff:
            findings.concerns += [*other_scales(diff), *unsure_output(cast("TableRun", candidate).table)]
        return findings

    def may_be_half_written(self, run: LogRun) -> bool:
        """Whether the file is of a kind that a script adds to row by row, and that never shows that it is whole."""
        return run.path.suffix.lower() not in (".json", ".parquet")

    def verify_again(self, run: LogRun) -> LogRun:
        """Returns the run as it is read now, if the settings give its columns other roles."""
        if self.table_in(run.path).roles == cast("TableRun", run).table.roles:
            return run
        return self.load(run.ref, "subject")


def _is_ours_or_scratch(path: Path) -> bool:
    is_ours = path.name == NOTES_FILE or path.name.endswith(RECEIPT_ENDING) or is_a_baseline(path)
    return is_ours or is_scratch(path.name) or path.name.startswith("~$") or is_our_own_output(path)


FORMAT = Tables
