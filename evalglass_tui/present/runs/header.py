"""The line that sums up a run."""

from rich.text import Text

from evalglass_tui.model.checks import Status
from evalglass_tui.model.report import Preview, Run
from evalglass_tui.present.badges import badge, loud_badge
from evalglass_tui.present.layout import ends, fit
from evalglass_tui.present.numbers import ago
from evalglass_tui.present.text import Part, joined, line
from evalglass_tui.wording import plural

_BASELINE = {
    "comparable": ("baseline comparable", ""),
    "comparison_not_requested": ("not compared", "muted"),
    "missing_baseline": ("baseline missing", "warn"),
    "not_comparable": ("not comparable", "warn"),
}
_NAME_WIDTH = 24
_ROOMY = 90


def title(name: str) -> Text:
    text = line((name, "strong"))
    text.truncate(_NAME_WIDTH, overflow="ellipsis")
    return text


def dated(parts: list[tuple[int, Part]], extra: Part, moment: float | None, width: int) -> Text:
    """The parts, with the age at the right end. `extra` only gets the room that the age leaves."""
    age = line((ago(moment), "muted"))
    left = fit(parts, width)
    longer = joined("  ", left, extra)
    return ends(longer if longer.cell_len + 2 + age.cell_len <= width else left, age, width)


def verdict_parts(status: Status, verdict: str, recomputed: str, stale: bool, word: str = "") -> list[tuple[int, Part]]:
    """The verdict and the verification. `word` is shown in place of the verdict's own."""
    if status == "contradicted":
        sides = line(("stored ", "muted"), verdict, (", recomputed ", "muted"), recomputed)
        return [(0, loud_badge("contradicted")), (0, sides)]
    return [
        (0, loud_badge("stale") if stale else None),
        (0, loud_badge(verdict, not stale, word)),
        (0, badge(status, trusted=not stale)),
    ]


def run_header(run: Run | Preview, width: int, stale: bool = False) -> Text:
    verdict, ref = run.scorecard.verdict, run.ref
    state = run.scorecard.baseline_state or "comparison_not_requested"
    parts: list[tuple[int, Part]] = [(0, title(run.run_id if isinstance(run, Run) else ref.name))]
    if isinstance(run, Preview):
        parts += [(0, loud_badge(verdict.verdict, trusted=False)), (0, ("not yet verified", "muted"))]
    else:
        parts += verdict_parts(run.status, verdict.verdict, run.recomputed_verdict or "unknown", stale)
    ci = ("true", "bad") if verdict.ci_should_fail else ("false", "")
    parts += [
        (
            1,
            None if ref.role == "latest" else ("baseline copy" if ref.role == "baseline" else "history", "warn"),
        ),
        (2, line(("ci_should_fail ", "muted"), ci)),
        (3, state if state == "comparable" and width < _ROOMY else _BASELINE.get(state, state)),
    ]
    size = (plural(run.scores.example_count, "example"), "muted") if isinstance(run, Run) else None
    return dated(parts, size, ref.time, width)


def alert(run: Run) -> Text | None:
    """The most pressing thing to know about the run's standing, with a count of the rest."""
    doubts = [c for c in run.checks if c.status == run.status]
    stale = [notice.message for notice in run.notices if notice.stale or notice.leaves_repository]
    messages = [check.in_words for check in doubts]
    state = run.status if run.status == "contradicted" or not stale else "stale"
    messages = stale + messages if state == "stale" else messages + stale
    if not messages:
        return None
    return line(
        badge(state, word="note" if state == "stale" and not any(n.stale for n in run.notices) else ""),
        (f" (1 of {len(messages)})" if len(messages) > 1 else "", "muted"),
        ": ",
        messages[0],
    )
