"""The settings' part of the check for edits: what was loosened since the parent, and which named files changed."""

from collections.abc import Iterator
from typing import Any

from evalglass_tui.files.paths import real
from evalglass_tui.json_codec import readable_json
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import MetricSettings, SettingsRecord
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff
from evalglass_tui.settings.applying import settings_record
from evalglass_tui.settings.file import folder_of, nearest_settings, read_settings
from evalglass_tui.settings.named_files import saved_after
from evalglass_tui.wording import first_few, join_with_and

_DIRECTION_WORDS = {"higher_is_better": "higher", "lower_is_better": "lower"}


def stale_findings(candidate: Run) -> ReviewFindings:
    """Returns a concern if a file that the settings name was saved after the run."""
    settings = candidate.settings_file
    if settings is None or candidate.ref.role == "baseline":
        return ReviewFindings()
    newer = saved_after(candidate, settings, (*settings.review.scoring, *settings.review.application))
    message = f"the run may be out of date: {newer} was saved after it. Run it again"
    return ReviewFindings([Concern("stale_run", message)] if newer else [])


def settings_edits(diff: Diff, in_receipt: SettingsRecord | None) -> ReviewFindings:
    """Returns the findings from comparing the settings that the parent was held to with the candidate's."""
    candidate = diff.candidate
    before = in_receipt or _settings_of_another_checkout(diff)
    if before is not None:
        after = settings_record(candidate, candidate.settings_file)
        return rule_edits(candidate, before, after) + _scoring_edits(candidate, before, after)
    settings = candidate.settings_file
    if settings is None:
        return ReviewFindings()
    if diff.parent.ref.role == "baseline":
        return ReviewFindings(unchecked=[f"changes to {settings.path.name}: the baseline has no receipt that fits it"])
    # Both runs have only today's files, whose times are all that is known.
    newer = saved_after(diff.parent, settings, settings.review.scoring)
    message = f"{newer} was saved after the parent was run"
    return ReviewFindings([Concern("evaluator_changed", message, _scores_of(candidate))] if newer else [])


def _settings_of_another_checkout(diff: Diff) -> SettingsRecord | None:
    """Returns the settings that lie with the parent, if those are not the candidate's."""
    parents, candidates = (nearest_settings(folder_of(run)) for run in (diff.parent, diff.candidate))
    in_use = diff.candidate.settings_file
    if parents is None or real(parents) in (candidates and real(candidates), in_use and real(in_use.path)):
        return None
    return settings_record(diff.parent, read_settings(parents))


def rule_edits(candidate: Run, before: SettingsRecord, after: SettingsRecord) -> ReviewFindings:
    """Returns a concern for each setting that was loosened, and a notice for each that was made stricter."""
    findings = ReviewFindings()
    for name in {**before.metrics, **after.metrics}:
        old, new = (record.metrics.get(name, MetricSettings()) for record in (before, after))
        changed = [key for key in MetricSettings.model_fields if getattr(old, key) != getattr(new, key)]
        loosened = [key for key in changed if _is_loosened(key, old, new, _own_direction(candidate, name))]
        if loosened:
            message = "; ".join(_change_in_words(key, old, new) for key in loosened)
            findings.concerns.append(
                Concern("rules_changed", message, (name,), "failing", "ran under settings that may be looser")
            )
        if others := [key for key in changed if key not in loosened]:
            words = "; ".join(_change_in_words(key, old, new) for key in others)
            findings.notices.append(f"the settings of {name} changed, and are no looser for it: {words}")
    findings.concerns += (
        Concern("rules_changed", f"the settings were loosened: {words}") for words in _loosened_lists(before, after)
    )
    return findings


def _own_direction(candidate: Run, name: str) -> str | None:
    """Returns the direction that a metric has with no settings, as the settings would write it."""
    metric = (candidate.as_read or candidate).metrics.get(name)
    return _DIRECTION_WORDS[metric.direction] if metric and metric.direction else None


def _is_loosened(key: str, old: MetricSettings, new: MetricSettings, own_direction: str | None) -> bool:
    """Whether the change of one key could let through a run that was stopped before."""
    was: Any = getattr(old, key)
    now: Any = getattr(new, key)
    if key == "direction":
        earlier = was or own_direction or old.implied_direction
        later = now or own_direction or new.implied_direction
        return later != earlier and (later == "none" or earlier in ("higher", "lower"))
    if key in ("at_least", "at_most"):
        return was is not None and (now is None or (now < was) == (key == "at_least"))
    if key == "statistic":
        return old.threshold is not None and now == "point"
    if key == "max_unscored":
        return old.threshold is not None and (now or 0) > (was or 0)
    if key == "margin":  # a margin also takes the place of the checks for a fall that cannot be tested
        if was is None or now is None or isinstance(was, str) != isinstance(now, str):
            return True
        return (new.margin_at(1) or 0) > (old.margin_at(1) or 0)
    return was is not None


def _change_in_words(key: str, old: MetricSettings, new: MetricSettings) -> str:
    was, now = (readable_json(side.given[key]) if key in side.given else "not set" for side in (old, new))
    return f"{key} {was} → {now}"


def _loosened_lists(before: SettingsRecord, after: SettingsRecord) -> Iterator[str]:
    """Yields words for each list under [review] that now lets more go unseen."""
    old, new = before.review, after.review
    if added := [key for key in new.varying if key not in old.varying]:
        yield f"{join_with_and(added)} may now vary from run to run"
    for key in ("scoring", "application"):
        if removed := [pattern for pattern in getattr(old, key) if pattern not in getattr(new, key)]:
            yield f"{key} no longer has {join_with_and(removed)}"


def _scoring_edits(candidate: Run, before: SettingsRecord, after: SettingsRecord) -> ReviewFindings:
    """Returns a concern if a file that the settings say decides scores was edited, added or removed."""
    findings = ReviewFindings()
    edited: set[str] = set()
    for pattern, new in after.scoring_files.items():
        old = before.scoring_files.get(pattern)
        if old is None:
            findings.unchecked.append(f"changes to {pattern}: its files are not known for the parent")
        else:
            edited.update(file for file in {**old, **new} if old.get(file) != new.get(file))
    if edited:
        message = f"{first_few(sorted(edited, key=str))} changed since the parent"
        findings.concerns.append(Concern("evaluator_changed", message, _scores_of(candidate)))
    return findings


def _scores_of(run: Run) -> tuple[str, ...]:
    return tuple(name for name, metric in run.metrics.items() if not metric.is_usage)
