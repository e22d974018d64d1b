"""Advance members over an interval, with steps that each member's own error chooses.

Steps come in equal pairs. A pair leaves N at its start, middle and end, so Simpson's rule across it gives
a second fourth-order answer for no further transform, and the difference estimates the pair's error.
"""

import math
from typing import NamedTuple

from hpcflow.kernels.compiling import kernel
from hpcflow.kernels.spectral_advection import Advection, advect
from hpcflow.kernels.spectral_etd import DOUBLE, simpson, tabulate, take_step
from hpcflow.kernels.spectral_packs import (
    Array,
    conjugate,
    inlined,
    inner,
    load,
    real_sum,
    store,
    weigh,
    zero,
)

_ROUNDING = 1e-14  # of the field: an estimate below this is noise
_AIM = 0.5  # a new step aims at this share of the allowed error
_KEEP = 0.25, 0.85  # shares between which the step stays, to spare new tables


class Stepper(NamedTuple):
    """The tables and the scratch space of `advance`."""

    decay: Array  # |k|^2 / Re
    weights: Array  # of the modes in a mean square: the whole field's, and its x-dependent part's
    phi: Array
    states: Array  # at a pair's middle and end
    slopes: Array  # N at a pair's start, middle and end
    stages: Array


@inlined
def _copy(source: Array, target: Array) -> None:
    for at in range(len(source)):
        store(target, at, load(source, at))


@inlined
def _allowed_error(size: float, change: float, span: float, tolerance: float) -> float:
    """For a pair that covers `span`, in which a field of this `size` sees this `change` in its waves."""
    # Near a steady or parallel flow, what matters is the small disturbance, and not the whole field.
    scale = min(size * span, 30 * change)
    # Strong vorticity strains, and so amplifies, its own errors. This margin is empirical.
    amplification = min(1 + (size / 4) ** 4, 1e5)
    return tolerance / 2 * scale / amplification + _ROUNDING * (size + span)


@inner
def _error_share(work: Stepper, modes: Array, span: float, tolerance: float) -> float:
    """The error of the pair just taken from `modes`, as a share of what is allowed."""
    slopes, whole, wavy = work.slopes, work.weights[0], work.weights[1]
    errors = sizes = changes = zero()
    for at in range(len(modes)):
        old, new = load(modes, at), load(work.states[1], at)
        start, middle, end = load(slopes[0], at), load(slopes[1], at), load(slopes[2], at)
        error = new - simpson(work.phi[DOUBLE], at, old, start, middle, end)
        errors = errors + weigh(whole, at, error * conjugate(error))
        sizes = sizes + weigh(whole, at, old * conjugate(old))
        changes = changes + weigh(wavy, at, (new - old) * conjugate(new - old))
    size, change = math.sqrt(real_sum(sizes)), math.sqrt(real_sum(changes))
    return math.sqrt(real_sum(errors)) / _allowed_error(size, change, span, tolerance)


@inlined
def _next_step(step: float, share: float, wanted: float) -> float:
    factor = math.sqrt(math.sqrt(_AIM / share))
    if factor > 2:
        return max(wanted, 2 * step)  # a short interval may have forced a step far below the wanted one
    return step * factor if factor > 0.2 else step * 0.2  # NaN takes the last branch


@inlined
def _pairs(time: float, step: float) -> int:
    return max(1, math.ceil(min(time / (2 * step), 1e18) - 1e-9))


@inner
def _advance_member(
    plan: Advection, work: Stepper, modes: Array, time: float, wanted: float, tolerance: float, least: float
) -> tuple[float, int]:
    """Return the step wanted next, which is below `least` if the member gave up, and the steps taken."""
    states, slopes = work.states, work.slopes
    advect(plan, modes, slopes[0])
    pairs, step, taken = _pairs(time, wanted), 0.0, 0
    replan = True
    while pairs and wanted >= least:
        if replan:
            step = time / (2 * pairs)
            tabulate(work.decay, step, work.phi)
        for half in range(2):
            take_step(plan, work.phi, states[0] if half else modes, slopes[half], work.stages, states[half])
            advect(plan, states[half], slopes[half + 1])
        taken += 2
        share = _error_share(work, modes, 2 * step, tolerance)
        if share <= 1:
            _copy(states[1], modes)
            _copy(slopes[2], slopes[0])
            pairs -= 1
            time = 2 * step * pairs
        wanted = _next_step(step, share, wanted)
        replan = pairs > 0 and not _KEEP[0] < share < _KEEP[1] and _pairs(time, wanted) != pairs
        if replan:
            pairs = _pairs(time, wanted)
    return wanted, taken


@kernel
def advance(
    plan: Advection, work: Stepper, members: Array, steps: Array, time: float, tolerance: float, least: float
) -> int:
    """Advance `members` in place by `time`, updating each one's step. Return how many steps it took."""
    total = 0
    for member in range(len(members)):
        steps[member], taken = _advance_member(
            plan, work, members[member], time, steps[member], tolerance, least
        )
        total += taken
    return total


@kernel
def march(plan: Advection, work: Stepper, members: Array, step: float, count: int) -> None:
    """Advance `members` in place by `count` equal steps, unguarded."""
    tabulate(work.decay, step, work.phi)
    for member in range(len(members)):
        for _ in range(count):
            advect(plan, members[member], work.slopes[0])
            take_step(plan, work.phi, members[member], work.slopes[0], work.stages, work.states[0])
            _copy(work.states[0], members[member])
