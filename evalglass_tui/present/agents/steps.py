"""The steps of a transcript on screen: in one line, in full, and beside another's from where the two part."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from os.path import commonpath

from rich.text import Text

from evalglass_tui.json_codec import as_text
from evalglass_tui.present.blocks import Adaptive, Piece
from evalglass_tui.present.layout import Labelled, SideBySide, after_glyph, section, stack
from evalglass_tui.present.passages import long_text
from evalglass_tui.present.scores.conversation import call_detail, result_detail
from evalglass_tui.present.text import join_parts, line
from evalglass_tui.triage.transcripts.alignment import Pair, align
from evalglass_tui.triage.transcripts.deeds import FINISHED, stop_word
from evalglass_tui.triage.transcripts.messages import Call
from evalglass_tui.triage.transcripts.steps import AGENT, Step
from evalglass_tui.triage.transcripts.transcript import Transcript
from evalglass_tui.wording import first_few, one_line, plural, shortened

_TOOLS_NAMED = 6
_LONGEST_ERROR = 120
_CHARACTERS_COMPARED = 500
"""How much of a step is shown where two transcripts are compared. The attempts are in full below that."""
_CHARACTERS_BEFORE = 80
_TWO_COLUMNS_FROM = 90


def deeds_line(transcripts: Sequence[Transcript]) -> Text | None:
    """Returns what some attempts did together in a line, or None if there was no more to them than an answer."""
    stops = dict.fromkeys(stop for own in transcripts if (stop := stop_word(own.stop)) not in ("", FINISHED, "error"))
    if not (stops or any(transcript.is_an_agents for transcript in transcripts)):
        return None
    steps = [step for transcript in transcripts for step in transcript.steps]
    calls = Counter(step.name for step in steps if step.kind == "call")
    errors = [step for step in steps if step.is_error]
    failures = Counter(step.name for step in errors)

    def tool_words(name: str) -> Text:
        failed = "failed" if failures[name] >= calls[name] else f"{failures[name]:,} failed"
        times = f" ×{calls[name]:,}" if calls[name] > 1 else None
        return line(name, times, (f" ({failed})", "bad") if failures[name] else None)

    names = sorted(calls, key=lambda name: not failures[name])
    more = f"{len(names) - _TOOLS_NAMED:,} more tools" if len(names) > _TOOLS_NAMED else None
    turns = sorted({transcript.turns for transcript in transcripts if transcript.turns})
    first_error = shortened(one_line(as_text(errors[0].content), 4 * _LONGEST_ERROR), _LONGEST_ERROR) if errors else ""
    return join_parts(
        " · ",
        (f"in {len(transcripts):,} attempts", "muted") if len(transcripts) > 1 else None,
        (f"{turns[0]:,}–" if len(turns) > 1 else "") + plural(turns[-1], "turn") + " each" * (len(transcripts) > 1)
        if turns
        else None,
        join_parts(", ", *map(tool_words, names[:_TOOLS_NAMED]), more) or None,
        (f"stopped at {first_few(stops)}", "warn") if stops else None,
        (first_error, "muted") if first_error else None,
    )


def steps_in_full(steps: Sequence[Step]) -> Piece:
    return stack(*(_step_detail(step, as_text(step.content)) for step in steps))


def _step_detail(step: Step, text: str) -> Piece:
    """Returns a step, with `text` for its content. A call whose arguments are shown whole is written as a call."""
    if step.kind == "call":
        return call_detail(Call(step.name, step.content if text == as_text(step.content) else text, "", {}))
    if step.kind == "result":
        return result_detail(step.name, long_text(text) if text else None, step.is_error)
    return after_glyph(("says" if step.name == AGENT else step.name, "accent"), long_text(text))


def _pair_detail(pair: Pair) -> list[Piece]:
    """Returns both steps of a pair. Long ones are cut to the part in which they begin to differ."""
    texts = [as_text(step.content) if step else "" for step in (pair.first, pair.second)]
    is_long = max(map(len, texts)) > _CHARACTERS_COMPARED
    start = max(0, len(commonpath(texts)) - _CHARACTERS_BEFORE) if is_long else 0
    parts = [("…" if start else "") + shortened(text[start:], _CHARACTERS_COMPARED) for text in texts]
    return [step and _step_detail(step, part) for step, part in zip((pair.first, pair.second), parts, strict=True)]


@dataclass(frozen=True)
class _Aligned(Adaptive):
    """Pairs of steps in two columns or, with no room for that, one below the other. Equal ones are folded."""

    pairs: Sequence[Pair]
    names: tuple[str, str]

    def at_width(self, width: int) -> Piece:
        return stack(*self._pieces(width >= _TWO_COLUMNS_FROM))

    def _pieces(self, has_columns: bool) -> Iterator[Piece]:
        labels = [line((name, "muted")) for name in self.names]
        if has_columns:
            yield SideBySide([line((name, "strong")) for name in self.names])
        for is_same, group in groupby(self.pairs, key=lambda pair: pair.is_same):
            pairs = list(group)
            if is_same:
                tools = dict.fromkeys(pair.first.name for pair in pairs if pair.first and pair.first.kind == "call")
                yield line((f"⋯ {plural(len(pairs), 'step')} the same{': ' * bool(tools)}{first_few(tools)}", "muted"))
            elif has_columns:
                yield from (SideBySide([side or Text() for side in _pair_detail(pair)]) for pair in pairs)
            else:
                rows = (row for pair in pairs for row in zip(labels, _pair_detail(pair), strict=True))
                yield Labelled([(label, side) for label, side in rows if side is not None])


def parting_section(first: Transcript, second: Transcript, names: tuple[str, str], about: str = "") -> Piece:
    """Returns two transcripts from where they part, or None if neither is more than an answer."""
    if not (first.is_an_agents or second.is_an_agents):
        return None
    pairs = align(first.steps, second.steps)
    prompts = align(first.prompt, second.prompt)
    is_prompted_alike = all(pair.is_same for pair in prompts)
    place = next((place for place, pair in enumerate(pairs, 1) if not pair.is_same), None)
    title = f"They part at step {place:,}" if place else f"The {plural(len(pairs), 'step')} are the same"
    action = next((place for place, pair in enumerate(pairs, 1) if _differs_in_a_tool(pair)), None)
    stops = stop_word(first.stop), stop_word(second.stop)
    remarks = [
        about,
        f"the tools first differ at step {action:,}" if action and action != place else "",
        "" if is_prompted_alike else "the prompts differ too",
    ]
    heading = line((title, "heading"), (f"  {'; '.join(filter(None, remarks))}".rstrip(), "muted"))
    endings = join_parts("; ", *(f"{name}: {stop}" for name, stop in zip(names, stops, strict=True)))
    return stack(
        heading,
        _Aligned(pairs, names) if place else None,
        line(("How they stopped  ", "muted"), endings) if all(stops) and stops[0] != stops[1] else None,
        None if is_prompted_alike else section("Prompts", _Aligned(prompts, names)),
    )


def _differs_in_a_tool(pair: Pair) -> bool:
    return not pair.is_same and any(step and step.kind != "message" for step in (pair.first, pair.second))
