"""The steady route: the base state, its leading mode, and the stable state or the cycle that the mode leads to.

Every search runs on the coarsest mesh of the hierarchy. States and rates are converged on the problem's own.
"""

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.fem.branch import follow
from hpcflow.fem.continuation import GUESS_TOLERANCE, raised
from hpcflow.fem.derived import kinetic_energy
from hpcflow.fem.eigen import Mode, sharpen, shift_for, survey
from hpcflow.fem.equations import Equations
from hpcflow.fem.errors import BreakdownError, UndecidedError
from hpcflow.fem.hopf import energy_over_cycle
from hpcflow.fem.newton import TOLERANCE, steady_state
from hpcflow.fem.settled import Oscillation, Settled

# A state within this share of a stable one's decay rate has its stability, and nearly its Jacobian.
_NEARBY = 0.01
_RETREAT = 0.9  # the share of the boundary values from which a finer mesh is continued, if a guess fails


def solve_steady(equations: Equations, oscillations: bool = True) -> Settled:
    """The notes are the leading rate of the base state, which is that with no imperfection.

    Without `oscillations`, no fast one is sought: for ranges in which time stepping has shown none.
    """
    perfect = equations.changed(imperfection=0.0)
    coarse = perfect.coarsest()
    coarse_base = raised(coarse, np.zeros(coarse.space.size), 0.0, 1.0, TOLERANCE)
    guesses = survey(coarse, coarse_base, oscillations)
    base = _base_state(perfect, coarse_base, 0.0 if guesses[0].rate.imag else shift_for(guesses))
    mode = _leading_mode(perfect, base, guesses)
    coarse_mode = min(guesses, key=lambda guess: abs(guess.rate - mode.rate))
    notes = {"growth_rate": mode.rate.real, "frequency": mode.rate.imag}
    imperfect = equations.problem.imperfection != 0

    if mode.is_stable and not imperfect:
        return Settled(base, notes)
    if mode.rate.imag and not mode.is_stable:
        if imperfect or not coarse_mode.rate.imag:
            raise UndecidedError(
                "the base state is unstable to an oscillation, which time stepping can follow"
            )
        extra = energy_over_cycle(coarse, coarse_base, coarse_mode, mode.rate.real)
        energy = kinetic_energy(equations.space, base) + float(extra.mean())
        return Settled(base, notes, Oscillation(energy, float(np.ptp(extra)) / energy))
    return Settled(_beside_base(equations, base, mode, coarse_base, coarse_mode, oscillations), notes)


def _base_state(equations: Equations, coarse_base: Floats, shift: float) -> Floats:
    try:
        return _converged_up(equations, coarse_base, 1.0, shift)
    except BreakdownError:
        # Where the state has a soft mode, such as a row of cells that can slide, the meshes differ too much.
        coarse = equations.coarsest()
        weaker = raised(coarse, np.zeros(coarse.space.size), 0.0, _RETREAT, GUESS_TOLERANCE)
        return raised(equations, _converged_up(equations, weaker, _RETREAT, 0.0), _RETREAT, 1.0, TOLERANCE)


def _beside_base(
    equations: Equations, base: Floats, mode: Mode, coarse_base: Floats, coarse_mode: Mode, oscillations: bool
) -> Floats:
    """The stable steady state that the imperfection leads to."""
    space, coarse = equations.space, equations.coarsest()
    if coarse_mode.rate.imag:
        coarse.factorise(coarse_base)
        coarse_state = steady_state(coarse, coarse_base, GUESS_TOLERANCE)
    else:
        coarse_state = follow(coarse, coarse_base, coarse_mode, mode.rate.real)
    departure = space.padded(_carried_up(equations, coarse.space.nodal(coarse_state - coarse_base)))
    if space.norm(departure) < -_NEARBY * mode.rate.real:
        return steady_state(equations, base, TOLERANCE)

    equations.factorise(base + departure)
    state = steady_state(equations, base + departure, TOLERANCE)
    if not mode.is_stable and (state - base) @ space.mass(departure) <= 0:
        raise BreakdownError("Newton's method left the side that the imperfection favours")
    if not _leading_mode(equations, state, survey(coarse, coarse_state, oscillations)).is_stable:
        raise UndecidedError("the steady state along the leading mode is itself unstable")
    return state


def _converged_up(equations: Equations, state: Floats, share: float, shift: float) -> Floats:
    """Converge the coarsest mesh's steady state on each finer mesh in turn.

    The shift is the one that the eigenvalue will need, so that a guess that is exact costs no factorisation.
    """
    finest, space = equations.problem.mesh, equations.coarsest().space
    for mesh in finest.hierarchy()[1:]:
        finer = equations if mesh is finest else equations.changed(mesh=mesh)
        guess, space = finer.space.padded((mesh.from_coarser @ space.nodal(state).T).T), finer.space
        finer.factorise(guess, shift)
        state = steady_state(finer, guess, TOLERANCE if mesh is finest else GUESS_TOLERANCE, share)
    return state


def _leading_mode(equations: Equations, state: Floats, coarse_modes: list[Mode]) -> Mode:
    fields = equations.space.fields
    guesses = [
        Mode(rate, _carried_up(equations, shape.reshape(fields, -1)).ravel()) for rate, shape in coarse_modes
    ]
    return sharpen(equations, state, guesses)[0]


def _carried_up[A: np.ndarray](equations: Equations, nodal: A) -> A:
    """Nodal values (fields, nodes) of the coarsest mesh, on the finest."""
    for mesh in equations.problem.mesh.hierarchy()[1:]:
        nodal = (mesh.from_coarser @ nodal.T).T
    return nodal
