"""Seeded initial fields."""

from collections.abc import Iterable

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.spectral.checks import whole
from hpcflow.spectral.problem import Kolmogorov

_TOP = 3  # the largest |kx| and |ky| drawn, which every grid keeps


def random_fields(flow: Kolmogorov, seed: int, members: Iterable[int]) -> Floats:
    """A smooth field of unit root-mean-square vorticity for each member's number, as (member, y, x).

    Each depends on `seed` and its number alone, and is the same function on every grid.
    """
    seed = whole("the seed", seed, least=0)
    fields = [_random_field(flow.grid, seed, whole("a member's number", m, least=0)) for m in members]
    return np.array(fields).reshape(-1, flow.grid, flow.grid)


def _random_field(grid: int, seed: int, member: int) -> Floats:
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(member,)))
    k = np.arange(-_TOP, _TOP + 1)
    real, imag = generator.standard_normal((2, len(k), len(k)))
    modes = np.zeros((grid, grid), dtype=complex)
    modes[np.ix_(k, k)] = real + 1j * imag
    modes[0, 0] = 0
    field = np.fft.ifft2(modes).real
    return field / field.std()
