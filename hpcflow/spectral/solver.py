"""Step vorticity fields through time."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hpcflow.core.arrays import Floats
from hpcflow.core.errors import HpcflowError, InputError
from hpcflow.kernels import spectral_control
from hpcflow.spectral.checks import positive, square_fields, starting_fields, whole
from hpcflow.spectral.diagnostics import UNRESOLVED, Diagnostics, diagnose, resolution
from hpcflow.spectral.layout import Layout, Modes
from hpcflow.spectral.problem import TOLERANCE, Kolmogorov
from hpcflow.spectral.transforms import Transforms

_CHUNK = 2**17  # values diagnosed at a time, so that the transforms stay in the cache


class BlowUpError(HpcflowError):
    """A member cannot be followed further. `member` is its place in the batch."""

    member: int
    cause: str


class ResolutionWarning(UserWarning):
    """The grid is too coarse for a field."""


class State(NamedTuple):
    """All that the members' future depends on. Store both arrays, and a run goes on with the same bits."""

    modes: Modes  # (member, ky, kx), for ky from 0 and kx from -cutoff
    steps: Floats  # (member,): the step that each will try next


class Segment(NamedTuple):
    """The snapshots after a state, which is not itself among them."""

    vorticity: Floats  # (member, time, y, x)
    diagnostics: Diagnostics  # each (member, time)
    state: State  # at the last snapshot


class Solver:
    """A dealiased pseudo-spectral solver, of fourth order in time.

    Each member's step aims to keep its relative error under `tolerance` over two time units. A fixed
    `step` turns that control off. A solver holds scratch space, so threads must not share one.
    """

    def __init__(self, flow: Kolmogorov, tolerance: float = TOLERANCE, step: float | None = None) -> None:
        self.flow = flow
        self.tolerance = positive("the tolerance", tolerance)
        if self.tolerance > 1e-2:
            raise InputError(f"the tolerance is {tolerance:g}, which guards nothing; give 1e-2 or less")
        self.fixed_step = None if step is None else positive("the step", step)
        self.steps_taken = 0  # over all members and calls, rejected ones included
        self._layout, self._transforms = Layout(flow), Transforms(flow)
        self._tables = self._layout.advection(), self._layout.stepper()
        # A rough field needs steps well below the fastest viscous time, but only a runaway needs these.
        self._least_step = 1e-8 * min(1.0, flow.Re / flow.cutoff**2)

    def evolve(self, vorticity: ArrayLike, time: float) -> Floats:
        """Fields of the shape (..., y, x), `time` later."""
        fields = square_fields(vorticity, self.flow.grid)
        state = self.start(fields.reshape(-1, *fields.shape[-2:]))
        return self.run(state, 1, positive("the time", time)).vorticity.reshape(fields.shape)

    def start(self, vorticity: ArrayLike) -> State:
        """The state of a field (y, x), or of fields (member, y, x)."""
        fields = starting_fields(vorticity, self.flow.grid)
        modes = self._transforms.to_modes(fields)
        kept = _mean_square(modes)
        _warn_of_loss(np.square(fields).mean(axis=(1, 2)), kept, self.flow)
        return State(modes, 1 / (self.flow.cutoff * (1 + np.sqrt(kept))))

    def fields(self, state: State) -> Floats:
        """The vorticity of a state, as (member, y, x)."""
        modes = self._checked(state).modes
        fields = np.empty((len(modes), self.flow.grid, self.flow.grid))
        self._transforms.to_fields(modes, fields)
        return fields

    def advance(self, state: State, time: float) -> State:
        """The state `time` later, with no snapshot taken. It equals that of `run(state, 1, time)`."""
        modes, steps = self._checked(state)
        packs = self._layout.pack(modes)
        return State(self._advance(packs, steps, positive("the time", time)), steps)

    def run(self, state: State, snapshots: int, interval: float, warn: bool = True) -> Segment:
        """Take `snapshots` snapshots, `interval` apart, and `warn` if the grid does not resolve them."""
        modes, steps = self._checked(state)
        snapshots, interval = whole("snapshots", snapshots, least=1), positive("the interval", interval)
        packs = self._layout.pack(modes)
        vorticity = np.empty((len(modes), snapshots, self.flow.grid, self.flow.grid))
        for snapshot in range(snapshots):
            modes = self._advance(packs, steps, interval)
            self._transforms.to_fields(modes, vorticity[:, snapshot])
        diagnostics = self._diagnose(vorticity)
        if warn and (tail := diagnostics.tail.max()) > UNRESOLVED:
            warnings.warn(resolution(self.flow, tail), ResolutionWarning, stacklevel=2)
        return Segment(vorticity, diagnostics, State(modes, steps))

    def _advance(self, packs: Floats, steps: Floats, time: float) -> Modes:
        """Advance `packs` and `steps` in place."""
        if self.fixed_step is not None:
            return self._march(packs, self.fixed_step, time)
        least = self._least_step
        self.steps_taken += spectral_control.advance(*self._tables, packs, steps, time, self.tolerance, least)
        if steps.min() < least:
            cause = f"it needs a step below {least:.1g}; check the size of the initial field, and Re"
            raise _blow_up(int(steps.argmin()), cause)
        return self._layout.unpack(packs)

    def _march(self, packs: Floats, step: float, time: float) -> Modes:
        # Advection keeps the enstrophy, so no true solution outgrows what the forcing can add.
        bound = 1.01 * np.sqrt(_mean_square(self._layout.unpack(packs))) + self.flow.n * time
        count = max(1, math.ceil(time / step - 1e-9))
        spectral_control.march(*self._tables, packs, time / count, count)
        self.steps_taken += count * len(packs)
        modes = self._layout.unpack(packs)
        with np.errstate(over="ignore", invalid="ignore"):
            sound = _mean_square(modes) <= bound**2
        if not sound.all():
            raise _blow_up(int(sound.argmin()), f"the fixed step {step:g} is too long; leave the step out")
        return modes

    def _diagnose(self, vorticity: Floats) -> Diagnostics:
        fields = vorticity.reshape(-1, *vorticity.shape[2:])
        chunk = max(1, _CHUNK // self.flow.grid**2)
        parts = [diagnose(self.flow, fields[at : at + chunk]) for at in range(0, len(fields), chunk)]
        return Diagnostics(*np.concatenate(parts, axis=1).reshape(-1, *vorticity.shape[:2]))

    def _checked(self, state: State) -> State:
        """The state with its own copy of the steps. The kernels check no bounds, so this must."""
        if not isinstance(state, State):
            raise InputError(f"expected a State, not {type(state).__name__}; make one with `start`")
        modes, steps = np.asarray(state.modes, dtype=np.complex128), np.array(state.steps, dtype=np.float64)
        top = self.flow.cutoff
        if steps.ndim != 1 or not steps.size or modes.shape != (len(steps), top + 1, 2 * top + 1):
            raise InputError(
                f"the state has modes {modes.shape} and steps {steps.shape}; a grid of {self.flow.grid} "
                f"needs (member, {top + 1}, {2 * top + 1}) and (member,)"
            )
        if not (np.isfinite(modes).all() and np.isfinite(steps).all() and steps.min() > 0):
            raise InputError("the state holds NaN, infinity or a step of zero or less; make one with `start`")
        return State(modes, steps)


def _mean_square(modes: Modes) -> Floats:
    rows = (modes.real**2 + modes.imag**2).sum(axis=-1)
    return 2 * rows.sum(axis=-1) - rows[:, 0]


def _warn_of_loss(given: Floats, kept: Floats, flow: Kolmogorov) -> None:
    lost = math.sqrt(max(0, ((given - kept) / np.maximum(given, np.finfo(float).tiny)).max()))
    if lost > 1e-3:
        message = (
            f"{lost:.1%} of an initial field is dropped: its mean, and wavenumbers above {flow.cutoff}; "
            "remove the mean, or use a finer grid"
        )
        warnings.warn(message, ResolutionWarning, stacklevel=3)


def _blow_up(member: int, cause: str) -> BlowUpError:
    error = BlowUpError(f"member {member} of the batch blew up: {cause}")
    error.member, error.cause = member, cause
    return error
