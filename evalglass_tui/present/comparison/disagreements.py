"""The examples on which the runs of a comparison disagree, with their outputs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from rich.text import Text

from evalglass_tui.model.examples import Example
from evalglass_tui.number_text import NO_VALUE, number
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.comparison.cautions import letter
from evalglass_tui.present.layout import SideBySide, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing
from evalglass_tui.present.metrics.names import label_and_name
from evalglass_tui.present.reviews.movers import score_side
from evalglass_tui.present.scores.attempts import steps_detail
from evalglass_tui.present.scores.conversation import readable
from evalglass_tui.present.scores.detail import example_with_remarks, input_section, reference_section
from evalglass_tui.present.scores.fields import is_one_line
from evalglass_tui.present.scores.invisible import is_same
from evalglass_tui.present.scores.table import IdColumn, gist_cells, marked_value, value_width
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.review.comparison import Comparison, MetricComparison
from evalglass_tui.stats.pairing import ABSENT
from evalglass_tui.triage.items import Items

# The least width of an output, for three runs and for any other number. At 80 columns, four read better as two and two.
_THREE_ACROSS = 22
_TWO_ACROSS = 36


@dataclass(frozen=True, eq=False)
class Disagreements:
    """One metric of a comparison, with the runs' items, from which the examples that differ are shown."""

    comparison: Comparison
    compared: MetricComparison
    sides: Sequence[Items]
    """The items of each run, in the comparison's order."""

    def rows_of(self, example: int) -> dict[int, int]:
        """Returns the row of the score that stands for an example, by the position of each run that has one."""
        return {run: row for run, side in self.compared.sides.items() if (row := int(side.row[example])) != ABSENT}

    def value(self, example: int, run: int) -> Text:
        if (row := self.rows_of(example).get(run)) is None:
            return line((NO_VALUE, "muted"))
        return marked_value(self.sides[run], row, self.mean(example, run))

    def mean(self, example: int, run: int) -> Text | None:
        """Returns the mean of an example's repeats in a run, or None unless several of them count."""
        side = self.compared.sides[run]
        return line(number(float(side.value[example]))) if side.counting[example] > 1 else None


def disagreements_listing(disagreements: Disagreements, most: int | None = None) -> Listing[int]:
    """Returns the table of the examples on which the runs disagree, or of the first `most` of them."""
    sides = disagreements.sides
    compared = disagreements.compared
    runs = list(compared.sides)
    gist_cell = gist_cells()
    ids = IdColumn(sides[runs[0]].scores)

    def cells(example: int) -> list[Cell]:
        rows = disagreements.rows_of(example)
        run_with_text = max(rows, key=lambda run: len(sides[run].examples) > 0)
        values = (disagreements.value(example, run) for run in runs)
        return [
            ids.cell(" ", compared.ids[example]),
            *values,
            gist_cell(sides[run_with_text], rows[run_with_text], False),
        ]

    columns = [
        ids.column,
        *(Col(letter(run), value_width(sides[run].scores) + 2, align="right") for run in runs),
        Col("input", 10, 300, drop_order=1),
    ]
    empty = "It has no item scores." if compared.metric.is_run_level else "The runs agree on each example they share."
    examples = cast(Sequence[int], compared.disagreements[:most])
    return Listing(columns, [("", examples)], cells, empty, key=int)


def disagreement_detail(disagreements: Disagreements, example: int) -> Piece:
    """Returns an example's input and reference, with each run's output and score side by side."""
    rows = disagreements.rows_of(example)
    sources = {run: example_with_remarks(disagreements.sides[run], row) for run, row in rows.items()}
    known = [source for source, _ in sources.values() if source]
    shared = max(known, key=lambda source: source.has_results, default=None)
    has_names = len({run.run_id for run in disagreements.comparison.runs}) > 1

    def column(run: int) -> Piece:
        run_example, remarks = sources[run]
        title = line(letter(run), " ", disagreements.comparison.runs[run].run_id) if has_names else line(letter(run))
        body = stack(_run_text(run_example, shared) if run_example and shared else None, remarks)
        return score_side(
            title.plain, disagreements.sides[run], rows[run], disagreements.mean(example, run), run_example, body
        )

    title = join_parts(
        "  ", (disagreements.compared.ids[example], "strong"), label_and_name(disagreements.compared.metric)
    )
    outputs = SideBySide(list(map(column, rows)), _THREE_ACROSS if len(rows) == 3 else _TWO_ACROSS)
    if shared is None or shared.stepwise:
        return spaced(title, outputs)
    reference = reference_section(shared)
    above, below = (reference, None) if is_one_line(shared.reference) else (None, reference)
    return spaced(stack(title, input_section(shared), above), outputs, below)


def _run_text(example: Example, shared: Example) -> Piece:
    """Returns one run's output, with its input or reference where that differs from the one shown for all runs."""
    if example.stepwise:
        return steps_detail(example)
    edited = (
        section((f"Its own {field}", "muted"), readable(getattr(example, field)))
        for field in ("input", "reference")
        if not (shared.stepwise or is_same(getattr(example, field), getattr(shared, field)))
    )
    output = line((example.why_no_output, "muted")) if example.output is None else readable(example.output)
    return spaced(None if len(example.attempts) > 1 else output, *edited)
