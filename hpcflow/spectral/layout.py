"""How the kernels hold the modes, and the tables that they need."""

import itertools

import numpy as np
import pyfftw
from numpy.typing import NDArray

from hpcflow.core.arrays import Floats
from hpcflow.kernels.spectral_advection import Advection
from hpcflow.kernels.spectral_control import Stepper
from hpcflow.kernels.spectral_packs import LANES
from hpcflow.spectral.problem import Kolmogorov

type Modes = NDArray[np.complex128]


def radices(size: int) -> list[int] | None:
    """The passes that reduce a line to runs of eight, or None if the kernels have none for this size."""
    rest, found = size, []
    for radix in (4, 2, 3, 5):
        while rest % (radix * LANES) == 0:
            rest //= radix
            found.append(radix)
    return found if rest == LANES else None


def transform_size(cutoff: int) -> int:
    """The smallest line that the kernels can transform without aliasing. Any such line gives the same N."""
    return next(size for size in itertools.count(3 * cutoff + 1) if radices(size) is not None)


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line."""
    return pyfftw.zeros_aligned(shape, dtype=np.float64, n=64)


class Layout:
    """Modes as (..., ky, kx), for ky from 0 and kx from -cutoff, to and from the kernels' packs."""

    def __init__(self, flow: Kolmogorov) -> None:
        self.flow, top = flow, flow.cutoff
        self.blocks = -(-(2 * top + 2) // LANES)
        half = np.arange(self.blocks * LANES // 2)
        self.columns = np.concatenate([-half[::-1], half])
        # The wavenumbers of every lane, as (pack, lane).
        self.kx = np.repeat(self.columns.reshape(self.blocks, LANES), top + 1, axis=0)
        self.ky = np.tile(np.arange(top + 1), self.blocks)[:, None] + np.zeros(LANES, dtype=int)
        self.kept = (abs(self.kx) <= top) & ((self.kx != 0) | (self.ky != 0))
        self._sources = self.ky * (2 * top + 1) + np.clip(self.kx, -top, top) + top
        column = np.searchsorted(self.columns, np.arange(-top, top + 1))
        pack = column // LANES * (top + 1) + np.arange(top + 1)[:, None]
        self._places = (2 * pack[..., None] + np.arange(2)) * LANES + column[:, None] % LANES

    def pack(self, modes: Modes) -> Floats:
        """From (member, ky, kx) to (member, pack, 2, lane)."""
        return self._packs(modes.reshape(len(modes), -1)[:, self._sources])

    def unpack(self, packs: Floats) -> Modes:
        """From (member, pack, 2, lane) to (member, ky, kx)."""
        return packs.reshape(len(packs), -1).take(self._places, axis=1).view(np.complex128)[..., 0]

    def advection(self) -> Advection:
        """What the nonlinear term needs."""
        size, c = transform_size(self.flow.cutoff), self.kx + 1j * self.ky
        passes = np.array(radices(size))
        blocks = np.cumprod(passes) // passes
        return Advection(
            rows=self.flow.cutoff + 1,
            forced=self.flow.n,
            velocity=self._packs(c / np.maximum(self.kx**2 + self.ky**2, 1)),
            curl=self._packs(c.conj() ** 2 / (4j * size**2)),
            slots=self.columns.reshape(self.blocks, LANES) % size,
            factors=np.column_stack([passes, size // (passes * blocks), blocks]),
            roots=np.exp(2j * np.pi * np.fft.fftfreq(size)),
            plane=aligned(self.blocks, size + 1, 2, LANES),  # the odd length spreads lines over the cache
            line=aligned(size, 2, LANES),
        )

    def stepper(self) -> Stepper:
        """What the time scheme needs."""
        count = len(self.kx)
        # A mode stands for its conjugate too, except in the row ky = 0; and kx = 0 is held twice.
        weights = self.kept * np.where(self.ky == 0, 1.0, 2.0) * np.where(self.kx == 0, 0.5, 1.0)
        return Stepper(
            decay=self.kept * (self.kx**2 + self.ky**2) / self.flow.Re,
            weights=np.stack([weights, weights * (self.kx != 0)]),
            phi=aligned(3, 4, count, LANES),
            states=aligned(2, count, 2, LANES),
            slopes=aligned(3, count, 2, LANES),
            stages=aligned(3, count, 2, LANES),
        )

    def _packs(self, values: Modes) -> Floats:
        packs = aligned(*values.shape[:-1], 2, LANES)
        packs[..., 0, :], packs[..., 1, :] = (np.where(self.kept, p, 0) for p in (values.real, values.imag))
        return packs
