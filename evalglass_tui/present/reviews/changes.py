"""What differs between two runs besides their scores, in words."""

import textwrap
from typing import NamedTuple

from rich.text import Text

from evalglass_tui.present.badges import GATE_IS
from evalglass_tui.present.scores.word_diff import alike_at_start
from evalglass_tui.present.text import blanks_shown, line
from evalglass_tui.privacy import is_public_value, public_setting_name
from evalglass_tui.review.diff import NO_GATE, Change, Diff, SettingChange, changes

_SETTING_SHOWN = 80
_GATE_WAS = {"pass": "passed", "fail": "failed", "blocked": "was blocked", "informational": "was informational"}


class ClusterChange(NamedTuple):
    """One for all the metrics in which a diagnostic became more or less common alike."""

    code: str
    before: int
    after: int
    metrics: tuple[str, ...]
    message: str
    """One of the diagnostic's. It may quote an example."""


AnyChange = SettingChange | Change | ClusterChange


def grouped_changes(diff: Diff) -> list[Change | ClusterChange]:
    others: list[Change] = []
    alike: dict[tuple[str, int, int], list[str]] = {}
    for change in changes(diff):
        if change.code is None:
            others.append(change)
        else:
            alike.setdefault((change.code, int(change.before or 0), int(change.after or 0)), []).append(change.metric)
    messages = {(c.metric, c.code): c.message for side in (diff.parent, diff.candidate) for c in side.clusters}
    clusters = (ClusterChange(*key, tuple(names), messages[names[0], key[0]]) for key, names in alike.items())
    return [*others, *clusters]


def cluster_words(diff: Diff, change: ClusterChange, may_quote: bool) -> Text:
    names = change.metrics
    counts = f"went from {change.before:,} to {change.after:,}."
    where = diff.candidate.metric_title(names[0]) if len(names) == 1 else f"each of {len(names):,} metrics"
    if not (may_quote and change.message):
        return line(f"In {where}, items with the diagnostic {change.code} {counts}")
    quoted = textwrap.shorten(change.message, _SETTING_SHOWN, placeholder="…")
    return line(f"In {where}, diagnostics such as “{quoted}” {counts} ", (f"code:{change.code}", "muted"))


def change_words(diff: Diff, change: Change) -> str:
    was, now = str(change.before or NO_GATE), str(change.after or NO_GATE)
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
    told = {setting.name.partition(".")[0] for setting in diff.changed_settings}
    return [f"The runs differ in {own.in_full}." for name, own in diff.changed_dimensions.items() if name not in told]


def public_setting_words(setting: SettingChange) -> str:
    """Names a setting that changed, with its values only if a comment may show both."""
    name = public_setting_name(setting.name)
    values = [setting.before, setting.after]
    if name == setting.name and all(value is None or is_public_value(name, value) for value in values):
        return setting_words(setting)
    return f"{name} {'was added' if setting.before is None else 'was removed' if setting.after is None else 'changed'}."


def setting_words(setting: SettingChange) -> str:
    """Long values are shown from just before where they part."""
    if setting.before == setting.after:
        return f"{setting.name} changed, in a part that is hidden since it may be a credential."
    old, new = setting.before or "", setting.after or ""
    is_long = max(len(old), len(new)) > _SETTING_SHOWN
    start = max(0, alike_at_start(old, new) - _SETTING_SHOWN // 4) if is_long else 0
    differs_in_blanks = old.split() == new.split()

    def brief(value: str | None) -> str:
        if value is None:
            return "(not set)"
        piece = value[start : start + _SETTING_SHOWN]
        piece = " ".join((blanks_shown(piece) if differs_in_blanks else piece).split())
        return ("…" if start else "") + piece + ("…" if len(value) > start + _SETTING_SHOWN else "")

    return f"{setting.name}: {brief(setting.before)} → {brief(setting.after)}"
