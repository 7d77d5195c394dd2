"""What `diff` and `promote` ask of a format."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, cast

from rich.console import RenderableType

from evalglass_tui.errors import UserError
from evalglass_tui.files.paths import real
from evalglass_tui.formats.base import Format
from evalglass_tui.formats.history_reader import QUICK
from evalglass_tui.history.history import History
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunKey, RunRef
from evalglass_tui.model.run import RunT
from evalglass_tui.model.scores import Rows
from evalglass_tui.notes.agreement import Agreement
from evalglass_tui.notes.file import has_notes
from evalglass_tui.present.layout import and_more, section
from evalglass_tui.present.reviews.exports import review_document, review_markdown
from evalglass_tui.present.reviews.movers import movers_listing
from evalglass_tui.present.reviews.overview import printed_review
from evalglass_tui.review.concerns import Waivable
from evalglass_tui.review.flaky import FEWEST_RUNS, flaky_movers, has_movers
from evalglass_tui.review.movers import ReviewedMovers
from evalglass_tui.review.review import Promotion, Review, ReviewOptions, review
from evalglass_tui.review.slices import with_worse_slices
from evalglass_tui.triage.items import Items
from evalglass_tui.triage.query import parse

_MOVERS_PRINTED = 10


class ReviewOutput(NamedTuple):
    """A review, and what `diff` prints of it in each form."""

    review: Waivable
    text: Callable[[], RenderableType]
    markdown: Callable[[], Iterable[str]]
    document: Callable[[], dict[str, Any]]


class Undo(NamedTuple):
    """Taking back a promotion, once the user agrees."""

    question: str
    warning: str
    carry_out: Callable[[], None]
    outcome: str


def real_key(ref: RunRef) -> RunKey:
    """The same for every path that leads to one run."""
    return real(ref.path), ref.part


class Reviewer(Generic[RunT]):
    """By default a run is compared with the one before it in its series, and there is no baseline to promote it to."""

    has_baselines: ClassVar[bool] = False
    has_calibration_files: ClassVar[bool] = False
    why_no_promotion: ClassVar[str] = "This format has no baseline to promote a run to. To review one, use diff."

    def __init__(self, format: Format[RunT]) -> None:
        self.format = format

    def default_parent(self, run: RunT) -> RunRef:
        """The baseline, where there are baselines."""
        return self.previous(run)

    def possible_parents(self, run: RunT) -> list[RunRef]:
        """With the run itself among them, newest first."""
        return self.format.series(run.ref)

    def previous(self, run: RunT) -> RunRef:
        series = self.possible_parents(run)
        older = next((older for newer, older in pairwise(series) if newer.key == run.ref.key), None)
        if older is None:
            raise UserError("The history holds no run before this one.")
        if older.damage:
            raise UserError(f"{older.damage}\nThat file may be the run before this one.")
        times = [ref.time for ref in series]
        if None in times or times.count(run.ref.time) > 1 or times.count(older.time) > 1:
            raise UserError("Which run came before this one is unknown, as some have no time, or the same one.")
        return older

    def load_parent(self, ref: RunRef) -> RunT:
        if ref.format != self.format.name:
            raise UserError(f"{ref.shown_path} is not {self.format.noun}, so the two cannot be compared.")
        return self.format.load(ref)

    def parent_examples(self, parent: RunT) -> Examples:
        return self.format.examples(parent)

    def choose_parent(self, candidate: RunT, named: RunRef | None, previous: bool) -> RunRef:
        """Where the user named none, `previous` asks for the run before the candidate."""
        try:
            parent = named or (self.previous if previous else self.default_parent)(candidate)
        except UserError as error:
            raise UserError(f"{error} Name a parent with --parent PATH.") from None
        if real_key(parent) == real_key(candidate.ref):
            raise UserError(f"{parent.shown_path} is both the candidate and the parent, so there is nothing to review.")
        return parent

    def output(
        self, candidate: RunT, parent: RunRef | None, previous: bool, options: ReviewOptions, waivers: frozenset[str]
    ) -> ReviewOutput:
        chosen = self.load_parent(self.choose_parent(candidate, parent, previous))
        examples = cache(lambda: self.format.examples(candidate).exportable)
        reviewed = self.with_advice(review(chosen, candidate, self.format, options).waiving(waivers), examples)
        diff = reviewed.diff
        assert diff is not None
        before, after = (Items(run, Examples.none(run.scores)) for run in (diff.parent, diff.candidate))
        if has_notes(candidate):
            before = replace(before, examples=self.parent_examples(chosen).exportable)
            after = replace(after, examples=examples())
        after.history = reviewed.flaky.history if reviewed.flaky else None
        movers = ReviewedMovers.of(reviewed, before, after)

        parent_flag = " --parent PATH" if parent else " --previous" if previous else ""
        lists_all = f"evalglass-tui items PATH{parent_flag} --filter is:changed"

        @cache
        def worst() -> tuple[Rows, int]:
            """The first few, and how many more there are."""
            rows = movers.select(parse("is:changed"))
            return rows[:_MOVERS_PRINTED], max(0, len(rows) - _MOVERS_PRINTED)

        def text() -> RenderableType:
            has_text = candidate.ref.is_log  # its text is at hand, and its ids may be only digests
            shown = replace(movers, candidate=replace(after, examples=examples())) if has_text else movers
            rows, hidden = worst()
            listed = movers_listing(shown, rows, with_gist=has_text) if len(rows) else None
            more = and_more(hidden, f", which {lists_all} lists")
            return printed_review(reviewed, section("Movers, worst first", listed, more))

        document = partial(review_document, reviewed, diff)
        return ReviewOutput(reviewed, text, lambda: review_markdown(movers, *worst(), lists_all), document)

    def with_advice(self, reviewed: Review, examples: Callable[[], Examples], history: History | None = None) -> Review:
        """Adds where it got worse, and how many movers are flaky. With no history, a quick one is read if it helps."""
        reviewed = with_worse_slices(reviewed, examples)
        if history is None and reviewed.diff and has_movers(reviewed.diff):
            reader = self.format.history_reader(cast(RunT, reviewed.candidate))
            history = reader.read(QUICK) if len(reader.refs) >= FEWEST_RUNS else None
        return replace(reviewed, flaky=flaky_movers(reviewed.diff, history))

    def prepare_promotion(self, candidate: RunT, to: Path | None, options: ReviewOptions) -> Promotion:
        """Reads all that it needs, and writes nothing."""
        raise UserError(self.why_no_promotion)

    def draft_calibration(self, agreement: Agreement, path: Path) -> str:
        """Writes the study to a new file for the runner, and returns what the user has to know about it."""
        raise UserError(f"The runner of {self.format.noun} reads no calibration file. For the figures, use --json.")

    def prepare_undo(self, path: Path, to: Path | None) -> Undo:
        """Asked only of a format that has baselines."""
        raise UserError(self.why_no_promotion)
