"""The pydantic base and strict scalar types of everything read from a file."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from evalglass_tui.privacy import error_without_credentials

_WHOLE_FLOAT_AS_INT = BeforeValidator(
    lambda value: int(value) if isinstance(value, float) and value.is_integer() else value
)
Count = Annotated[int, Field(strict=True, ge=0, lt=2**63), _WHOLE_FLOAT_AS_INT]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]
ErrorText = Annotated[Any, AfterValidator(error_without_credentials)]
"""What a runner says of a failure, with the credentials hidden as it is read."""


class Model(BaseModel):
    """A frozen model that ignores unknown fields, as from a later release. A null optional field counts as absent."""

    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        # A key with half a surrogate pair is no field of ours, and pydantic cannot hold one.
        return {
            key: value for key, value in data.items() if value is not None and isinstance(key, str) and key.isascii()
        }
