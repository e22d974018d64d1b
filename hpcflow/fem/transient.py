"""The transient route: a run from rest that ends when the flow has settled on a stable state."""

import logging
from itertools import islice
from typing import NamedTuple

from hpcflow.core.arrays import Floats
from hpcflow.fem.eigen import survey
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import UndecidedError
from hpcflow.fem.newton import steady_state
from hpcflow.fem.stepping import levels_from_rest

_log = logging.getLogger(__name__)

_AVERAGING = 30
# In this many e-foldings a disturbance grows from rounding to order one.
_VISIBLE_GROWTH = 40


class TransientSolution(NamedTuple):
    state: Floats
    time: float
    steps: int


def solve_transient(equations: Equations, tolerance: float, most_steps: int) -> TransientSolution:
    """Step until the state is within `tolerance` of a steady one that is stable.

    A flow that is merely slow, or at rest on an unstable state, runs on.
    """
    space, time = equations.space, 0.0
    levels = levels_from_rest(equations.seeded(), tolerance, _AVERAGING)
    earlier = next(levels)
    for steps, level in enumerate(islice(levels, most_steps - 1), start=2):
        time = level.time
        if steps % 10:
            continue
        speed = space.norm(level.state - earlier.state) / (time - earlier.time)
        earlier = level
        if steps % 200 == 0:
            _log.info("step %d of at most %d: t = %.4g, rate of change %.1e", steps, most_steps, time, speed)
        if time > 3 and speed * time < 100 * tolerance:
            state = _stable_state_within(equations, level.state, tolerance, _VISIBLE_GROWTH / time)
            if state is not None:
                return TransientSolution(state, time, steps)
    raise UndecidedError(
        f"the flow had not settled after {most_steps} steps, at t = {time:.4g}: "
        "it may be unsteady, or need a larger solver.max_steps"
    )


def _stable_state_within(
    equations: Equations, state: Floats, distance: float, fastest: float
) -> Floats | None:
    """The steady state that near, if there is one and no disturbance slower than `fastest` grows on it."""
    equations.factorise(state)
    remaining = equations.solve(equations.residual(equations.with_boundary_values(state)))
    if not equations.space.norm(remaining) < 10 * distance:
        return None
    steady = steady_state(equations, state, 1e-10)
    return steady if survey(equations, steady, fastest / 2).is_stable else None
