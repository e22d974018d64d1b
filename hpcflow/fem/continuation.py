"""Ways to a steady state from further off than Newton's method reaches."""

from hpcflow.core.arrays import Floats
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import BreakdownError
from hpcflow.fem.newton import iterate, steady_state

GUESS_TOLERANCE = 1e-5

_MOST_PSEUDO_STEPS = 100


def raised(equations: Equations, state: Floats, share: float, step: float, tolerance: float) -> Floats:
    """Raise the boundary values from `share` of them to all, by steps as long as Newton's method can take."""
    while share < 1:
        ahead = min(share + step, 1.0)
        try:
            equations.factorise(state)
            state = steady_state(equations, state, tolerance if ahead == 1 else GUESS_TOLERANCE, ahead)
            share, step = ahead, 1.5 * step
        except BreakdownError:
            step = (ahead - share) / 3
            if step < 1e-3 * max(share, 1e-2):
                raise
    return state


def relaxed(equations: Equations, state: Floats, step: float) -> Floats:
    """The steady state that backward Euler drifts to, with steps that grow from `step` while they converge."""
    state, longest = equations.with_boundary_values(state), 1e3 * step
    for _ in range(_MOST_PSEUDO_STEPS):
        try:
            state, step = _backward_euler(equations, state, step), 1.5 * step
        except BreakdownError:
            step /= 4
        if step > longest:
            equations.factorise(state)
            return steady_state(equations, state, GUESS_TOLERANCE)
    raise BreakdownError("the flow drifts to no steady state")


def _backward_euler(equations: Equations, old: Floats, step: float) -> Floats:
    def correction(state: Floats) -> Floats:
        return -equations.solve(equations.space.mass(state - old) / step + equations.residual(state))

    def factorise(state: Floats) -> None:
        equations.factorise(state, 1 / step)

    factorise(old)
    return iterate(correction, factorise, old, equations.space.lumped_mass, GUESS_TOLERANCE).state
