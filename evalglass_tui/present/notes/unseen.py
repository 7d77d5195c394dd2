"""How many of the failures somebody has looked at."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from rich.text import Text

from evalglass_tui.present.text import joined, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import first_few, is_or_are, plural


class Triaged(NamedTuple):
    failing: int
    unseen: int
    tags: Counter[str]
    """Of the failing items that have been seen."""
    outputs_unknown: int
    """So many count as seen although it cannot be told whether their output has changed."""


def triaged(items: Items, metric: str | None = None) -> Triaged:
    notebook, scores, is_failing = items.notebook, items.scores, items.tags["failing"]
    failing = int(np.count_nonzero(is_failing)) if metric is None else items.count(metric, "failing")
    seen = [row for row, said in notebook.by_row.items() if said.seen and is_failing[row]]
    seen = [row for row in seen if metric in (None, scores.metric[row])]
    unknown = sum(
        subject.output is None and all(entry.run != subject.run for entry in notebook[row].seen)
        for row, subject in zip(seen, notebook.subjects.of(seen), strict=True)
    )
    tags = Counter(name for row in seen for name in notebook[row].tag_names)
    return Triaged(failing, failing - len(seen), tags, unknown)


def _counts(found: Triaged) -> Text:
    return line(f"{found.failing:,} failing: ", (f"{found.unseen:,} unseen", "strong"))


def _particulars(found: Triaged) -> Text:
    tags = first_few(f"{count:,} {name}" for name, count in found.tags.most_common())
    unknown = f"; {found.outputs_unknown:,} of the seen may have changed, as their outputs are not known"
    return line((unknown, "warn") if found.outputs_unknown else None, (f"; tagged {tags}", "muted") if tags else None)


def unseen_sentence(items: Items, metric: str) -> Text | None:
    if not items.notebook.is_in_use or not (found := triaged(items, metric)).failing:
        return None
    unseen = f"{found.unseen:,} {is_or_are(found.unseen)} unseen", "strong"
    return line(f"Of its {plural(found.failing, 'failure')}, ", unseen, _particulars(found), ".")


def unseen_words(items: Items) -> Text | None:
    """As in "25 failing: 4 unseen; tagged 15 bug, 6 flaky". None where nobody keeps notes, or nothing fails."""
    if not items.notebook.is_in_use or not (found := triaged(items)).failing:
        return None
    return line(_counts(found), _particulars(found))


def notes_line(items: Items | None, agreement: Text | None) -> Text | None:
    """Under the header. In watch mode, agreement with the labels takes the place of the unseen."""
    if items is None or not items.notebook.is_in_use:
        return None
    problems = [(problem, "warn") for problem in items.notebook.contents.problems]
    if agreement or not (found := triaged(items)).failing:
        return joined("  ", agreement, *problems)
    if problems:
        return joined("  ", _counts(found), *problems)
    key = line((" (", "muted"), ("U", "key"), (" lists them)", "muted")) if found.unseen else None
    return line(_counts(found), key, _particulars(found))


def unseen_document(items: Items) -> dict[str, Any] | None:
    if not items.notebook.is_in_use:
        return None
    return triaged(items)._asdict() | {"notices": items.notebook.contents.problems}
