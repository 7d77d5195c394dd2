"""What differs between two runs besides their scores, in words."""

import textwrap
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.present.badges import GATE_IS
from evalglass_tui.present.scores.word_diff import common_prefix_length
from evalglass_tui.present.text import line, with_visible_blanks
from evalglass_tui.privacy import is_public_value, public_setting_name
from evalglass_tui.review.diff import Diff, SettingChange
from evalglass_tui.review.structure import NO_GATE, Change, changes

_CHARACTERS_SHOWN = 80
_GATE_WAS = {"pass": "passed", "fail": "failed", "blocked": "was blocked", "informational": "was informational"}


class ClusterChange(NamedTuple):
    """A change in how many items have a diagnostic, for all the metrics in which the counts are the same."""

    code: str
    before: int
    after: int
    metrics: tuple[str, ...]
    message: str
    """One of the diagnostic's messages. It may quote an example."""


AnyChange = SettingChange | Change | ClusterChange


def grouped_changes(diff: Diff) -> list[Change | ClusterChange]:
    """Returns a diff's changes, merging those in which one diagnostic has the same counts in several metrics."""
    others: list[Change] = []
    metrics_by_counts: dict[tuple[str, int, int], list[str]] = {}
    for change in changes(diff):
        if change.code is None:
            others.append(change)
        else:
            key = (change.code, int(change.before or 0), int(change.after or 0))
            metrics_by_counts.setdefault(key, []).append(change.metric)
    messages = {
        (cluster.metric, cluster.code): cluster.message
        for run in (diff.parent, diff.candidate)
        for cluster in run.clusters
    }
    clusters = [
        ClusterChange(code, before, after, tuple(names), messages[names[0], code])
        for (code, before, after), names in metrics_by_counts.items()
    ]
    return [*others, *clusters]


def cluster_words(diff: Diff, change: ClusterChange, may_quote: bool) -> Text:
    """Returns a sentence on how a diagnostic's count changed. It quotes a message only with `may_quote`."""
    names = change.metrics
    counts = f"went from {change.before:,} to {change.after:,}."
    where = diff.candidate.metric_title(names[0]) if len(names) == 1 else f"each of {len(names):,} metrics"
    if not (may_quote and change.message):
        return line(f"In {where}, items with the diagnostic {change.code} {counts}")
    quoted = textwrap.shorten(change.message, _CHARACTERS_SHOWN, placeholder="…")
    return line(f"In {where}, diagnostics such as “{quoted}” {counts} ", (f"code:{change.code}", "muted"))


def change_words(diff: Diff, change: Change) -> str:
    """Returns a sentence on a metric that is new or gone, or whose gate result or ability to gate has changed."""
    was = str(change.before or NO_GATE)
    now = str(change.after or NO_GATE)
    metric = diff.metrics[change.metric]
    title = metric.title
    if change.kind == "gate":
        return f"{title} {_GATE_WAS.get(was, 'had no gate')} in the parent, and now {GATE_IS.get(now, 'has no gate')}."
    if change.kind == "metric" and change.before is None:
        return f"{title} is new" + (f", and {GATE_IS[now]}." if now in GATE_IS else ".")
    if change.kind == "metric":
        return f"{title} is gone" + (f"; it {_GATE_WAS[was]} in the parent." if was in _GATE_WAS else ".")
    assert metric.parent and metric.candidate
    if metric.can_gate:
        return f"{title} can now gate."
    state = "can no longer gate" if metric.parent.can_gate else "still cannot gate, for another reason"
    return f"{title} {state}: {metric.candidate.authority_reasons or 'the run gives it no authority'}."


def dimension_words(diff: Diff) -> list[str]:
    """Returns a sentence for each dimension in which the runs differ, unless a changed setting already shows it."""
    covered = {setting.name.partition(".")[0] for setting in diff.changed_settings}
    return [
        f"The runs differ in {dimension.in_full}."
        for name, dimension in diff.changed_fingerprints.items()
        if name not in covered
    ]


def public_setting_words(setting: SettingChange) -> str:
    """Returns a changed setting for a pull request comment, with its values only if both may be shown there."""
    name = public_setting_name(setting.name)
    values = [setting.before, setting.after]
    if name == setting.name and all(value is None or is_public_value(name, value) for value in values):
        return setting_words(setting)
    if setting.before is None:
        return f"{name} was added."
    if setting.after is None:
        return f"{name} was removed."
    return f"{name} changed."


def setting_words(setting: SettingChange) -> str:
    """Returns a changed setting as "name: old → new". Long values are shown from just before they first differ."""
    if setting.before == setting.after:
        return f"{setting.name} changed, in a part that is hidden since it may be a credential."
    old = setting.before or ""
    new = setting.after or ""
    is_long = max(len(old), len(new)) > _CHARACTERS_SHOWN
    start = max(0, common_prefix_length(old, new) - _CHARACTERS_SHOWN // 4) if is_long else 0
    differs_in_blanks = old.split() == new.split()

    def brief(value: str | None) -> str:
        if value is None:
            return "(not set)"
        piece = value[start : start + _CHARACTERS_SHOWN]
        if differs_in_blanks:
            piece = with_visible_blanks(piece)
        opening = "…" if start else ""
        ending = "…" if len(value) > start + _CHARACTERS_SHOWN else ""
        return opening + " ".join(piece.split()) + ending

    return f"{setting.name}: {brief(setting.before)} → {brief(setting.after)}"
