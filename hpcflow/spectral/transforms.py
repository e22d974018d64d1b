"""Between fields on the user's grid and the kept modes, with FFTW."""

import numpy as np
import pyfftw

from hpcflow.core.arrays import Floats
from hpcflow.spectral.layout import Modes
from hpcflow.spectral.problem import Kolmogorov


class Transforms:
    """One field at a time, on plans that are estimated and not timed: the bits depend on the field alone."""

    def __init__(self, flow: Kolmogorov) -> None:
        self._grid, self._top = flow.grid, flow.cutoff
        self._field = pyfftw.zeros_aligned((flow.grid, flow.grid), dtype=np.float64)
        self._modes = pyfftw.zeros_aligned((flow.grid // 2 + 1, flow.grid), dtype=np.complex128)
        options = {"axes": (1, 0), "flags": ("FFTW_ESTIMATE",), "threads": 1}  # the last axis is halved
        self._forward = pyfftw.FFTW(self._field, self._modes, direction="FFTW_FORWARD", **options)
        self._backward = pyfftw.FFTW(self._modes, self._field, direction="FFTW_BACKWARD", **options)

    def to_modes(self, fields: Floats) -> Modes:
        """From (member, y, x) to (member, ky, kx), dropping the mean and all beyond the cutoff."""
        top = self._top
        modes = np.empty((len(fields), top + 1, 2 * top + 1), dtype=np.complex128)
        for field, out in zip(fields, modes, strict=True):
            self._field[:] = field
            self._forward.execute()
            out[:, :top], out[:, top:] = self._modes[: top + 1, -top:], self._modes[: top + 1, : top + 1]
        modes[:, 0, top] = 0
        return modes / self._grid**2

    def to_fields(self, modes: Modes, out: Floats) -> None:
        """From (member, ky, kx) into (member, y, x)."""
        top = self._top
        negative, positive = self._modes[: top + 1, -top:], self._modes[: top + 1, : top + 1]
        for member, field in zip(modes, out, strict=True):
            self._modes.fill(0)  # FFTW overwrites its input
            negative[:], positive[:] = member[:, :top], member[:, top:]
            self._backward.execute()
            field[:] = self._field
