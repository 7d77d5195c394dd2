"""Try other gate settings. Nothing is written."""

import math
from typing import get_args

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Label, Select

from evalglass_tui.errors import UserError
from evalglass_tui.model.config import Statistic
from evalglass_tui.model.report import Metric, Run
from evalglass_tui.present.gate_words import STATISTICS
from evalglass_tui.present.layout import stack
from evalglass_tui.present.text import line
from evalglass_tui.present.what_if import hypothesis_words
from evalglass_tui.triage.what_if import Settings, current_settings, suppose
from evalglass_tui.ui.dialogs.base import Dialog
from evalglass_tui.ui.widgets.text_view import TextView


class WhatIfDialog(Dialog[None]):
    BINDINGS = [
        Binding("tab", "app.focus_next", "next field"),
        Binding("ctrl+y", "copy", "copy the YAML", priority=True),
    ]

    def __init__(self, run: Run, metric: Metric) -> None:
        super().__init__(f"What if: {metric.name}")
        self._report, self._metric = run, metric
        now = current_settings(metric)
        self._threshold, self._level, self._missing = (
            Input(f"{value:.12g}", compact=True) for value in (now.threshold, now.level, now.max_missing)
        )
        options = [(STATISTICS[name], name) for name in get_args(Statistic)]
        self._statistic = Select(options, value=now.statistic, allow_blank=False, compact=True)
        self._outcome, self._yaml = TextView(), ""

    def compose_body(self) -> ComposeResult:
        yield Horizontal(Label("threshold"), self._threshold, Label("statistic"), self._statistic, classes="fields")
        yield Horizontal(Label("level"), self._level, Label("unscored share"), self._missing, classes="fields")
        yield self._outcome

    def on_input_changed(self) -> None:
        self._recompute()

    def on_select_changed(self) -> None:
        self._recompute()

    def _recompute(self, copied: bool = False) -> None:
        statistic = self._statistic.selection
        assert statistic is not None
        try:
            settings = Settings(_number(self._threshold), statistic, _number(self._level), _number(self._missing))
            supposed = suppose(self._report, self._metric, settings)
        except UserError as error:
            self._yaml = ""
            self._outcome.show(line((str(error), "bad")))
        else:
            self._yaml = supposed.yaml
            words = hypothesis_words(self._report, self._metric, supposed)
            self._outcome.show(stack(words, line(("Copied.", "strong")) if copied else None))

    def action_copy(self) -> None:
        if self._yaml:
            self.app.copy_to_clipboard(self._yaml)
            self._recompute(copied=True)


def _number(field: Input) -> float:
    try:
        if math.isfinite(value := float(field.value)):
            return value
    except ValueError:
        pass
    raise UserError("Each field needs a number, as in 0.85.")
