"""What a history says, in words."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from rich.text import Text

from evalglass_tui.history.history import Break, History, Seam
from evalglass_tui.history.item_index import FAILING, PASSING
from evalglass_tui.history.revisions import CommitRange
from evalglass_tui.model.run import Revision, short_hash
from evalglass_tui.number_text import day
from evalglass_tui.present.history.strips import item_seams, item_signs, strip
from evalglass_tui.present.text import Part, join_parts, line
from evalglass_tui.wording import is_or_are, join_with_and, plural

_LONGEST_STRIP = 40
_NOTABLE_STREAK = 3
_TONES = {"broke": "bad", "flaky": "warn", "chronic": "bad"}


def extent_words(history: History) -> str:
    """Returns which runs a history covers, as a phrase to follow "over", such as "the last 20 runs"."""
    if not history.is_complete:
        return f"the {plural(len(history.runs), 'run')} read so far"
    return f"the last {plural(len(history.runs), 'run')}" if history.unread else plural(len(history.runs), "run")


def _run_time_words(history: History, run: int) -> str:
    """Returns the day on which a run was made or, if that is not known, how many runs ago it was."""
    return day(history.runs[run].time) or _runs_ago(history, run)


def _runs_ago(history: History, run: int) -> str:
    count = len(history.runs) - 1 - run
    return f"{plural(count, 'run')} ago" if count else "in this run"


def _flaky_words(history: History, item: int) -> str:
    """Describes a flaky item. A streak of failures is named, since a flaky item can break for good like any other."""
    states = [run.outcomes.states[item] for run in history.runs[history.patterns.since[item] :]]
    if (failed := states.count(FAILING)) >= _NOTABLE_STREAK:
        return f"flaky, last {failed:,} failed"
    return f"flaky, {history.patterns.changes[item]:,} changes"


def pattern_words(history: History, item: int) -> Text:
    """Returns an item's past in a few words, such as "broke 2 runs ago" or "always failed"."""
    patterns = history.patterns
    name = patterns.name(item)
    has_no_failure_rule = history.newest.metrics[history.index.metric(item)].has_no_failure_rule
    if name in ("broke", "fixed"):
        words = f"{name} {_runs_ago(history, int(patterns.since[item]))}"
    elif patterns.scored[item] <= 1:
        counts_now = history.runs[-1].outcomes.states[item] >= PASSING
        is_a_figure = history.newest.metrics[history.index.metric(item)].is_run_level
        how_often = "" if is_a_figure else "scored once" if name else "never scored"
        words = "no earlier score" if counts_now else how_often
    elif name == "flaky":
        words = _flaky_words(history, item)
    elif name == "chronic":
        words = f"last {patterns.scored[item]:,} failed" if history.unread else "always failed"
    else:
        words = "" if has_no_failure_rule else "steady"
    style = _TONES.get(name or "", "muted") if patterns.scored[item] > 1 else "muted"
    return line((words, style))


def seam_words(seam: Seam, of_one: bool = False) -> str:
    """Returns what changed at a seam, as a clause to follow "when". `of_one` words it for a single example."""
    covers = join_with_and([fingerprint.covers for fingerprint in seam.incomparable_in])
    edited = "it was edited" if of_one else f"{plural(seam.edited, 'of them was', 'of them were')} edited"
    clauses = [
        f"the runs stopped being comparable ({covers} changed)" if covers else "",
        "the scoring changed" if seam.is_rescored else "",
        edited if seam.edited else "",
    ]
    return join_with_and(list(filter(None, clauses)))


def item_history(history: History | None, row: int) -> Text | None:
    """Returns the line in an item's detail with its strip and its pattern, or None if it has no past."""
    if history is None or not history.has_past or (item := history.item_of(row)) is None:
        return None
    metric = history.index.metric(item)
    patterns = history.patterns
    circumstances = ""
    if patterns.name(item) in ("broke", "fixed"):
        since = int(patterns.since[item])
        last_scored = max(run for run in range(since) if history.runs[run].outcomes.states[item] >= PASSING)
        seam = seam_words(history.seam(metric, np.array([item]), last_scored, since), of_one=True)
        circumstances = ", ".join(filter(None, ["", day(history.runs[since].time), seam and f"when {seam}"]))
    elif any(item_seams(history, item)):
        circumstances = (
            seam_words(history.seam(metric, np.array([item]), 0, len(history.runs) - 1), of_one=True) + " at ┊"
        )
    drawn = strip(item_signs(history, item), item_seams(history, item))(_LONGEST_STRIP)
    words = join_parts(", ", pattern_words(history, item), (circumstances, "muted") if circumstances else None)
    return join_parts(" ", drawn, words)


def failures_by_past(history: History | None, metric: str) -> Text | None:
    """Returns a sentence that groups a metric's failures by their past, or None if there is nothing to say."""
    clauses = failure_clauses(history, metric)
    return line(f"Its failures over {extent_words(history)}: ", clauses, ".") if history and clauses else None


def failure_clauses(history: History | None, metric: str) -> Text | None:
    """Returns a metric's failures grouped by their past, or None if there is nothing to say.

    For example: "18 broke together on Tuesday, 4 have always failed, 3 are flaky".
    """
    if history is None or not history.has_past:
        return None
    failures = history.failures(metric)
    clauses: list[Text] = []
    if failures.broke:
        run, count = next(iter(failures.broke.items()))
        breakage = history.break_of(metric, run)
        others = sum(failures.broke.values()) - count
        seam = seam_words(history.seam_of(breakage), of_one=count == 1) if breakage else ""
        together = f"{count:,} broke {'together ' if count > 1 else ''}{_run_time_words(history, run)}"
        clauses.append(line((together, "strong"), (f" (when {seam})", "warn") if seam else None))
        if others:
            clauses.append(line(f"{others:,} at {'another time' if others == 1 else 'other times'}"))
    always = f"{'has' if failures.chronic == 1 else 'have'} always failed"
    for count, words in (
        (failures.chronic, "failed in all of them" if history.unread else always),
        (failures.flaky, f"{is_or_are(failures.flaky)} flaky"),
        (failures.first_scored, f"{'has' if failures.first_scored == 1 else 'have'} no earlier score"),
    ):
        if count:
            clauses.append(line(f"{count:,} {words}"))
    return join_parts(", ", *clauses) if clauses else None


def break_words(history: History, breakage: Break) -> Text:
    """Returns how many examples broke and when, and how many have since been fixed."""
    still_failing = len(breakage.items)
    fixed = len(breakage.fixed_since)
    if not fixed:
        fixed_words = ""
    elif still_failing:
        fixed_words = f", {fixed:,} since fixed"
    else:
        fixed_words = ", since fixed" if fixed == 1 else ", all since fixed"
    verb = "broke" if breakage.is_beyond_noise else "began to fail"
    broke = f"{breakage.size:,} {verb} {_run_time_words(history, breakage.run)}"
    return line((broke, "bad" if still_failing and breakage.is_beyond_noise else "muted"), (fixed_words, "muted"))


def commits_in_brief(commit_range: CommitRange | None) -> str:
    """Returns a few words on the commits behind a break. Empty if they are not known."""
    if commit_range is None or not commit_range.is_known:
        return ""
    commits = commit_range.commits
    inferred = " (inferred)" if commit_range.is_inferred else ""
    if not commits:
        return "uncommitted edits" if commit_range.has_edits else f"no commit{inferred}"
    edits = "uncommitted edits, or " if commit_range.has_edits else ""
    if len(commits) == 1:
        return f"{edits}{short_hash(commits[0].sha)}{inferred} {commits[0].subject}"
    return f"{edits}{len(commits):,} commits{inferred}"


def _commit_remarks(commit_range: CommitRange | None) -> Iterator[str]:
    if commit_range is None:
        yield "No commits are named, since no git repository holds the runs."
        return
    if commit_range.is_known and not commit_range.commits:
        yield "No commit lies between the runs. The cause may be an uncommitted edit, or outside the repository."
    if commit_range.is_known and commit_range.is_inferred:
        yield "Inferred from commit times, on the branch that is checked out now."
    if later := commit_range.next_commit:
        yield f"If you ran before you committed, the cause may be in the next: {short_hash(later.sha)} {later.subject}"
    opening = "The cause may lie elsewhere" if commit_range.is_known else "The commits are not known"
    if commit_range.doubts:
        yield f"{opening}: {join_with_and(commit_range.doubts)}."


def break_remarks(history: History, breakage: Break) -> Iterator[str]:
    """Yields what a reader must know before blaming a break on its commits, or on there being none."""
    if history.is_complete:
        yield from _commit_remarks(history.commits_of(breakage))
    if breakage.passed_earlier:
        yield f"{breakage.passed_earlier:,} of them had no score in the last good run, and may have broken before it."
    ends = breakage.last_good, breakage.run
    if unknown := dict.fromkeys(part for run in ends for part in history.runs[run].unknown):
        yield f"Not checked: an edit to {' or '.join(unknown)} between these runs."


def revision_words(revision: Revision | None, with_subject: bool = True) -> Text:
    """Returns a commit's short hash and subject, and whether it is inferred or had uncommitted edits."""
    if revision is None:
        return Text()
    qualifier: Part = None
    if revision.is_inferred:
        qualifier = "(inferred)", "muted"
    elif revision.is_dirty:
        qualifier = "+ edits", "muted"
    return join_parts(" ", short_hash(revision.commit), qualifier, revision.subject if with_subject else None)


def history_notices(history: History) -> list[str]:
    """Returns a sentence for each thing that a history leaves out or cannot tell."""
    notices = history.gaps
    if not history.has_past:
        return notices
    if not all(run.summary.ref.has_recorded_time for run in history.runs):
        notices.append(
            "Some runs record no time, so they go by their files' dates. A copy resets those that are not in a name."
        )
    if others := history.runs[-2].outcomes.other_examples:
        notices.append(f"Only this run's examples are followed. The run before it had {plural(others, 'other')}.")
    unknown = Counter(part for run in history.runs for part in run.unknown)
    for count in dict.fromkeys(unknown.values()):
        parts = " or ".join(part for part in unknown if unknown[part] == count)
        notices.append(f"In {plural(count, 'run')}, an edit to {parts} may leave no mark.")
    return [*notices, *history.caveats]
