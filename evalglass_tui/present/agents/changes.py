"""What an agent does differently from its parent, as the sentences of a review and as JSON."""

from typing import Any

from rich.text import Text

from evalglass_tui.number_text import setting
from evalglass_tui.present.listing import Remark
from evalglass_tui.present.text import line
from evalglass_tui.review.behaviour import BehaviourChanges, HabitChange
from evalglass_tui.wording import is_or_are, join_with_and, plural

BEHAVIOUR_TITLE = "What it did differently"
_MOST_LISTED = 8
_VERBS = {
    "tool": ("call", ""),
    "tool-error": ("get", " an error from"),
    "repeated-call": ("repeat", " a call to"),
    "stop": ("stop", " at"),
}


def behaviour_rows(changes: BehaviourChanges | None) -> list[HabitChange | Remark]:
    if changes is None:
        return []
    rows: list[HabitChange | Remark] = list(changes.habits[:_MOST_LISTED])
    if (hidden := len(changes.habits) - _MOST_LISTED) > 0:
        rows.append(Remark("notice", f"And {hidden:,} more, which diff --json lists."))
    if changes.turns:
        before, after = (setting(round(turns, 2)) for turns in changes.turns)
        rows.append(Remark("notice", f"An attempt takes {after} turns on average, against {before} in the parent."))
    if not changes.is_parent_known:
        rows.append(Remark("notice", "The parent's transcripts are not here, so what it did cannot be compared."))
    return rows


def habit_sentence(changes: BehaviourChanges, change: HabitChange, is_public: bool = False) -> Text:
    """Returns a change in words. With `is_public` it names the tool, and nothing that the tool took or gave."""
    count = len(change.examples)
    opposite = f" ({change.opposite:,} went the other way)" if change.opposite else ""
    words = line(f"{plural(count, 'example')} ", _predicate(change, is_public), opposite, _moves(changes, change), ".")
    if not change.others:
        return words
    others = [_predicate(other, is_public).plain for other in change.others[:_MOST_LISTED]]
    return line(words, f" {'It' if count == 1 else 'The same ones'} {join_with_and(others)}.")


def _predicate(change: HabitChange, is_public: bool) -> Text:
    """Returns what some examples do, as in "now call search, which fails"."""
    verb, rest = _VERBS[change.fact.kind]
    verb += "s" * (len(change.examples) == 1) + rest
    before, after = "", ""
    if change.has_grown is not None:
        outright, gradual = ("now ", " more often") if change.has_grown else ("no longer ", " less often")
        before, after = (outright, "") if change.is_outright else ("", gradual)
    if change.error and change.fact.kind == "tool":
        after += ", which fails" if change.has_grown else ", which failed"
    if change.error and change.error.message and not is_public:
        after += f" (“{change.error.message}”)"
    return line(f"{before}{verb} ", ((change.fact.in_public if is_public else change.fact).name, "strong"), after)


def _moves(changes: BehaviourChanges, change: HabitChange) -> str:
    """Returns how the examples that changed stand to those that moved, as the end of a sentence."""
    count = len(change.examples)
    moves = [(change.worse, changes.worse, "worse"), (change.better, changes.better, "better")]
    (some, everyone, way), (others, _, other_way) = sorted(moves, key=lambda move: -move[0])
    if not some:
        return "; no score of theirs moved" if changes.worse + changes.better else ""
    subject = f"{some:,} of them {is_or_are(some)}" if some < count else "it is" if count == 1 else "they are"
    share = f"{some:,} of the {everyone:,}" if some == count else f"among the {everyone:,}"
    if some == everyone:
        subject = subject if some == count else "they include"
        share = "the only one" if some == 1 else f"all {everyone:,}"
    return f"; {subject} {share} that got {way}" + (f", and {others:,} got {other_way}" if others else "")


def behaviour_document(changes: BehaviourChanges | None) -> dict[str, Any] | None:
    """Returns the changes as JSON. Keys are a public interface: add, but never rename or remove."""
    if changes is None:
        return None
    return {
        "parent_known": changes.is_parent_known,
        "turns": changes.turns and changes.turns._asdict(),
        "changes": [
            {
                "kind": change.fact.kind,
                "name": change.fact.name,
                "more": change.has_grown,
                "fails": change.error is not None,
                "examples": len(change.examples),
                "worse": change.worse,
                "better": change.better,
                "filter": change.filter,
                "message": habit_sentence(changes, change._replace(others=())).plain,
            }
            for first in changes.habits
            for change in (first, *first.others)
        ],
    }
