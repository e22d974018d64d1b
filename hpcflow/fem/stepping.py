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
# is then still resolved until it has grown into view, so large steps cannot freeze it.
_LARGEST_SHARE = 0.1
_NEWTON_SHARE = 0.3  # of the tolerance
_SOLVES_A_FACTORISATION = 10


class Level(NamedTuple):
    """The state and its time derivative at one time."""

    time: float
    state: Floats
    slope: Floats


def levels_from_rest(equations: Equations, tolerance: float, averaging: int) -> Iterator[Level]:
    """Each accepted level of a run from rest, with a local error near `tolerance` in the L2 norm.

    Every `averaging` steps (never, if 0) two pairs of levels are averaged, which stops the rule's ringing.
    """
    rule = _TrapezoidRule(equations, _FIRST_STEP, math.inf, _NEWTON_SHARE * tolerance)
    rest = np.zeros(equations.space.size)
    # The mean slope over a tiny step is the slope at the start, which the constraint makes non-zero inside.
    first = rule.advance(Level(0.0, rest, rest), rest).state
    old, new = Level(0.0, rest, first / _FIRST_STEP), Level(_FIRST_STEP, first, first / _FIRST_STEP)
    return _levels(rule, old, new, tolerance, averaging)


def levels_after(
    equations: Equations, old: Level, new: Level, tolerance: float, averaging: int
) -> Iterator[Level]:
    """The levels that follow these two, with no step longer than the one between them."""
    step = new.time - old.time
    return _levels(
        _TrapezoidRule(equations, step, step, _NEWTON_SHARE * tolerance), old, new, tolerance, averaging
    )


def _levels(
    rule: "_TrapezoidRule", old: Level, new: Level, tolerance: float, averaging: int
) -> Iterator[Level]:
    accepted = 0
    while True:
        level = _controlled_step(rule, old, new, tolerance)
        accepted += 1
        if averaging and accepted % averaging == 0:
            old, new = _mean(old, new), _mean(new, level)
        else:
            old, new = new, level
        yield new


class _TrapezoidRule:
    """Solves M a + F(x) = 0 for the new state x, whose slope is a = 2 (x - x_n) / step - a_n.

    A step and its factorisation are kept until the solves that they have wasted would pay for new ones.
    Most steps then take one solve.
    """

    def __init__(self, equations: Equations, step: float, longest: float, tolerance: float) -> None:
        self.equations, self.step, self._longest, self._tolerance = equations, step, longest, tolerance
        self._token: object = None
        self._wasted, self._contraction = 0.0, 1.0

    def advance(self, level: Level, guess: Floats) -> Level:
        equations, time = self.equations, level.time + self.step

        def slope(state: Floats) -> Floats:
            return 2 / self.step * (state - level.state) - level.slope

        def correction(state: Floats) -> Floats:
            return -equations.solve(equations.space.mass(slope(state)) + equations.residual(state, time))

        start = equations.with_boundary_values(guess, ramp(time))
        start[equations.space.nodal_size :] = level.state[equations.space.nodal_size :]
        if self._token is None or self._token is not equations.solver.token:
            self._factorise(start)
        state, solves, contraction, _ = iterate(
            correction,
            self._factorise,
            start,
            equations.space.lumped_mass,
            self._tolerance,
            self._contraction,
        )
        # One solve measures no contraction, so the expected one is raised until a second solve checks it.
        self._contraction = max(contraction, 1e-3) * (1.2 if solves == 1 else 1)
        self._wasted += solves - 1
        return Level(time, state, slope(state))

    def suggest(self, step: float) -> None:
        """Take note of the step that the error allows, and change to it if that is needed or pays."""
        step = min(step, self._longest)
        self._wasted += max(1 - self.step / step, 0)
        if not 0.8 < step / self.step < 2 or self._wasted >= _SOLVES_A_FACTORISATION:
            self.step, self._token = step, None

    def _factorise(self, state: Floats) -> None:
        self.equations.factorise(state, 2 / self.step)
        self._token, self._wasted, self._contraction = self.equations.solver.token, 0.0, 0.01


def _controlled_step(rule: _TrapezoidRule, old: Level, new: Level, tolerance: float) -> Level:
    """The next level that passes the error test."""
    last = new.time - old.time
    while (step := rule.step) > 1e-6 * last:
        predicted = new.state + step * (new.slope + step / (2 * last) * (new.slope - old.slope))
        try:
            level = rule.advance(new, predicted)
        except BreakdownError:
            rule.suggest(step / 4)
            continue
        error = step / (3 * (step + last)) * rule.equations.space.norm(level.state - predicted)
        allowed = step * (tolerance / max(error, 1e-6 * tolerance)) ** (1 / 3)
        rule.suggest(min(allowed, _LARGEST_SHARE * max(level.time, 1.0)))
        if error < _REJECTION * tolerance:
            return level
    raise BreakdownError(f"the time step collapsed at t = {new.time:.4g}")


def _mean(first: Level, second: Level) -> Level:
    return Level(
        (first.time + second.time) / 2, (first.state + second.state) / 2, (first.slope + second.slope) / 2
    )
