"""The transient route: a run from rest that ends when the flow has settled."""

import logging
from collections.abc import Iterator

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.fem.derived import kinetic_energy
from hpcflow.fem.eigen import Mode, survey
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import UndecidedError
from hpcflow.fem.newton import TOLERANCE, steady_state
from hpcflow.fem.settled import Settled, lasting_oscillation
from hpcflow.fem.stepping import Level, levels_after, levels_from_rest

_log = logging.getLogger(__name__)

_AVERAGING = 30
_STEPS_BETWEEN_CHECKS = 10
_STEPS_A_PERIOD = 32
_NEAR = 10  # tolerances from a steady state


def solve_transient(equations: Equations, tolerance: float, most_steps: int) -> Settled:
    """Step until the flow is next to a steady state that is stable, or in an oscillation that lasts.

    A flow that is merely slow, or at rest on an unstable state, runs on.
    """
    space, seeded = equations.space, equations.seeded()
    levels = levels_from_rest(seeded, tolerance, _AVERAGING)
    earlier, history = next(levels), []
    unstable: Floats | None = None
    for steps in range(2, most_steps + 1):
        level = next(levels)
        history.append((level.time, kinetic_energy(space, level.state)))
        if steps % _STEPS_BETWEEN_CHECKS or level.time < 3:  # The boundary values are still rising.
            continue
        notes = {"end_time": level.time, "steps": steps}
        speed, earlier = space.norm(level.state - earlier.state) / (level.time - earlier.time), level
        if steps % 200 == 0:
            _log.info(
                "step %d of at most %d: t = %.4g, rate of change %.1e", steps, most_steps, level.time, speed
            )
        if (oscillation := lasting_oscillation(*np.transpose(history))) is not None:
            return Settled(level.state, notes, oscillation)
        if speed * level.time > 100 * tolerance:
            continue
        if unstable is not None and space.norm(level.state - unstable) < 10 * _NEAR * tolerance:
            continue
        if (state := _steady_state_within(equations, level.state, _NEAR * tolerance)) is None:
            continue
        mode = survey(equations, state)[0]
        if mode.is_stable:
            return Settled(state, notes, mode=mode.shape)
        unstable = state
        if mode.rate.imag:
            levels, history = _along_oscillation(seeded, state, mode, level.time, tolerance), []
    raise UndecidedError(
        f"the flow had not settled after {most_steps} steps, at t = {level.time:.4g}; raise solver.max_steps"
    )


def _steady_state_within(equations: Equations, state: Floats, distance: float) -> Floats | None:
    equations.factorise(state)
    remaining = equations.solve(equations.residual(equations.with_boundary_values(state)))
    return steady_state(equations, state, TOLERANCE) if equations.space.norm(remaining) < distance else None


def _along_oscillation(
    equations: Equations, state: Floats, mode: Mode, time: float, tolerance: float
) -> Iterator[Level]:
    """Go on with steps that resolve a growing oscillation, which was too weak for the error estimate to see."""
    space, step = equations.space, 2 * np.pi / abs(mode.rate) / _STEPS_A_PERIOD
    shape = space.padded(mode.shape)
    shape *= _NEAR * tolerance / np.hypot(space.norm(shape.real), space.norm(shape.imag))

    def level(offset: float) -> Level:
        wave = shape * np.exp(mode.rate * offset)
        return Level(time + offset, state + wave.real, (mode.rate * wave).real)

    return levels_after(equations, level(0), level(step), tolerance, _AVERAGING)
