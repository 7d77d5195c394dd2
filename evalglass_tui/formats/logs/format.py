"""The part of the format protocol that is the same for every kind of log."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError, UserError
from evalglass_tui.files.paths import absolute, modified_time, stamp
from evalglass_tui.files.reading import TOO_DEEP
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.formats.logs.fields import digest
from evalglass_tui.formats.logs.folders import FolderJoiner
from evalglass_tui.formats.logs.positions import may_have_moved, moved_ids, with_ids
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, Signature, is_a_baseline
from evalglass_tui.formats.logs.run import ExampleReader, LogRun
from evalglass_tui.lookup import Lookup
from evalglass_tui.model.examples import NO_ROW, Example, Examples, ExampleSource
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import Committed, RunRef, Use
from evalglass_tui.model.run import RunSummary

if TYPE_CHECKING:
    from evalglass_tui.baseline.baseline_file import BaselineFile
    from evalglass_tui.baseline.promotion import BaselineDraft
    from evalglass_tui.formats.logs.baseline_run import BaselineRun
    from evalglass_tui.review.concerns import ReviewFindings
    from evalglass_tui.review.diff import Diff


class LogFormat(Format[LogRun]):
    """A format whose runs are logs. A subclass gives a `signature`, `runs_in` and `read`."""

    signature: ClassVar[Signature]
    suffixes: ClassVar[tuple[str, ...]] = (".eval", ".json", ".jsonl")
    """The endings of the files that are looked at in a neighbouring folder."""
    features = LOG_FEATURES
    never_checked = (
        "in any review of logs, whether the scores are true, and the code, files and models behind a scorer, "
        "assertion or metric, unless the settings name them under scoring"
    )

    @abstractmethod
    def runs_in(self, path: Path) -> Iterable[RunRef]:
        """Returns the runs in a file that fits the format's signature. Raises InputError if it is damaged."""

    @abstractmethod
    def read(self, ref: RunRef) -> LogRun:
        """Reads a run and recomputes what it claims. Raises InputError if it is unreadable."""

    def find(self, search: Search) -> list[RunRef]:
        """Returns its logs among some files, by folder and then newest first, and then its baselines."""
        baselines = [
            path for path in search.files if (search.is_one_file or path.suffix == ".jsonl") and is_a_baseline(path)
        ]
        files = [path for path in search.files if path not in baselines]
        found = self.logs_among(files, search.is_one_file)
        unnamed_logs = partial(self.logs_among, is_named=False)
        joiner = FolderJoiner(unnamed_logs, self.suffixes, self.suite_marks, self.is_named_by_runner)
        logs = joiner.joined(found)
        return logs + [ref for ref in map(self._baseline_ref, baselines) if ref.format == self.name]

    def suite_marks(self, ref: RunRef) -> Set[str]:
        """Returns marks of what a run tests. Runs in two folders are of one series only if they share most of them."""
        return {ref.series}

    def is_named_by_runner(self, ref: RunRef) -> bool:
        """Whether the runner made the folder that holds a log, inside the one that the user gave it."""
        return False

    def own_files(self, files: Sequence[Path], is_named: bool) -> Iterable[tuple[Path, InputError | None]]:
        """Returns each file that is one of its logs or may be, with its damage if that hides what it is."""
        return self.signature.logs_among(files, is_named)

    def damage_of(self, path: Path) -> InputError | None:
        """Returns what hides whether a file is one of its logs, if anything still does."""
        return self.signature.verdict(path).damage

    def time_of(self, path: Path) -> float | None:
        """Returns when the run in a file was made, as far as that shows without reading it."""
        return modified_time(path)

    def logs_among(self, files: Sequence[Path], is_named: bool) -> list[RunRef]:
        """Returns the runs among some files, or in one that `is_named` by the user, by folder and then newest first."""
        refs: list[RunRef] = []
        for path, damage in self.own_files(files, is_named):
            progress.report("looking for runs")
            try:
                if damage:
                    refs.append(self._damaged_ref(damage))
                else:
                    refs += self.runs_in(path)
            except InputError as error:
                refs.append(self._damaged_ref(error))
            except RecursionError:
                refs.append(self._damaged_ref(InputError(path, TOO_DEEP)))
        return sorted(refs, key=lambda ref: (str(ref.folder), -(ref.time or 0)))

    def _baseline_ref(self, path: Path) -> RunRef:
        from evalglass_tui.formats.logs.baseline_lines import read_head
        from evalglass_tui.formats.logs.baselines import baseline_ref

        try:
            return baseline_ref(path, read_head(path))
        except InputError as error:
            return replace(self._damaged_ref(error), role="baseline")

    def _damaged_ref(self, error: InputError) -> RunRef:
        """Returns a ref that stands for a damaged file."""
        path = error.path
        return RunRef(
            self.name,
            path,
            name=path.name,
            time=self.time_of(path),
            folder=path.parent,
            features=self.features,
            damage=str(error),
        )

    def load(self, ref: RunRef, use: Use) -> LogRun:
        if ref.role == "baseline":
            from evalglass_tui.formats.logs.baseline_run import open_baseline

            return open_baseline(ref)
        if ref.damage and (damage := self.damage_of(ref.path)):
            raise InputError(damage.path, damage.cause, damage.place)
        try:
            run = self.read(ref)
        except RecursionError:
            raise InputError(ref.path, TOO_DEEP) from None
        own_ref = replace(
            run.ref,
            series_folders=ref.series_folders,
            why_chosen=ref.why_chosen,
            stands_in_for_baseline=ref.stands_in_for_baseline,
        )
        return replace(run, ref=own_ref, read_runs_beside=partial(_sibling_runs, type(self), self.lookup, ref))

    def examples(self, run: LogRun, use: Use) -> Examples:
        if run.open_text is None:
            return Examples.none(run.scores, run.why_no_text)
        try:
            source = _LogSource(run, run.open_text(run.metrics))
        except InputError as error:
            return Examples.none(run.scores, f"{error}.")
        place_of = {name: place for place, name in enumerate(run.digests)}
        places = np.array([place_of.get(name, NO_ROW) for name in run.scores.example.values], dtype=np.int32)
        return Examples(places[run.scores.example.codes], [source], why_missing=run.why_no_text)

    def inputs(self, run: LogRun, use: Use, with_examples: bool = True) -> RunInputs:
        inputs = run.inputs(with_contexts=use != "history")
        if run.ref.role == "baseline" and use == "parent":
            from evalglass_tui.formats.logs.baselines import with_receipt

            return with_receipt(inputs, run.ref)
        return inputs

    def series(self, run: RunSummary) -> list[RunRef]:
        return [ref for ref in super().series(run) if ref.role != "baseline"]

    def baseline(self, run: LogRun, committed: Committed | None = None) -> RunRef:
        from evalglass_tui.formats.logs.baselines import find_baseline

        return find_baseline(run, committed)

    def as_parent_of(self, parent: LogRun, candidate: LogRun) -> LogRun:
        """Returns a baseline as the log that it was made from, if that is still at hand, and else in brief."""
        if candidate.ref.role == "baseline" and parent.ref.role != "baseline":
            raise UserError(f"{candidate.path} is a baseline, which can only be the parent of a log.")
        if candidate.ref.role == "baseline":
            return parent
        if parent.ref.role != "baseline":
            return _in_ids_of(parent, candidate)
        from evalglass_tui.formats.logs.baseline_run import BaselineRun, in_terms_of

        assert isinstance(parent, BaselineRun)
        log = self._log_behind(parent, candidate) if parent.trusted else None
        if log is None:
            return in_terms_of(parent, candidate)
        log = _in_ids_of(self.without_varying(log, candidate.review_settings), candidate)
        return replace(
            log, ref=replace(parent.ref, origin=log.ref.origin, folder=candidate.ref.folder, features=self.features)
        )

    def _log_behind(self, baseline: "BaselineRun", candidate: LogRun) -> LogRun | None:
        """Returns the log that a baseline was made from, if it lies where it did then or beside the candidate."""
        head = baseline.head
        if candidate.identity == head.identity:
            return cast(LogRun, candidate.as_read or candidate)
        where_it_was = absolute(baseline.path.parent / str(head.log))
        refs = self.find(Search(where_it_was, [where_it_was])) if os.path.isfile(where_it_was) else []  # noqa: PTH113
        for ref in chain(refs, self.find(Search.around(candidate.ref))):
            if (
                ref.role != "baseline"
                and head.origin == (ref.origin and digest(ref.origin))
                and head.time in (None, ref.time)
            ):
                with suppress(InputError):
                    if (log := self.load(ref, "parent")).identity == head.identity:
                        return log
        return None

    def draft_baseline(self, run: LogRun, to: Path | None) -> "BaselineDraft":
        from evalglass_tui.formats.logs.baselines import draft_baseline

        newer = (ref for ref in self.series(run) if ref.series and (ref.time or 0) > (run.ref.time or 0))
        return draft_baseline(run, self.examples(run, "subject"), to, is_latest=not any(newer))

    def baseline_file(
        self, path: Path, to: Path | None, runs: Sequence[RunRef], settings: Path | None
    ) -> "BaselineFile":
        from evalglass_tui.formats.logs.baselines import last_promoted_file

        return last_promoted_file(to, runs, settings)

    def own_findings(self, candidate: LogRun, diff: "Diff | None") -> "ReviewFindings":
        from evalglass_tui.formats.logs.concerns import log_concerns
        from evalglass_tui.review.concerns import ReviewFindings

        return ReviewFindings(list(log_concerns(candidate, diff)))


def _in_ids_of(parent: LogRun, candidate: LogRun) -> LogRun:
    """Returns a log with the ids that its examples have in a later one."""
    if not may_have_moved(candidate, parent.dataset_size):
        return parent
    return with_ids(parent, moved_ids(parent.digests, candidate.digests, candidate, parent.dataset_size))


def _sibling_runs(
    format_class: type[LogFormat], lookup: Lookup, ref: RunRef, is_wanted: Callable[[RunRef], bool]
) -> Iterator[LogRun]:
    """Yields the other readable runs in a run's folder that are wanted, newest first.

    It reads no more once it has read as many bytes as a quick history may.
    """
    log_format = format_class(lookup)
    bytes_read = 0
    for other in log_format.find(Search.around(ref)):
        if (
            other.key != ref.key
            and other.role != "baseline"
            and is_wanted(other)
            and bytes_read <= limits.QUICK_HISTORY_BYTES
        ):
            if file_stamp := stamp(other.path):
                bytes_read += file_stamp.size
            with suppress(InputError):
                yield log_format.load(other, "history")


class _LogSource(ExampleSource):
    """The examples of a log, whose text is read on demand."""

    def __init__(self, run: LogRun, read: ExampleReader) -> None:
        super().__init__()
        self.example_ids = list(run.digests)
        self._read = read
        for place, (name, kept) in enumerate(run.digests.items()):
            self.metadata.add(place, dict(kept.metadata + run.written_metadata.get(name, ())))

    def reading(self) -> AbstractContextManager[Callable[[int], Example]]:
        return nullcontext(lambda place: self._read(self.example_ids[place]))
