"""DeepEval's test runs: the files in `.deepeval`, and those in its results folder."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from evalglass_tui.formats.base import Search
from evalglass_tui.formats.logs.fields import Json, mapping
from evalglass_tui.formats.logs.recognition import Signature
from evalglass_tui.formats.tables.base import TableFormat
from evalglass_tui.model.ref import RunRef

if TYPE_CHECKING:
    from evalglass_tui.formats.tables.table import Table


def _is_a_test_run(document: Json) -> bool:
    run = mapping(document, "testRunData") or document
    return type(run.get("testCases")) is list and ("metricsScores" in run or "conversationalTestCases" in run)


class DeepEval(TableFormat):
    name = "deepeval"
    noun = "a DeepEval test run"
    verdict_exit_codes = (0, 1)
    signature = Signature(
        top_keys=frozenset(("testRunData", "testFile", "testCases", "conversationalTestCases")),
        marks=(b'"testCases"',),
        fits=_is_a_test_run,
    )

    def find(self, search: Search) -> list[RunRef]:
        """Returns each test run once. DeepEval writes it up to three times, and keeps a scratch file while it runs."""
        files = [path for path in search.files if search.is_one_file or not path.name.startswith(".temp")]
        refs = super().find(replace(search, files=files))
        lasting_last = sorted(refs, key=lambda ref: not ref.path.name.startswith("."))
        kept = {ref.origin or ref.key: ref for ref in lasting_last}
        return [ref for ref in refs if kept[ref.origin or ref.key] is ref]

    def read_table(self, path: Path) -> "Table":
        from evalglass_tui.formats.tables.deepeval_cases import read_test_run

        return read_test_run(path)


FORMAT = DeepEval
