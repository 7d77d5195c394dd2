"""The line that sums up a run."""

from rich.text import Text

from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.number_text import ago
from evalglass_tui.present.badges import badge, loud_badge
from evalglass_tui.present.layout import ends, fit
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.wording import plural

_ROLES = {"baseline": ("baseline copy", "warn"), "history": ("history", "warn")}
_NAME_WIDTH = 24
_ROOMY = 90


def title(name: str) -> Text:
    text = line((name, "strong"))
    text.truncate(_NAME_WIDTH, overflow="ellipsis")
    return text


def run_header(run: RunSummary, width: int, stale: bool = False) -> Text:
    """Facts give way, the last first, where there is no room. The subtitle gets only what the age leaves."""
    ranked: list[tuple[int, Part]] = [
        (0, part) for part in (title(run.title or run.run_id), *_verdict_and_status(run, stale))
    ]
    ranked.append((1, _ROLES.get(run.ref.role)))
    for rank, fact in enumerate((fact for fact in run.facts if fact.value), 2):
        value = fact.short if fact.short and width < _ROOMY else fact.value
        ranked.append((rank, line((f"{fact.label} ", "muted") if fact.label else None, (value, fact.tone))))
    left = fit(ranked, width)
    age = line((ago(run.ref.time), "muted"))
    size = None if run.is_stored_only else (plural(run.size, run.size_unit), "muted")
    longer = joined("  ", left, run.subtitle or size)
    return ends(longer if longer.cell_len + 2 + age.cell_len <= width else left, age, width)


def alert(run: Run) -> Text | None:
    """The most pressing thing to know about the run, with a count of the rest."""
    if run.ref.role == "baseline" and (run.status == "verified" or run.lacks_only_history):
        return line(
            badge("stale", word="note"), ": this is the baseline, so it says nothing of the project as it is today"
        )
    doubts = [c for c in run.checks if c.status == run.status]
    stale = [notice.message for notice in run.notices if notice.stale or notice.leaves_repository]
    notes = [notice.message for notice in run.notices if notice.qualifies_scores]
    messages = [check.in_words for check in doubts]
    state = "stale" if run.status != "contradicted" and (stale or not messages) else run.status
    messages = [*(stale + messages if state == "stale" else messages + stale), *notes]
    if not messages:
        return None
    return line(
        badge(state, word="note" if state == "stale" and not any(n.stale for n in run.notices) else ""),
        (f" (1 of {len(messages)})" if len(messages) > 1 else "", "muted"),
        ": ",
        messages[0],
    )


def _verdict_and_status(run: RunSummary, stale: bool) -> list[Part]:
    if run.status == "contradicted":
        sides = line(("stored ", "muted"), run.verdict, (", recomputed ", "muted"), run.recomputed_verdict or "unknown")
        return [loud_badge("contradicted"), sides if run.verdict else None]
    verdict = loud_badge(run.verdict, run.trusted and not stale, run.verdict_label) if run.verdict else None
    if run.is_stored_only:
        return [verdict, (f"not yet {run.ref.status_word('verified')}", "muted")]
    return [loud_badge("stale") if stale else None, verdict, status_badge(run, trusted=not stale)]


def status_badge(run: RunSummary, trusted: bool = True) -> Text:
    """An unfinished run is never green, however well its figures hold."""
    return badge(run.status_word, trusted and not run.unfinished)


def verdict_badge(run: RunSummary) -> Text | None:
    if run.verdict and run.status == "contradicted":
        return line((f"says {run.verdict}", "muted"))
    return badge(run.verdict, run.trusted) if run.verdict else None
