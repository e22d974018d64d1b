"""The laminar state u = (Re / n^2) sin(n y), and its linear stability."""

import numpy as np
from numpy.typing import NDArray

from hpcflow.core.arrays import Floats
from hpcflow.spectral.problem import Kolmogorov

_HARMONICS = 32


def laminar_field(flow: Kolmogorov) -> Floats:
    """The laminar state's vorticity, as (y, x)."""
    return np.outer(-flow.Re / flow.n * np.cos(flow.n * flow.coordinates), np.ones(flow.grid))


def laminar_eigenvalues(flow: Kolmogorov) -> NDArray[np.complex128]:
    """The eigenvalues for |kx| <= n, largest real part first. Shorter waves are always stable.

    They belong to the equation, not to the grid. Each appears once for each real direction that it has.
    """
    parallel = -(np.arange(1, _HARMONICS * flow.n) ** 2) / flow.Re
    waves = [np.linalg.eigvals(_chains(flow, kx)).ravel() for kx in range(1, flow.n + 1)]
    values = np.concatenate([parallel, *waves], dtype=np.complex128)
    values = np.concatenate([values, values.conj()])
    return values[np.lexsort((-values.imag, -values.real))]


def leading_eigenvalue(flow: Kolmogorov) -> complex:
    """The eigenvalue with the largest real part, which is positive where the laminar state is unstable."""
    return complex(laminar_eigenvalues(flow)[0])


def _chains(flow: Kolmogorov, kx: int) -> Floats:
    """The base flow couples ky only to ky +- n: a tridiagonal matrix for each remainder of ky over n."""
    ky = np.arange(flow.n)[:, None] + flow.n * np.arange(-_HARMONICS, _HARMONICS + 1)
    square = (kx**2 + ky**2)[:, None, :]
    size = ky.shape[1]
    coupling = kx * flow.Re / (2 * flow.n**2) * (1 - flow.n**2 / square)
    return (np.eye(size, k=1) - np.eye(size, k=-1)) * coupling - np.eye(size) * square / flow.Re
