"""A trial's result, and why."""

from rich.text import Text

from evalglass_tui.ontave.trial import TaskResult, Trial
from evalglass_tui.present.badges import badge
from evalglass_tui.present.layout import as_text
from evalglass_tui.present.runs.header import dated, title, verdict_parts
from evalglass_tui.present.text import Part, line
from evalglass_tui.review.concerns import first_doubt
from evalglass_tui.wording import first_few

CAVEAT = "A passing suite is not a measure of a model's accuracy."


def trial_header(trial: Trial, width: int, stale: bool = False) -> Text:
    parts: list[tuple[int, Part]] = [(0, title(trial.name))]
    word = "aborted" if trial.cause == "aborted" else ""
    parts += verdict_parts(trial.status, trial.verdict, trial.recomputed_verdict, stale, word)
    parts += [(1, ("Ontave trial", "muted")), (2, (f"suite {trial.report.suite_hash[:8]}", "muted"))]
    return dated(parts, trial.suite.name if trial.suite else None, trial.ref.time, width)


def trial_alert(trial: Trial) -> Text | None:
    return None if trial.status == "verified" else line(badge(trial.status), ": ", first_doubt(trial.checks))


def _names(tasks: list[TaskResult]) -> tuple[str, str]:
    return first_few(task.id for task in tasks), "strong"


def why(trial: Trial) -> Text:
    failed, failure = [task for task in trial.tasks if task.has_failed], trial.report.failure
    if trial.cause == "aborted":
        cause = f"{as_text(failure.message)} ({as_text(failure.code)})" if failure else "no error is recorded"
        return line(("Aborted: ", "bad"), cause)
    if trial.cause == "failed_task":
        return line(("Fails: ", "bad"), "the candidate does not pass ", _names(failed) if failed else "every task", ".")
    if trial.cause == "no_new_capability":
        return line(("Fails: ", "bad"), "no new capability. The parent passes every task too.")
    gained = _names([task for task in trial.tasks if task.mark == "new_capability"])
    opening = ("Passes: ", "good") if trial.trusted else ("By its outcomes: ", "muted")
    return line(opening, "no task fails, and only the candidate passes ", gained, ".")


def seconds(milliseconds: float | None) -> str:
    return "unknown" if milliseconds is None else f"{milliseconds / 1000:,.1f} s"


def budget(trial: Trial) -> Text:
    suite, made = trial.suite, len(trial.report.attempts)
    calls, time = (f"{suite.max_calls}", seconds(suite.timeout_ms)) if suite else ("an unknown limit",) * 2
    return line(
        ("Calls ", "muted"),
        f"{made} of {calls}",
        ("   Time in calls ", "muted"),
        f"{seconds(trial.milliseconds)} of {time}",
    )
