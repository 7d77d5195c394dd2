"""A gate in sentences: why it came out as it did, and what would pass it."""

from rich.text import Text

from evalglass_tui.gates.deciding import reason_meaning
from evalglass_tui.gates.what_if import Remedy
from evalglass_tui.model.gate import Decision, Gate, GateRule, MustPass, UserGate
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.number_text import number, number_against, setting, share
from evalglass_tui.present.badges import GATE_IS, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import bullet, stack
from evalglass_tui.present.metrics.names import label_and_name
from evalglass_tui.present.text import line
from evalglass_tui.privacy import public_name
from evalglass_tui.wording import as_clauses, first_few, plural

STATISTICS = {"point": "value", "lower_confidence_bound": "lower bound", "upper_confidence_bound": "upper bound"}


def gate_sentences(metric: Metric, trusted: bool = True) -> list[Text]:
    """Returns a sentence for each gate that a metric has, which says why it came out as it did."""
    user_gate = metric.user_gate or UserGate()
    must_pass = user_gate.must_pass and _explain_must_pass(metric, user_gate.must_pass, trusted)
    return list(filter(None, [threshold_sentence(metric, trusted), must_pass]))


def threshold_sentence(metric: Metric, trusted: bool, in_brief: bool = False) -> Text | None:
    """Returns the sentence on a metric's threshold or its runner's gate, or None if it has neither."""
    user_gate = metric.user_gate or UserGate()
    if user_gate.threshold:
        return explain_result(metric, user_gate.threshold, metric.rule, trusted, in_brief)
    if metric.effective_gate and metric.authority:
        decision = Decision(metric.effective_gate, metric.measured)
        return explain_result(metric, decision, metric.effective_rule, trusted, in_brief)
    if metric.gate and not user_gate.must_pass:
        words = " is a sub-metric: it has scores but no scorecard entry, and no gate."
        return line(label_and_name(metric, "strong"), words)
    return None


def _explain_must_pass(metric: Metric, must_pass: MustPass, trusted: bool) -> Text:
    name = label_and_name(metric, "strong")
    query = (must_pass.filter, "accent")
    gate = must_pass.gate
    if gate is None:
        return line(name, " must pass for ", query, f", but {must_pass_finding(must_pass)}.")
    return line(
        name,
        " ",
        at_your_gate(gate, trusted),
        " for ",
        query,
        ", which must all pass: ",
        must_pass_finding(must_pass),
        ".",
    )


def must_pass_finding(must_pass: MustPass) -> str:
    """Returns a clause on how the examples did that must all pass."""
    gate = must_pass.gate
    if gate is None:
        return "this run's examples are not here to tell which those are"
    examples = plural(must_pass.kept, "example")
    named = f" ({first_few(map(public_name, must_pass.ids[: must_pass.failing or None]))})"
    fail = "fails" if must_pass.failing == 1 else "fail"
    findings = {
        "must_pass_fails": f"{must_pass.failing:,} of the {examples} {fail}{named}",
        "must_pass_unscored": f"scores are missing for {must_pass.unscored:,} of the {examples}{named}",
        "must_pass_keeps_nothing": "no example matches that filter",
        "must_pass_has_no_rule": "nothing says at which values an example passes. Set its direction, or a threshold",
        "run_unfinished": "the run is unfinished",
    }
    all_pass = "the one example passes" if must_pass.kept == 1 else f"all {examples} pass"
    return findings[gate.reasons[0]] if gate.reasons else all_pass


def at_your_gate(gate: Gate, trusted: bool) -> Text:
    return line(
        (GATE_IS[gate.result], tone(gate.result, trusted)), " at" if gate.result == "blocked" else None, " your gate"
    )


def explain_result(
    metric: Metric, decision: Decision, rule: GateRule | None, trusted: bool, in_brief: bool = False
) -> Text:
    """Returns the sentence that explains a gate's result, whether it is the real one or a hypothetical one."""
    gate, measured, unscored = decision
    result = (
        at_your_gate(gate, trusted) if rule and rule.is_users else (GATE_IS[gate.result], tone(gate.result, trusted))
    )
    opening = line(label_and_name(metric, "strong"), " ", result)
    if gate.result == "informational":
        return line(opening, ": it cannot gate, so it neither passes nor fails.")
    if gate.result == "blocked":
        return line(
            opening, _why_users_is_blocked(decision) if rule and rule.is_users else _why_blocked(gate, rule, measured)
        )
    if rule and (comparison := _threshold_clause(rule, measured, in_brief)):
        is_at_worst = unscored and gate.result == "pass"
        at_worst = (
            f"even with what is unscored in {plural(unscored, 'example')} counted as failing, " if is_at_worst else None
        )
        return line(opening, ": ", at_worst, comparison)
    why = " ".join(map(reason_meaning, gate.reasons))
    return line(
        opening, f", as recorded. {why}".rstrip(), " The threshold and policy that it ran under are not confirmed."
    )


def _why_users_is_blocked(decision: Decision) -> str:
    """Returns the rest of the sentence about a user's gate that is blocked, from the colon on."""
    (reason,) = decision.gate.reasons
    if reason == "passes_only_without_unscored":
        examples = f"{decision.unscored:,} of {plural(decision.measured.total, 'example')}"
        return f": it passes only if what is unscored in {examples} is left out. Run those again, or set max_unscored."
    if reason == "decision_statistic_unavailable":
        return ': it has no interval, and so no bound. To gate on its value, set statistic = "point".'
    return f": {as_clauses([reason_meaning(reason)])}."


def _threshold_clause(rule: GateRule, measured: Measurement, in_brief: bool) -> str | None:
    """Returns a clause that compares the gate's statistic with its threshold, or None if either is not known."""
    statistic = rule.statistic_of(measured)
    threshold = rule.threshold
    value = measured.value
    if statistic is None or threshold is None or value is None:
        return None
    side = "over" if statistic > threshold else "under"
    distance = side if in_brief else f"{number(abs(statistic - threshold))} {side}"
    where = "exactly on" if statistic == threshold else distance
    words = f"its {STATISTICS[rule.statistic]}, {number_against(statistic, threshold)}, "
    words += f"is {where} the threshold, {setting(threshold)}"
    if (value - threshold) * (statistic - threshold) < 0 and not in_brief:
        words += (
            f", although its value, {number_against(value, threshold)}, is {'under' if side == 'over' else 'over'} it"
        )
    return words + "."


def _why_blocked(gate: Gate, rule: GateRule | None, measured: Measurement) -> str:
    """Returns the rest of the sentence about a blocked gate, from the colon on."""
    missing = measured.total - measured.n
    policy = rule.policy if rule else None
    unscored = f"{missing:,} of {plural(measured.total, 'item')} {'is' if missing == 1 else 'are'} unscored"
    if policy and gate.reasons == ("insufficient_samples",):
        return f": it counts {plural(measured.n, 'item')}, and its policy needs {policy.min_n_effective:,}."
    if policy and gate.reasons == ("excessive_missing_evidence",):
        allowed = share(policy.max_missing_fraction)
        return f": {unscored} ({share(missing / measured.total)}), and its policy allows {allowed}."
    if gate.reasons == ("incomplete_measurement",):
        return f": {unscored}."
    return ": it should gate but cannot be decided, which fails CI."


def obstacles_list(metric: Metric) -> Piece:
    """Returns a list of why a metric cannot gate, and what would let it."""
    bullets = [bullet(("•", "muted"), meaning, (f" {remedy}", "muted")) for meaning, remedy in metric.obstacles]
    return stack(*bullets) if bullets else None


def remedy_words(needed: Remedy) -> Text:
    """Returns what to do to pass a failing gate, as a clause to follow "to pass"."""
    failures = plural(needed.failures, "failure")
    or_more = ""
    if needed.more_examples:
        or_more = f", or add about {plural(needed.more_examples, 'similar example')}"
    if needed.fixes is not None:
        return line("fix ", (f"{needed.fixes:,}", "strong"), f" of the {failures}", or_more)
    if needed.more_if_all_fixed is None:
        return line("change the threshold: no number of examples can bring the bound to it")
    passing = f"add {plural(needed.more_if_all_fixed, 'example')} with no failure"
    if not needed.failures:
        return line(f"{passing}: nothing failed, but the sample is too small")
    return line(f"fix {'the' if needed.failures == 1 else 'all'} {failures} and {passing}", or_more)
