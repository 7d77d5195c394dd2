"""The reports of pydantic-evals, as `EvaluationReportAdapter.dump_json` writes them."""

from pathlib import Path
from typing import TYPE_CHECKING

from evalglass_tui.formats.logs.fields import Json, mappings
from evalglass_tui.formats.logs.recognition import Signature
from evalglass_tui.formats.tables.base import TableFormat

if TYPE_CHECKING:
    from evalglass_tui.formats.tables.table import Table


def _is_a_report(document: Json) -> bool:
    """Whether a document is a report. A dataset has a name and cases too, but those have no results."""
    has_results = any("assertions" in case and "task_duration" in case for case in mappings(document.get("cases")))
    has_failures = any("error_stacktrace" in case for case in mappings(document.get("failures")))
    return type(document.get("cases")) is list and (has_results or has_failures)


class PydanticEvals(TableFormat):
    name = "pydantic-evals"
    noun = "a pydantic-evals report"
    signature = Signature(
        top_keys=frozenset(("name", "cases", "analyses")),
        marks=(b'"task_duration"', b'"error_stacktrace"'),
        fits=_is_a_report,
    )

    def read_table(self, path: Path) -> "Table":
        from evalglass_tui.formats.tables.pydantic_evals_cases import read_report

        return read_report(path)


FORMAT = PydanticEvals
