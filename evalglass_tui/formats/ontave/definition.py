"""A schema's definition, how two of them differ, and whether a contract still holds."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import ConfigDict

from evalglass_tui.formats.ontave.base import OpenModel, identical
from evalglass_tui.model.base import Flag


class _Part(OpenModel):
    """Keeps unknown keys, since a change to one is still a change."""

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
    concepts: list[Concept]
    relations: list[Relation] = []

    @cached_property
    def _fields(self) -> dict[tuple[str, str], Field]:
        return {(concept.id, field.id): field for concept in self.concepts for field in concept.fields}

    def field(self, concept: str, field: str) -> Field | None:
        return self._fields.get((concept, field))

    @cached_property
    def parts(self) -> dict[tuple[str, str], dict[str, Any]]:
        """By kind and id. A field keeps only the keys that it was given: `optional: false` differs from none."""
        parts = {}
        for concept in self.concepts:
            parts["concept", concept.id] = {key: value for key, value in concept if key != "fields"}
            for field in concept.fields:
                parts["field", f"{concept.id}.{field.id}"] = field.model_dump(exclude_unset=True)
        return parts | {("relation", relation.id): relation.model_dump() for relation in self.relations}


class Difference(NamedTuple):
    kind: str
    name: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None

    @property
    def keys(self) -> list[str]:
        old, new = self.before or {}, self.after or {}
        return [key for key in old | new if not identical(old.get(key), new.get(key))]

    @property
    def state(self) -> str:
        if self.before is None or self.after is None:
            return "added" if self.before is None else "dropped"
        return "changed" if self.keys else "same"


def lined_up(before: Definition, after: Definition) -> list[Difference]:
    return [Difference(*key, before.parts.get(key), after.parts.get(key)) for key in before.parts | after.parts]


def incompatibilities(contract: Definition, definition: Definition) -> Iterator[str]:
    for part in lined_up(contract, definition):
        if part.before is None:
            continue
        if part.after is None:
            yield f"{part.kind} {part.name} is not there"
            continue
        broken = part.keys
        if part.kind == "concept":
            broken = [key for key in broken if key in ("name", "description")]
            if not set(part.before["aliases"]) <= set(part.after["aliases"]):
                broken.append("aliases")
        if broken:
            yield f"{part.kind} {part.name} differs in {', '.join(broken)}"
