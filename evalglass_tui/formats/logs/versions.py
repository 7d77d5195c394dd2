"""Which release of a runner wrote a log."""

import re
from typing import Any, NamedTuple

_NUMBERS = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")


class Release(NamedTuple):
    numbers: tuple[int, ...] | None
    is_development: bool = False

    @classmethod
    def named(cls, version: Any) -> "Release":
        found = _NUMBERS.match(version) if isinstance(version, str) else None
        return cls(tuple(map(int, found.groups())), "dev" in version) if found else cls(None)

    def may_precede(self, *numbers: int) -> bool:
        """True for an unknown release, and for a development build of this very one."""
        return self.numbers is None or self.numbers < numbers or (self.is_development and self.numbers == numbers)
