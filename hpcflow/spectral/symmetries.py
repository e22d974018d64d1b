"""The symmetries of Kolmogorov flow, on vorticity fields of the shape (..., y, x)."""

import numpy as np
from numpy.typing import ArrayLike

from hpcflow.core.arrays import Floats
from hpcflow.core.errors import InputError
from hpcflow.spectral.checks import square_fields, whole


def translate(vorticity: ArrayLike, distance: ArrayLike) -> Floats:
    """w(x, y) -> w(x + distance, y), with one distance or one for each field."""
    fields, distances = square_fields(vorticity), np.asarray(distance)
    if distances.dtype.kind not in "fiu":
        raise InputError(f"the distance has the type {distances.dtype}; give real numbers")
    if not np.isfinite(distances).all():
        raise InputError("the distance holds NaN or infinity; give finite values")
    try:
        np.broadcast_shapes(distances.shape, fields.shape[:-2])
    except ValueError:
        raise InputError(
            f"distances of the shape {distances.shape} do not fit fields of the shape {fields.shape}; "
            "give one distance, or one for each field"
        ) from None
    return _shift(fields, distances.astype(float))


def shift_reflect(vorticity: ArrayLike, n: int, times: int = 1) -> Floats:
    """S: w(x, y) -> -w(-x, y + pi / n), applied `times` times. S^(2 n) = 1, and `times=-1` undoes S."""
    fields, n = square_fields(vorticity), whole("the forcing wavenumber n", n, least=1)
    if times % 1:
        raise InputError(f"times is {times!r}; give a whole number")
    if times % 2:
        fields = -_mirror(fields, axis=-1)
    cells, remainder = divmod(fields.shape[-2], 2 * n)
    if remainder:
        return _shift(fields.swapaxes(-1, -2), np.asarray(times * np.pi / n)).swapaxes(-1, -2)
    return np.roll(fields, -cells * int(times), axis=-2)


def rotate(vorticity: ArrayLike) -> Floats:
    """R: w(x, y) -> w(-x, -y), which undoes itself."""
    return _mirror(_mirror(square_fields(vorticity), axis=-1), axis=-2)


def phase(vorticity: ArrayLike) -> Floats:
    """The argument of the mode (kx, ky) = (1, 0). `translate` adds its distance to it."""
    return np.angle(np.fft.rfft(square_fields(vorticity).sum(axis=-2))[..., 1])


def _mirror(fields: Floats, axis: int) -> Floats:
    return np.roll(np.flip(fields, axis), 1, axis)


def _shift(fields: Floats, distances: Floats) -> Floats:
    """Shift along the last axis. The Nyquist mode has no phase to turn: it stays, so shifts can be undone."""
    size = fields.shape[-1]
    k = np.arange(size // 2 + 1)
    turn = np.exp(1j * np.where(2 * k == size, 0, k) * distances[..., None, None])
    return np.fft.irfft(np.fft.rfft(fields) * turn, size)
