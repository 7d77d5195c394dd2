"""How an extraction is shown: what was expected against what was proposed, and the quotes in their evidence."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rich.text import Text

from evalglass_tui.formats.ontave.evaluation import Citation
from evalglass_tui.formats.ontave.evidence import Evidence
from evalglass_tui.formats.ontave.matching import Match, MatchedList, Statement, metrics_from_stored_counts
from evalglass_tui.formats.ontave.trial import Side, TaskResult
from evalglass_tui.formats.ontave.values import value_words
from evalglass_tui.json_codec import as_text
from evalglass_tui.number_text import NO_VALUE, number
from evalglass_tui.present.badges import badge, glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.json_text import json_piece
from evalglass_tui.present.layout import and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.passages import Mark, Passage
from evalglass_tui.present.scores.differences import difference_notes
from evalglass_tui.present.scores.word_diff import word_diff
from evalglass_tui.present.text import join_parts, line

_MOST_MATCHES = 60
_CONTEXT_CHARACTERS = 400
"""How much is kept at each end of a stretch of evidence that is cut short."""
_DETAIL_WORDS = {"extra": "unsupported extra"}

_DRAWN_LIKE = {
    "new_capability": "better",
    "kept": "same",
    "regressed": "worse",
    "still_failing": "fail",
    "not_run": "lost",
    "matched": "ok",
    "missed": "fail",
}
"""The standard badge whose sign and colour each task mark or match state takes."""


class MatchRow(NamedTuple):
    side: Side
    list_name: str
    match: Match


def mark_badge(state: str, trusted: bool = True, word: str = "") -> Text:
    """Returns the badge for a task's mark, a side's outcome or a match's state."""
    return badge(_DRAWN_LIKE.get(state, state), trusted, word or state.replace("_", " "))


def _rates(metrics: dict[str, Any]) -> Text:
    """Returns a list's precision and recall, each with the counts behind it."""
    parts = []
    for rate, total in (("precision", "proposed"), ("recall", "expected")):
        counts = f" ({metrics['correct']}/{metrics[total]})" if metrics[total] else f" (none {total})"
        parts.append(line((f"{rate} ", "muted"), number(metrics[rate]), (counts, "muted")))
    return join_parts("  ", *parts)


def _statement(match: Match) -> Statement:
    """Returns a match's expectation or, for an extra, its proposal."""
    statement = match.expected or match.proposed
    assert statement is not None
    return statement


def _wrong_first(matched: MatchedList) -> list[Match]:
    """Returns a list's misses and extras, and then its matches."""
    return sorted(matched.matches, key=lambda match: match.state == "matched")


def _remark(match: Match) -> tuple[str, str]:
    """Returns the words that explain a match, and their style."""
    if match.by_equivalent and match.proposed:
        same = match.proposed.value == _statement(match).value or " → " in match.proposed.value
        words = "through a listed equivalent" if same else f"accepted as equivalent: {match.proposed.value}"
        return words, "warn"
    return match.reason, "muted"


def _match_bullet(match: Match, trusted: bool) -> Piece:
    statement = _statement(match)
    remark, style = _remark(match)
    state = mark_badge(match.state, trusted)
    word = None if match.state == "matched" else line(state[2:], " ")
    return bullet(state[:1], word, statement.subject, " ", statement.value, (f"  {remark}", style))


def extraction_side(side: Side, trusted: bool) -> Piece:
    """Returns one side's matches, or its stored metrics and raw output if it could not be matched again."""
    if not side.lists:
        stored = metrics_from_stored_counts(side.trace) if side.trace else None
        stored_rates = facts((f"{name}, as stored", _rates(metrics)) for name, metrics in (stored or {}).items())
        return stack(stored_rates, json_piece(side.trace.output) if side.trace else None)
    pieces: list[Piece] = []
    for name, matched in side.lists.items():
        ordered = _wrong_first(matched)
        hidden = len(ordered) - _MOST_MATCHES
        figures = _rates(matched.metrics) if ordered else ("none expected, and none proposed", "muted")
        pieces.append(line((f"{name}  ", "strong"), figures, ("  unconfirmed", "warn") if matched.doubt else None))
        pieces += [_match_bullet(match, trusted) for match in ordered[:_MOST_MATCHES]]
        pieces.append(and_more(hidden, ", which Enter lists"))
    return stack(*pieces)


def _highlighted(text: str, spans: Iterable[tuple[int, int]], is_whole: bool = False) -> Passage:
    """Returns a text with some spans marked. Unless `is_whole`, long stretches between them are cut short."""
    shown = ""
    marks = []
    position = 0
    for start, end in [*sorted(spans), (len(text), len(text))]:
        between = text[position:start]
        quote = text[max(position, start) : end]
        if len(between) > 3 * _CONTEXT_CHARACTERS and not is_whole:
            left_out = (
                f" … {len(between) - 2 * _CONTEXT_CHARACTERS:,} characters, which follow in the whole evidence … "
            )
            cut_at = len(shown) + _CONTEXT_CHARACTERS
            marks.append(Mark(cut_at, cut_at + len(left_out), "muted"))
            between = between[:_CONTEXT_CHARACTERS] + left_out + between[-_CONTEXT_CHARACTERS:]
        shown += between + quote
        if quote:
            marks.append(Mark(len(shown) - len(quote), len(shown), "mark"))
        position = max(position, end)
    return Passage(shown, marks)


def _passages_with_quotes(evidence: Evidence, citations: Iterable[Citation]) -> Piece:
    """Returns the evidence with the quotes marked: in brief, and then whole if that left anything out."""
    places = (evidence.find(citation.quote, citation.occurrence) for citation in citations)
    spans = [span for place in places for span in place.spans[:_MOST_MATCHES]]
    brief = _highlighted(evidence.payload, spans)
    whole = _highlighted(evidence.payload, spans, is_whole=True)
    return spaced(brief, None if brief == whole else section("The whole evidence", whole))


def _titled_evidence(task: TaskResult, title: str, citations: Iterable[Citation]) -> Piece:
    evidence = task.evidence.content
    doubt = task.evidence.doubt
    caution = bullet(glyph("unconfirmed"), doubt) if doubt else None
    return section(title, caution, _passages_with_quotes(evidence, citations) if evidence else None)


def evidence_section(task: TaskResult, side: Side) -> Piece:
    """Returns the section that shows a task's evidence, with one side's quotes marked."""
    proposals = (match.proposed for matched in side.lists.values() for match in matched.matches[:_MOST_MATCHES])
    citations = [proposal.citation for proposal in proposals if proposal and proposal.citation]
    return _titled_evidence(task, f"Evidence, with the {side.name}'s quotes" if citations else "Evidence", citations)


def matches_listing(task: TaskResult, trusted: bool) -> Listing[MatchRow]:
    """Returns the list of a task's matches, with a section for each list of each side, the candidate's first."""
    sections = []
    for side in reversed(task.sides):
        for name, matched in side.lists.items():
            title = f"{side.name.title()} {name}  {_rates(matched.metrics).plain}"
            sections.append((title, [MatchRow(side, name, match) for match in _wrong_first(matched)]))

    def cells(row: MatchRow) -> list[Cell]:
        match = row.match
        values = (
            statement.value if statement else (NO_VALUE, "muted") for statement in (match.expected, match.proposed)
        )
        return [mark_badge(match.state, trusted), _statement(match).subject, *values, _remark(match)]

    matches = [row.match for _, rows in sections for row in rows[:_MOST_MATCHES]]
    statements = (statement for match in matches for statement in (match.expected, match.proposed) if statement)
    subject_width = widest((_statement(match).subject for match in matches), 5)
    value_width = widest((statement.value for statement in statements), 8)
    columns = [
        Col("", 9),
        Col("what", min(subject_width, 24), subject_width),
        Col("expected", min(value_width, 18), value_width),
        Col("proposed", min(value_width, 18), value_width),
        Col("", 24, 200, drop_order=1),
    ]
    return Listing(columns, sections, cells, "Nothing was expected, and nothing proposed.", key=_row_key)


def _row_key(row: MatchRow) -> tuple[str, ...]:
    statement = _statement(row.match)
    return row.side.name, row.list_name, row.match.state, statement.subject, statement.value


def _citation_words(statement: Statement | None) -> str | None:
    if statement is None or statement.citation is None:
        return None
    cited = statement.citation
    path = "" if cited.path is None else f" at {as_text(cited.path)}"
    occurrence = "" if cited.occurrence is None else f", occurrence {cited.occurrence}"
    return value_words(cited.quote) + path + occurrence


def match_detail(task: TaskResult, row: MatchRow, trusted: bool) -> Piece:
    match = row.match
    remark, style = _remark(match)
    expected = match.expected
    proposed = match.proposed
    notes: list[str] = []
    expected_value: Passage | str | None = expected.value if expected else None
    proposed_value: Passage | str | None = proposed.value if proposed else None
    if expected and proposed and (match.state == "missed" or match.by_equivalent) and row.list_name != "relationships":
        titles = "Expected value", "Proposed one"
        expected_value, proposed_value, notes = word_diff(titles, expected.value, proposed.value)
    citation = (proposed and proposed.citation) or (expected and expected.citation)
    state = mark_badge(match.state, trusted, _DETAIL_WORDS.get(match.state, ""))
    return spaced(
        stack(
            join_parts("  ", state, (_statement(match).subject, "strong"), (f"{row.side.name}, {task.id}", "muted")),
            line((remark, "" if match.reason else style)) if remark else None,
            facts(
                [
                    ("expected", expected_value),
                    ("proposed", proposed_value),
                    ("expected quote", _citation_words(expected)),
                    ("proposed quote", _citation_words(proposed)),
                ]
            ),
            difference_notes(notes),
        ),
        _titled_evidence(task, "Evidence", [citation] if citation else []),
    )
