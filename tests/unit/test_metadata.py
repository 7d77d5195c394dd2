"""Metadata as columns, from entries."""

from dataclasses import replace

import numpy as np

from evalglass_tui.model.metadata import Metadata, MetadataEntries
from tests.support.memory import case, items_in_memory, places


def metadata_of(*sources, hidden=None):
    collected, starts = [], [0]
    for examples in sources:
        collected.append(entries := MetadataEntries())
        for place, metadata in enumerate(examples):
            entries.add(place, metadata)
        starts.append(starts[-1] + len(examples))
    return Metadata(collected, starts, hidden and np.array(hidden))


SOURCES = [{"z": "b", "a": {"x": 1}}, {}], [], [None], [{"z": "z"}, {"z": "b", "only": None}]


def test_a_column_runs_through_all_sources_and_has_a_spare_slot():
    metadata = metadata_of(*SOURCES)
    assert list(metadata) == ["a.x", "z"]
    assert [metadata["z"][place] for place in range(6)] == ["b", None, None, "z", "b", None]
    assert metadata.values_of("z") == ["b", "z"]
    assert "b" not in metadata
    assert metadata.get("b") is None
    assert metadata.counts_among(np.array([0, 0, 3, -1])) == {"a.x": 2, "z": 3}


def test_a_hidden_example_leaves_neither_its_keys_nor_its_values():
    metadata = metadata_of(*SOURCES, hidden=[True, False, False, False, True, False])
    assert (list(metadata), metadata["z"].values) == (["z"], [None, "z"])


def test_a_map_keyed_by_document_id_builds_columns_only_for_keys_that_could_be_a_cause(monkeypatch):
    built, build = set(), Metadata.__getitem__
    monkeypatch.setattr(Metadata, "__getitem__", lambda self, key: built.add(key) or build(self, key))
    ranks = [{f"doc-{n}": 1} | ({"stale": 2} if n < 30 else {}) for n in range(2500)]
    items = items_in_memory([case(int(n >= 30), metadata={"zone": "a", "got": ranks[n]}) for n in range(2500)])
    assert "got.stale" in items.filter_for_top_cause("m")
    assert [name for name, _ in items.completions("meta.z")] == ["meta.zone:"]
    assert built == {"zone", "got.stale"}
    assert places(items, "meta.got.doc-2499:1") == [2499]


def test_a_forbidden_examples_values_are_not_offered_outside_the_screen():
    examples = items_in_memory([case(metadata={"name": "public"}), case(metadata={"name": "secret"})]).examples
    examples = replace(examples, forbidden_ids=frozenset({"1"}))
    assert examples.metadata.values_of("name") == ["public", "secret"]
    assert examples.exportable.metadata.values_of("name") == ["public"]
