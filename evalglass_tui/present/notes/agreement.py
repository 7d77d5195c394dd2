"""An evaluator's agreement with the labels: as a page, for the explorer and the command, and as JSON."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rich.text import Text

from evalglass_tui.model.measurement import Measurement
from evalglass_tui.notes.agreement import Agreement, Cut
from evalglass_tui.number_text import NO_VALUE, number, setting
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import and_more, section
from evalglass_tui.present.listing import COLUMN_TITLES, Cell, Col, Heading, Listing, SlowCell, Wrapped
from evalglass_tui.present.notes.items import label_cell
from evalglass_tui.present.notes.sentences import corrected_words, headline, kappa_words, rate_words, remarks_on
from evalglass_tui.present.scores.fields import reasoning
from evalglass_tui.present.scores.table import IdColumn, gist, marked_value, value_width
from evalglass_tui.present.text import Part, line
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import literal
from evalglass_tui.wording import one_line

_CUTS_SHOWN = 12
_DISPUTED_SHOWN = 20
_FIRST_COLUMN_WIDTH = len("true positive rate")
_COLUMNS = [Col("Confusion matrix", _FIRST_COLUMN_WIDTH), Col("labelled pass", 16), Col("labelled fail", 16)]


class Row(NamedTuple):
    """A row of the agreement page."""

    key: Hashable
    cells: Sequence[Cell]
    terms: str = "is:disputed"
    """The filter for the items behind it, without the metric."""


def filter_for(agreement: Agreement, row: Row) -> str:
    """Returns the filter that lists the items behind a row. If none is disputed, it lists the labelled ones instead."""
    terms = "is:labelled" if row.terms == "is:disputed" and not agreement.disputed_rows else row.terms
    return f"metric:{literal(agreement.name)} {terms}"


def _sentence_row(key: str, words: Text, terms: str = "is:disputed") -> Row:
    return Row(key, [Wrapped(Text(), words)], terms)


def _matrix_rows(agreement: Agreement) -> list[Row]:
    def disputed(count: int) -> Part:
        return (f"{count:,} disputed", "warn") if count else "0"

    tp, fp, fn, tn = agreement.confusion
    return [
        Row("passes", ["evaluator passes", f"{tp:,}", disputed(fp)], "is:disputed" + (" label:fail" if fp else "")),
        Row("fails", ["evaluator fails", disputed(fn), f"{tn:,}"], "is:disputed" + (" label:pass" if fn else "")),
    ]


def _figure_rows(agreement: Agreement) -> list[Row]:
    def rate_among(rate: Measurement, label: str) -> str:
        return f"{rate_words(rate)} of the {rate.n:,} labelled {label}" if rate.n else f"none: no label is {label}"

    table = agreement.confusion
    figures = {
        "true positive rate": rate_among(table.true_positive_rate, "pass"),
        "true negative rate": rate_among(table.true_negative_rate, "fail"),
        "Cohen's kappa": kappa_words(agreement),
    }
    return [
        Row(name, [Wrapped(line((name.ljust(_FIRST_COLUMN_WIDTH + 1), "muted")), line(words))])
        for name, words in figures.items()
    ]


def _cut_line(cells: Sequence[str], style: str = "", mark: Part = None) -> Text:
    """Returns a line of the table of thresholds, with its cells padded into columns."""
    first, *others = cells
    return line((first.ljust(12) + "".join(cell.rjust(9) for cell in others), style), "  ", mark)


def _cut_rows(agreement: Agreement) -> list[Row | Heading]:
    """Returns the table of agreement at other thresholds: an even spread of them, the best and the current one."""
    cuts = agreement.cuts
    best = agreement.best_cut
    rows: list[Row | Heading] = []
    if not cuts:
        return rows
    current = next((cut for cut in cuts if cut == (agreement.threshold, agreement.confusion)), None)
    evenly_spaced = {cuts[place * (len(cuts) - 1) // (_CUTS_SHOWN - 1)] for place in range(_CUTS_SHOWN)}
    titles = ("passes up to" if agreement.metric.is_high_bad else "passes from", "agrees", "lenient", "strict", "kappa")
    rows.append(Heading(_cut_line(titles, "muted")))
    shown = [cut for cut in cuts if cut in evenly_spaced or cut in (best, current)]
    for cut in shown:
        table = cut.confusion
        kappa = NO_VALUE if table.kappa is None else number(table.kappa)
        best_mark = ("★ best on these same labels", "accent") if cut == best else None
        current_mark = ""
        if cut == current:
            current_mark = ", as now" if cut == best else "as now"
        marks = line(best_mark, (current_mark, "muted"))
        threshold = f"{cut.threshold:.6g}".replace("-", "−")
        cells = (threshold, f"{table.agreed:,}", f"{table.fp:,}", f"{table.fn:,}", kappa)
        rows.append(Row(cut.threshold, [_cut_line(cells, mark=marks)]))
    if hidden := and_more(len(cuts) - len(shown), " between these, which agreement --json lists"):
        rows.append(Heading(hidden))
    if best:
        words = f"{setting(best.threshold)} was chosen on these same labels, so expect it to do worse on others."
        rows.append(_sentence_row("chosen", line((words, "muted"))))
    legend = "Lenient counts the items that it passes and you fail, and strict the reverse."
    rows.append(_sentence_row("legend", line((legend, "muted"))))
    return rows


def agreement_listing(agreement: Agreement) -> Listing[Row]:
    remarks = [Row(remark, [remark.cell]) for remark in remarks_on(agreement)]
    opening = [
        _sentence_row("headline", headline(agreement)),
        _sentence_row("rate", corrected_words(agreement), "label:random"),
    ]
    sections: list[tuple[str, Sequence[Row | Heading]]] = [("", opening)]
    if agreement.rows:
        sections.append((COLUMN_TITLES, _matrix_rows(agreement)))
        sections.append(("", _figure_rows(agreement)))
    sections.append(("", remarks))
    sections.append(("At each threshold", _cut_rows(agreement)))
    return Listing(
        _COLUMNS, sections, lambda row: row.cells, key=lambda row: row.key, banner=lambda width: Text(), is_page=True
    )


def disputed_section(items: Items, agreement: Agreement, how_to_list: str) -> Piece:
    """Returns the first few items on which the evaluator and the label disagree, or None if there are none.

    `how_to_list` reads on from "and 3 more".
    """
    rows = agreement.disputed_rows
    ids = IdColumn(items.scores)
    scores = items.scores

    def reason(row: int, width: int) -> Text:
        return line(one_line(reasoning(items, row), 400)) or gist(items, row).at(width)

    def cells(row: int) -> list[Cell]:
        label = label_cell(agreement.notebook, row)
        return [ids.cell(" ", scores.example[row]), label, marked_value(items, row), SlowCell(partial(reason, row))]

    value_column = Col("value", value_width(scores) + 2, align="right")
    columns = [ids.column, Col("label", 6), value_column, Col("the evaluator's reasoning, or else the input", 10, 400)]
    listing = Listing(columns, [("", rows[:_DISPUTED_SHOWN])], cells)
    return section("Disputed", listing, and_more(len(rows) - _DISPUTED_SHOWN, how_to_list)) if rows else None


def _rate_document(rate: Measurement | None) -> dict[str, Any] | None:
    return {"value": rate.value, "n": rate.n, "interval": rate.interval} if rate and rate.n else None


def _cut_document(cut: Cut, best: Cut | None) -> dict[str, Any]:
    return {"threshold": cut.threshold, **cut.confusion._asdict(), "kappa": cut.confusion.kappa, "best": cut == best}


def agreement_document(agreement: Agreement) -> dict[str, Any]:
    """Returns the agreement as JSON. Its keys are a public interface: add, but never rename or remove."""
    table = agreement.confusion
    notebook = agreement.notebook
    best = agreement.best_cut
    scores = notebook.run.scores
    return {
        "metric": agreement.name,
        "n": table.n,
        **table._asdict(),
        "kappa": table.kappa,
        "kappa_interval": table.kappa_interval(),
        "accuracy": _rate_document(table.accuracy),
        "true_positive_rate": _rate_document(table.true_positive_rate),
        "true_negative_rate": _rate_document(table.true_negative_rate),
        **agreement.uncounted._asdict(),
        "random": agreement.random_count,
        "pass_rate": _rate_document(agreement.pass_rate),
        "corrected": _rate_document(agreement.corrected_pass_rate),
        "labels_needed": agreement.sample.labels_needed,
        "thresholds": [_cut_document(cut, best) for cut in agreement.cuts],
        "disputed": [
            {"id": scores.example[row], "label": notebook[row].label, "value": float(scores.value[row])}
            for row in agreement.disputed_rows
        ],
        "notices": [remark.words for remark in remarks_on(agreement)],
    }
