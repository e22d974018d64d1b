"""Shift-and-invert Arnoldi, whose polynomial also tells where no eigenvalue can be."""

from collections.abc import Iterator

import numpy as np

from hpcflow.core.arrays import Complexes, Floats
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import BreakdownError

_MOST_VECTORS = 400


class Arnoldi:
    """The Krylov space of (J + shift M)^-1 M, whose eigenvalues are 1 / (shift - rate).

    `start` holds nodal values. After each round of `grow`, `rates` holds the Ritz rates of frequency zero
    or more, and `residuals` their relative residuals.
    ARPACK and SLEPc restart, and so do not give the polynomial that `exposure` needs.
    """

    def __init__(self, equations: Equations, state: Floats, shift: float, start: Floats) -> None:
        equations.factorise(state, shift)
        self._equations, self._shift, self._count = equations, shift, 0
        first = equations.with_boundary_values(equations.space.padded(start), 0.0)[
            : equations.space.nodal_size
        ]
        self._basis = np.empty((_MOST_VECTORS + 1, len(first)))
        self._basis[0] = first / np.linalg.norm(first)
        self._hessenberg = np.zeros((_MOST_VECTORS + 1, _MOST_VECTORS))

    def grow(self, least: int) -> Iterator[None]:
        """Add `least` vectors and then a few at a time, for as long as the caller asks."""
        count = least
        while count <= _MOST_VECTORS:
            while self._count < count:
                self._add_vector()
            self._roots, vectors = np.linalg.eig(self._hessenberg[:count, :count])
            upper = (self._roots.imag >= 0) & (np.abs(self._roots) > 1e-9 * np.abs(self._roots).max())
            self.rates: Complexes = (self._shift - 1 / self._roots[upper]).astype(complex)
            self._vectors = vectors[:, upper]
            self.residuals = np.abs(
                self._hessenberg[count, count - 1] * self._vectors[-1] / self._roots[upper]
            )
            yield
            count += 1 + count // 8
        raise BreakdownError("the leading eigenvalue did not converge")

    def shape(self, index: int) -> Complexes:
        """The nodal values of the mode whose rate is `rates[index]`."""
        basis, weights = self._basis[: self._count], self._vectors[:, index]
        return weights.real @ basis + 1j * (weights.imag @ basis)

    def exposure(self, rates: Complexes) -> Floats:
        """The decades by which a mode of each rate would have been amplified, had it been in the start.

        The newest vector is p(A) times the start, and has unit norm. So a mode at which |p| is 10^d
        made up less than 10^-d of the start, however far from normal the operator is.
        """
        distances = np.abs(1 / (self._shift - rates[:, None]) - self._roots)
        lengths = np.diagonal(self._hessenberg, -1)[: self._count]
        return np.log10(distances + 1e-300).sum(axis=1) - np.log10(lengths).sum()

    def _add_vector(self) -> None:
        space, count = self._equations.space, self._count
        basis = self._basis[: count + 1]
        vector = self._equations.solve(space.mass(space.padded(basis[-1])))[: space.nodal_size]
        for _ in range(2):  # Twice is enough to be orthogonal to rounding.
            overlaps = basis @ vector
            vector -= overlaps @ basis
            self._hessenberg[: count + 1, count] += overlaps
        self._hessenberg[count + 1, count] = length = np.linalg.norm(vector)
        if not 0 < length < np.inf:
            raise BreakdownError("the eigenvalue iteration broke down")
        self._basis[count + 1], self._count = vector / length, count + 1
