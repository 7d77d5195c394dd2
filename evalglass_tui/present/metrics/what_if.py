"""The forms in which a user tries other settings for a gate."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import SETTINGS_FILE
from evalglass_tui.gates.what_if import GateSettings, Hypothesis, starting_settings, suppose, suppose_users_gate
from evalglass_tui.json_codec import readable_json
from evalglass_tui.model.gate import GateRule, Statistic
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.run import Run
from evalglass_tui.model.settings import MetricSettings, toml_key
from evalglass_tui.present.badges import badge
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.layout import bullet, spaced, stack
from evalglass_tui.present.metrics.gates import STATISTICS, explain_result
from evalglass_tui.present.text import block, chip, line
from evalglass_tui.present.views import Form, FormField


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


def users_what_if_form(run: Run, metric: Metric) -> Form:
    """Returns the form for a gate of the user's own, which the metric need not have yet."""
    direction = metric.rule.direction if metric.rule else metric.direction
    if direction is None:
        raise UserError(f"Nothing says which way {metric.name} is better. Set its direction in {SETTINGS_FILE}.")
    key = "at_least" if direction == "higher_is_better" else "at_most"

    def answer(values: Sequence[str]) -> tuple[Piece, str]:
        threshold, statistic, missing = values
        fields: dict[str, Any] = {key: _parse_number(threshold)}
        if statistic == "point":
            fields["statistic"] = statistic
        if max_unscored := _parse_number(missing):
            fields["max_unscored"] = max_unscored
        if not 0 <= max_unscored <= 1:
            raise UserError("The unscored share is from 0 to 1, as in 0.05.")
        supposed = suppose_users_gate(run, metric, direction, MetricSettings(**fields))
        lines = [
            f"[metrics.{toml_key(metric.name)}]",
            *(f"{key} = {readable_json(value)}" for key, value in fields.items()),
        ]
        config = ConfigLines("\n".join(lines) + "\n")
        return _what_if_outcome(run, metric, supposed, config), config.text

    settings = metric.settings
    threshold = round(metric.measured.value or 0.0, 2) if settings.threshold is None else settings.threshold
    bound = "lower bound" if key == "at_least" else "upper bound"
    form_fields = [
        FormField(key.replace("_", " "), f"{threshold:.12g}"),
        FormField("statistic", settings.statistic or "bound", {"bound": bound, "point": "value"}),
        FormField("unscored share", f"{settings.max_unscored or 0:.12g}"),
    ]
    return Form(f"What if: {metric.title}", form_fields, answer)


def _what_if_outcome(run: Run, metric: Metric, supposed: Hypothesis, config: ConfigLines) -> Piece:
    """Returns the hypothetical gate and verdict. Neither is green, since it did not happen."""
    can_gate = metric.can_gate or supposed.rule.is_users
    cannot_gate = "" if can_gate else "This metric cannot gate today, so the verdict does not depend on it."
    gate = badge(supposed.decision.gate.result, trusted=False)
    verdict = badge(supposed.verdict, trusted=False)
    real_verdict = (f"  (today: {run.verdict})" if run.verdict else "  (it has none today)", "muted")
    return spaced(
        stack(
            line(chip("HYPOTHETICAL", "warn"), "  gate ", gate, "  verdict ", verdict, real_verdict),
            explain_result(metric, supposed.decision, supposed.rule, trusted=False),
            *(bullet(("▲", "warn"), warning) for warning in (cannot_gate, config.warning) if warning),
        ),
        block(config.text.rstrip(), "accent"),
    )


def _parse_number(text: str) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    raise UserError("Each field needs a number, as in 0.85.")
