"""A flow's parameters, and the check of their values."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from hpcflow.core.errors import InputError


@dataclass(frozen=True)
class Parameter:
    """A number between `low` and `high`. One with no default must always be given."""

    name: str
    meaning: str = ""
    low: float = -math.inf
    high: float = math.inf
    default: float | None = None
    whole: bool = False

    def checked(self, value: Any) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self.name} must be a number, not {value!r}") from None
        if not math.isfinite(number):
            raise InputError(f"{self.name} must be a finite number, not {value}")
        if not self.low <= number <= self.high:
            raise InputError(
                f"{self.name} = {number:.12g} is out of range; give a value from {self.low:g} to {self.high:g}"
            )
        if self.whole and not number.is_integer():
            raise InputError(f"{self.name} must be a whole number, not {number:.12g}")
        return number


def spelling(name: str, known: Collection[str]) -> str | None:
    """The one known name that `name` is, in any letter case."""
    if name in known:
        return name
    matches = [each for each in known if each.casefold() == name.casefold()]
    return matches[0] if len(matches) == 1 else None
