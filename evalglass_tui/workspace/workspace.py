"""The steps that commands, screens and the Python API share, so that each is put together in one place.

`verify` and the explorer's first frame wait for this module, so what only some steps need is imported inside them.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from evalglass_tui.errors import InputError, NoParent, UserError
from evalglass_tui.files.paths import NOTES_FILE, modified_time, short_path
from evalglass_tui.formats.base import Format
from evalglass_tui.formats.registry import FORMATS
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.examples import Examples
from evalglass_tui.model.ref import RunRef, Use
from evalglass_tui.model.run import Run, RunSummary
from evalglass_tui.wording import join_with_and
from evalglass_tui.workspace.catalog import Catalog, distinct_runs, real_key
from evalglass_tui.workspace.loader import Loader
from evalglass_tui.workspace.parents import PREVIOUS, ParentChoice, parent_choices, usual_parent

if TYPE_CHECKING:
    from evalglass_tui.history.history import History
    from evalglass_tui.model.measurement import MetricChange
    from evalglass_tui.model.scores import Rows
    from evalglass_tui.present.presenter import Presenter
    from evalglass_tui.review.concerns import Waivable
    from evalglass_tui.review.diff import Diff
    from evalglass_tui.review.movers import Movers
    from evalglass_tui.review.review import Review, ReviewOptions
    from evalglass_tui.triage.items import Items
    from evalglass_tui.triage.query import Query
    from evalglass_tui.workspace.branch import BaseRevision
    from evalglass_tui.workspace.history_reader import HistoryReader, Window


class Selection(NamedTuple):
    """The rows that a filter chose."""

    rows: Rows
    """Row numbers. With movers, those past the end of the run's own stand for items that only the parent has."""
    own_rows: Rows
    """Those of the rows that the run itself has."""
    movers: Movers | None
    """The run's items paired with its parent's, if a parent was asked for or the filter needs one."""


class Workspace:
    """Opens runs of any format, and makes their reviews, histories and selections.

    It remembers the files that it has read, so make a new one for each job.
    """

    def __init__(self, lookup: Lookup = Lookup(), include_forbidden: bool = False, is_for_screen: bool = False) -> None:
        """Makes a workspace. A screen stays open on a run that lacks a metric which the settings name, and says so."""
        self.catalog = Catalog(lookup)
        self.loader = Loader(self.catalog, lookup.settings)
        self.warnings: list[str] = []
        """What the user should know about the answers so far. A command prints these; a screen has its own signs."""
        self.include_forbidden = include_forbidden
        self._is_for_screen = is_for_screen
        self._examples: dict[tuple[Run, Use], Examples] = {}
        self._bases: dict[tuple[Run, str], BaseRevision] = {}

    def format(self, name: str) -> Format[Any]:
        return self.catalog.format(name)

    def presenter(self, name: str) -> Presenter[Any, Any]:
        presenter: Presenter[Any, Any] = import_module(FORMATS[name].presenter).PRESENTER
        return presenter

    # One run.

    def load(self, ref: RunRef) -> Run:
        """Reads and verifies a run, without its text. Raises InputError if it is unreadable, or its settings wrong."""
        run = self.loader.subject(ref)
        if self.catalog.lookup.columns and not (ref.features.has_columns or self._is_for_screen):
            raise UserError(f"--column is only for a table, and {ref.shown_path} is {self.format(ref.format).noun}.")
        self.check_settings([run])
        return run

    def check_settings(self, runs: Sequence[Run]) -> None:
        """Raises InputError if the settings name a metric that none of these runs has. An unfinished one may yet."""
        settings = runs[0].settings_file
        if settings and not (self._is_for_screen or any(run.unfinished for run in runs)):
            from evalglass_tui.settings.slips import check_metric_names

            check_metric_names(runs, settings)

    def summary(self, ref: RunRef) -> RunSummary:
        """Returns a run for a list, with its commit and no scores. If it is unreadable, the summary says why."""
        from evalglass_tui.history.revisions import Revisions

        try:
            run = self.loader.subject(ref)
        except UserError as error:
            return RunSummary.unreadable(ref, error)
        return replace(run.summary(), revision=Revisions(run.home).of(run, run.identity))

    def examples(self, run: Run, use: Use = "subject") -> Examples:
        """Returns a run's examples. Forbidden ones are left out here, so that no filter can be used to probe them."""
        examples = self._all_examples(run, use)
        return examples if self.include_forbidden else examples.exportable

    def _all_examples(self, run: Run, use: Use) -> Examples:
        if (run, use) not in self._examples:
            self._examples[run, use] = self.format(run.ref.format).examples(run, use)
        return self._examples[run, use]

    def items(self, run: Run, use: Use = "subject", with_text: bool = True) -> Items:
        """Returns a run's scores, joined to their examples."""
        from evalglass_tui.triage.items import Items

        return Items(run, self.examples(run, use) if with_text else Examples.none(run.scores))

    def open(self, where: Path | RunRef | Run, with_text: bool = True) -> Items:
        """Returns the items of the run that a path stands for, and adds to `warnings` whatever casts doubt on them.

        A run that has notes is always read with its text, since notes are matched to examples by digests.
        """
        from evalglass_tui.notes.file import has_notes

        found = self.catalog.find_one(where) if isinstance(where, Path) else where
        run = self.load(found) if isinstance(found, RunRef) else found
        reads_text = with_text or has_notes(run)
        items = self.items(run, with_text=reads_text)
        examples = self._all_examples(run, "subject") if reads_text else items.examples
        if run.how_it_was_read:
            self.warnings.append(run.how_it_was_read)
        if run.status == "contradicted":
            self.warnings.append("this run is contradicted; see evalglass-tui verify")
        if run.unfinished:
            self.warnings.append(f"this run {run.unfinished.why_and_how_far}")
        if with_text and not len(examples):
            self.warnings.append(f"no text is available. {examples.why_missing}")
        elif examples.caveat:
            self.warnings.append(f"the text may not be what was scored: {examples.caveat}")
        elif examples.origin:
            self.warnings.append(examples.origin)
        self.warnings += (notice.message for notice in run.notices if notice.leaves_repository)
        if not self.include_forbidden and (left_out := _policy_warning(examples)):
            self.warnings.append(f"{left_out}; --include-forbidden lets it in")
        self.warnings += items.notebook.contents.problems
        return items

    def select(self, items: Items, query: Query, parent: ParentChoice | None = None) -> Selection:
        """Returns the rows that match a filter, after reading the history or the parent if the filter needs it."""
        if query.needs_history and items.history is None:
            self.history(items, warns_of_skips=False)  # the filter's own warnings name them
        if parent is None and query.needs_parent:
            parent = usual_parent(items.run)
        movers = self.movers(items, parent, with_edits=query.needs_edits) if parent else None
        searched = items if movers is None else movers
        rows = searched.select(query)
        self.warnings += searched.filter_warnings(query)
        return Selection(rows, rows[rows < len(items)], movers)

    # A run's history.

    def history_reader(self, run: Run) -> HistoryReader:
        from evalglass_tui.workspace.history_reader import HistoryReader

        return HistoryReader(self.format(run.ref.format), run, self.loader)

    def history(self, items: Items, window: Window | None = None, warns_of_skips: bool = True) -> History:
        """Reads the history of a run, and keeps it with its items."""
        from evalglass_tui.workspace.history_reader import USUAL_WINDOW

        items.history = self.history_reader(items.run).read(window or USUAL_WINDOW)
        if warns_of_skips:
            self.warnings += (f"the history skips a run: {skipped.why}" for skipped in items.history.skipped)
        return items.history

    def runs_around(self, run: Run) -> list[RunRef]:
        """Returns the runs of a run's series, later ones too, newest first and each once. Its baseline comes last."""
        format = self.format(run.ref.format)
        refs = format.series(run)
        with suppress(UserError):
            baseline = format.baseline(run)
            # A log's baseline is no copy of it, but has the time that the log recorded.
            promoted = [ref for ref in refs if ref.features.is_known_by_series and ref.time == baseline.time]
            refs = [replace(ref, is_baseline=True) if ref in promoted else ref for ref in refs]
            if not promoted:
                refs.append(replace(baseline, role="baseline", folder=run.ref.folder))
        return distinct_runs(refs or [run.ref])

    def note_revision(self, run: Run) -> None:
        """Records the commit that a new run was made from, if the checkout has not changed since."""
        from evalglass_tui.history.revisions import Revisions

        ignored_paths = [*self.format(run.ref.format).files(run.ref), *run.output_folders, run.home / NOTES_FILE]
        with suppress(UserError):  # as in a read-only folder. The commit is then inferred, and shown as inferred.
            Revisions(run.home).note(run, run.written or modified_time(run.path), ignored_paths)

    # A candidate and its parent.

    def chosen_parent(
        self, candidate: RunRef | None, parent: Path | None, previous: bool, base: str = ""
    ) -> ParentChoice | None:
        """Returns the parent that --parent, --previous or --base asks for, or None if none was given."""
        flags = [flag for flag, value in (("--parent", parent), ("--previous", previous), ("--base", base)) if value]
        if len(flags) > 1:
            raise UserError(f"Give {flags[0]} or {flags[1]}, not both.")
        if parent:  # it may be another project's, so --config plays no part
            return ParentChoice.named(Catalog(self.catalog.lookup._replace(config=None)).find_parent(parent, candidate))
        if base:
            return ParentChoice.at_revision(base)
        return PREVIOUS if previous else None

    def read_ahead(self, candidate: RunRef, named: ParentChoice | None) -> None:
        """Lets the format use other processes for a review, where its parent is known before the candidate is read."""
        if named is None or named.ref:
            self.format(candidate.format).read_ahead(candidate, named.ref if named else None)

    def parent(self, candidate: Run, choice: ParentChoice, with_text: bool = True) -> Items:
        """Returns the items of a candidate's parent. Raises NoParent if there is none to be found."""
        try:
            format = self.format(candidate.ref.format)
            parent = self.base(candidate, choice.base).parent() if choice.base else choice.find(format, candidate)
        except InputError:
            raise
        except UserError as error:
            raise NoParent(str(error)) from None
        if not isinstance(parent, RunRef):
            return parent
        if real_key(parent) == real_key(candidate.ref) and not parent.committed:
            raise UserError(f"{parent.shown_path} is both the candidate and the parent, so there is nothing to review.")
        return self.items(self.loader.earlier(parent, candidate, "parent"), "parent", with_text)

    def nearest_parent(self, candidate: Run, named: ParentChoice | None = None) -> tuple[Items, str] | None:
        """Returns the first parent on offer that there is, without its text, and its name. None if there is none.

        A baseline that was made from the candidate is passed over, since it cannot show what happened. One that cannot
        be read raises InputError, since the run before may have the very fall that the baseline would show.
        """
        for choice in [named] if named else parent_choices(candidate.ref.features):
            with suppress(NoParent):
                parent = self.parent(candidate, choice, with_text=False)
                if named or parent.run.ref.role != "baseline" or parent.run.identity != candidate.identity:
                    return parent, choice.name_of(parent.run.ref)
        return None

    def diff_if_possible(self, candidate: Run, named: ParentChoice | None = None) -> Diff | None:
        """Returns a run's scores paired with its nearest parent's, or None. It is for figures that hold without one."""
        from evalglass_tui.review.diff import diff_runs

        try:
            found = self.nearest_parent(candidate, named)
        except UserError as error:
            self.warnings.append(f"no change is shown: {error}")
            return None
        return diff_runs(found[0].run, candidate) if found else None

    def changes(self, items: Items, named: ParentChoice | None = None) -> dict[str, MetricChange] | None:
        """Returns what a review makes of each metric's change against the nearest parent, or None if there is none."""
        if (found := self.nearest_parent(items.run, named)) is None:
            return None
        from evalglass_tui.present.reviews.concerns import what_happened
        from evalglass_tui.review.review import review
        from evalglass_tui.review.standing import metric_changes

        parent, name = found
        reviewed = review(parent.run, items.run, self.format(items.run.ref.format), lambda: items.examples)
        return metric_changes(reviewed, name, what_happened)

    def movers(self, candidate: Items, choice: ParentChoice, with_edits: bool = False) -> Movers:
        """Returns a run's items paired with its parent's. It is quicker than a review, since it raises no concerns."""
        from evalglass_tui.review.movers import movers_of
        from evalglass_tui.review.review import edit_findings

        parent = self.parent(candidate.run, choice)
        movers = movers_of(parent, candidate)
        if with_edits:
            format = self.format(candidate.run.ref.format)
            edits = edit_findings(movers.diff, format)
            movers = replace(movers, edited=edits.edited)
            self.warnings += (f"not checked: {words}" for words in edits.unchecked)
        self.warnings.append(f"the parent is {short_path(parent.run.ref.shown_path)}")
        if parent.run.status == "contradicted":
            self.warnings.append("the parent is contradicted; see evalglass-tui verify")
        if differing := candidate.run.incomparable_in(parent.run):
            parts = join_with_and([fingerprint.covers for fingerprint in differing.values()])
            self.warnings.append(f"the runs are not comparable: they differ in {parts}")
        return movers

    def review(
        self,
        candidate: Run | Items,
        parent: Run | None,
        options: ReviewOptions | None = None,
        waivers: frozenset[str] = frozenset(),
        reads_history: bool = True,
    ) -> Review:
        """Returns a candidate's review: its concerns, where it got worse, its flaky movers and its agent's new habits.

        A candidate that is given as items brings its own text and history. Otherwise those are read if they would
        help, the history only with `reads_history`. There is no parent before a first promotion.
        """
        from evalglass_tui.review.advice import FEWEST_RUNS, flaky_movers, has_movers
        from evalglass_tui.review.review import review, with_behaviour
        from evalglass_tui.workspace.history_reader import QUICK_WINDOW
        from evalglass_tui.workspace.recent_runs import recent_runs

        run = candidate if isinstance(candidate, Run) else candidate.run
        history = None if isinstance(candidate, Run) else candidate.history

        def examples() -> Examples:
            return self.examples(run) if isinstance(candidate, Run) else candidate.examples

        reader = self.history_reader(run)
        recent = partial(recent_runs, reader, self.loader)
        reviewed = review(parent, run, self.format(run.ref.format), examples, options, recent)
        if options and options.base:
            from evalglass_tui.workspace.branch import review_branch

            reviewed = review_branch(self.base(run, options.base), reviewed, self.loader, examples, waivers)
        reviewed = reviewed.waiving(waivers)
        if history is None and reads_history and reviewed.diff and has_movers(reviewed.diff):
            history = reader.read(QUICK_WINDOW) if len(reader.refs) >= FEWEST_RUNS else None
        reviewed = replace(reviewed, flaky=flaky_movers(reviewed.diff, reviewed.falls, history))
        return with_behaviour(reviewed, examples, partial(self.examples, use="parent"))

    def judge(
        self, candidate: Run, named: ParentChoice | None, options: ReviewOptions, waivers: frozenset[str]
    ) -> Waivable:
        """Returns the review of any run: against the parent that was named, its usual one, or the one that it holds."""
        if not candidate.ref.features.holds_its_parent:
            parent = self.parent(candidate, usual_parent(candidate, named), with_text=False)
            return self.review(candidate, parent.run, options, waivers)
        if options.base:
            raise UserError(f"--base needs a baseline, and {self.format(candidate.ref.format).noun} has none.")
        found = named.find(self.format(candidate.ref.format), candidate) if named and named is not PREVIOUS else None
        other = self.loader.earlier(found, candidate, "parent") if isinstance(found, RunRef) else None
        return self.presenter(candidate.ref.format).own_review(candidate, other, named is PREVIOUS, waivers)

    def base(self, candidate: Run, revision: str) -> BaseRevision:
        """Returns a candidate's project at a revision. Its files are copied out once for each job."""
        from evalglass_tui.workspace.branch import BaseRevision

        if (candidate, revision) not in self._bases:
            format = self.format(candidate.ref.format)
            self._bases[candidate, revision] = BaseRevision(format, candidate, revision, self.loader.named_settings)
        return self._bases[candidate, revision]


def _policy_warning(examples: Examples) -> str:
    """Returns a warning about the text that data policies leave out, or "" if they leave out none."""
    if examples.forbidden.any():
        return "the text of forbidden sources is left out"
    return "where the data policy is unknown, messages and notes are left out" if examples.has_unknown_policy else ""
