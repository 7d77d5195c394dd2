"""Pairs examples whose ids are only their positions, which shift when one is inserted, removed or moved."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from evalglass_tui.formats.logs.run import ExampleReader, LogRun
from evalglass_tui.model.metric import Metric
from evalglass_tui.model.scores import Column


def moved_ids(parent: Mapping[str, str], candidate: Mapping[str, str]) -> dict[str, str]:
    """Returns the new id of each of the parent's examples that needs one. Each side gives a digest of the input by id.

    An example takes the id under which the candidate has its input. One that the candidate lacks keeps its own, and
    so counts as edited or dropped, unless another has taken that.
    """
    if not (_are_positions(parent) and _are_positions(candidate)):
        return {}
    free_ids = defaultdict(list)
    for name, question in reversed(list(candidate.items())):
        if parent.get(name) != question:
            free_ids[question].append(name)
    displaced = [name for name, question in parent.items() if candidate.get(name) != question]
    moved = {name: free_ids[parent[name]].pop() for name in displaced if free_ids[parent[name]]}
    taken = set(moved.values())
    return moved | {name: f"{name} (in the parent)" for name in displaced if name in taken and name not in moved}


def _are_positions(ids: Collection[str]) -> bool:
    """Whether some ids are the numbers from 1 on, which a runner gives to samples that have none."""
    return all(str(number) in ids for number in range(1, len(ids) + 1))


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
        open_text=open_text and open_renamed,
        clustering=clustering,
        former_ids=former,
    )
