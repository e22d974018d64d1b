"""The steady route: the symmetric state, its leading eigenvalue, and the stable state beside it."""

from typing import NamedTuple

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.fem.branch import follow
from hpcflow.fem.continuation import GUESS_TOLERANCE, raised
from hpcflow.fem.eigen import Mode, sharpen, survey
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import BreakdownError, UndecidedError
from hpcflow.fem.newton import steady_state

_TOLERANCE = 1e-10
# A state within this share of a stable one's decay rate has its stability, and nearly its Jacobian.
_NEARBY = 0.01


class SteadySolution(NamedTuple):
    """A stable steady state, and the leading eigenvalue of the base state: that with no imperfection."""

    state: Floats
    base_rate: complex


def solve_steady(equations: Equations) -> SteadySolution:
    """Search on the coarsest mesh of the hierarchy, and converge and check on the problem's own."""
    perfect = equations.changed(imperfection=0.0)
    coarsest = perfect.changed(mesh=perfect.problem.mesh.hierarchy()[0])
    coarse_base = raised(coarsest, np.zeros(coarsest.space.size), 0.0, 0.5, _TOLERANCE)
    coarse_mode = survey(coarsest, coarse_base)
    shift = 2 * max(coarse_mode.rate.real, 0)
    base = _converged_up(perfect, coarsest, coarse_base, shift)
    mode = _mode_up(perfect, coarsest, base, coarse_mode)
    if mode.rate.imag and not mode.is_stable:
        raise UndecidedError(
            "the base state is unstable to an oscillation, which only time stepping can follow"
        )

    coarse = coarsest.changed(imperfection=equations.problem.imperfection)
    coarse_state = coarse_base if mode.rate.imag else follow(coarse, coarse_base, coarse_mode, mode.rate.real)
    departure = _carried_up(equations, coarse, coarse_state - coarse_base)
    if equations.space.norm(departure) < -_NEARBY * mode.rate.real and not mode.rate.imag:
        return SteadySolution(steady_state(equations, base, _TOLERANCE), mode.rate)

    equations.factorise(base + departure)
    state = steady_state(equations, base + departure, _TOLERANCE)
    if not mode.is_stable and (state - base) @ equations.space.mass(departure) <= 0:
        raise BreakdownError("Newton's method left the side that the imperfection favours")
    if not _mode_up(equations, coarse, state, survey(coarse, coarse_state)).is_stable:
        raise UndecidedError("the steady state along the leading mode is itself unstable")
    return SteadySolution(state, mode.rate)


def _converged_up(equations: Equations, coarse: Equations, state: Floats, shift: float) -> Floats:
    """Converge a coarse mesh's steady state on each finer mesh in turn.

    The shift is the one that the eigenvalue will need, so that a guess that is exact costs no factorisation.
    """
    finest = equations.problem.mesh
    for mesh in finest.hierarchy()[1:]:
        finer = equations if mesh is finest else equations.changed(mesh=mesh)
        guess = _carried_up(finer, coarse, state)
        finer.factorise(guess, shift)
        coarse, state = finer, steady_state(finer, guess, _TOLERANCE if mesh is finest else GUESS_TOLERANCE)
    return state


def _mode_up(equations: Equations, coarse: Equations, state: Floats, coarse_mode: Mode) -> Mode:
    """The leading mode of `state`, given that of its twin on a coarser mesh."""
    if coarse_mode.rate.imag:
        return survey(equations, state)
    guess = _carried_up(equations, coarse, coarse_mode.shape)
    return sharpen(equations, state, 2 * max(coarse_mode.rate.real, 0), guess)


def _carried_up(equations: Equations, coarse: Equations, state: Floats) -> Floats:
    nodal, meshes = coarse.space.nodal(state).T, equations.problem.mesh.hierarchy()
    for mesh in meshes[meshes.index(coarse.problem.mesh) + 1 :]:
        nodal = mesh.from_coarser @ nodal
    return equations.space.padded(nodal.T)
