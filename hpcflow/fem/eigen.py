"""Eigenvalues of a steady state: growth rates s with s M x = -J x."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

from hpcflow.core.arrays import Floats
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import BreakdownError

# Velocities and temperature differences are scaled to order one, so no disturbance grows faster.
FASTEST_GROWTH = 1.0


class Mode(NamedTuple):
    """A disturbance that goes as exp(`rate` t). `shape` is its real part, a state of unit norm."""

    rate: complex
    shape: Floats

    @property
    def is_stable(self) -> bool:
        return self.rate.real < 0


def survey(equations: Equations, state: Floats, shift: float = FASTEST_GROWTH) -> Mode:
    """The rightmost of the few modes nearest the real `shift`, with no guess at its shape.

    A real rate between zero and twice the shift is nearer than any stable one, and so cannot be missed.
    An oscillation of frequency w ranks as if its rate were lower by about w^2 / (2 shift).
    """
    start = np.random.default_rng(0).standard_normal(len(state))
    return _rightmost(equations, state, shift, start, wanted=2, basis=40, tolerance=1e-4)


def sharpen(equations: Equations, state: Floats, shift: float, guess: Floats) -> Mode:
    """The mode nearest the real `shift`, from a good guess at its shape."""
    return _rightmost(equations, state, shift, guess, wanted=1, basis=6, tolerance=1e-6)


def _rightmost(
    equations: Equations,
    state: Floats,
    shift: float,
    start: Floats,
    wanted: int,
    basis: int,
    tolerance: float,
) -> Mode:
    space, size = equations.space, equations.space.nodal_size
    equations.factorise(state, shift)
    inverse = LinearOperator(
        (size, size), lambda nodal: equations.solve(space.mass(space.padded(nodal)))[:size], dtype=float
    )
    try:
        values, vectors = eigs(inverse, wanted, v0=start[:size], ncv=basis, tol=tolerance, maxiter=200, rng=0)
    except ArpackError as error:
        raise BreakdownError("the leading eigenvalue did not converge") from error
    rates = shift - 1 / values
    leading = rates.real.argmax()
    shape = space.padded(vectors[:, leading].real)
    return Mode(complex(rates[leading].real, abs(rates[leading].imag)), shape / space.norm(shape))
