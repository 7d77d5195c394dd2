"""How metrics are named on screen. Each goes by one name everywhere, and where it also has a label, both are shown."""

from collections.abc import Iterable
from itertools import islice

from rich.cells import cell_len
from rich.text import Text

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.listing import Col, widest
from evalglass_tui.present.text import line

_METRICS_MEASURED = 200
"""How many metrics are measured to size the column of names."""
_SHORTEST_LABEL = 10
_WIDEST = 60


def label_and_name(metric: Metric, style: str = "", width: int | None = None) -> Text:
    """Returns a metric's label and name, as in "Exact match (exact)".

    Where `width` is too little for both, the label is cut short or left out, since the name is what people type.
    """
    label = line((metric.label, style))
    name = f" ({metric.name})"
    room = label.cell_len if width is None else width - cell_len(name)
    if metric.title == metric.name or room < min(label.cell_len, _SHORTEST_LABEL):
        return line((metric.name, style))
    label.truncate(room, overflow="ellipsis")
    return line(label, (name, "muted"))


def metric_name(run: RunSummary, name: str, width: int | None = None) -> Text:
    """Returns the label and name of a run's metric, or only the name if the run has no such metric."""
    return label_and_name(run.metrics[name], width=width) if name in run.metrics else line(name)


def name_column(metrics: Iterable[Metric], narrow: int, indent: int = 0) -> Col:
    """Returns a column that is sized for some metrics' names. `narrow` is the most width that it insists on."""
    sample = list(islice(metrics, _METRICS_MEASURED))
    name_width = widest((metric.name for metric in sample), 6, _WIDEST)
    title_width = widest((metric.title for metric in sample), 6, _WIDEST)
    least = widest((label_and_name(metric, width=narrow) for metric in sample), 6, narrow)
    return Col(" " * indent + "metric", indent + least, indent + name_width, preferred=indent + title_width)
