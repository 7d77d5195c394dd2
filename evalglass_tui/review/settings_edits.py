"""The settings' part of the check for edits: what was loosened since the parent, and which named files changed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evalglass_tui.files.paths import real
from evalglass_tui.json_codec import readable_json
from evalglass_tui.model.inputs import means_the_same
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import MetricSettings, ReviewSettings, SettingsRecord, setting_line
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.review.diff import Diff
from evalglass_tui.review.margins import lead_names, margins_of
from evalglass_tui.settings.file import folder_of, nearest_settings, read_settings
from evalglass_tui.settings.named_files import names_of_files, saved_after, settings_record
from evalglass_tui.wording import first_few, join_with_and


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
    if diff.parent.ref.role == "baseline" and (settings.tables or settings.review != ReviewSettings()):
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
        loosened = [key for key in changed if _is_loosened(key, old, new, candidate, name)]
        if loosened:
            message = "; ".join(_change_in_words(key, old, new) for key in loosened)
            findings.concerns.append(
                Concern("rules_changed", message, (name,), "failing", "ran under settings that may be looser")
            )
        if others := [key for key in changed if key not in (*loosened, "lead")]:
            words = "; ".join(_change_in_words(key, old, new) for key in others)
            findings.notices.append(f"the settings of {name} changed, and are no looser for it: {words}")
    findings.concerns += (
        Concern("rules_changed", f"the settings were loosened: {words}", subject=key)
        for key, words in _loosened_lists(candidate, before.review, after.review)
    )
    findings.concerns += _unseated_leads(candidate, before, after)
    return findings


def _unseated_leads(run: Run, before: SettingsRecord, after: SettingsRecord) -> Iterator[Concern]:
    """Yields a concern for each score that the settings made a lead, and no longer do."""

    def leads(record: SettingsRecord) -> list[str]:
        metrics = run.metrics.values()
        return lead_names(
            run, (replace(own, settings=record.metrics.get(own.name, MetricSettings())) for own in metrics)
        )

    still_leading = leads(after)
    for name in leads(before):
        if name not in still_leading and after.metrics.get(name, MetricSettings()).direction != "none":
            remedy = f"set {setting_line('lead', True, name)}"
            yield Concern("rules_changed", "", (name,), "failing", "is no longer a lead score", remedy=remedy)


def _is_loosened(key: str, old: MetricSettings, new: MetricSettings, run: Run, name: str) -> bool:
    """Whether the change of one key of a metric could let through a run that was stopped before."""
    metric = (run.as_read or run).metrics.get(name)
    was: Any = getattr(old, key)
    now: Any = getattr(new, key)
    if key == "direction":
        earlier, later = (side.direction_given(metric.direction if metric else None) for side in (old, new))
        return now == "none" or (earlier is not None and later != earlier)
    if key in ("at_least", "at_most"):
        return was is not None and (now is None or (now < was) == (key == "at_least"))
    if key == "statistic":
        return old.threshold is not None and now == "point"
    if key == "max_unscored":
        return old.threshold is not None and (now or 0) > (was or 0)
    if key == "margin":
        if metric is None:
            return True
        earlier_margins, later_margins = (margins_of(run, run.metrics[name], side) for side in (old, new))
        return later_margins.margin > earlier_margins.margin or later_margins.negligible > earlier_margins.negligible
    if key == "lead":
        return False  # `_unseated_leads` looks at all the metrics together
    return was is not None


def _change_in_words(key: str, old: MetricSettings, new: MetricSettings) -> str:
    was, now = (readable_json(side.given[key]) if key in side.given else "not set" for side in (old, new))
    return f"{key} {was} → {now}"


def _loosened_lists(candidate: Run, old: ReviewSettings, new: ReviewSettings) -> Iterator[tuple[str, str]]:
    """Yields each key under [review] that now lets more go unseen, with words for how."""
    if added := [key for key in new.varying if not old.is_varying(key)]:
        yield "varying", f"{join_with_and(added)} may now vary from run to run"
    if old.cluster_key != new.cluster_key:  # either way, a fall can become harder to prove or easier to rule out
        yield "cluster", f"cluster {old.cluster or 'not set'} → {new.cluster or 'not set'}"
    settings = candidate.settings_file
    for key in ("scoring", "application"):
        removed = [pattern for pattern in getattr(old, key) if pattern not in getattr(new, key)]
        if removed and settings:  # another pattern may cover the same files
            covered = set(names_of_files(candidate, settings, getattr(new, key)))
            removed = [name for name in names_of_files(candidate, settings, removed) if name not in covered]
        if removed:
            yield key, f"{key} no longer has {first_few(removed)}"


def _scoring_edits(candidate: Run, before: SettingsRecord, after: SettingsRecord) -> ReviewFindings:
    """Returns a concern if a file that decided the parent's scores was edited or removed, or one was added to them."""
    settings = candidate.settings_file
    if settings is None:
        return ReviewFindings()
    old, new = before.scoring_files, after.scoring_files
    as_then = set(names_of_files(candidate, settings, before.review.scoring))
    edited = as_then.symmetric_difference(old)
    edited |= {
        name
        for name in old.keys() & new.keys()
        if old[name] != new[name] and not means_the_same(name, before.meanings, after.meanings)
    }
    findings = ReviewFindings()
    if edited:
        message = f"{first_few(sorted(edited, key=str))} changed since the parent"
        findings.concerns.append(Concern("evaluator_changed", message, _scores_of(candidate)))
    if newly_named := [name for name in new if name not in as_then]:
        findings.notices.append(
            f"scoring now also has {first_few(newly_named)}. Edits there are seen from the next promotion on"
        )
    return findings


def _scores_of(run: Run) -> tuple[str, ...]:
    return tuple(name for name, metric in run.metrics.items() if not metric.is_usage)
