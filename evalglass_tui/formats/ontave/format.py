"""The `Format` hooks for Ontave trials."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from evalglass_tui.files.paths import entries
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.formats.ontave.finding import (
    EVALUATION,
    NAME,
    TRIAL_FEATURES,
    TRIAL_FILES,
    TRIAL_FOLDERS,
    grouped_by_suite,
    is_trial,
    locate_trial,
    sibling_trials,
)
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import RunRef, Use
from evalglass_tui.model.run import RunSummary

if TYPE_CHECKING:
    from evalglass_tui.formats.ontave.trial import Trial


class Ontave(Format["Trial"]):
    name = NAME
    noun = "an Ontave trial"
    kind = "trial"
    features = TRIAL_FEATURES
    why_no_promotion = "A trial's candidate is published in Ontave, not from here. To review it first, use diff."
    words_if_incomparable = "under another suite, so not comparable"

    def find(self, search: Search) -> Sequence[RunRef]:
        """Returns the trials among some files, grouped by suite.

        An evaluation.json that the user names is taken whatever it holds, so that `load` can say what is wrong with it.
        """
        if search.is_one_file and search.top.name == EVALUATION:
            return [locate_trial(search.top.parent)]
        folders = (file.parent for file in search.files if file.name in TRIAL_FILES)
        return grouped_by_suite(locate_trial(folder) for folder in folders if is_trial(folder))

    def load(self, ref: RunRef, use: Use) -> "Trial":
        from evalglass_tui.formats.ontave.verify import open_trial

        return open_trial(ref)

    def examples(self, run: "Trial", use: Use) -> Examples:
        return Examples.in_memory(run.scores, [task.as_example() for task in run.tasks])

    def inputs(self, run: "Trial", use: Use, with_examples: bool = True) -> RunInputs:
        return run.inputs()

    def series(self, run: RunSummary) -> list[RunRef]:
        return sorted(sibling_trials(run.ref), key=lambda other: -(other.time or 0))

    def files(self, ref: RunRef) -> list[Path]:
        exported = (file for name in TRIAL_FOLDERS for file in entries(ref.path.with_name(name)))
        return [*map(ref.path.with_name, TRIAL_FILES), *exported]


FORMAT = Ontave
