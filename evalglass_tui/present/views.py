"""Tabs and forms as plain descriptions, so that a format can give its own without knowing the explorer."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from evalglass_tui.model.ref import RunRef
from evalglass_tui.model.run import RunSummary
from evalglass_tui.present.blocks import Piece
from evalglass_tui.present.listing import Listing

D = TypeVar("D")


@dataclass(frozen=True)
class View(Generic[D]):
    """A list, and the detail of the row under the cursor. For a tab, `D` is the run."""

    title: str
    listing: Callable[[D], Listing[Any]]
    detail: Callable[[D, Any], Piece]
    summary: Callable[[D], Piece] | None = None
    """Returns a few lines to show above the list."""
    first_key: Callable[[D], Hashable] = lambda data: None
    """Returns the key of the row on which the cursor starts."""
    inner: "View[tuple[D, Any]] | None" = None
    """The view that Enter opens. Its data is this view's data and the row, as a pair."""
    has_inner: Callable[[Any], bool] = lambda row: True
    """Whether Enter opens `inner` for a row."""


@dataclass(frozen=True)
class RunsView(Generic[D]):
    """A tab that lists other runs, which are verified as they scroll into view. Enter opens one."""

    title: str
    runs: Callable[[D, Sequence[RunRef]], Sequence[RunRef]]
    """Returns the runs to list, given the open run and the runs that the explorer was started on."""
    detail: Callable[[D, RunSummary], Piece]
    """Returns the detail of a listed run, or None to show that run's usual detail."""
    starts_on: Callable[[D, RunRef], bool]
    """Whether the cursor may start on a run. It starts on the first for which this is true."""


class FormField(NamedTuple):
    label: str
    value: str
    options: Mapping[str, str] = {}
    """The values to choose from, each with its label. With none, the value is typed."""


class Form(NamedTuple):
    """Fields to edit, and a result that is worked out again as they change."""

    title: str
    fields: Sequence[FormField]
    answer: Callable[[Sequence[str]], tuple[Piece, str]]
    """Returns what to show and the settings to copy for the fields' values, or raises UserError."""
