"""Krogstad's fourth-order exponential Runge-Kutta scheme for w' = L w + N(w), with L diagonal.

`phi[level]` holds exp(t L), t phi_1(t L), t phi_2(t L) and t phi_3(t L), for t of half a step, one step
and two steps.
"""

import math

from hpcflow.kernels.spectral_advection import Advection, advect
from hpcflow.kernels.spectral_packs import LANES, Array, Pack, inlined, inner, load, store, weigh

HALF, WHOLE, DOUBLE = range(3)
_SERIES = tuple(1 / math.factorial(power + 3) for power in reversed(range(13)))  # phi_3, for |z| <= 1/2


@inlined
def _double(source: Array, target: Array) -> None:
    """From the functions at t to those at 2 t. Every term is positive, so nothing cancels."""
    for at in range(source.shape[1]):
        for lane in range(LANES):
            e, first = source[0, at, lane], source[1, at, lane]
            second, third = source[2, at, lane], source[3, at, lane]
            target[0, at, lane] = e * e
            target[1, at, lane] = (e + 1) * first
            target[2, at, lane] = ((e + 1) * second + first) / 2
            target[3, at, lane] = ((e + 1) * third + second + first / 2) / 4


@inner
def tabulate(decay: Array, step: float, phi: Array) -> None:
    """Fill `phi` for L = -decay: by the series near zero, where the closed forms cancel."""
    time, half = step / 2, phi[HALF]
    for at in range(len(decay)):
        for lane in range(LANES):
            z = -decay[at, lane] * time
            third = 0.0
            for term in _SERIES:
                third = third * z + term
            second = third * z + 0.5
            first = second * z + 1
            half[0, at, lane], half[1, at, lane] = first * z + 1, time * first
            half[2, at, lane], half[3, at, lane] = time * second, time * third
    for at in range(len(decay)):
        for lane in range(LANES):
            z = -decay[at, lane] * time
            if z < -0.5:
                e = math.exp(z)
                first = (e - 1) / z
                second = (first - 1) / z
                half[0, at, lane], half[1, at, lane] = e, time * first
                half[2, at, lane], half[3, at, lane] = time * second, time * (second - 0.5) / z
    _double(phi[HALF], phi[WHOLE])
    _double(phi[WHOLE], phi[DOUBLE])


@inlined
def _linear(phi: Array, at: int, modes: Pack, start: Pack, rise: Pack) -> Pack:
    """The exact solution where N goes in a straight line from `start` to `start + rise`."""
    return weigh(phi[0], at, modes) + weigh(phi[1], at, start) + weigh(phi[2], at, rise)


@inlined
def simpson(phi: Array, at: int, modes: Pack, start: Pack, middle: Pack, end: Pack) -> Pack:
    """The exact solution where N is the parabola through three values."""
    bend = (start + end) * 4.0 - middle * 8.0
    return _linear(phi, at, modes, start, middle * 4.0 - start * 3.0 - end) + weigh(phi[3], at, bend)


@inner
def take_step(plan: Advection, phi: Array, modes: Array, slope: Array, stages: Array, out: Array) -> None:
    """One step from `modes`, whose N is `slope`, into `out`, which meanwhile holds the stages' states."""
    half, whole = phi[HALF], phi[WHOLE]
    second, third, fourth = stages[0], stages[1], stages[2]
    for at in range(len(modes)):
        store(out, at, weigh(half[0], at, load(modes, at)) + weigh(half[1], at, load(slope, at)))
    advect(plan, out, second)
    for at in range(len(modes)):
        store(out, at, load(out, at) + weigh(half[2], at, (load(second, at) - load(slope, at)) * 2.0))
    advect(plan, out, third)
    for at in range(len(modes)):
        start = load(slope, at)
        store(out, at, _linear(whole, at, load(modes, at), start, (load(third, at) - start) * 2.0))
    advect(plan, out, fourth)
    for at in range(len(modes)):
        middle = (load(second, at) + load(third, at)) * 0.5
        store(out, at, simpson(whole, at, load(modes, at), load(slope, at), middle, load(fourth, at)))
