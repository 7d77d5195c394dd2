"""The detail of each kind of row in a history's overview."""

import numpy as np
from rich.text import Text

from evalglass_tui.history.history import Break, History, PastRun
from evalglass_tui.history.item_index import FAILING, NOT_IN_RUN, UNSCORED
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import short_hash
from evalglass_tui.number_text import number, timestamp
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.history.overview import FoldedExamples, Overview, Row
from evalglass_tui.present.history.sentences import (
    break_remarks,
    break_words,
    failures_by_past,
    history_notices,
    revision_words,
    seam_words,
)
from evalglass_tui.present.layout import and_more, bullet, facts, section, spaced, stack
from evalglass_tui.present.listing import Listing, Remark
from evalglass_tui.present.metrics.detail import failure_rule_words
from evalglass_tui.present.metrics.names import metric_name
from evalglass_tui.present.runs.history import history_listing
from evalglass_tui.present.scores.detail import item_detail
from evalglass_tui.present.scores.table import items_listing
from evalglass_tui.present.text import Part, join_parts, line

_COMMITS_SHOWN = 20
_EXAMPLES_SHOWN = 10


def trend_listing(history: History, metric: str) -> Listing[RunRef]:
    """Returns the table of a history's runs, newest first, with one metric's trend."""
    summaries = {run.summary.ref: run.summary for run in reversed(history.runs)}
    revisions = {run.summary.ref.key: run.revision for run in history.runs}
    return history_listing(list(summaries), summaries, metric, revisions, with_verification=False)


def break_detail(history: History, breakage: Break) -> Piece:
    """Returns what broke, the last good and first bad runs, and the commits between them."""

    def time_and_commit(run: PastRun) -> Text:
        return join_parts("  ", timestamp(run.time) if run.time else "the baseline", revision_words(run.revision))

    seam = history.seam_of(breakage)
    good = history.runs[breakage.last_good]
    bad = history.runs[breakage.run]
    doubt = f"It may not be the application: {seam_words(seam, of_one=breakage.size == 1)}."
    others = (f"{history.newest.metric_title(other.metric)} ({other.size:,})" for other in breakage.alongside)
    return stack(
        line(metric_name(history.newest, breakage.metric), ": ", break_words(history, breakage), "."),
        None if breakage.is_beyond_noise else line(("Two runs of one system could differ by as much.", "muted")),
        bullet(glyph("warning"), doubt) if seam else None,
        facts(
            [
                ("also in", ", ".join(others) or None),
                ("last good", time_and_commit(good)),
                ("first bad", time_and_commit(bad)),
                ("commits", _suspect_commits(history, breakage)),
            ]
        ),
    )


def _suspect_commits(history: History, breakage: Break) -> Piece:
    commit_range = history.commits_of(breakage)
    commits = commit_range.commits if commit_range else ()
    return stack(
        *(line((short_hash(commit.sha), "accent"), " ", commit.subject) for commit in commits[:_COMMITS_SHOWN]),
        and_more(len(commits) - _COMMITS_SHOWN, ", which evalglass-tui history --json lists"),
        *(line((remark, "muted")) for remark in break_remarks(history, breakage)),
    )


def _broken_examples(overview: Overview, breakage: Break) -> Piece:
    rows = overview.history.index.rows[np.concatenate([breakage.items, breakage.fixed_since])]
    more = and_more(len(rows) - _EXAMPLES_SHOWN, ". Press a to list them.")
    return section("Its examples, as they are now", items_listing(overview.items, rows[:_EXAMPLES_SHOWN]), more)


def _run_by_run(history: History, item: int) -> Piece:
    """Returns a section with an item's score in each run, newest first, and the seams between the runs."""
    rows: list[tuple[Part, Part]] = []
    for place, run in enumerate(history.runs):
        state = run.outcomes.states[item]
        value = number(float(run.outcomes.values[item]))
        without_score: dict[int, Part] = {NOT_IN_RUN: ("not in it", "muted"), UNSCORED: ("unscored", "warn")}
        with_score: Part = (f"✗ {value}", "bad") if state == FAILING else f"  {value}"
        score = line(without_score.get(state, with_score))
        score.align("left", max(score.cell_len, len("not in it")))
        if seam := history.seam(history.index.metric(item), np.array([item]), place - 1, place):
            rows.append(("", (f"┊ {seam_words(seam, of_one=True)}", "warn")))
        rows.append((timestamp(run.time), join_parts("  ", score, revision_words(run.revision))))
    return section("Run by run", facts(reversed(rows)))


def row_detail(overview: Overview, row: Row) -> Piece:
    history = overview.history
    if isinstance(row, int):
        return spaced(item_detail(overview.items, int(history.index.rows[row])), _run_by_run(history, row))
    if isinstance(row, Metric):
        return stack(failures_by_past(history, row.name), trend_listing(history, row.name))
    if isinstance(row, Break):
        return spaced(break_detail(history, row), _broken_examples(overview, row))
    if isinstance(row, FoldedExamples):
        failure_rule = failure_rule_words(history.newest.metrics[row.metric])
        return line(f"An example is steady if it fails in no run that scores it. Here, failing means {failure_rule}.")
    if isinstance(row, Remark):
        return line(row.words)
    notices = stack(*(bullet(glyph("notice"), words) for words in history_notices(history)))
    return spaced(line("Enter lists the runs, to open one, diff two or compare several."), notices)
