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
from evalglass_tui.present.text import joined, line
from evalglass_tui.wording import is_or_are, listed, plural

_LONGEST_STRIP = 40
_NOTABLE_STREAK = 3
_TONES = {"broke": "bad", "flaky": "warn", "chronic": "bad"}


def extent(history: History) -> str:
    """It reads on from "over"."""
    if not history.is_complete:
        return f"the {plural(len(history.runs), 'run')} read so far"
    return f"the last {plural(len(history.runs), 'run')}" if history.unread else plural(len(history.runs), "run")


def when(history: History, run: int) -> str:
    return day(history.runs[run].time) or _runs_ago(history, run)


def _runs_ago(history: History, run: int) -> str:
    count = len(history.runs) - run
    return "in this run" if count == 1 else f"{count:,} runs ago"


def _flaky_words(history: History, item: int) -> str:
    """A flaky item can break for good, like any other."""
    states = [run.outcomes.states[item] for run in history.runs[history.patterns.since[item] :]]
    if (failed := states.count(FAILING)) >= _NOTABLE_STREAK:
        return f"flaky, last {failed:,} failed"
    return f"flaky, {history.patterns.changes[item]:,} changes"


def pattern_words(history: History, item: int) -> Text:
    patterns = history.patterns
    name = patterns.name(item)
    has_no_failure_rule = history.newest.metrics[history.index.metric(item)].has_no_failure_rule
    if name in ("broke", "fixed"):
        words = f"{name} {_runs_ago(history, int(patterns.since[item]))}"
    elif patterns.scored[item] <= 1:
        counts_now = history.runs[-1].outcomes.states[item] >= PASSING
        words = "no earlier score" if counts_now else "scored once" if name else "never scored"
    elif name == "flaky":
        words = _flaky_words(history, item)
    else:
        always = f"last {patterns.scored[item]:,} failed" if history.unread else "always failed"
        words = always if name == "chronic" else "" if has_no_failure_rule else "steady"
    return line((words, _TONES.get(name or "", "muted") if patterns.scored[item] > 1 else "muted"))


def seam_words(seam: Seam, of_one: bool = False) -> str:
    """A clause, which reads on from "when"."""
    covers = listed([one.covers for one in seam.incomparable_in])
    edited = "it was edited" if of_one else f"{plural(seam.edited, 'of them was', 'of them were')} edited"
    clauses = [
        f"the runs stopped being comparable ({covers} changed)" if covers else "",
        "the scoring changed" if seam.is_rescored else "",
        edited if seam.edited else "",
    ]
    return listed(list(filter(None, clauses)))


def item_history(history: History | None, row: int) -> Text | None:
    """The line in an item's detail."""
    if history is None or not history.has_past or (item := history.item_of(row)) is None:
        return None
    metric = history.index.metric(item)
    patterns = history.patterns
    more = ""
    if patterns.name(item) in ("broke", "fixed"):
        since = int(patterns.since[item])
        before = max(run for run in range(since) if history.runs[run].outcomes.states[item] >= PASSING)
        seam = seam_words(history.seam(metric, np.array([item]), before, since), of_one=True)
        more = ", ".join(filter(None, ["", day(history.runs[since].time), seam and f"when {seam}"]))
    elif any(item_seams(history, item)):
        more = seam_words(history.seam(metric, np.array([item]), 0, len(history.runs) - 1), of_one=True) + " at ┊"
    drawn = strip(item_signs(history, item), item_seams(history, item))(_LONGEST_STRIP)
    return joined(" ", drawn, joined(", ", pattern_words(history, item), (more, "muted") if more else None))


def sorted_failures(history: History | None, metric: str) -> Text | None:
    """As in "18 broke together on Tuesday, 4 have always failed, 3 are flaky"."""
    if history is None or not history.has_past:
        return None
    failures = history.failures(metric)
    clauses: list[Text] = []
    if failures.broke:
        run, count = next(iter(failures.broke.items()))
        found = history.break_of(metric, run)
        others = sum(failures.broke.values()) - count
        seam = seam_words(history.seam_of(found), of_one=count == 1) if found else ""
        together = f"{count:,} broke {'together ' if count > 1 else ''}{when(history, run)}"
        clauses.append(line((together, "strong"), (f" (when {seam})", "warn") if seam else None))
        clauses += [line(f"{others:,} at {'another time' if others == 1 else 'other times'}")] if others else []
    always = f"{'has' if failures.chronic == 1 else 'have'} always failed"
    for count, words in (
        (failures.chronic, "failed in all of them" if history.unread else always),
        (failures.flaky, f"{is_or_are(failures.flaky)} flaky"),
        (failures.first_scored, f"{'has' if failures.first_scored == 1 else 'have'} no earlier score"),
    ):
        clauses += [line(f"{count:,} {words}")] if count else []
    return line(f"Its failures over {extent(history)}: ", joined(", ", *clauses), ".") if clauses else None


def break_words(history: History, found: Break) -> Text:
    still = len(found.items)
    fixed = len(found.fixed_since)
    since = f", {'all' if not still else f'{fixed:,}'} since fixed" if fixed else ""
    if fixed == 1 and not still:
        since = ", since fixed"
    return line((f"{found.size:,} broke {when(history, found.run)}", "bad" if still else "muted"), (since, "muted"))


def commits_in_brief(found: CommitRange | None) -> str:
    if found is None or not found.is_known:
        return ""
    commits = found.commits
    inferred = " (inferred)" if found.is_inferred else ""
    if not commits:
        return "uncommitted edits" if found.has_edits else f"no commit{inferred}"
    edits = "uncommitted edits, or " if found.has_edits else ""
    if len(commits) == 1:
        return f"{edits}{short_hash(commits[0].sha)}{inferred} {commits[0].subject}"
    return f"{edits}{len(commits):,} commits{inferred}"


def _commit_remarks(found: CommitRange | None) -> Iterator[str]:
    if found is None:
        yield "No commits are named, since no git repository holds the runs."
        return
    if found.is_known and not found.commits:
        yield "No commit lies between the runs. The cause may be an uncommitted edit, or outside the repository."
    if found.is_known and found.is_inferred:
        yield "Inferred from commit times, on the branch that is checked out now."
    if later := found.next_commit:
        yield f"If you ran before you committed, the cause may be in the next: {short_hash(later.sha)} {later.subject}"
    opening = "The cause may lie elsewhere" if found.is_known else "The commits are not known"
    yield from [f"{opening}: {listed(found.doubts)}."] if found.doubts else []


def break_remarks(history: History, found: Break) -> Iterator[str]:
    """What a reader must know before blaming its commits, or their absence."""
    yield from _commit_remarks(history.commits_of(found)) if history.is_complete else ()
    if found.passed_earlier:
        yield f"{found.passed_earlier:,} of them had no score in the last good run, and may have broken before it."
    if unknown := dict.fromkeys(part for run in (found.last_good, found.run) for part in history.runs[run].unknown):
        yield f"Not checked: an edit to {' or '.join(unknown)} between these runs."


def revision_words(revision: Revision | None, with_subject: bool = True) -> Text:
    if revision is None:
        return Text()
    how = "(inferred)" if revision.is_inferred else "+ edits" if revision.is_dirty else ""
    return joined(
        " ", short_hash(revision.commit), (how, "muted") if how else None, revision.subject if with_subject else None
    )


def history_notices(history: History) -> list[str]:
    """All that keeps it from being the whole story."""
    notices = history.gaps
    if not history.has_past:
        return notices
    if not all(run.summary.ref.has_recorded_time for run in history.runs):
        notices.append("Some runs record no time, so they are in the order of their files' times, which a copy resets.")
    if others := history.runs[-2].outcomes.other_examples:
        notices.append(f"Only this run's examples are followed. The run before it had {plural(others, 'other')}.")
    unknown = Counter(part for run in history.runs for part in run.unknown)
    for count in dict.fromkeys(unknown.values()):
        parts = " or ".join(part for part in unknown if unknown[part] == count)
        notices.append(f"In {plural(count, 'run')}, an edit to {parts} may leave no mark.")
    return [*notices, *history.caveats]
