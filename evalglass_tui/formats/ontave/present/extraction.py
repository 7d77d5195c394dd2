"""An extraction: expected against proposed, and the quotes in their evidence."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rich.text import Text

from evalglass_tui.formats.ontave.evaluation import Citation
from evalglass_tui.formats.ontave.evidence import Evidence
from evalglass_tui.formats.ontave.matching import Match, Statement, metrics_by_their_own_counts
from evalglass_tui.formats.ontave.trial import Side, TaskResult
from evalglass_tui.formats.ontave.values import value_words
from evalglass_tui.json_codec import as_text
from evalglass_tui.number_text import NO_VALUE, number
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import free_form
from evalglass_tui.present.layout import and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.differences import difference_notes
from evalglass_tui.present.scores.word_diff import word_diff
from evalglass_tui.present.text import joined, line

_MOST_MATCHES = 60
_AROUND = 400
_WORDS = {"extra": "unsupported extra"}

_DRAWN_LIKE = {
    "new_capability": "better",
    "kept": "same",
    "regressed": "worse",
    "still_failing": "fail",
    "not_run": "lost",
    "matched": "ok",
    "missed": "fail",
}


class MatchRow(NamedTuple):
    side: Side
    list_name: str
    match: Match


def rates(metrics: dict[str, Any]) -> Text:
    correct = metrics["correct"]
    return joined(
        "  ",
        *(
            line(
                (f"{rate} ", "muted"),
                number(metrics[rate]),
                (f" ({correct}/{metrics[total]})" if metrics[total] else f" (none {total})", "muted"),
            )
            for rate, total in (("precision", "proposed"), ("recall", "expected"))
        ),
    )


def _statement(match: Match) -> Statement:
    statement = match.expected or match.proposed
    assert statement is not None
    return statement


def _remark(match: Match) -> tuple[str, str]:
    if match.by_equivalent and match.proposed:
        same = match.proposed.value == _statement(match).value or " → " in match.proposed.value
        return "through a listed equivalent" if same else f"accepted as equivalent: {match.proposed.value}", "warn"
    return match.reason, "muted"


def _in_brief(match: Match, trusted: bool) -> Piece:
    statement = _statement(match)
    remark = _remark(match)
    state = mark_badge(match.state, trusted)
    word = None if match.state == "matched" else line(state[2:], " ")
    return bullet(state[:1], word, statement.about, " ", statement.value, (f"  {remark[0]}", remark[1]))


def extraction_side(side: Side, trusted: bool) -> Piece:
    if not side.lists:
        stored = metrics_by_their_own_counts(side.trace) if side.trace else None
        listed = facts((f"{name}, as stored", rates(metrics)) for name, metrics in (stored or {}).items())
        return stack(listed, free_form(side.trace.output) if side.trace else None)
    pieces: list[Piece] = []
    for name, own in side.lists.items():
        ordered = sorted(own.matches, key=lambda match: match.state == "matched")
        hidden = len(ordered) - _MOST_MATCHES
        figures = rates(own.metrics) if ordered else ("none expected, and none proposed", "muted")
        pieces += [line((f"{name}  ", "strong"), figures, ("  unconfirmed", "warn") if own.doubt else None)]
        pieces += [_in_brief(match, trusted) for match in ordered[:_MOST_MATCHES]]
        pieces += [and_more(hidden, ", which Enter lists")]
    return stack(*pieces)


def _highlighted(text: str, spans: Iterable[tuple[int, int]], is_whole: bool = False) -> Passage:
    """Unless it is wanted whole, long stretches between quotes are cut short."""
    shown = ""
    marks = []
    at = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        between = text[at:start]
        quote = text[max(at, start) : end]
        if len(between) > 3 * _AROUND and not is_whole:
            left_out = f" … {len(between) - 2 * _AROUND:,} characters, which follow in the whole evidence … "
            marks.append(Mark(len(shown) + _AROUND, len(shown) + _AROUND + len(left_out), "muted"))
            between = between[:_AROUND] + left_out + between[-_AROUND:]
        shown += between + quote
        marks += [Mark(len(shown) - len(quote), len(shown), "mark")] if quote else []
        at = max(at, end)
    return Passage(shown, marks)


def _quotes_in(evidence: Evidence, citations: Iterable[Citation]) -> Piece:
    places = (evidence.find(citation.quote, citation.occurrence) for citation in citations)
    spans = [span for place in places for span in place.spans[:_MOST_MATCHES]]
    brief, whole = (_highlighted(evidence.payload, spans, is_whole) for is_whole in (False, True))
    return spaced(brief, None if brief == whole else section("The whole evidence", whole))


def _evidence(task: TaskResult, title: str, citations: Iterable[Citation]) -> Piece:
    evidence = task.evidence.content
    doubt = task.evidence.doubt
    caution = bullet(glyph("unconfirmed"), doubt) if doubt else None
    return section(title, caution, _quotes_in(evidence, citations) if evidence else None)


def evidence_section(task: TaskResult, side: Side) -> Piece:
    proposals = (match.proposed for own in side.lists.values() for match in own.matches[:_MOST_MATCHES])
    citations = [proposal.citation for proposal in proposals if proposal and proposal.citation]
    return _evidence(task, f"Evidence, with the {side.name}'s quotes" if citations else "Evidence", citations)


def matches_listing(task: TaskResult, trusted: bool) -> Listing[MatchRow]:
    sections = [
        (
            f"{side.name.title()} {name}  {rates(own.metrics).plain}",
            [MatchRow(side, name, match) for match in sorted(own.matches, key=lambda match: match.state == "matched")],
        )
        for side in task.sides[::-1]
        for name, own in side.lists.items()
    ]

    def cells(row: MatchRow) -> list[Cell]:
        match = row.match
        values = (
            statement.value if statement else (NO_VALUE, "muted") for statement in (match.expected, match.proposed)
        )
        return [mark_badge(match.state, trusted), _statement(match).about, *values, _remark(match)]

    every = [row.match for _, rows in sections for row in rows[:_MOST_MATCHES]]
    about = widest((_statement(match).about for match in every), 5)
    values = widest((s.value for match in every for s in (match.expected, match.proposed) if s), 8)
    columns = [
        Col("", 9),
        Col("what", min(about, 24), about),
        Col("expected", min(values, 18), values),
        Col("proposed", min(values, 18), values),
        Col("", 24, 200, drop=1),
    ]
    return Listing(columns, sections, cells, "Nothing was expected, and nothing proposed.", key=_key)


def _key(row: MatchRow) -> tuple[str, ...]:
    return row.side.name, row.list_name, row.match.state, *_statement(row.match)[:2]


def _cited(statement: Statement | None) -> str | None:
    if statement is None or statement.citation is None:
        return None
    cited = statement.citation
    path = "" if cited.path is None else f" at {as_text(cited.path)}"
    occurrence = "" if cited.occurrence is None else f", occurrence {cited.occurrence}"
    return value_words(cited.quote) + path + occurrence


def match_detail(task: TaskResult, row: MatchRow, trusted: bool) -> Piece:
    match = row.match
    remark = _remark(row.match)
    expected = match.expected
    proposed = match.proposed
    notes: list[str] = []
    values: tuple[Passage | str | None, ...] = tuple(side.value if side else None for side in (expected, proposed))
    if expected and proposed and (match.state == "missed" or match.by_equivalent) and row.list_name != "relationships":
        old, new, notes = word_diff(("Expected value", "Proposed one"), expected.value, proposed.value)
        values = old, new
    citation = (proposed and proposed.citation) or (expected and expected.citation)
    state = mark_badge(match.state, trusted, _WORDS.get(match.state, ""))
    return spaced(
        stack(
            joined("  ", state, (_statement(match).about, "strong"), (f"{row.side.name}, {task.id}", "muted")),
            line((remark[0], "" if match.reason else remark[1])) if remark[0] else None,
            facts(
                [
                    ("expected", values[0]),
                    ("proposed", values[1]),
                    ("expected quote", _cited(expected)),
                    ("proposed quote", _cited(proposed)),
                ]
            ),
            difference_notes(notes),
        ),
        _evidence(task, "Evidence", [citation] if citation else []),
    )


def mark_badge(state: str, trusted: bool = True, word: str = "") -> Text:
    return badge(_DRAWN_LIKE.get(state, state), trusted, word or state.replace("_", " "))
