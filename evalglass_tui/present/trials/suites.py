"""The trials beside one, and how their suites differ from its own."""

from collections.abc import Sequence

from evalglass_tui.ontave.revisions import Revision, revisions
from evalglass_tui.ontave.trial import Trial
from evalglass_tui.present.badges import glyph
from evalglass_tui.present.layout import Piece, bullet, section, spaced, stack
from evalglass_tui.present.text import line
from evalglass_tui.present.trials.summary import why

_MOST_REVISIONS = 200


def revisions_section(older: Trial, newer: Trial, found: Sequence[Revision] | None) -> Piece:
    title = f"From the suite of {older.name} to that of {newer.name}"
    if older.report.suite_hash == newer.report.suite_hash:
        return section(title, line("They are the same suite."))
    if found is None:
        return section(
            title, bullet(glyph("unconfirmed"), "They differ, but one's suite.json is missing or not its own.")
        )
    listed = (
        bullet(
            glyph("warning" if r.loosens else "changed"),
            ("looser  ", "warn") if r.loosens else None,
            (r.where, "strong"),
            " ",
            r.words,
        )
        for r in found[:_MOST_REVISIONS]
    )
    return section(title, *listed, line(("A pass under one suite does not repair a failure under another.", "muted")))


def other_trial_detail(trial: Trial, other: Trial) -> Piece:
    if other.ref.path == trial.ref.path:
        return stack(
            why(trial), line(("This is the open trial. Move to another to see how its suite differs.", "muted"))
        )
    older, newer = sorted((other, trial), key=lambda one: one.ref.time or 0)
    return spaced(revisions_section(older, newer, revisions(older, newer)), why(other))
