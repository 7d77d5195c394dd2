"""A gate, in sentences."""

from rich.text import Text

from evalglass_tui.model.gate import Gate, GateRule
from evalglass_tui.model.measurement import Delta, Measurement
from evalglass_tui.model.report import Metric
from evalglass_tui.present.badges import tone
from evalglass_tui.present.layout import Piece, bullet, stack
from evalglass_tui.present.numbers import beside, number, setting, share, signed, span
from evalglass_tui.present.reasons import reason
from evalglass_tui.present.text import line
from evalglass_tui.stats.estimates import SMALL_N, rule_of_three
from evalglass_tui.wording import plural

STATISTICS = {"point": "value", "lower_confidence_bound": "lower bound", "upper_confidence_bound": "upper bound"}
_VERBS = {"pass": "passes", "fail": "fails", "blocked": "is blocked", "informational": "is informational"}
_OUTCOMES = {
    "improvement": ("an improvement", "good"),
    "regression": ("a regression", "bad"),
    "within_noise": ("within noise", "muted"),
    "unresolved": ("too few pairs to tell", "muted"),
}


def explain(metric: Metric, trusted: bool = True) -> Text:
    if metric.authority is None:
        return line((metric.name, "strong"), " is a sub-metric: it has scores but no scorecard entry, and no gate.")
    return explain_gate(metric.name, metric.effective_gate, metric.effective_rule, metric.measured, trusted)


def explain_gate(name: str, gate: Gate, rule: GateRule | None, measured: Measurement, trusted: bool = True) -> Text:
    opening = line((name, "strong"), " ", (_VERBS[gate.result], tone(gate.result, trusted)))
    if gate.result == "informational":
        return line(opening, ": it cannot gate, so it neither passes nor fails.")
    if gate.result == "blocked":
        return line(opening, _blocked(gate, rule, measured))
    if rule and (comparison := _comparison(rule, measured)):
        return line(opening, ": ", comparison)
    why = " ".join(reason(code).meaning for code in gate.reasons)
    return line(
        opening, f", as recorded. {why}".rstrip(), " The threshold and policy that it ran under are not confirmed."
    )


def _comparison(rule: GateRule, measured: Measurement) -> str | None:
    statistic, threshold, value = rule.statistic_of(measured), rule.threshold, measured.value
    if statistic is None or threshold is None or value is None:
        return None
    side = "over" if statistic > threshold else "under"
    where = "exactly on" if statistic == threshold else f"{number(abs(statistic - threshold))} {side}"
    words = f"its {STATISTICS[rule.statistic]}, {beside(statistic, threshold)}, "
    words += f"is {where} the threshold, {setting(threshold)}"
    if (value - threshold) * (statistic - threshold) < 0:
        words += f", although its value, {beside(value, threshold)}, is {'under' if side == 'over' else 'over'} it"
    return words + "."


def _blocked(gate: Gate, rule: GateRule | None, measured: Measurement) -> str:
    missing, policy = measured.total - measured.n, rule.policy if rule else None
    unscored = f"{missing:,} of {plural(measured.total, 'item')} {'is' if missing == 1 else 'are'} unscored"
    if policy and gate.reasons == ("insufficient_samples",):
        return f": it counts {plural(measured.n, 'item')}, and its policy needs {policy.min_n_effective:,}."
    if policy and gate.reasons == ("excessive_missing_evidence",):
        allowed = share(policy.max_missing_fraction)
        return f": {unscored} ({share(missing / measured.total)}), and its policy allows {allowed}."
    if gate.reasons == ("incomplete_measurement",):
        return f": {unscored}."
    return ": it should gate but cannot be decided, which fails CI."


def reasons(metric: Metric) -> Piece:
    """Why a metric cannot gate, and what would let it."""
    gate = metric.effective_gate
    codes = gate.reasons if gate.result == "blocked" else metric.authority.reasons if metric.authority else ()
    pairs = [reason(code) for code in codes]
    return (
        stack(*(bullet(("•", "muted"), meaning, (f" {remedy}", "muted")) for meaning, remedy in pairs))
        if pairs
        else None
    )


def sample_warning(measured: Measurement) -> Piece:
    if measured.warning == "rule_of_three":
        bound = share(rule_of_three(measured.n))
        words = f"Every outcome is the same (n = {measured.n:,}), yet the other could occur up to {bound} of the time."
    elif 0 < measured.n < SMALL_N:
        words = f"Small sample: n = {measured.n} describes these items and says little about others."
    else:
        return None
    return bullet(("▲", "warn"), words)


def change(delta: Delta | None, trusted: bool = True) -> Text:
    """The arrow follows the sign; the tone and the last glyph follow the outcome."""
    if delta is None or delta.delta is None:
        return Text()
    look = _OUTCOMES.get(delta.outcome, ("", "muted"))[1]
    glyph = {"improvement": "✓", "regression": "✗"}.get(delta.outcome, "~")
    return line((f"{signed(delta.delta)} {glyph}", look if trusted or look == "bad" else "muted"))


def explain_change(delta: Delta | None, trusted: bool = True) -> Text | None:
    if delta is None:
        return None
    words, look = _OUTCOMES.get(delta.outcome, (delta.outcome, "muted"))
    figures = f"{signed(delta.delta)} ({span(delta.interval)}, {plural(delta.n_paired, 'pair')}), "
    return line("Against the baseline: ", figures, (words, look if trusted else "muted"), ".")
