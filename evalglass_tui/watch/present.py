"""Watch mode in words: its state, what moved, the timeline and the log."""

import os
from collections.abc import Callable
from datetime import datetime

from rich.text import Text

from evalglass_tui.present.badges import badge, loud_badge, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.drawings import progress_bar
from evalglass_tui.present.layout import stack
from evalglass_tui.present.listing import Cell, Col, Listing, widest
from evalglass_tui.present.notes.sentences import progress_words
from evalglass_tui.present.passages import ProgramOutput
from evalglass_tui.present.reviews.metrics import moves_in_brief
from evalglass_tui.present.reviews.movers import move_badge, move_word
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.review.movers import Movers
from evalglass_tui.watch.timeline import Iteration, Timeline
from evalglass_tui.watch.watcher import Watcher
from evalglass_tui.wording import plural

_ERROR_LINES = 6
_GATE_CHANGES = {
    "pass": "went green",
    "fail": "went red",
    "blocked": "is now blocked",
    "informational": "no longer gates",
}
_CROSSINGS = {"fixed": "better", "broke": "worse"}
_DISK_PROBLEMS = {
    "unfinished": "a newer write was left unfinished",
    "gone": "its folder is gone; waiting for the next run",
}


def what_moved(iteration: Iteration) -> Text:
    """Returns an iteration's changes in one line, after its progress if the run is unfinished."""
    if (unfinished := iteration.unfinished) is None:
        return _moves(iteration)
    if unfinished.planned:
        bar = progress_bar(unfinished.progress, unfinished.done / unfinished.planned)
    else:
        bar = line(unfinished.progress)
    return join_parts("  ", bar, line(("so far: ", "muted"), _moves(iteration)) if iteration.moved else None)


def _moves(iteration: Iteration) -> Text:
    moved = iteration.moved
    trusted = iteration.status != "contradicted"
    if moved is None:
        return line(("first run seen", "muted"))
    if moved.why_not_paired:
        return line((moved.why_not_paired, "warn"))
    parts = [_move_count(kind, count, moved.is_rescoring, trusted) for kind, count in moved.counts.items()]
    gates: list[Part] = [
        (f"{name} {_GATE_CHANGES[result]}", tone(result, trusted)) for name, result in moved.gates.items()
    ]
    crossed = len(moved.counts.keys() & _CROSSINGS)
    since = None if iteration.since in (None, iteration.number - 1) else (f" since #{iteration.since}", "muted")
    nothing = line(("no change" if moved.identical else "no score moved", "muted"))
    is_mixed = moved.scoring_changed and moved.counts and not moved.is_rescoring
    caveat = (" (the scoring changed too)", "warn") if is_mixed else None
    has_overlap = moved.examples < sum(moved.counts.values())
    examples = (f" (in {plural(moved.examples, 'example')})", "muted") if has_overlap else None
    news = join_parts(", ", *parts[:crossed], *gates, *parts[crossed:])  # the gates follow what was fixed or broke
    return line(news or nothing, examples, since, caveat)


def _move_count(kind: str, count: int, is_rescoring: bool, trusted: bool) -> Part:
    """Returns a count of one kind of move in its tone, such as "3 fixed"."""
    move = _CROSSINGS.get(kind, kind)
    if move not in _CROSSINGS.values():
        return f"{count:,} {move}", tone(move) if trusted else ""
    words = f"{count:,} {move_word(move, kind in _CROSSINGS, is_rescoring)}"
    if not trusted:
        return words, ""
    return words, "accent" if is_rescoring else tone(move)


def agreement_line(iteration: Iteration) -> Text:
    """Returns how far each metric agrees with the user's labels in an iteration."""
    trusted = iteration.status != "contradicted" and not iteration.unfinished
    return join_parts("  |  ", *(progress_words(progress, trusted) for progress in iteration.agreement))


def why_stale(watcher: Watcher) -> str:
    """Returns why the run on show may be out of date. Empty if it is current, or while the command runs."""
    follower = watcher.follower
    failure = watcher.failure
    if failure and watcher.crash:
        failure = f"{watcher.crash.place} crashed; {failure}"
    reasons = [failure, follower.problem if follower.disk == "unreadable" else _DISK_PROBLEMS.get(follower.disk, "")]
    reasons.append(follower.settings_problem)
    if watcher.edited and follower.timeline.iterations and not watcher.failure:
        project = watcher.plan.scope.project
        name = os.path.relpath(watcher.edited[0], project.root if project else watcher.plan.scope.root)
        others = f" and {plural(len(watcher.edited) - 1, 'other file')}" if len(watcher.edited) > 1 else ""
        reasons.append(f"{name}{others} changed after this run")
    return "" if watcher.is_running else "; ".join(filter(None, reasons))


def watch_line(watcher: Watcher) -> Text:
    """Returns the status line: what the watcher is doing, and the latest news."""
    iterations = watcher.follower.timeline.iterations
    last = line((f"#{iterations[-1].number} ", "muted"), what_moved(iterations[-1])) if iterations else None
    if watcher.paused:
        return join_parts("  ", ("‖ paused", "warn"), ("f resumes", "muted"), last)
    if watcher.rerun and watcher.is_running:
        doing = "writing" if watcher.follower.disk == "writing" else "running"
        news = [last] if iterations and iterations[-1].unfinished else watcher.rerun.lines[-1:]
        return join_parts("  ", (f"◌ {doing} {watcher.rerun.seconds:.1f} s", "accent"), *news)
    if watcher.follower.disk == "writing":
        return join_parts("  ", ("◌ writing", "accent"), last)
    if stale := why_stale(watcher):
        return line(badge("stale", word="stale:" if iterations else "no run:"), " ", stale)
    command = watcher.plan.command if len(iterations) < 2 else None  # later, the Watch tab has it
    return join_parts("  ", ("● watching", "accent"), last, (f"$ {command.text}", "muted") if command else None)


def error_tail(watcher: Watcher) -> list[str]:
    """Returns the last lines that a failed command printed.

    Indents and blank lines are kept, so that a traceback reads as it was printed.
    """
    lines = watcher.rerun.lines if watcher.rerun and watcher.failure else []
    start = watcher.crash.printed_at if watcher.crash else 0
    return "\n".join(lines[start:]).rstrip().splitlines()[-_ERROR_LINES:]


def crash_words(watcher: Watcher) -> str:
    return f"Crash at {watcher.crash.place}: {watcher.crash.error}".removesuffix(": ") if watcher.crash else ""


def crash_line(watcher: Watcher) -> Text | None:
    return line((crash_words(watcher), "bad"), "  ", ("E", "key"), (" opens it", "muted")) if watcher.crash else None


def iteration_line(iteration: Iteration) -> Text:
    """Returns an iteration in one line: its number, name, verdict, verification and news."""
    is_contradicted = iteration.verdict and iteration.status == "contradicted"
    verdict = f"says {iteration.verdict}" if is_contradicted else iteration.verdict
    news = what_moved(iteration), agreement_line(iteration)
    status_word = _status_badge(iteration)[2:]
    return join_parts("  ", f"#{iteration.number}", iteration.ref.name, verdict, status_word, *news)


def _status_badge(iteration: Iteration) -> Text:
    is_unfinished = iteration.unfinished and iteration.status != "contradicted"
    return badge("unfinished" if is_unfinished else iteration.ref.status_word(iteration.status))


def metric_marks(movers: Movers) -> dict[str, Part]:
    """Returns, by metric, a brief count of what moved, or "gate" if only its gate's result changed."""
    marks: dict[str, Part] = {}
    is_unfinished = movers.diff.candidate.unfinished is not None
    for name, metric in movers.diff.metrics.items():
        before, after = metric.parent, metric.candidate
        counts = {} if metric.is_usage else dict(metric.counts)
        if is_unfinished and not metric.is_usage:
            counts["dropped"] = 0  # the missing items have not been run yet
        if mark := moves_in_brief(counts, movers.diff.trusted):
            marks[name] = mark
        elif before and after and before.result != after.result:
            marks[name] = line(("gate", "accent"))
    return marks


def item_marks(movers: Movers) -> Callable[[int], Part]:
    """Returns a function that gives the badge for how a row's score moved, or None if it did not change."""
    return lambda row: move_badge(movers, row) if movers.flags["changed"][row] else None


def _agreement_cell(iteration: Iteration) -> str:
    """Returns how many labels the scores agree with, out of all labels, over all metrics.

    Labels of unscored items count, so that an evaluator does not look better for giving no score to the hard ones.
    """
    agreed = sum(progress.agreed for progress in iteration.agreement)
    labels = sum(progress.labels + progress.uncounted.unscored for progress in iteration.agreement)
    return f"{agreed:,}/{labels:,}" if labels else ""


def timeline_listing(timeline: Timeline) -> Listing[Iteration]:
    def cells(iteration: Iteration) -> list[Cell]:
        return [
            line(("◆ " if iteration is timeline.pinned else "  ", "key"), f"#{iteration.number}"),
            datetime.fromtimestamp(iteration.time).strftime("%H:%M:%S"),
            iteration.ref.name,
            badge(iteration.verdict, iteration.status != "contradicted") if iteration.verdict else None,
            _status_badge(iteration),
            _agreement_cell(iteration),
            what_moved(iteration),
        ]

    rows = list(reversed(timeline.iterations))
    has_verdicts = any(iteration.verdict for iteration in rows)
    columns = [
        Col("", 6),
        Col("time", 8),
        Col("run", 8, widest((iteration.ref.name for iteration in rows), 16), drop_order=1),
        Col("verdict", widest((f"✓ {row.verdict}" for row in rows), 7) if has_verdicts else 0),
        Col("verification", widest(map(_status_badge, rows), 12)),
        Col(
            "agrees", widest(map(_agreement_cell, rows), 6) if any(row.agreement for row in rows) else 0, align="right"
        ),
        Col("what moved", 30, 200),
    ]
    return Listing(columns, [("", rows)], cells, "No run has been seen yet.", key=lambda iteration: iteration.number)


def command_log(watcher: Watcher) -> Piece:
    """Returns the command, its output, and how it ended."""
    command = watcher.plan.command
    rerun = watcher.rerun
    unsaved = watcher.follower.why_unsaved
    note = None
    if unsaved and watcher.plan.saves_context:
        note = line(badge("stale", word="Its text was not saved: "), unsaved)
    if command is None:
        return stack(note, line(("Nothing is rerun. For that, start watch with --run or --exec COMMAND.", "muted")))
    if rerun is None:
        state = line(("It runs when an input is saved, or on R.", "muted"))
    elif watcher.is_running:
        state = line((f"running for {rerun.seconds:.1f} s", "accent"))
    else:
        ended = loud_badge("stale") if watcher.failure else None
        state = join_parts(" ", ended, (f"exit {rerun.exit_code} after {rerun.seconds:.1f} s", "muted"))
    output = ProgramOutput(rerun.lines) if rerun and rerun.lines else None
    return stack(
        line(("$ ", "key"), (command.text, "strong"), (f"  in {command.folder}", "muted")),
        output,
        state,
        crash_line(watcher),
        note,
    )
