"""Pairs examples whose ids may differ from run to run, as positions do when one is inserted, removed or moved."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from evalglass_tui.formats.logs.run import ExampleReader, KeptExample, LogRun
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Column


def may_have_moved(run: LogRun, dataset_size: int = 0) -> bool:
    """Whether the examples of a run may have other ids in an earlier one."""
    return run.has_unsure_ids or (run.has_own_ids and are_positions(run.digests, max(dataset_size, run.dataset_size)))


def moved_ids(
    parent: Mapping[str, KeptExample], candidate: Mapping[str, KeptExample], run: LogRun, dataset_size: int = 0
) -> dict[str, str]:
    """Returns the new id of each of the parent's examples that needs one. `run` is the candidate, whose ids may move.

    An example takes the id under which the candidate has all of it, or else its input and reference, or else its input.
    One that the candidate lacks keeps its own, and so counts as edited or dropped, unless another has taken that.
    """
    if parent == candidate or not (run.has_unsure_ids or are_positions(parent, max(dataset_size, run.dataset_size))):
        return {}
    matched: dict[str, str] = {}
    # Metadata that may be a result would pair the examples by how they did, unless it is one example's alone.
    times = Counter(parent.values()) | Counter(candidate.values()) if run.metadata_may_be_results else Counter()
    keys: tuple[Callable[[KeptExample], object], ...] = (
        lambda kept: kept if times[kept] <= 1 else object(),
        lambda kept: (kept.input, kept.reference),
        lambda kept: kept.input,
    )
    for key in keys:
        taken = set(matched.values())
        free = {name: key(kept) for name, kept in candidate.items() if name not in taken}
        matched |= {
            name: name for name in free if name in parent and name not in matched and key(parent[name]) == free[name]
        }
        free_ids = defaultdict(list)
        for name in reversed([name for name in free if matched.get(name) != name]):
            free_ids[free[name]].append(name)
        matched |= {
            name: free_ids[key(kept)].pop()
            for name, kept in parent.items()
            if name not in matched and free_ids[key(kept)]
        }
    moved = {old: new for old, new in matched.items() if old != new}
    taken = set(moved.values())
    return moved | {name: f"{name} (in the parent)" for name in parent if name in taken and name not in matched}


def are_positions(ids: Collection[str], dataset_size: int) -> bool:
    """Whether some ids are among the numbers from 1 on that a runner gives to samples with none, after any shuffle.

    A run that is unfinished, or was limited to a range, has only some of them.
    """
    last = max(dataset_size, len(ids))
    return all(
        name.isdecimal() and len(name) <= len(str(last)) and name[0] != "0" and int(name) <= last for name in ids
    )


def with_ids(run: LogRun, new_ids: Mapping[str, str]) -> LogRun:
    """Returns a log in which some examples have other ids."""
    if not new_ids:
        return run
    former = {new: old for old, new in new_ids.items()}
    example = run.scores.example
    open_text = run.open_text

    def open_renamed(metrics: Mapping[str, Metric]) -> ExampleReader:
        assert open_text
        read = open_text(metrics)
        return lambda name: replace(read(former.get(name, name)), example_id=name)

    clustering = run.clustering
    if clustering:
        clustering = clustering._replace(
            cluster_of={new_ids.get(name, name): own for name, own in clustering.cluster_of.items()}
        )
    return replace(
        run,
        scores=replace(run.scores, example=Column(example.codes, [new_ids.get(name, name) for name in example.values])),
        digests={new_ids.get(name, name): kept for name, kept in run.digests.items()},
        written_metadata={new_ids.get(name, name): written for name, written in run.written_metadata.items()},
        open_text=open_text and open_renamed,
        clustering=clustering,
        former_ids=former,
    )
