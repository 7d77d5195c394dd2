"""The line that sums up a run, the alert below it, and the badges for its verdict and verification."""

from rich.text import Text

from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.number_text import ago
from evalglass_tui.present.badges import badge, loud_badge, short_word
from evalglass_tui.present.layout import join_to_fit, left_and_right
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.wording import plural, sentence

_ROLES = {"baseline": ("baseline copy", "warn"), "history": ("history", "warn")}
_NAME_WIDTH = 24
_ROOMY = 90


def title(name: str) -> Text:
    """Returns a run's name in bold, cut to fit the header."""
    text = line((name, "strong"))
    text.truncate(_NAME_WIDTH, overflow="ellipsis")
    return text


def run_header(run: RunSummary, width: int, stale: bool = False) -> Text:
    """Returns the line with a run's name, verdict, verification, facts and age.

    Where there is no room, facts are left out, the last first. The subtitle gets only what the age leaves.
    """
    always_shown = [title(run.title or run.run_id), *_verdict_and_status(run, stale)]
    ranked: list[tuple[int, Part]] = [(0, part) for part in always_shown]
    ranked.append((1, _ROLES.get(run.ref.role)))
    for rank, fact in enumerate((fact for fact in run.facts if fact.value), 2):
        value = fact.short if fact.short and width < _ROOMY else fact.value
        ranked.append((rank, line((f"{fact.label} ", "muted") if fact.label else None, (value, fact.tone))))
    left = join_to_fit(ranked, width)
    age = line((ago(run.ref.time), "muted"))
    size = None if run.is_stored_only else (plural(run.size, run.size_unit), "muted")
    with_subtitle = join_parts("  ", left, run.subtitle or size)
    has_room = with_subtitle.cell_len + 2 + age.cell_len <= width
    return left_and_right(with_subtitle if has_room else left, age, width)


def alert(run: Run) -> Text | None:
    """Returns the most pressing thing to know about a run, with a count of the rest. None if there is nothing."""
    if run.ref.role == "baseline" and (run.status == "verified" or run.lacks_only_history):
        return line(
            badge("stale", word="note"), ": this is the baseline, so it says nothing of the project as it is today"
        )
    doubts = [check.in_words for check in run.checks if check.status == run.status]
    stale = [notice.message for notice in run.notices if notice.stale or notice.leaves_repository]
    notes = [notice.message for notice in run.notices if notice.qualifies_scores]
    state = "stale" if run.status != "contradicted" and (stale or not doubts) else run.status
    messages = [*stale, *doubts, *notes] if state == "stale" else [*doubts, *stale, *notes]
    if not messages:
        return None
    is_only_a_note = state == "stale" and not any(notice.stale for notice in run.notices)
    return line(
        badge(state, word="note" if is_only_a_note else ""),
        (f" (1 of {len(messages)})" if len(messages) > 1 else "", "muted"),
        ": ",
        messages[0],
    )


def reading_line(run: RunSummary) -> Text | None:
    """Returns the line on what was taken for what, or None if reading the run took no guess."""
    return line((sentence(run.how_it_was_read), "muted")) if run.how_it_was_read else None


def _verdict_and_status(run: RunSummary, stale: bool) -> list[Part]:
    if run.status == "contradicted":
        sides = line(("stored ", "muted"), run.verdict, (", recomputed ", "muted"), run.recomputed_verdict or "unknown")
        return [loud_badge("contradicted"), sides if run.verdict else None]
    verdict = loud_badge(run.verdict, run.trusted and not stale, run.verdict_label) if run.verdict else None
    if run.is_stored_only:
        return [verdict, (f"not yet {run.ref.status_word('verified')}", "muted")]
    return [loud_badge("stale") if stale else None, verdict, status_badge(run, trusted=not stale)]


def status_badge(run: RunSummary, trusted: bool = True) -> Text:
    """Returns the badge for a run's verification. An unfinished run is never green, however well its figures hold."""
    return badge(run.status_word, trusted and not run.unfinished)


def verdict_badge(run: RunSummary) -> Text | None:
    """Returns the badge for a run's verdict, if it has one. That of a contradicted run is shown as a mere claim."""
    if run.verdict and run.status == "contradicted":
        return line((f"says {run.verdict}", "muted"))
    return badge(run.verdict, run.trusted, short_word(run.verdict)) if run.verdict else None
