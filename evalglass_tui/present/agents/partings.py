"""Chooses the two attempts whose transcripts explain an item: a parent's and a candidate's, or two repeats."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from evalglass_tui.errors import InputError
from evalglass_tui.model.examples import Example
from evalglass_tui.model.scores import values_that_fail
from evalglass_tui.number_text import number
from evalglass_tui.present.agents.steps import parting_section
from evalglass_tui.present.blocks import Piece
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.repeats import repeat_values
from evalglass_tui.triage.transcripts.transcript import Transcript, transcripts_of

_MOST_REPEATS = 100


class _Scored(NamedTuple):
    """An attempt with its score, which is None if it has none or that is not known."""

    transcript: Transcript
    value: float | None


def _worst_to_best(items: Items, row: int, transcripts: Sequence[Transcript]) -> list[_Scored]:
    """Returns the attempts at an item's example, the worst first. Those with no score count as the worst."""
    scores = items.scores
    values = repeat_values(items.run, scores.rest[row])
    if len(values) != len(transcripts):
        values = [float(scores.value[row]) if scores.is_counted[row] else None] * len(transcripts)
    attempts = list(map(_Scored, transcripts, values))
    if len(attempts) == 1 and transcripts[0].is_an_agents and not items.run.ref.features.folds_repeats:
        attempts = _repeats_in_rows(items, row) or attempts
    sign = -1 if items.run.metrics[scores.metric[row]].is_high_bad else 1
    return sorted(attempts, key=lambda attempt: -np.inf if attempt.value is None else sign * attempt.value)


def _best(worst_to_best: list[_Scored]) -> _Scored:
    """Returns the earliest of the attempts with the best score."""
    return next(attempt for attempt in worst_to_best if attempt.value == worst_to_best[-1].value)


def _repeats_in_rows(items: Items, row: int) -> list[_Scored]:
    """Returns the attempts at an example whose repeats each have a row, or none if it has no repeats."""
    scores = items.scores
    rows = scores.counting_rows(scores.metric[row])
    rows = rows[scores.example_key(rows) == scores.example_key(np.array([row]))][:_MOST_REPEATS]
    with suppress(InputError):
        examples = items.examples.read(items.examples.of_score[rows].tolist()) if len(rows) > 1 else ()
        return [
            _Scored(transcript._replace(name=f"Repeat {place}"), float(scores.value[own_row]))
            for place, (own_row, example) in enumerate(zip(rows, examples, strict=False), 1)
            for transcript in (transcripts_of(example) if example else ())
        ]
    return []


def repeats_parting(items: Items, row: int, transcripts: Sequence[Transcript]) -> Piece:
    """Returns where an example's best repeat and its worst part, or None if they scored the same."""
    metric = items.run.metrics.get(items.scores.metric[row])
    attempts = _worst_to_best(items, row, transcripts) if metric and not metric.is_usage else []
    scored = [attempt for attempt in attempts if attempt.value is not None]
    if not (metric and scored) or scored[0].value == scored[-1].value:
        return None
    best, worst = _best(scored), scored[0]
    fails = values_that_fail(np.array([best.value, worst.value]), metric).tolist()
    words = ("passed", "failed") if fails == [False, True] else (number(best.value), number(worst.value))
    names = (f"{best.transcript.name}, {words[0]}", f"{worst.transcript.name}, {words[1]}")
    return parting_section(best.transcript, worst.transcript, names)


def runs_parting(parent: tuple[Items, int, Example], candidate: tuple[Items, int, Example], move: str | None) -> Piece:
    """Returns where an item's attempt in the parent and in the candidate part. Of repeats, those that show its move."""
    if not all(items.scores.metric[row] in items.run.metrics for items, row, _ in (parent, candidate)):
        return None
    before, after = (_worst_to_best(items, row, transcripts_of(example)) for items, row, example in (parent, candidate))
    if not (before and after):
        return None
    has_gained = move in ("better", "regained")
    old = (_best(before) if move in ("worse", "lost") else before[0]).transcript
    new = (_best(after) if has_gained else after[0]).transcript
    about = f"{old.name or 'the only attempt'} against {new.name or 'the only attempt'}".lower()
    return parting_section(old, new, ("parent", "candidate"), about if len(before) + len(after) > 2 else "")
