"""The judge calls of a run."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from evalglass_tui.model.scores import unpack


class JudgeCall(NamedTuple):
    status: str
    parsed_value: float | None
    packed: bytes

    @property
    def fields(self) -> dict[str, Any]:
        return unpack(self.packed)


def judge_ref(example_id: object, metric: str) -> str:
    return f"judge:{example_id}:{metric}"


@dataclass(frozen=True)
class Evidence:
    calls: dict[str, JudgeCall]
    """By reference. Where an id repeats, the first call: that is the one every such score was given."""

    def for_score(self, example_id: object, metric: str) -> JudgeCall | None:
        return self.calls.get(judge_ref(example_id, metric))
