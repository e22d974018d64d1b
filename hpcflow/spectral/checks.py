"""Refuse bad numbers and fields before any work starts."""

import math
import operator
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from hpcflow.core.arrays import Floats
from hpcflow.core.errors import InputError


def positive(name: str, value: object) -> float:
    """`value` as a finite float above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} is {value!r}; give a finite number above zero")
    return float(value)


def whole(name: str, value: object, least: int) -> int:
    """`value` as an int. Whole floats pass, since parameters arrive as floats."""
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise InputError(f"{name} is {value!r}; give a whole number of at least {least}")
    return operator.index(math.floor(value))


def square_fields(vorticity: ArrayLike, grid: int | None = None) -> Floats:
    """`vorticity` as finite float64 fields of the shape (..., y, x)."""
    if np.ma.is_masked(vorticity):
        raise InputError("the vorticity has masked values; give a number at every point")
    try:
        fields = np.asarray(vorticity)
    except ValueError as error:
        raise InputError(f"the vorticity is not one array ({error}); give fields of one shape") from None
    if fields.dtype.kind not in "fiu":
        raise InputError(f"the vorticity has the type {fields.dtype}; give real numbers")
    if fields.ndim < 2 or not fields.shape[-1] or fields.shape[-2:] != (grid or fields.shape[-1],) * 2:
        side = grid or "N"
        raise InputError(f"the vorticity has the shape {fields.shape}; give (y, x) fields of {side} x {side}")
    if not np.isfinite(fields).all():
        where = tuple(np.argwhere(~np.isfinite(fields))[0].tolist())
        raise InputError(f"the vorticity holds NaN or infinity, first at {where}; give finite values")
    return fields.astype(np.float64, copy=False)


def starting_fields(vorticity: ArrayLike, grid: int) -> Floats:
    """A field (y, x), or fields (member, y, x), that the solver can start from, as (member, y, x)."""
    fields = square_fields(vorticity, grid)
    if fields.ndim > 3 or not fields.size:
        raise InputError(f"the vorticity has the shape {fields.shape}; give (y, x) or (member, y, x)")
    if (largest := max(fields.max(), -fields.min())) > 1e100:
        raise InputError(f"the vorticity reaches {largest:.3g}, which would overflow; check its units")
    return fields.reshape(-1, grid, grid)
