"""The examples on which the runs of a comparison disagree, with their outputs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import cast

from rich.text import Text

from evalglass_tui.model.examples import Example
from evalglass_tui.number_text import NO_VALUE, number
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.comparison.cautions import letter
from evalglass_tui.present.layout import SideBySide, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, SlowCell
from evalglass_tui.present.metrics.names import titled
from evalglass_tui.present.reviews.movers import score_side
from evalglass_tui.present.scores.attempts import steps_detail
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.present.scores.detail import input_section, reference_section, source_row
from evalglass_tui.present.scores.fields import is_one_line
from evalglass_tui.present.scores.invisible import is_same
from evalglass_tui.present.scores.table import GISTS_KEPT, IdColumn, gist, marked_value, value_width
from evalglass_tui.present.text import joined, line
from evalglass_tui.review.comparison import Comparison, MetricComparison
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.triage.items import Items

_THREE_ACROSS, _TWO_ACROSS = 22, 36
"""The least width of an output. At 80 columns, four read better as two and two."""


@dataclass(frozen=True, eq=False)
class Disagreements:
    comparison: Comparison
    compared: MetricComparison
    sides: Sequence[Items]
    """Of each run."""

    def rows_of(self, example: int) -> dict[int, int]:
        """The score that stands for an example, in each run that has one."""
        return {run: row for run, side in self.compared.sides.items() if (row := int(side.row[example])) != ABSENT}

    def value(self, example: int, run: int) -> Text:
        if (row := self.rows_of(example).get(run)) is None:
            return line((NO_VALUE, "muted"))
        return marked_value(self.sides[run], row, self.mean(example, run))

    def mean(self, example: int, run: int) -> Text | None:
        """For an example with repeats."""
        side = self.compared.sides[run]
        return line(number(float(side.value[example]))) if side.counting[example] > 1 else None


def disagreements_listing(found: Disagreements, most: int | None = None) -> Listing[int]:
    sides = found.sides
    runs = list(found.compared.sides)
    gist_of = lru_cache(GISTS_KEPT)(gist)
    ids = IdColumn(sides[runs[0]].scores)

    def cells(example: int) -> list[Cell]:
        rows = found.rows_of(example)
        run = max(rows, key=lambda run: len(sides[run].examples) > 0)
        values = (found.value(example, run) for run in runs)
        return [
            ids.cell(" ", found.compared.ids[example]),
            *values,
            SlowCell(partial(gist_of, sides[run], rows[run], False)),
        ]

    columns = [
        ids.column,
        *(Col(letter(run), value_width(sides[run].scores) + 2, align="right") for run in runs),
        Col("input", 10, 300, drop=1),
    ]
    empty = (
        "It has no item scores." if found.compared.metric.is_run_level else "The runs agree on each example they share."
    )
    return Listing(columns, [("", cast(Sequence[int], found.compared.disagreements[:most]))], cells, empty, key=int)


def disagreement_detail(found: Disagreements, example: int) -> Piece:
    rows = found.rows_of(example)
    texts = {run: source_row(found.sides[run], row) for run, row in rows.items()}
    known = [one for one, _ in texts.values() if one]
    shared = max(known, key=lambda one: one.has_results, default=None)

    def column(run: int) -> Piece:
        own, remarks = texts[run]
        title = line(letter(run), " ", found.comparison.runs[run].run_id) if has_names else line(letter(run))
        body = stack(_own_text(own, shared) if own and shared else None, remarks)
        return score_side(title.plain, found.sides[run], rows[run], found.mean(example, run), own, body)

    has_names = len({run.run_id for run in found.comparison.runs}) > 1
    title = joined("  ", (found.compared.ids[example], "strong"), titled(found.compared.metric))
    outputs = SideBySide(list(map(column, rows)), _THREE_ACROSS if len(rows) == 3 else _TWO_ACROSS)
    if shared is None or shared.stepwise:
        return spaced(title, outputs)
    reference = reference_section(shared)
    above, below = (reference, None) if is_one_line(shared.reference) else (None, reference)
    return spaced(stack(title, input_section(shared), above), outputs, below)


def _own_text(own: Example, shared: Example) -> Piece:
    """Its output, and its input or reference where that is not the one that is shown for all."""
    if own.stepwise:
        return steps_detail(own)
    edited = (
        section((f"Its own {field}", "muted"), readable(getattr(own, field)))
        for field in ("input", "reference")
        if not (shared.stepwise or is_same(getattr(own, field), getattr(shared, field)))
    )
    output = line((own.why_no_output, "muted")) if own.output is None else readable(own.output)
    return spaced(None if len(own.attempts) > 1 else output, *edited)
