"""The form in which a user tries other settings for a gate."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from evalglass_tui.errors import UserError
from evalglass_tui.gates.what_if import GateSettings, Hypothesis, starting_settings, suppose
from evalglass_tui.model.gate import GateRule, Statistic
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.present.badges import badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import bullet, spaced, stack
from evalglass_tui.present.metrics.gates import STATISTICS, explain_gate
from evalglass_tui.present.text import block, chip, line
from evalglass_tui.present.views import Form, FormField


class ConfigLines(NamedTuple):
    """A hypothesis as the user would write it in the file that sets the gate."""

    text: str
    warning: str = ""
    """Why writing it there would not have the effect that is shown."""


def what_if_form(
    run: Run, metric: Metric, configured: GateRule, as_config: Callable[[Hypothesis], ConfigLines]
) -> Form:
    """Returns the form for a metric. `configured` is its rule in today's config, which the run may not have used."""

    def answer(values: Sequence[str]) -> tuple[Piece, str]:
        threshold, statistic, level, missing = values
        settings = GateSettings(_number(threshold), cast(Statistic, statistic), _number(level), _number(missing))
        supposed = suppose(run, metric, configured, settings)
        config = as_config(supposed)
        return _outcome(run, metric, supposed, config), config.text

    now = starting_settings(metric, metric.rule or configured)
    form_fields = [
        FormField("threshold", f"{now.threshold:.12g}"),
        FormField("statistic", now.statistic, STATISTICS),
        FormField("level", f"{now.level:.12g}"),
        FormField("unscored share", f"{now.max_missing:.12g}"),
    ]
    return Form(f"What if: {metric.title}", form_fields, answer)


def _outcome(run: Run, metric: Metric, supposed: Hypothesis, config: ConfigLines) -> Piece:
    """Returns the hypothetical gate and verdict. Neither is green, since it did not happen."""
    cannot_gate = "" if metric.can_gate else "This metric cannot gate today, so the verdict does not depend on it."
    gate = badge(supposed.gate.result, trusted=False)
    verdict = badge(supposed.verdict, trusted=False)
    really = (f"  (really {run.verdict})", "muted")
    return spaced(
        stack(
            line(chip("HYPOTHETICAL", "warn"), "  gate ", gate, "  verdict ", verdict, really),
            explain_gate(metric, supposed.gate, supposed.rule, supposed.measured, trusted=False),
            *(bullet(("▲", "warn"), warning) for warning in (cannot_gate, config.warning) if warning),
        ),
        block(config.text.rstrip(), "accent"),
    )


def _number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise UserError("Each field needs a number, as in 0.85.")
