"""Turns a long table, with a row for each example and metric, into one with a column for each metric."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import compress

from evalglass_tui.formats.tables import names
from evalglass_tui.formats.tables.cells import is_value, mostly_numbers
from evalglass_tui.formats.tables.sheet import Cells, Sheet, check_size, distinct_titles, is_filled, metric_name

_MOST_METRICS = 200


def widened(sheet: Sheet, given: Collection[str]) -> Sheet:
    """Returns a sheet with a column for each metric, if it is long. `given` are the columns that the user named."""
    score = names.score_among(sheet.columns)
    if score is None or not mostly_numbers(sheet.first_filled(score)):
        return sheet
    for name in filter(names.is_metrics_name, sheet.columns):
        metrics = sheet.texts(name)
        count = len(set(metrics))
        if name in given or count > _MOST_METRICS or any(map(is_value, sheet.first_filled(name))):
            continue
        keys = [key for key in sheet.columns if key != name and (key in given or _may_tell_examples_apart(key))]
        keys = [key for key in keys if key != score and (count == 1 or _recurs_across(sheet.texts(key), metrics))]
        is_plainly_metrics = names.words(name) not in (("name",), ("key",))
        are_of_examples = any(len(set(compress(sheet.texts(key), metrics))) > 1 for key in keys)
        if are_of_examples and (count > 1 or is_plainly_metrics):
            return _pivoted(sheet, name, score, keys)
    return sheet


def _may_tell_examples_apart(name: str) -> bool:
    is_text = any(names.rank_as(role, name) is not None for role in ("id", "input"))
    return is_text or names.is_any_id(name) or names.is_run(name) or names.is_repeat(name)


def _recurs_across(texts: list[str], metrics: list[str]) -> bool:
    """Whether most of a column's values stand beside several metrics, as an example's do and a score's own do not."""
    metrics_per_value = Counter(text for text, _ in set(zip(texts, metrics, strict=True)))
    return 2 * sum(count > 1 for count in metrics_per_value.values()) >= len(metrics_per_value)


def _pivoted(sheet: Sheet, metric_column: str, score: str, keys: list[str]) -> Sheet:
    """Returns a row for each example. If it has a metric twice, the second belongs to a second row, as a repeat."""
    name_of = {text: metric_name(text) or score for text in dict.fromkeys(sheet.texts(metric_column))}
    metrics = [name_of[text] for text in sheet.texts(metric_column)]
    times: Counter[object] = Counter()
    wide_row_of: dict[object, int] = {}
    wide_rows = []
    first_rows: list[int] = []
    for row, (metric, *key) in enumerate(zip(metrics, *map(sheet.texts, keys), strict=True)):
        times[metric, *key] += 1
        wide_rows.append(wide_row_of.setdefault((times[metric, *key], *key), len(wide_row_of)))
        if wide_rows[-1] == len(first_rows):
            first_rows.append(row)
    check_size(sheet.path, len(first_rows), len(set(metrics)))

    def by_metric(name: str) -> dict[str, Cells]:
        spread: dict[str, list[object]] = {metric: [None] * len(first_rows) for metric in dict.fromkeys(metrics)}
        for metric, wide_row, cell in zip(metrics, wide_rows, sheet.columns[name], strict=True):
            spread[metric][wide_row] = cell
        return dict(spread)

    def is_the_examples(name: str) -> bool:
        texts = sheet.texts(name)
        is_about_a_score = names.subject_of_reason(name) is not None or names.subject_of_error(name) is not None
        return not is_about_a_score and all(
            text == texts[first_rows[wide_row]] for text, wide_row in zip(texts, wide_rows, strict=True)
        )

    others = [name for name in sheet.columns if name not in (metric_column, score)]
    shared = list(filter(is_the_examples, others))
    titled: list[tuple[str, Cells]] = [(name, [sheet.columns[name][row] for row in first_rows]) for name in shared]
    titled += by_metric(score).items()
    for name in (name for name in others if name not in shared and not names.is_any_id(name)):
        titled += (
            (f"{metric}.{name}", cells) for metric, cells in by_metric(name).items() if any(map(is_filled, cells))
        )
        check_size(sheet.path, len(first_rows), len(titled))
    titles = distinct_titles(title for title, _ in titled)
    return replace(
        sheet,
        columns=dict(zip(titles, (cells for _, cells in titled), strict=True)),
        row_numbers=[sheet.row_numbers[row] for row in first_rows],
        named_scores=dict(
            zip(titles[len(shared) :], {name: text for text, name in name_of.items()}.values(), strict=False)
        ),
    )
