"""The part of the format protocol that is the same for every kind of log."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from evalglass_tui import limits, progress
from evalglass_tui.errors import InputError
from evalglass_tui.files.paths import modified_time, stamp
from evalglass_tui.files.reading import TOO_DEEP
from evalglass_tui.formats.base import Format, Search
from evalglass_tui.formats.logs.recognition import LOG_FEATURES, Signature
from evalglass_tui.formats.logs.run import LogRun
from evalglass_tui.model.examples import NO_ROW, Example, Examples, ExampleSource
from evalglass_tui.model.inputs import RunInputs
from evalglass_tui.model.ref import RunRef, Use

if TYPE_CHECKING:
    from evalglass_tui.review.concerns import ReviewFindings
    from evalglass_tui.review.diff import Diff


class LogFormat(Format[LogRun]):
    """A format whose runs are logs. A subclass gives a `signature`, `runs_in` and `read`."""

    signature: ClassVar[Signature]
    features = LOG_FEATURES
    why_no_promotion = (
        "A log has no baseline to be promoted to. Keep the log that you trust, and use diff --parent with it."
    )
    never_checked = (
        "in any review of logs, whether the scores are true, and the code, files and models behind a scorer, "
        "assertion or metric: a log holds only their names and options"
    )

    @abstractmethod
    def runs_in(self, path: Path) -> Iterable[RunRef]:
        """Returns the runs in a file that fits the format's signature. Raises InputError if it is damaged."""

    @abstractmethod
    def read(self, ref: RunRef) -> LogRun:
        """Reads a run and recomputes what it claims. Raises InputError if it is unreadable."""

    def find(self, search: Search) -> list[RunRef]:
        """Returns its runs among some files, by folder and then newest first."""
        refs: list[RunRef] = []
        for path, damage in self.signature.logs_among(search.files, search.is_one_file):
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

    def _damaged_ref(self, error: InputError) -> RunRef:
        """Returns a ref that stands for a damaged file."""
        path = error.path
        return RunRef(
            self.name,
            path,
            name=path.name,
            time=modified_time(path),
            folder=path.parent,
            features=LOG_FEATURES,
            damage=str(error),
        )

    def load(self, ref: RunRef, use: Use) -> LogRun:
        if ref.damage and (damage := self.signature.verdict(ref.path).damage):
            raise InputError(damage.path, damage.cause, damage.place)
        try:
            return replace(self.read(ref), read_runs_beside=partial(_sibling_runs, type(self), ref))
        except RecursionError:
            raise InputError(ref.path, TOO_DEEP) from None

    def examples(self, run: LogRun, use: Use) -> Examples:
        try:
            source = _LogSource(run)
        except InputError as error:
            return Examples.none(run.scores, f"{error}.")
        place_of = {name: place for place, name in enumerate(run.digests)}
        places = np.array([place_of.get(name, NO_ROW) for name in run.scores.example.values], dtype=np.int32)
        return Examples(places[run.scores.example.codes], [source], why_missing=run.why_no_text)

    def inputs(self, run: LogRun, use: Use, with_examples: bool = True) -> RunInputs:
        return run.inputs(with_contexts=use != "history")

    def own_findings(self, candidate: LogRun, diff: "Diff | None") -> "ReviewFindings":
        from evalglass_tui.formats.logs.concerns import log_concerns
        from evalglass_tui.review.concerns import ReviewFindings

        return ReviewFindings(log_concerns(diff) if diff else [])


def _sibling_runs(format_class: type[LogFormat], ref: RunRef, is_wanted: Callable[[RunRef], bool]) -> Iterator[LogRun]:
    """Yields the other readable runs in a run's folder that are wanted, newest first.

    It reads no more once it has read as many bytes as a quick history may.
    """
    log_format = format_class()
    bytes_read = 0
    for other in log_format.find(Search.of_folder(ref.path.parent)):
        if other.key != ref.key and is_wanted(other) and bytes_read <= limits.QUICK_HISTORY_BYTES:
            if file_stamp := stamp(other.path):
                bytes_read += file_stamp.size
            with suppress(InputError):
                yield log_format.load(other, "history")


class _LogSource(ExampleSource):
    """The examples of a log, whose text is read on demand."""

    def __init__(self, run: LogRun) -> None:
        super().__init__()
        self.example_ids = list(run.digests)
        self._read = run.open_text(run.metrics)
        for place, kept in enumerate(run.digests.values()):
            self.metadata.add(place, dict(kept.metadata))

    def reading(self) -> AbstractContextManager[Callable[[int], Example]]:
        return nullcontext(lambda place: self._read(self.example_ids[place]))
