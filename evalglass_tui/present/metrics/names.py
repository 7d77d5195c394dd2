"""A metric goes by one name everywhere. Where it also has a label, both are shown."""

from collections.abc import Iterable
from itertools import islice

from rich.cells import cell_len
from rich.text import Text

from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.listing import Col, widest
from evalglass_tui.present.text import line

_MEASURED = 200
_SHORTEST_LABEL = 10
_WIDEST = 60


def titled(metric: Metric, style: str = "", width: int | None = None) -> Text:
    """Where `width` is too little for both, the label is cut short or left out, since the name is what people type."""
    label = line((metric.label, style))
    name = f" ({metric.name})"
    room = label.cell_len if width is None else width - cell_len(name)
    if metric.title == metric.name or room < min(label.cell_len, _SHORTEST_LABEL):
        return line((metric.name, style))
    label.truncate(room, overflow="ellipsis")
    return line(label, (name, "muted"))


def metric_name(run: RunSummary, name: str, width: int | None = None) -> Text:
    return titled(run.metrics[name], width=width) if name in run.metrics else line(name)


def name_column(metrics: Iterable[Metric], narrow: int, indent: int = 0) -> Col:
    """`narrow` is the most that it insists on."""
    some = list(islice(metrics, _MEASURED))
    names, titles = (widest((getattr(metric, kind) for metric in some), 6, _WIDEST) for kind in ("name", "title"))
    least = widest((titled(metric, width=narrow) for metric in some), 6, narrow)
    return Col(" " * indent + "metric", indent + least, indent + names, preferred=indent + titles)
