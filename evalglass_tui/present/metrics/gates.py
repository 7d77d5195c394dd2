"""A gate in sentences, and the form in which a user tries other settings for it."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from rich.text import Text

from evalglass_tui.errors import UserError
from evalglass_tui.gates.deciding import reason_meaning
from evalglass_tui.gates.what_if import GateSettings, Hypothesis, Remedy, starting_settings, suppose
from evalglass_tui.model.gate import Gate, GateRule, Statistic
from evalglass_tui.model.measurement import Measurement
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.number_text import number, number_against, setting, share
from evalglass_tui.present.badges import GATE_IS, badge, tone
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import bullet, spaced, stack
from evalglass_tui.present.metrics.names import label_and_name
from evalglass_tui.present.text import block, chip, line
from evalglass_tui.present.views import Form, FormField
from evalglass_tui.wording import plural

STATISTICS = {"point": "value", "lower_confidence_bound": "lower bound", "upper_confidence_bound": "upper bound"}


def gate_sentence(metric: Metric, trusted: bool = True) -> Text:
    """Returns the sentence that says why a metric's gate came out as it did."""
    if metric.authority is None or metric.effective_gate is None:
        return line(
            label_and_name(metric, "strong"), " is a sub-metric: it has scores but no scorecard entry, and no gate."
        )
    return _explain_result(metric, metric.effective_gate, metric.effective_rule, metric.measured, trusted)


def _explain_result(
    metric: Metric, gate: Gate, rule: GateRule | None, measured: Measurement, trusted: bool = True
) -> Text:
    """Returns the sentence that explains a gate's result, whether it is the real one or a hypothetical one."""
    opening = line(label_and_name(metric, "strong"), " ", (GATE_IS[gate.result], tone(gate.result, trusted)))
    if gate.result == "informational":
        return line(opening, ": it cannot gate, so it neither passes nor fails.")
    if gate.result == "blocked":
        return line(opening, _why_blocked(gate, rule, measured))
    if rule and (comparison := _threshold_clause(rule, measured)):
        return line(opening, ": ", comparison)
    why = " ".join(map(reason_meaning, gate.reasons))
    return line(
        opening, f", as recorded. {why}".rstrip(), " The threshold and policy that it ran under are not confirmed."
    )


def _threshold_clause(rule: GateRule, measured: Measurement) -> str | None:
    """Returns a clause that compares the gate's statistic with its threshold, or None if either is not known."""
    statistic = rule.statistic_of(measured)
    threshold = rule.threshold
    value = measured.value
    if statistic is None or threshold is None or value is None:
        return None
    side = "over" if statistic > threshold else "under"
    where = "exactly on" if statistic == threshold else f"{number(abs(statistic - threshold))} {side}"
    words = f"its {STATISTICS[rule.statistic]}, {number_against(statistic, threshold)}, "
    words += f"is {where} the threshold, {setting(threshold)}"
    if (value - threshold) * (statistic - threshold) < 0:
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
    """Returns a sentence on how many fixes, or further examples, would pass a failing gate."""
    failures = plural(needed.failures, "failure")
    more = f"about {plural(needed.more_examples, 'more example')} at today's rate" if needed.more_examples else ""
    if needed.fixes is not None:
        other_way = f", as would {more}." if more else "; no number of further examples at today's rate would."
        return line("Fixing ", (f"{needed.fixes:,}", "strong"), f" of the {failures} would pass", other_way)
    if needed.more_if_all_fixed is None:
        return line("No number of fixes or examples will do: the bound can never reach this threshold.")
    passing = f"{plural(needed.more_if_all_fixed, 'more example')} with no failure"
    if not needed.failures:
        return line(f"Nothing failed; the sample is too small. It would take {passing}.")
    ending = f", or else {more}." if more else "."
    return line(f"Fixing all {failures} is not enough; it would also take {passing}", ending)


class ConfigLines(NamedTuple):
    """A hypothesis as the user would write it in the file that sets the gate."""

    text: str
    warning: str = ""
    """Why writing the text to that file would not have the effect that is shown."""


def what_if_form(
    run: Run, metric: Metric, configured: GateRule, as_config: Callable[[Hypothesis], ConfigLines]
) -> Form:
    """Returns the form for a metric. `configured` is its rule in today's config, which the run may not have used."""

    def answer(values: Sequence[str]) -> tuple[Piece, str]:
        threshold, statistic, level, missing = values
        settings = GateSettings(
            _parse_number(threshold), cast(Statistic, statistic), _parse_number(level), _parse_number(missing)
        )
        supposed = suppose(run, metric, configured, settings)
        config = as_config(supposed)
        return _what_if_outcome(run, metric, supposed, config), config.text

    current = starting_settings(metric, metric.rule or configured)
    form_fields = [
        FormField("threshold", f"{current.threshold:.12g}"),
        FormField("statistic", current.statistic, STATISTICS),
        FormField("level", f"{current.level:.12g}"),
        FormField("unscored share", f"{current.max_missing:.12g}"),
    ]
    return Form(f"What if: {metric.title}", form_fields, answer)


def _what_if_outcome(run: Run, metric: Metric, supposed: Hypothesis, config: ConfigLines) -> Piece:
    """Returns the hypothetical gate and verdict. Neither is green, since it did not happen."""
    cannot_gate = "" if metric.can_gate else "This metric cannot gate today, so the verdict does not depend on it."
    gate = badge(supposed.gate.result, trusted=False)
    verdict = badge(supposed.verdict, trusted=False)
    real_verdict = (f"  (really {run.verdict})", "muted")
    return spaced(
        stack(
            line(chip("HYPOTHETICAL", "warn"), "  gate ", gate, "  verdict ", verdict, real_verdict),
            _explain_result(metric, supposed.gate, supposed.rule, supposed.measured, trusted=False),
            *(bullet(("▲", "warn"), warning) for warning in (cannot_gate, config.warning) if warning),
        ),
        block(config.text.rstrip(), "accent"),
    )


def _parse_number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise UserError("Each field needs a number, as in 0.85.")
