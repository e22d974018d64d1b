"""Stabilised TR-AB2: the trapezoid rule, with steps chosen from its distance to Adams-Bashforth."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import BreakdownError
from hpcflow.fem.newton import iterate
from hpcflow.fem.problem import ramp

_FIRST_STEP = 1e-9
_REJECTION = 1 / 0.7**3
# No step exceeds this share of the time so far. A disturbance too small for the error estimate to see
# is then still resolved until it has grown from rounding to order one, so large steps cannot freeze it.
_LARGEST_SHARE = 0.05
_NEWTON_SHARE = 0.01  # of the tolerance
_STALE_RATIO = 1.5  # between a step and the one that the factorisation was made for


class Level(NamedTuple):
    """The state and its time derivative at one time."""

    time: float
    state: Floats
    slope: Floats


def levels_from_rest(equations: Equations, tolerance: float, averaging: int) -> Iterator[Level]:
    """Each accepted level of a run from rest, with a local error near `tolerance` in the L2 norm.

    Every `averaging` steps (never, if 0) two pairs of levels are averaged, which stops the rule's ringing.
    """
    rule = _TrapezoidRule(equations, _NEWTON_SHARE * tolerance)
    rest = np.zeros(equations.space.size)
    # The mean slope over a tiny step is the slope at the start, which the constraint makes non-zero inside.
    first = rule.step(Level(0.0, rest, rest), _FIRST_STEP, rest).state
    old, new = Level(0.0, rest, first / _FIRST_STEP), Level(_FIRST_STEP, first, first / _FIRST_STEP)
    step, accepted = _FIRST_STEP, 0
    while True:
        level, step = _controlled_step(rule, old, new, step, tolerance)
        accepted += 1
        if averaging and accepted % averaging == 0:
            old, new = _mean(old, new), _mean(new, level)
        else:
            old, new = new, level
        yield new


class _TrapezoidRule:
    """Solves M a + F(x) = 0 for the new state x, whose slope is a = 2 (x - x_n) / step - a_n."""

    def __init__(self, equations: Equations, tolerance: float) -> None:
        self.equations, self._tolerance = equations, tolerance
        self._token, self._factorised_step = object(), math.inf

    def step(self, level: Level, step: float, guess: Floats) -> Level:
        equations, time = self.equations, level.time + step

        def slope(state: Floats) -> Floats:
            return 2 / step * (state - level.state) - level.slope

        def correction(state: Floats) -> Floats:
            return -equations.solve(equations.space.mass(slope(state)) + equations.residual(state, time))

        def factorise(state: Floats) -> None:
            equations.factorise(state, 2 / step)
            self._token, self._factorised_step = equations.solver.token, step

        start = equations.with_boundary_values(guess, ramp(time))
        start[equations.space.nodal_size :] = level.state[equations.space.nodal_size :]
        fits = 1 / _STALE_RATIO < step / self._factorised_step < _STALE_RATIO
        if not fits or self._token is not equations.solver.token:
            factorise(start)
        state = iterate(correction, factorise, start, equations.space.lumped_mass, self._tolerance)
        return Level(time, state, slope(state))


def _controlled_step(
    rule: _TrapezoidRule, old: Level, new: Level, step: float, tolerance: float
) -> tuple[Level, float]:
    """The next level that passes the error test, and the step to try after it."""
    last = new.time - old.time
    while step > 1e-6 * last:
        predicted = new.state + step * (new.slope + step / (2 * last) * (new.slope - old.slope))
        try:
            level = rule.step(new, step, predicted)
        except BreakdownError:
            step /= 4
            continue
        error = step / (3 * (step + last)) * rule.equations.space.norm(level.state - predicted)
        step *= (tolerance / max(error, 1e-6 * tolerance)) ** (1 / 3)
        step = min(step, _LARGEST_SHARE * max(level.time, 1.0))
        if error < _REJECTION * tolerance:
            return level, step
    raise BreakdownError(f"the time step collapsed at t = {new.time:.4g}")


def _mean(first: Level, second: Level) -> Level:
    return Level(
        (first.time + second.time) / 2, (first.state + second.state) / 2, (first.slope + second.slope) / 2
    )
