"""The pydantic bases of Ontave's files, whose keys are in camel case."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from evalglass_tui.model.base import Model


class OpenModel(Model):
    model_config = ConfigDict(alias_generator=to_camel)


class ClosedModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, extra="forbid", defer_build=True)
