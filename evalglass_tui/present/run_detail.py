"""The run or trial under the cursor of a list."""

from evalglass_tui.model.glance import RunSummary
from evalglass_tui.model.location import RunRef
from evalglass_tui.ontave.verify import TrialSummary
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.layout import Piece, bullet, spaced, stack
from evalglass_tui.present.metrics import metrics_listing
from evalglass_tui.present.text import line
from evalglass_tui.present.trials.summary import why
from evalglass_tui.present.trials.tasks import tasks_listing

_DOUBTS_SHOWN = 3


def _doubts(seen: RunSummary) -> Piece:
    lines = [
        bullet(glyph(c.status), f"{c.metric}: " if c.metric else "", c.message) for c in seen.doubts[:_DOUBTS_SHOWN]
    ]
    return stack(*lines) if lines else None


def run_detail(ref: RunRef, seen: RunSummary | None) -> Piece:
    path = line((str(ref.shown_path), "muted"))
    if seen is None:
        return path
    if isinstance(seen, TrialSummary) and seen.trial:
        return spaced(stack(why(seen.trial), tasks_listing(seen.trial)), _doubts(seen), path)
    metrics = metrics_listing(seen.metrics.values(), seen.status != "contradicted") if seen.metrics else None
    return spaced(metrics, _doubts(seen), path)
