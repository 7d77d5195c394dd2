"""A hypothetical gate, in words."""

from evalglass_tui.model.report import Metric, Run
from evalglass_tui.present.badges import badge
from evalglass_tui.present.gate_words import explain_gate
from evalglass_tui.present.layout import Piece, bullet, spaced, stack
from evalglass_tui.present.text import block, chip, line
from evalglass_tui.stats.estimates import LEVEL
from evalglass_tui.triage.what_if import Hypothesis


def hypothesis_words(run: Run, metric: Metric, supposed: Hypothesis) -> Piece:
    """Nothing here is green: it did not happen."""
    warnings = []
    if not metric.can_gate:
        warnings.append("This metric cannot gate today, so the verdict does not depend on it.")
    if supposed.rule.policy and supposed.rule.policy.interval_level != LEVEL:
        warnings.append(
            f"EvalGlass ignores the level and decides at {LEVEL}, which gives: {supposed.gate_as_run.result}."
        )
    gate, verdict = (badge(state, trusted=False) for state in (supposed.gate.result, supposed.verdict))
    return spaced(
        stack(
            line(
                chip("HYPOTHETICAL", "warn"),
                "  gate ",
                gate,
                "  verdict ",
                verdict,
                (f"  (really {run.verdict})", "muted"),
            ),
            explain_gate(metric.name, supposed.gate, supposed.rule, supposed.measured, trusted=False),
            *(bullet(("▲", "warn"), warning) for warning in warnings),
        ),
        block(supposed.yaml.rstrip(), "accent"),
    )
