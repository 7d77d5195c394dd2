"""What a report is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalglass_tui.model.run import Run
from evalglass_tui.model.scores import Rows
from evalglass_tui.present.presenter import Presenter
from evalglass_tui.review.concerns import Waivable
from evalglass_tui.review.movers import ReviewedMovers
from evalglass_tui.triage.items import Items


@dataclass(frozen=True)
class Material:
    """A run with its history, and its review if it has one."""

    items: Items
    presenter: Presenter[Any, Any]
    review: Waivable | None
    movers: ReviewedMovers | None
    """Its items paired with its parent's. None if it has no parent, or holds its own."""
    chosen: Rows | None
    """The rows that a filter kept. With none, the report lists those that failed or moved."""
    query: str
    filter_warnings: Sequence[str]
    is_public: bool
    """Whether it is to show no more of the run's text than a pull-request comment does."""

    @property
    def sides(self) -> list[Items]:
        return [self.items] if self.movers is None else [self.items, self.movers.parent]

    @property
    def metric_names(self) -> set[str]:
        return {name for side in self.sides for name in side.run.metric_names_and_labels}

    @property
    def may_quote_filter(self) -> bool:
        """Whether the filter can be shown. One that the explorer wrote may quote an example."""
        return not (self.is_public or self.withholds_text)

    def name_of(self, run: Run) -> str:
        return run.public_name if self.is_public and run.public_name else run.run_id

    @property
    def withholds_text(self) -> bool:
        """Whether a data policy keeps some of its text out."""
        return any(side.examples.withheld is not None for side in self.sides)

    @property
    def holds_forbidden_text(self) -> bool:
        is_restricted = any(side.examples.exportable is not side.examples for side in self.sides)
        return is_restricted and not (self.is_public or self.withholds_text)
