"""A trial's concerns, and how its suite differs from another's. It holds both sides, so it needs no other parent."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from evalglass_tui.formats.ontave.base import identical
from evalglass_tui.formats.ontave.finding import trials_beside
from evalglass_tui.formats.ontave.trial import Trial
from evalglass_tui.formats.ontave.values import value_words
from evalglass_tui.review.concerns import Concern, Waivable
from evalglass_tui.review.rules import doubt_concern
from evalglass_tui.wording import first_few

UNCHECKED = (
    "whether the outputs came from a model, and what a read really returns: no model or SQL is run",
    "that candidate.json holds the definition that ran: its hash covers the proposal, and not the definition",
)
_LISTS = ("expected", "identities", "relationships", "observations")


class SuiteChange(NamedTuple):
    where: str
    words: str
    loosens: bool = False
    """An extraction that failed before could pass because of it."""
    public_words: str = ""
    """Takes the place of the words in a comment, where they quote a task's text or its gold answer."""


def revisions(older: Trial, newer: Trial) -> list[SuiteChange] | None:
    """None unless both suites are at hand and valid. Those that loosen come first."""
    if older.suite is None or newer.suite is None:
        return None
    old, new = ({task["id"]: task for task in trial.frozen_suite["tasks"]} for trial in (older, newer))
    found = list(_keys("suite", older.frozen_suite | {"tasks": None}, newer.frozen_suite | {"tasks": None}))
    for name in old | new:
        if name in old and name in new:
            found += _task(name, old[name], new[name])
        else:
            found.append(SuiteChange(name, "the task was removed" if name in old else "the task is new", name in old))
    if not found and older.report.suite_hash != newer.report.suite_hash:
        found.append(SuiteChange("suite", "only the order of tasks or expectations, or an empty key, differs"))
    return sorted(found, key=lambda revision: not revision.loosens)


def _task(name: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[SuiteChange]:
    lists = _LISTS if old["kind"] == new["kind"] == "extract" else ()
    yield from _keys(name, old | dict.fromkeys(lists), new | dict.fromkeys(lists))
    for key in lists:
        before, after = old.get(key), new.get(key)
        if (before is None) != (after is None):
            yield SuiteChange(name, f"{key} are {'no longer' if after is None else 'now'} scored", after is None)
        elif before is not None and after is not None:
            yield from _expectations(name, before, after)


def _expectations(task: str, before: list[dict[str, Any]], after: list[dict[str, Any]]) -> Iterator[SuiteChange]:
    gone = []
    come = list(after)
    for entry in before:
        twin = next((place for place, other in enumerate(come) if identical(entry, other)), None)
        if twin is None:
            gone.append(entry)
        else:
            del come[twin]
    for entry in gone:
        where = f"{task}: {_about(entry)}"
        edited = next((e for e in come if _about(e) == _about(entry)), None)
        if edited is None:
            yield SuiteChange(where, "no longer expected", loosens=True)
        else:
            come.remove(edited)
            yield from _keys(where, entry, edited, are_conditions=True)
    yield from (
        SuiteChange(f"{task}: {_about(entry)}", f"now expected: {value_words(entry)}", False, "now expected")
        for entry in come
    )


def _about(entry: dict[str, Any]) -> str:
    return ".".join(entry[key] for key in ("conceptId", "fieldId", "relationId", "concept") if key in entry)


def _keys(where: str, old: dict[str, Any], new: dict[str, Any], are_conditions: bool = False) -> Iterator[SuiteChange]:
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if key == "equivalentValues":
            listed = [value for value in after or () if value not in (before or ())]
            for value in listed:
                yield SuiteChange(where, f"now also accepts {value_words(value)}", True, "accepts another value")
            unlisted = [value for value in before or () if value not in (after or ())]
            for value in unlisted:
                yield SuiteChange(where, f"no longer accepts {value_words(value)}", False, "accepts one value fewer")
        elif not identical(before, after):
            loosens = are_conditions and after is None and key not in ("value", "verification", "existingId")
            yield SuiteChange(where, f"{key}: {value_words(before)} → {value_words(after)}", loosens, f"{key} changed")


@dataclass(frozen=True, eq=False)
class TrialReview(Waivable):
    trial: Trial
    earlier: Trial | None
    revisions: list[SuiteChange] | None
    concerns: tuple[Concern, ...]
    waivers: frozenset[str]
    notices: tuple[str, ...]
    subject_noun: ClassVar[str] = "task"


def review_trial(trial: Trial, earlier: Trial | None = None, waivers: frozenset[str] = frozenset()) -> TrialReview:
    """`earlier` is a trial whose suite this one's is held against."""
    concerns = list(_concerns(trial))
    revised = revisions(earlier, trial) if earlier else None
    if earlier and not earlier.trusted:
        opening = f"the trial {earlier.run_id} disagrees with its own data"
        concerns.insert(0, doubt_concern("contradicted", opening, earlier.checks))
    if earlier and earlier.report.suite_hash != trial.report.suite_hash:
        looser = ", and is looser" if any(revision.loosens for revision in revised or ()) else ""
        concerns.append(Concern("rules_changed", f"the suite is not the one that {earlier.run_id} ran{looser}"))
    return TrialReview(trial, earlier, revised, tuple(concerns), waivers, () if earlier else _other_revisions(trial))


def _other_revisions(trial: Trial) -> tuple[str, ...]:
    beside = trials_beside(trial.ref)
    own = next(ref for ref in beside if ref.path == trial.path)
    others = [other.name for other in beside if other.suite_name == own.suite_name and other.suite != own.suite]
    return (f"another revision of this suite was run by {first_few(others)}; compare with --parent",) if others else ()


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
        yield Concern("no_improvement", "no task went from failing on the parent to passing on the candidate")
    if trial.status == "unconfirmed":
        yield doubt_concern("unconfirmed", "the trial is not fully verified", trial.checks)
