"""Whether the run compares with its baseline."""

from typing import Any

from evalglass_tui.rules.comparison import baseline_state, changed
from evalglass_tui.rules.fingerprints import GATING_DIMENSIONS
from evalglass_tui.verify.verifier import Verifier


def check_comparability(verifier: Verifier) -> str:
    """Returns the baseline state as recomputed."""
    card, claim = verifier.card, verifier.record.head.comparable
    if claim is None:
        state = card.baseline_state or "comparison_not_requested"
        if card.comparison or state != "comparison_not_requested":
            verifier.add(
                "comparability", "unconfirmed", "the record holds no baseline fingerprint to compare", None, state
            )
        return state

    gating = {*GATING_DIMENSIONS, *claim.gating_dimensions}
    differing = (
        sorted(changed(claim.baseline.dimensions, verifier.record.dimensions, gating)) if claim.baseline else None
    )
    state = baseline_state(claim.requested, differing)
    pairs: dict[str, tuple[Any, Any]] = {
        "state": (claim.state, state),
        "baseline_state": (card.baseline_state or state, state),
        "gating_dimensions": (sorted(claim.gating_dimensions), sorted(gating)),
        "changed_dimensions": (sorted(claim.changed_dimensions), differing or []),
    }
    for name in changed(
        claim.current.dimensions, verifier.record.dimensions, claim.current.dimensions | verifier.record.dimensions
    ):
        pairs[f"current {name}"] = claim.current.dimensions.get(name), verifier.record.dimensions.get(name)
    if comparison := card.comparison:
        pairs["a comparison"] = True, claim.baseline is not None
        pairs["comparison.state"] = comparison.state, state
        due = differing if state == "not_comparable" else []
        pairs["comparison.changed_dimensions"] = sorted(comparison.changed_dimensions), due
        pairs["paired deltas"] = comparison.comparison is not None, state == "comparable"
    stored, recomputed = ({key: pair[side] for key, pair in pairs.items()} for side in (0, 1))
    holds = f"{state} follows from the fingerprints"
    if verifier.compare("comparability", None, stored, recomputed, holds) and state == "comparable" and not comparison:
        if card.populations is None:
            verifier.notice("an older record, without paired deltas")
        else:
            verifier.add("paired_delta", "unconfirmed", "the run is comparable, but its comparison has been left out")
    return state
