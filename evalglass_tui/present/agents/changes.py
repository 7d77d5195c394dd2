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
_MOVE_WORDS = {"worse": "got worse", "lost": "lost a score", "better": "got better"}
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
        rows.append(Remark("notice", "The parent's tool calls are not known, so what it did cannot be compared."))
    return rows + ([Remark("warning", changes.caveat)] if changes.caveat else [])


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
    verb, rest = _VERBS[change.deed.kind]
    verb += "s" * (len(change.examples) == 1) + rest
    before, after = "", ""
    if change.has_grown is not None:
        outright, gradual = ("now ", " more often") if change.has_grown else ("no longer ", " less often")
        before, after = (outright, "") if change.is_outright else ("", gradual)
    if change.error and change.deed.kind == "tool":
        after += ", which fails"
    if change.error and change.error.message and not is_public:
        after += f" (“{change.error.message}”)"
    return line(f"{before}{verb} ", ((change.deed.in_public if is_public else change.deed).name, "strong"), after)


def _moves(changes: BehaviourChanges, change: HabitChange) -> str:
    """Returns how the examples that changed stand to those that moved, as the end of a sentence."""
    count = len(change.examples)
    moves = sorted((move for move, some in change.moved.items() if some), key=lambda move: -change.moved[move])
    if not moves:
        return "; none of them got worse or better" if any(changes.moved.values()) else ""
    some, everyone = change.moved[moves[0]], changes.moved[moves[0]]
    if some == everyone:
        how_many = "the only one" if some == 1 else f"all {everyone:,}"
        subject = "they include" if some < count else "it is" if count == 1 else "they are"
    elif some == count:
        subject, how_many = "it is" if count == 1 else "they are", f"{some:,} of the {everyone:,}"
    else:
        subject, how_many = f"{some:,} of them {is_or_are(some)}", f"among the {everyone:,}"
    others = "".join(f", and {change.moved[move]:,} {_MOVE_WORDS[move]}" for move in moves[1:])
    return f"; {subject} {how_many} that {_MOVE_WORDS[moves[0]]}{others}"


def behaviour_document(changes: BehaviourChanges | None) -> dict[str, Any] | None:
    """Returns the changes as JSON. Keys are a public interface: add, but never rename or remove."""
    if changes is None:
        return None
    return {
        "parent_known": changes.is_parent_known,
        "turns": changes.turns and changes.turns._asdict(),
        "changes": [
            {
                "kind": change.deed.kind,
                "name": change.deed.name,
                "more": change.has_grown,
                "fails": change.error is not None,
                "examples": len(change.examples),
                **change.moved,
                "filter": change.filter,
                "message": habit_sentence(changes, change._replace(others=())).plain,
            }
            for first in changes.habits
            for change in (first, *first.others)
        ],
    }
