"""A confusion matrix as a grid, as a list of its cells, and as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType

from evalglass_tui.number_text import NO_VALUE, share
from evalglass_tui.present.blocks import Adaptive, Piece
from evalglass_tui.present.layout import facts, section, spaced, stack
from evalglass_tui.present.listing import GAP, Col, Listing, widest
from evalglass_tui.present.metrics.repeats import rate_document, rate_words
from evalglass_tui.present.text import Part, line
from evalglass_tui.triage.confusion import OTHER, Cell, Confusion
from evalglass_tui.triage.repeats import Rate
from evalglass_tui.wording import plural

_CORNER = "expected ↓ got →"
_WIDEST_LABEL = 24


def _share(rate: Rate | None) -> str:
    return share(rate.value) if rate else NO_VALUE


@dataclass(frozen=True)
class Matrix(Adaptive):
    """The grid, with precision and recall. Its columns go by number where their labels do not fit."""

    confusion: Confusion
    marked: Cell | None = None

    def at_width(self, width: int) -> Piece:
        layouts = [self._listing(is_numbered, has_grid) for is_numbered, has_grid in ((False, True), (True, True))]
        fitting = next((one for one in layouts if one.least_width - GAP <= width), None)
        too_wide = line((f"The grid of {len(self.confusion.labels)} labels needs a wider screen.", "muted"))
        return fitting or stack(self._listing(is_numbered=False, has_grid=False), too_wide)

    def _listing(self, is_numbered: bool, has_grid: bool) -> Listing[int]:
        confusion = self.confusion
        labels = confusion.labels
        names = [f"{place:>2} {name}" for place, name in enumerate(labels, 1)] if is_numbered else labels
        titles = [*map(str, range(1, len(labels) + 1)), "?"] if is_numbered else confusion.columns
        places = range(len(confusion.columns) if has_grid else 0)

        def count(row: int, column: int) -> Part:
            size = int(confusion.counts[row, column])
            style = "muted" if not size else "strong" if row == column else "bad"
            is_marked = self.marked is not None and self.marked[:2] == (row, column)
            return line((f"{size:,}" if size else "·", style), style="reverse" if is_marked else "")

        def cells(row: int) -> list[Part]:
            rates = confusion.precision(row), confusion.recall(row)
            return [names[row], *(count(row, column) for column in places), *map(_share, rates)]

        def grid_column(place: int) -> Col:
            width = widest([titles[place], f"{confusion.counts[:, place].max():,}"], 1, _WIDEST_LABEL)
            return Col(titles[place], width, align="right")

        first = _CORNER if has_grid else "label"
        columns = [Col(first, widest(names, len(first), _WIDEST_LABEL)), *map(grid_column, places)]
        columns += [Col("precision", 9, align="right"), Col("recall", 6, align="right")]
        return Listing(columns, [("", range(len(labels)))], cells, is_grid=True)


def confusion_notes(confusion: Confusion) -> Iterator[str]:
    """Yields the sentences that say how the outputs were read, and what the matrix leaves out."""
    if confusion.caveat:
        yield f"The text may not be what was scored: {confusion.caveat.removesuffix('.')}."
    if confusion.field:
        yield f"The labels are the field {confusion.field}."
    if confusion.is_loose:
        yield "An output counts as the one label that it names."
    if OTHER in confusion.columns:
        yield "The column after the labels holds the outputs that are missing, or are not one of the labels."
    if len(confusion.tries.rows) > len(set(confusion.run.scores.example_key(confusion.tries.rows).tolist())):
        yield "Each repeat is counted."
    if confusion.left_out:
        yield f"Left out, for want of a reference or an output: {plural(confusion.left_out, 'score')}."
    scores = confusion.run.scores
    if unscored := int(scores.is_unscored[scores.rows_of(confusion.metric.name)].sum()):
        yield f"Left out, as unscored: {plural(unscored, 'item')}."
    if not confusion.is_the_metrics:
        yield f"This compares outputs with references, which is not how {confusion.metric.title} scores them."


def matrix_with_notes(confusion: Confusion, marked: Cell | None = None) -> Piece:
    notes = " ".join(confusion_notes(confusion))
    return stack(Matrix(confusion, marked), line((notes, "muted")) if notes else None)


def cells_listing(confusion: Confusion) -> Listing[Cell]:
    """Returns the cells that are not empty as a list, the mistakes first."""
    names = confusion.columns

    def cells(cell: Cell) -> list[Part]:
        of_reference = share(cell.size / int(confusion.counts[cell.reference].sum()))
        output = (names[cell.output], "" if cell.output == cell.reference else "bad")
        return [f"{cell.size:,}", line("  ", names[cell.reference]), output, (of_reference, "muted")]

    width = widest(names, 8, 60)
    columns = [
        Col("n", widest([f"{confusion.counts.max():,}"], 5), align="right"),
        Col("  expected", min(width, _WIDEST_LABEL) + 2, width + 2),
        Col("got", min(width, _WIDEST_LABEL), width),
        Col("of expected", 11, align="right"),
    ]
    sections = [
        ("Mistakes", [cell for cell in confusion.cells if cell.reference != cell.output]),
        ("Right", [cell for cell in confusion.cells if cell.reference == cell.output]),
    ]
    return Listing(columns, sections, cells, key=lambda cell: (names[cell.reference], names[cell.output]))


def cell_detail(confusion: Confusion, cell: Cell) -> Piece:
    rates = [(f"recall of {confusion.labels[cell.reference]}", confusion.recall(cell.reference))]
    if cell.output < len(confusion.labels):
        rates.append((f"precision of {confusion.labels[cell.output]}", confusion.precision(cell.output)))
    rows = ((name, f"{rate_words(rate)}, n = {rate.n:,}") for name, rate in rates if rate)
    return spaced(matrix_with_notes(confusion, cell), facts(rows))


def printed_confusion(confusion: Confusion) -> RenderableType:
    def in_full(rate: Rate | None) -> str:
        return rate_words(rate) if rate else NO_VALUE

    intervals = facts(
        (name, f"precision {in_full(confusion.precision(label))}, recall {in_full(confusion.recall(label))}")
        for label, name in enumerate(confusion.labels)
    )
    return spaced(
        section(confusion.metric.title, matrix_with_notes(confusion)), section("With 95% intervals", intervals)
    )


def confusion_document(confusion: Confusion) -> dict[str, Any]:
    """Returns a confusion matrix as JSON. Keys are a public interface: add, but never rename or remove."""
    names = [*confusion.labels, None]
    return {
        "metric": confusion.metric.name,
        "field": confusion.field or None,
        "labels": [
            {
                "label": name,
                "precision": rate_document(confusion.precision(label)),
                "recall": rate_document(confusion.recall(label)),
            }
            for label, name in enumerate(confusion.labels)
        ],
        "cells": [
            {
                "reference": names[cell.reference],
                "output": names[cell.output],
                "n": cell.size,
                "filter": confusion.filter_for(cell),
            }
            for cell in confusion.cells
        ],
        "notices": list(confusion_notes(confusion)),
    }
