"""Newton's method, which keeps a factorisation for as long as that pays."""

import math
from collections.abc import Callable

from hpcflow.core.arrays import Floats
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import BreakdownError

# A factorisation costs ten to fifteen solves, so it is renewed once steps shrink more slowly than this.
_SLOW_CONTRACTION = 0.5
_MOST_STEPS = 15
_MOST_FACTORISATIONS = 8


def iterate(
    correction: Callable[[Floats], Floats],
    factorise: Callable[[Floats], None],
    state: Floats,
    weights: Floats,
    tolerance: float,
) -> Floats:
    """The state at which `correction`, a Newton step with the latest factorisation, vanishes.

    The error left is about `tolerance` at most, in the norm with these `weights`.
    Broyden's updates make up for the factorisation's age; `factorise` renews it when they no longer do.
    """
    for _ in range(_MOST_FACTORISATIONS):
        state, converged = _broyden(correction, state, weights, tolerance)
        if converged:
            return state
        factorise(state)
    raise BreakdownError("Newton's method did not converge")


def _broyden(
    correction: Callable[[Floats], Floats], state: Floats, weights: Floats, tolerance: float
) -> tuple[Floats, bool]:
    steps: list[Floats] = []
    duals: list[Floats] = []
    last = math.inf
    for _ in range(_MOST_STEPS):
        step = correction(state)
        for dual, following in zip(duals, steps[1:], strict=False):
            step += (dual @ step) * following
        if steps:
            step /= max(1 - float(duals[-1] @ step), 0.1)
        size = math.sqrt(step @ (weights * step))
        if not size < 1e6:
            raise BreakdownError("Newton's method diverged")
        if size > max(tolerance, _SLOW_CONTRACTION * last):
            break
        state = state + step
        if size * (min(2 * size / last, 1) if steps else 1) <= tolerance:
            return state, True
        steps.append(step)
        duals.append(weights * step / size**2)
        last = size
    return state, False


def steady_state(equations: Equations, guess: Floats, tolerance: float, share: float = 1.0) -> Floats:
    """The steady state near `guess`, with `share` of the boundary values, from the latest factorisation."""
    return iterate(
        lambda state: -equations.solve(equations.residual(state)),
        equations.factorise,
        equations.with_boundary_values(guess, share),
        equations.space.lumped_mass,
        tolerance,
    )
