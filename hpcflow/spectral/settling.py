"""What time stepping says of a flow: how fast disturbances grow, and the state that it settles in."""

from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.spectral.diagnostics import UNRESOLVED, Diagnostics, diagnose
from hpcflow.spectral.initial import random_fields
from hpcflow.spectral.laminar import laminar_field
from hpcflow.spectral.problem import Kolmogorov
from hpcflow.spectral.solver import Solver, State

_LEG = 10.0  # the time after which a twin is pulled back
_SPIN_UP, _STRETCH = 20, 40  # in legs
_FINEST = 128
_WATCH, _SAMPLE = 400.0, 0.2  # the time that a calm flow is watched for, and its sampling
_GAP = 1e-4  # a twin's relative distance: well above a step's error, and still linear
_STILL, _REPEATS = 1e-4, 1e-3  # relative changes while it is watched
_CALM, _CHAOTIC = 1.0, 10.0  # e-folds that a twin gains: in a stretch, and in each eighth of a run


class Regime(IntEnum):
    UNDECIDED = -1
    STEADY = 1
    PERIODIC = 2
    CHAOTIC = 3


class Settled(NamedTuple):
    """A regime with its quantities, or the reason that it is undecided."""

    regime: Regime
    quantities: dict[str, float]
    reason: str = ""


def growth_rate(solver: Solver, max_steps: int) -> float | None:
    """Of a small wave on the laminar state, by power iteration. None if it has not become constant."""
    flow = solver.flow
    base = solver.start(laminar_field(flow))
    wavy = np.arange(-flow.cutoff, flow.cutoff + 1) != 0
    real, imag = np.random.default_rng(0).standard_normal((2, *base.modes.shape))
    wave = (real + 1j * imag) * wavy
    wave[:, 0] = 0  # That row holds its own conjugates.
    size, leg = 1e-7 * _norm(base.modes), min(flow.Re, 10 * flow.n**2 / flow.Re) / flow.n
    state, rates = base, []
    while solver.steps_taken < max_steps:
        state = solver.advance(State(base.modes + size / _norm(wave) * wave, state.steps), leg)
        wave = state.modes * wavy
        rates.append(np.log(_norm(wave) / size) / leg)
        if len(rates) % 20 == 0 and np.ptp(rates[len(rates) // 2 :]) < 1e-6 + 1e-4 * abs(rates[-1]):
            return float(rates[-1])
    return None


def settle(flow: Kolmogorov, tolerance: float, max_steps: int) -> Settled:
    """The regime that one seeded start ends in. A grid that proves too coarse is doubled, up to a limit."""
    while (settled := _followed(Solver(flow, tolerance), max_steps)) is None:
        if 2 * flow.grid > _FINEST:
            return _undecided(f"a grid of {flow.grid} does not resolve the flow; raise solver.refinement")
        flow = replace(flow, grid=2 * flow.grid)
    return settled


def _followed(solver: Solver, max_steps: int) -> Settled | None:
    """Stop once the flow is steady or periodic; chaos must last to the end. None if it is under-resolved."""
    state = solver.start(random_fields(solver.flow, 0, [0, 1]))
    growth: list[float] = []
    series: list[Diagnostics] = []
    while solver.steps_taken < max_steps:
        state, gain = _leg(solver, state)
        growth.append(gain)
        series.append(diagnose(solver.flow, solver.fields(state)[0]))
        if len(series) > _SPIN_UP and series[-1].tail > UNRESOLVED:
            return None
        if len(growth) % _STRETCH == 0 and sum(growth[-_STRETCH:]) < _CALM:
            state, regular = _watched(solver, state)
            if regular:
                return regular
    half = len(growth) // 2
    return _irregular(solver, np.array(growth[half:]), Diagnostics(*np.array(series[half:]).T))


def _leg(solver: Solver, state: State) -> tuple[State, float]:
    """Step the flow and its twin, and pull the twin back. Gives the e-folds by which they parted."""
    modes, gap = state.modes[0], state.modes[1] - state.modes[0]
    size = _GAP * _norm(modes)
    twins = State(np.stack([modes, modes + size / _norm(gap) * gap]), state.steps[[0, 0]])
    state = solver.advance(twins, _LEG)
    return state, float(np.log(_norm(state.modes[1] - state.modes[0]) / size))


def _watched(solver: Solver, twins: State) -> tuple[State, Settled | None]:
    """Sample the flow closely. The modes' sizes and the dissipation do not see a drift along x."""
    state = State(twins.modes[:1], twins.steps[:1])
    start, change, parts = abs(state.modes), 0.0, []
    for _ in range(round(_WATCH / _LEG)):
        _, diagnostics, state = solver.run(state, round(_LEG / _SAMPLE), _SAMPLE, warn=False)
        change = max(change, _norm(abs(state.modes) - start))
        parts.append(diagnostics)
    series = Diagnostics(*np.concatenate(parts, axis=-1)[:, 0])
    later = State(np.concatenate([state.modes, state.modes + np.diff(twins.modes, axis=0)]), twins.steps)
    # Against the waves alone, which near onset are a small part of the flow and change slowly.
    if change < _STILL * _norm(np.delete(start, solver.flow.cutoff, axis=-1)):
        return later, _settled(solver, Regime.STEADY, series, drift=_drift(solver, state))
    if period := _period(series.dissipation):
        whole = int(_WATCH // period * period / _SAMPLE + 0.5)
        series = Diagnostics(*np.array(series)[:, :whole])
        return later, _settled(solver, Regime.PERIODIC, series, period=period)
    return later, None


def _period(series: Floats) -> float | None:
    """The least time after which the series repeats, if it does so four times and does not drift."""
    from scipy.interpolate import CubicSpline

    curve = CubicSpline(_SAMPLE * np.arange(len(series)), series)
    turns = curve.derivative().roots(extrapolate=False)
    times = turns[curve(turns, 2) < 0]
    for count in range(1, (len(times) - 1) // 4 + 1):
        drift = max(np.ptp(curve(times[first::count])) for first in range(count))
        periods = times[count:] - times[:-count]
        period = float(periods.mean())
        fills = np.ptp(times) > _WATCH - 2 * period
        if fills and drift < _REPEATS * np.ptp(series) and np.ptp(periods) < 10 * _REPEATS * period:
            return period
    return None


def _drift(solver: Solver, state: State) -> float:
    """The speed along x of a pattern that keeps its shape, from the turn of its strongest wave."""
    kx = np.arange(-solver.flow.cutoff, solver.flow.cutoff + 1)
    turns = (solver.advance(state, _SAMPLE).modes * state.modes.conj())[0] * (kx != 0)
    row, column = np.unravel_index(abs(turns).argmax(), turns.shape)
    return float(abs(np.angle(turns[row, column]) / kx[column]) / _SAMPLE)


def _irregular(solver: Solver, growth: Floats, series: Diagnostics) -> Settled:
    """From the second half of a run that was neither steady nor periodic."""
    if len(growth) >= 4 * _STRETCH and all(each.sum() > _CHAOTIC for each in np.array_split(growth, 4)):
        return _settled(solver, Regime.CHAOTIC, series, lyapunov=growth.mean() / _LEG)
    return _undecided("the flow is not yet steady, periodic or clearly chaotic; raise solver.max_steps")


def _settled(solver: Solver, regime: Regime, series: Diagnostics, **quantities: float) -> Settled:
    means = {"kinetic_energy": series.kinetic_energy.mean(), "dissipation": series.dissipation.mean()}
    return Settled(regime, means | quantities | {"grid": solver.flow.grid})


def _undecided(cause: str) -> Settled:
    return Settled(Regime.UNDECIDED, {}, f"the regime is undecided: {cause}")


def _norm(modes: np.ndarray) -> float:
    return max(float(np.linalg.norm(modes)), np.finfo(float).tiny)
