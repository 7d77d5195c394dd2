"""From an id and a metric, as a user types them, to the items that they mean."""

from collections.abc import Sequence

from evalglass_tui.errors import UserError
from evalglass_tui.notes.edits import Target
from evalglass_tui.notes.notebook import Notebook
from evalglass_tui.notes.verdicts import can_be_labelled
from evalglass_tui.wording import suggestion


class NamedItems:
    """A name is an example's id or, for one of several repeats, its unit id."""

    def __init__(self, notebook: Notebook, names: Sequence[str]) -> None:
        self._notebook, scores = notebook, notebook.run.scores
        self._rows = scores.example_rows_with(scores.unit, names) | scores.example_rows_with(scores.example, names)
        notebook.subjects.of([row for rows in self._rows.values() for row in rows])  # in one pass over the files

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def target(self, name: str, metric: str | None, needs_metric: bool, unit: str = "") -> Target:
        """With `needs_metric`, an only one is taken. `unit` picks one of the example's repeats, if it has any."""
        run, scores = self._notebook.run, self._notebook.run.scores
        if name not in self._rows:
            advice = suggestion(name, filter(None, scores.example.values), 0.6)
            raise UserError(f"This run has no example {name}.{advice}")
        rows = [row for row in self._rows[name] if scores.unit[row] == unit] or self._rows[name]
        if metric is None and needs_metric:
            own = dict.fromkeys(scores.metric[row] for row in rows)
            choices = [one for one in own if one in run.metrics and can_be_labelled(run, run.metrics[one])] or [*own]
            if len(choices) > 1:
                raise UserError(f"A label is of one metric. Name one with --metric: {', '.join(choices)}")
            metric = choices[0]
        if not (rows := [row for row in rows if metric in (None, scores.metric[row])]):
            raise UserError(f"{name} has no score in {metric}.")
        return Target(self._notebook, rows, metric)
