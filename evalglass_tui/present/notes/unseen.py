"""How many of the failures somebody has looked at."""

from typing import Any

from rich.text import Text

from evalglass_tui.notes.notebook import Triaged
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.triage.items import Items
from evalglass_tui.wording import first_few, is_or_are, plural


def triaged(items: Items, metric: str | None = None) -> Triaged:
    return items.notebook.triaged(items.flags["failing"], metric)


def _counts(found: Triaged) -> Text:
    return line(f"{found.failing:,} failing: ", (f"{found.unseen:,} unseen", "strong"))


def _particulars(found: Triaged) -> Text:
    tags = first_few(f"{count:,} {name}" for name, count in found.tags.most_common())
    unknown = f"; {found.outputs_unknown:,} of the seen may have changed, as their outputs are not known"
    return line((unknown, "warn") if found.outputs_unknown else None, (f"; tagged {tags}", "muted") if tags else None)


def _left_behind(items: Items) -> Part:
    count = len({entry.id for entry in items.notebook.left_behind})
    return (f"; {plural(count, 'example')} with notes {is_or_are(count)} gone or edited", "muted") if count else None


def unseen_sentence(items: Items, metric: str) -> Text | None:
    if not items.notebook.is_in_use or not (found := triaged(items, metric)).failing:
        return None
    unseen = f"{found.unseen:,} {is_or_are(found.unseen)} unseen", "strong"
    return line(f"Of its {plural(found.failing, 'failure')}, ", unseen, _particulars(found), ".")


def unseen_words(items: Items) -> Text | None:
    """As in "25 failing: 4 unseen; tagged 15 bug, 6 flaky". None where nobody keeps notes, or nothing fails."""
    if not items.notebook.is_in_use or not (found := triaged(items)).failing:
        return None
    return line(_counts(found), _particulars(found), _left_behind(items))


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
    return line(_counts(found), key, _particulars(found), _left_behind(items))


def unseen_document(items: Items) -> dict[str, Any] | None:
    if not items.notebook.is_in_use:
        return None
    return triaged(items)._asdict() | {"notices": items.notebook.contents.problems}
