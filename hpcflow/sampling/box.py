"""The box of parameter values that a study maps, and its image [-1, 1]^d on which the networks work."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from hpcflow.core.errors import InputError
from hpcflow.core.outcome import Point
from hpcflow.core.settings import Settings

_WIDEST = 1e100
DIGITS = 11
"""Values are rounded this many digits below their interval's width, so that a grid holds round numbers."""


class Interval(Settings):
    """The range of one parameter."""

    min: float = Field(description="lowest value")
    max: float = Field(description="highest value")
    scale: Literal["linear", "log"] = Field(default="linear", description="log spreads points by exponent")
    points: Any = Field(default=None, description="values on this axis in a first grid: how many, or a list")

    @field_validator("points", mode="before")
    @classmethod
    def _plain(cls, points: Any) -> Any:
        return points if points is None or isinstance(points, str) else np.array(points).tolist()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min >= self.max:
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g})")
        if self.scale == "log" and self.min <= 0:
            raise ValueError(f"a log scale needs a min above 0, not {self.min:g}")
        low, high = self._ends()
        if not (0 < high - low < _WIDEST and (self.scale == "linear" or max(-low, high) <= 100)):
            raise ValueError(f"the interval from {self.min!r} to {self.max!r} is too narrow or too wide")
        listed = isinstance(self.points, list) and all(type(each) in (int, float) for each in self.points)
        if self.points is not None and not ((listed or type(self.points) is int) and self.count >= 2):
            raise ValueError(f"points must be a count of 2 or more, or a list of values, not {self.points!r}")
        if listed and sorted({each for each in self.points if self.min <= each <= self.max}) != self.points:
            raise ValueError(f"the points must rise, and lie from min ({self.min:g}) to max ({self.max:g})")
        return self

    @property
    def count(self) -> int:
        """How many values this axis has in a first grid; 0 if it names none."""
        return len(self.points) if isinstance(self.points, list) else self.points or 0

    def grid(self) -> list[float]:
        if isinstance(self.points, list):
            return [float(each) for each in self.points]
        return [self.value(x) for x in np.linspace(-1, 1, self.count).tolist()]

    def normalise(self, values: np.ndarray) -> np.ndarray:
        """Where `values` lie, with min at -1 and max at 1."""
        low, high = self._ends()
        return (self._scaled(values) - low) / (high - low) * 2 - 1

    def value(self, x: float) -> float:
        """The value at `x`, which is held to [-1, 1]."""
        if abs(x) >= 1:
            return self.max if x > 0 else self.min
        low, high = self._ends()
        value, size = low + (x + 1) / 2 * (high - low), self.max - self.min
        if self.scale == "log":
            value = 10**value
            size = min(size, value)
        value = round(value, DIGITS - math.floor(math.log10(size))) + 0.0  # Adding 0 turns -0 into 0.
        return min(max(value, self.min), self.max)

    def _ends(self) -> list[float]:
        return self._scaled(np.array([self.min, self.max])).tolist()

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log10(values) if self.scale == "log" else values


class Box:
    """Named intervals. Their order is the order of the columns in normalised arrays."""

    def __init__(self, intervals: Mapping[str, Interval]) -> None:
        if not intervals:
            raise InputError("no parameter varies; give at least one a min and a max")
        self.intervals = dict(intervals)
        self.names = tuple(intervals)

    @property
    def grid_shape(self) -> tuple[int, ...] | None:
        """The count on each axis of the first grid, if every axis has one."""
        shape = tuple(interval.count for interval in self.intervals.values() if interval.count)
        return shape if len(shape) == len(self.names) else None

    def normalise(self, points: Sequence[Point]) -> np.ndarray:
        """The points as an (n, d) array, in [-1, 1] where they lie in the box. Other keys are ignored."""
        columns = [self.intervals[name].normalise(self._column(points, name)) for name in self.names]
        return np.column_stack(columns)

    def points(self, x: np.ndarray) -> list[Point]:
        """The points for the rows of `x`; never outside the box."""
        axes = self.intervals.items()
        return [
            {name: interval.value(place) for (name, interval), place in zip(axes, row, strict=True)}
            for row in np.asarray(x, dtype=float).tolist()
        ]

    def _column(self, points: Sequence[Point], name: str) -> np.ndarray:
        if any(name not in point for point in points):
            raise InputError(f"a point has no value for {name}; each needs {', '.join(self.names)}")
        values = np.array([point[name] for point in points], dtype=float)
        if not np.isfinite(values).all():
            raise InputError(f"{name} must be a finite number, not {values[~np.isfinite(values)][0]}")
        if self.intervals[name].scale == "log" and (values <= 0).any():
            raise InputError(f"{name} is on a log scale, so it must be above 0, not {values.min():g}")
        return values
