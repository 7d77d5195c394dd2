"""What EvalGlass demands of a baseline. It writes whatever an evaluator returns, but reads a baseline strictly."""

import numpy as np

from evalglass_tui.model.run import Record


def why_not_loadable(record: Record) -> str:
    """Empty if EvalGlass could load the record as its baseline. With one that it cannot, every later run exits 2."""
    scores = record.scores
    for field, column in (("metric", scores.metric), ("evaluator_version", scores.version)):
        is_unfit = column.where([not (isinstance(value, str) and value) for value in column.values])
        if is_unfit.any():
            row = int(np.argmax(is_unfit))
            return (
                f"EvalGlass could not load it as a baseline, since {field} must be text that is not empty, and "
                f"scores[{row}] ({scores.metric[row]}) has {scores.score(row).get(field)!r:.40}. "
                "Mend the evaluator and run it again"
            )
    return ""
