"""A schema's definition, how two of them differ, and whether a contract still holds."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from pydantic import ConfigDict

from evalglass_tui.formats.ontave.base import OpenModel, identical
from evalglass_tui.model.base import Flag


class _Part(OpenModel):
    """A concept, field or relation. It keeps unknown keys, since a change to one is still a change."""

    model_config = ConfigDict(extra="allow")
    id: str
    name: str = ""


class Field(_Part):
    description: str = ""
    type: str
    optional: Flag = False
    nullable: Flag = False
    values: list[Any] | None = None


class Concept(_Part):
    description: str = ""
    aliases: list[str] = []
    fields: list[Field] = []


class Relation(_Part):
    source: str
    target: str


class Definition(OpenModel):
    """A schema: its concepts with their fields, and the relations between them."""

    concepts: list[Concept]
    relations: list[Relation] = []

    @cached_property
    def _fields(self) -> dict[tuple[str, str], Field]:
        return {(concept.id, field.id): field for concept in self.concepts for field in concept.fields}

    def field(self, concept: str, field: str) -> Field | None:
        return self._fields.get((concept, field))

    @cached_property
    def parts(self) -> dict[tuple[str, str], dict[str, Any]]:
        """Every concept, field and relation as a dict, by kind and id.

        A field keeps only the keys that it was given, since `optional: false` differs from no such key.
        """
        parts = {}
        for concept in self.concepts:
            parts["concept", concept.id] = {key: value for key, value in concept if key != "fields"}
            for field in concept.fields:
                parts["field", f"{concept.id}.{field.id}"] = field.model_dump(exclude_unset=True)
        return parts | {("relation", relation.id): relation.model_dump() for relation in self.relations}


class Difference(NamedTuple):
    """A concept, field or relation in two definitions. It is None in one that lacks it, and may be the same in both."""

    kind: str
    name: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None

    @property
    def changed_keys(self) -> list[str]:
        old = self.before or {}
        new = self.after or {}
        return [key for key in old | new if not identical(old.get(key), new.get(key))]

    @property
    def state(self) -> str:
        if self.before is None:
            return "added"
        if self.after is None:
            return "dropped"
        return "changed" if self.changed_keys else "same"


def compare_definitions(before: Definition, after: Definition) -> list[Difference]:
    """Returns a `Difference` for every part of either definition, including the unchanged ones."""
    return [Difference(*key, before.parts.get(key), after.parts.get(key)) for key in before.parts | after.parts]


def incompatibilities(contract: Definition, definition: Definition) -> Iterator[str]:
    """Yields a clause for each part of a contract that a definition lacks or has changed. Additions break nothing."""
    for part in compare_definitions(contract, definition):
        if part.before is None:
            continue
        if part.after is None:
            yield f"{part.kind} {part.name} is not there"
            continue
        breaking_keys = part.changed_keys
        if part.kind == "concept":
            breaking_keys = [key for key in breaking_keys if key in ("name", "description")]
            if not set(part.before["aliases"]) <= set(part.after["aliases"]):
                breaking_keys.append("aliases")
        if breaking_keys:
            yield f"{part.kind} {part.name} differs in {', '.join(breaking_keys)}"


def strays(parent: Definition, patch: Definition, candidate: Definition) -> Iterator[str]:
    """Yields a clause for each part of a candidate that is not what its parent, extended by its patch, has.

    Where both have a part, each of its keys may come from either, and its aliases from both.
    """
    for key in parent.parts | patch.parts | candidate.parts:
        name = " ".join(key)
        sources = [definition.parts[key] for definition in (parent, patch) if key in definition.parts]
        part = candidate.parts.get(key)
        if part is None:
            yield f"{name} is missing"
        elif not sources:
            yield f"{name} is in neither"
        elif differing := [own for own in dict.fromkeys(chain(part, *sources)) if not _follows(own, part, sources)]:
            yield f"{name} differs in {', '.join(differing)}"


def _follows(key: str, part: dict[str, Any], sources: list[dict[str, Any]]) -> bool:
    if key == "aliases" and all(isinstance(one.get(key), list) for one in (part, *sources)):
        return set(map(str, part[key])) == {str(alias) for source in sources for alias in source[key]}
    return any(identical(part.get(key), source.get(key)) for source in sources)
