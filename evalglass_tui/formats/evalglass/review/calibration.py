"""A draft of a metric's calibration file. Approving it is left to a person."""

from pathlib import Path

from evalglass_tui.files.writing import write_new
from evalglass_tui.present.numbers import short_path
from evalglass_tui.present.text import to_readable_json


def draft_calibration(path: Path, rationale: str) -> str:
    """Returns what the user has to know about the file."""
    draft = {"calibration": {"status": "uncalibrated", "approver": "", "rationale": rationale, "variance_runs": 1}}
    write_new(path, f"{to_readable_json(draft, indent=2)}\n".encode())
    return (
        f"Wrote {short_path(path)}, with the status uncalibrated. EvalGlass refuses the file until a person has filled "
        "in the approver. After that, name it under the metric's calibration key. It approves no threshold, so the "
        "metric cannot gate until that person adds one. The status calibrated needs variance_runs of 2 or more."
    )
