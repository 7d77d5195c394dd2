"""The findings about a candidate and its parent as wholes, before any score is paired."""

from collections.abc import Iterator, Sequence

from evalglass_tui.history.revisions import Revisions
from evalglass_tui.model.checks import Check, overall_status
from evalglass_tui.model.run import Run, short_hash
from evalglass_tui.review.concerns import Concern, ReviewFindings
from evalglass_tui.wording import first_few, join_with_and


def run_findings(parent: Run | None, candidate: Run) -> ReviewFindings:
    """Returns the findings about the two runs as wholes, before any score is paired."""
    findings = ReviewFindings(list(_run_concerns(parent, candidate)), notices=_score_warnings("candidate", candidate))
    if figures := [check.subject for check in candidate.checks if check.needs_code]:
        findings.notices.append(f"shown as stored, for want of the code that works it out: {first_few(figures)}")
    findings.notices += _of_another_commit(candidate)
    if parent is None:
        return findings
    if parent.how_it_was_read not in ("", candidate.how_it_was_read):
        findings.notices.append(f"the parent has other {parent.how_it_was_read}")
    if parent.ref.made_at and candidate.ref.made_at and candidate.ref.made_at < parent.ref.made_at:
        findings.notices.append("the candidate is older than its parent. Check that they are not the wrong way round")
    if parent.ref.why_chosen:
        findings.notices.append(parent.ref.why_chosen)
    if parent.identity == candidate.identity:
        findings.notices.append(
            "both runs recorded the very same scores. If you expected a change, check that the new run was made"
        )
    findings.notices += _score_warnings("parent", parent)
    is_the_baseline = parent.ref.role == "baseline" and parent.identity == candidate.identity
    if parent.ref.origin and is_the_baseline:  # a run with no origin may have been made again, to the same result
        findings.unchecked.append("any change: this is the run that the baseline was made from")
    elif parent.ref.origin and parent.ref.origin == candidate.ref.origin:
        message = "no change to the model was tested: one log is a retry, copy or rescoring of the other"
        findings.concerns.append(Concern("unchecked", message, remedy="run the evaluation again"))
    return findings


def _of_another_commit(candidate: Run) -> Iterator[str]:
    """Yields a notice if the run records a commit of this repository, and the checkout is at another."""
    if candidate.revision is None:
        return
    repository = Revisions(candidate.home).repository
    made_at = repository and repository.commit_named(candidate.revision.commit)
    head = repository and repository.head()
    if made_at and head and made_at.sha != head.sha:
        then, now = short_hash(made_at.sha), short_hash(head.sha)
        yield f"the candidate was made at commit {then}, and the checkout is at {now}"


def _score_warnings(role: str, run: Run) -> list[str]:
    return [f"in the {role}: {notice.message}" for notice in run.notices if notice.qualifies_scores]


def _run_concerns(parent: Run | None, candidate: Run) -> Iterator[Concern]:
    for role, run in (("parent", parent), ("candidate", candidate)):
        if run and run.status == "contradicted":
            yield doubt_concern("contradicted", f"the {role} disagrees with its own data", run.checks)
    if unfinished := candidate.unfinished:
        yield Concern("unfinished", f"the candidate {unfinished.why_and_how_far}")
    if parent and (unfinished := parent.unfinished):
        message = f"the parent is unfinished: it {unfinished.why_and_how_far}"
        yield Concern("unchecked", message, remedy="name a finished one with --parent")
    if candidate.newer_file:
        yield Concern("stale_run", f"the run may be out of date: {candidate.newer_file} was saved after it")
    if candidate.status == "unconfirmed" and (doubts := _doubts(candidate)):
        yield doubt_concern("unconfirmed", "the candidate is not fully verified", doubts)
    yield from red_gate_concerns(candidate)


def _doubts(run: Run) -> list[Check]:
    """Returns the checks that do not hold, but for those of figures whose code is missing, which have a margin."""
    return [check for check in run.checks if check.status != "ok" and not check.needs_code]


def red_gate_concerns(candidate: Run) -> Iterator[Concern]:
    """Yields a concern for each gate that fails or is blocked, or for a red verdict that no metric explains."""
    red = [metric for metric in candidate.metrics.values() if metric.result in ("fail", "blocked")]
    for metric in red:
        if metric.result == "fail":
            yield Concern("verdict_red", metric.gate_reasons, (metric.name,), "failing")
        else:
            summary = "could not be decided, and so failed CI"
            yield Concern("verdict_red", metric.gate_reasons, (metric.name,), "unscored", summary)
    if red or candidate.verdict not in ("fail", "blocked"):
        return
    if candidate.settings_file and candidate.verdict == "blocked":
        yield Concern("verdict_red", "the settings have a gate on a metric that the candidate lacks", items="failing")
    elif not any(metric.gate for metric in candidate.metrics.values()):
        yield Concern("verdict_red", f"the candidate's own verdict is {candidate.verdict}", items="failing")


def doubt_concern(code: str, opening: str, checks: Sequence[Check]) -> Concern:
    """Returns a concern that quotes the first of the gravest verification checks.

    A check's message can quote what a run stores, so the public message leaves it out.
    """
    status = overall_status(checks)
    first = next(check for check in checks if check.status == status)
    public_message = f"{opening}: evalglass-tui verify says why, under {first.subject}"
    return Concern(code, f"{opening}: {first.in_words}", public_message=public_message)


def parent_doubts(parent: Run, was_verified: bool) -> ReviewFindings:
    """Returns what could not be confirmed of the parent. `was_verified` is what its receipt says."""
    findings = ReviewFindings()
    doubts = _doubts(parent)
    if was_verified:
        if parent.status == "unconfirmed" and not all(check.needs_history for check in doubts):
            words = "the parent cannot be fully verified here, but its receipt says that it was when promoted"
            findings.notices.append(words)
        return findings
    # A doubt about how the parent compared with its own parent has no bearing on this review.
    irrelevant = ("paired_delta", "unconfirmed")
    faults = [check for check in doubts if (check.check, check.status) != irrelevant]
    claims = list(dict.fromkeys(check.readable_name for check in faults if check.status == "unconfirmed"))
    if faults and all(check.needs_history for check in faults):
        words = "whether the parent is an unedited copy: its figures hold, but the original is not in this clone"
        findings.unchecked.append(words)
    elif claims:
        words = f"the parent's {join_with_and(claims)}: the parent is unconfirmed, and evalglass-tui verify says why"
        findings.unchecked.append(words)
    return findings
