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
    """A few lines above the list."""
    first_key: Callable[[D], Hashable] = lambda data: None
    """Where the cursor starts."""
    inner: "View[tuple[D, Any]] | None" = None
    """What Enter opens. It is given the data and the row."""
    has_inner: Callable[[Any], bool] = lambda row: True


@dataclass(frozen=True)
class RunsView(Generic[D]):
    """Other runs, which are verified as they scroll into view. Enter opens one."""

    title: str
    runs: Callable[[D, Sequence[RunRef]], Sequence[RunRef]]
    """It is given the open run, and the runs that the explorer was started on."""
    detail: Callable[[D, RunSummary], Piece]
    """With None, the other run's usual detail is shown."""
    starts_on: Callable[[D, RunRef], bool]
    """The cursor starts on the first such run."""


class FormField(NamedTuple):
    label: str
    value: str
    options: Mapping[str, str] = {}
    """The values to choose from, each with its label. With none, the value is typed."""


class Form(NamedTuple):
    """Fields, and what follows from them while they are edited."""

    title: str
    fields: Sequence[FormField]
    answer: Callable[[Sequence[str]], tuple[Piece, str]]
    """Gives what to show and the YAML to copy, or raises UserError."""
