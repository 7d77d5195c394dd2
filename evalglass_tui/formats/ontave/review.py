"""A trial's review: its concerns, and how its suite differs from another trial's.

A trial holds both the parent and the candidate, so it needs no other run to be reviewed against.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from evalglass_tui.formats.ontave.base import identical
from evalglass_tui.formats.ontave.finding import sibling_trials
from evalglass_tui.formats.ontave.trial import Trial
from evalglass_tui.formats.ontave.values import value_words
from evalglass_tui.review.concerns import Concern, Waivable
from evalglass_tui.review.rules import doubt_concern
from evalglass_tui.wording import first_few

_UNCHECKED = (
    "whether the outputs came from a model, and what a read really returns: no model or SQL is run",
    "that candidate.json holds the definition that ran: its hash covers the proposal, and not the definition",
)
"""What no review of a trial can check."""
_LISTS = ("expected", "identities", "relationships", "observations")


class SuiteChange(NamedTuple):
    """One difference between two suites."""

    where: str
    words: str
    loosens: bool = False
    """Whether an extraction that failed before could pass because of this change."""
    public_words: str = ""
    """What a Markdown comment says in place of `words`, where those quote a task's text or its reference answer."""


@dataclass(frozen=True, eq=False)
class TrialReview(Waivable):
    """A trial's concerns, and the changes to its suite since an earlier trial, if one was named."""

    candidate: Trial
    earlier: Trial | None
    revisions: list[SuiteChange] | None
    concerns: tuple[Concern, ...]
    waivers: frozenset[str]
    notices: tuple[str, ...]
    subject_noun: ClassVar[str] = "task"

    @property
    def unchecked(self) -> tuple[str, ...]:
        return _UNCHECKED


def review_trial(trial: Trial, earlier: Trial | None = None, waivers: frozenset[str] = frozenset()) -> TrialReview:
    """Returns a trial's review. If `earlier` is given, the two trials' suites are compared too."""
    concerns = list(_concerns(trial))
    changes = suite_changes(earlier, trial) if earlier else None
    if earlier and not earlier.trusted:
        opening = f"the trial {earlier.run_id} disagrees with its own data"
        concerns.insert(0, doubt_concern("contradicted", opening, earlier.checks))
    if earlier and earlier.report.suite_hash != trial.report.suite_hash:
        looser = ", and is looser" if any(change.loosens for change in changes or ()) else ""
        concerns.append(Concern("rules_changed", f"the suite is not the one that {earlier.run_id} ran{looser}"))
    notices = () if earlier else _other_revision_notices(trial)
    return TrialReview(trial, earlier, changes, tuple(concerns), waivers, notices)


def _other_revision_notices(trial: Trial) -> tuple[str, ...]:
    """Returns a notice if sibling trials ran a suite with the same name but other content."""
    siblings = sibling_trials(trial.ref)
    this_trial = next(ref for ref in siblings if ref.path == trial.path)
    others = [
        other.name
        for other in siblings
        if other.suite_name == this_trial.suite_name and other.suite != this_trial.suite
    ]
    if not others:
        return ()
    return (f"another revision of this suite was run by {first_few(others)}; compare with --parent",)


def _concerns(trial: Trial) -> Iterator[Concern]:
    if trial.status == "contradicted":
        yield doubt_concern("contradicted", "the trial disagrees with its own data", trial.checks)
    if failure := trial.report.failure:
        message = f"the trial was aborted: {failure.code}, {failure.message}"
        yield Concern("verdict_red", message, public_message="the trial was aborted")
    for task in trial.tasks:
        if task.has_failed:
            yield Concern("verdict_red", "", (task.id,), summary="failed on the candidate")
        if task.mark == "regressed":
            yield Concern("regression", "the parent passed it", (task.id,))
    if trial.cause != "aborted" and not any(task.mark == "new_capability" for task in trial.tasks):
        yield Concern(
            "no_improvement",
            "no task went from failing on the parent to passing on the candidate",
            remedy="add a task that only the candidate can do",
        )
    if trial.status == "unconfirmed":
        yield doubt_concern("unconfirmed", "the trial is not fully verified", trial.checks)


def suite_changes(older: Trial, newer: Trial) -> list[SuiteChange] | None:
    """Returns the changes from one trial's suite to another's, with those that loosen it first.

    It returns None unless both suites are available and valid.
    """
    if older.suite is None or newer.suite is None:
        return None
    old_tasks = {task["id"]: task for task in older.raw_suite["tasks"]}
    new_tasks = {task["id"]: task for task in newer.raw_suite["tasks"]}
    changes = list(_key_changes("suite", older.raw_suite | {"tasks": None}, newer.raw_suite | {"tasks": None}))
    for name in old_tasks | new_tasks:
        if name not in new_tasks:
            changes.append(SuiteChange(name, "the task was removed", loosens=True))
        elif name not in old_tasks:
            changes.append(SuiteChange(name, "the task is new"))
        else:
            changes += _task_changes(name, old_tasks[name], new_tasks[name])
    if not changes and older.report.suite_hash != newer.report.suite_hash:
        changes.append(SuiteChange("suite", "only the order of tasks or expectations, or an empty key, differs"))
    return sorted(changes, key=lambda change: not change.loosens)


def _task_changes(name: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[SuiteChange]:
    lists = _LISTS if old["kind"] == new["kind"] == "extract" else ()
    # The lists are blanked here, since they are compared expectation by expectation below.
    yield from _key_changes(name, old | dict.fromkeys(lists), new | dict.fromkeys(lists))
    for key in lists:
        before = old.get(key)
        after = new.get(key)
        if before is not None and after is not None:
            yield from _expectation_changes(name, before, after)
        elif before is not None:
            yield SuiteChange(name, f"{key} are no longer scored", loosens=True)
        elif after is not None:
            yield SuiteChange(name, f"{key} are now scored")


def _expectation_changes(task: str, before: list[dict[str, Any]], after: list[dict[str, Any]]) -> Iterator[SuiteChange]:
    """Yields the changes to one list of expectations, ignoring their order.

    A removed and an added expectation with the same subject count as one that was edited.
    """
    removed = []
    added = list(after)
    for entry in before:
        twin = next((place for place, other in enumerate(added) if identical(entry, other)), None)
        if twin is None:
            removed.append(entry)
        else:
            del added[twin]
    for entry in removed:
        where = f"{task}: {_subject_of(entry)}"
        edited = next((other for other in added if _subject_of(other) == _subject_of(entry)), None)
        if edited is None:
            yield SuiteChange(where, "no longer expected", loosens=True)
        else:
            added.remove(edited)
            yield from _key_changes(where, entry, edited, are_conditions=True)
    for entry in added:
        where = f"{task}: {_subject_of(entry)}"
        yield SuiteChange(where, f"now expected: {value_words(entry)}", public_words="now expected")


def _subject_of(entry: dict[str, Any]) -> str:
    """Returns the name of the field, concept or relation that an expectation is about."""
    return ".".join(entry[key] for key in ("conceptId", "fieldId", "relationId", "concept") if key in entry)


def _key_changes(
    where: str, old: dict[str, Any], new: dict[str, Any], are_conditions: bool = False
) -> Iterator[SuiteChange]:
    """Yields the changes to the keys of an object.

    With `are_conditions`, the keys are conditions on a match, so dropping one loosens the suite. The exceptions are the
    keys that are compared even when they are left out.
    """
    for key in old | new:
        before = old.get(key)
        after = new.get(key)
        if key == "equivalentValues":
            added = [value for value in after or () if value not in (before or ())]
            for value in added:
                yield SuiteChange(where, f"now also accepts {value_words(value)}", True, "accepts another value")
            removed = [value for value in before or () if value not in (after or ())]
            for value in removed:
                yield SuiteChange(where, f"no longer accepts {value_words(value)}", False, "accepts one value fewer")
        elif not identical(before, after):
            loosens = are_conditions and after is None and key not in ("value", "verification", "existingId")
            yield SuiteChange(where, f"{key}: {value_words(before)} → {value_words(after)}", loosens, f"{key} changed")
