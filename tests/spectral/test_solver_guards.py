"""Bad input is refused, and trouble is never silent."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from hpcflow.core.errors import InputError
from hpcflow.spectral import Kolmogorov, random_fields
from hpcflow.spectral.solver import BlowUpError, ResolutionWarning, Solver, State

FLOW = Kolmogorov(14.4)
FIELDS = random_fields(FLOW, 0, range(3))

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": 33}, "odd"),
        ({"grid": 8}, "at least 12"),
        ({"grid": 32.5}, "whole"),
        ({"n": 11}, "at least 34"),
        ({"n": 4, "grid": 12}, "at least 14"),
        ({"n": 0}, "wavenumber"),
        ({"n": 1.5}, "wavenumber"),
        *[({"Re": Re}, "Re is") for Re in (0, -1, np.nan, np.inf, "14", True)],
    ],
)
def test_bad_flows(settings, message):
    with pytest.raises(InputError, match=message):
        Kolmogorov(**{"Re": 14.4} | settings)


def test_whole_floats_and_numpy_numbers_pass():
    assert Kolmogorov(np.float32(8), 2.0, np.int64(32)) == Kolmogorov(8)


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (np.zeros((32, 30)), "shape"),
        (np.zeros((16, 16)), "32 x 32"),
        (np.zeros(32), "shape"),
        (np.zeros((0, 32, 32)), "shape"),
        (np.zeros((2, 2, 32, 32)), "shape"),
        ([[1.0], [1.0, 2.0]], "one shape"),
        (FIELDS * 1j, "real"),
        (np.where(FIELDS > 2, np.nan, FIELDS), "NaN"),
        (FIELDS * 1e200, "overflow"),
    ],
)
def test_bad_fields(field, message):
    with pytest.raises(InputError, match=message):
        Solver(FLOW).start(field)


def test_bad_states_and_times():
    solver = Solver(FLOW)
    state = solver.start(FIELDS)
    coarse = Solver(Kolmogorov(14.4, grid=16)).start(FIELDS[:, ::2, ::2])
    short, spoilt = State(state.modes, state.steps[:1]), State(state.modes * np.nan, state.steps)
    for bad in (coarse, short, spoilt, State(state.modes, 0 * state.steps), FIELDS):
        with pytest.raises(InputError, match=r"[Ss]tate"):
            solver.run(bad, 1, 1)
    for snapshots, interval in [(0, 1), (1.5, 1), (1, 0), (1, -5), (1, np.nan)]:
        with pytest.raises(InputError):
            solver.run(state, snapshots, interval)
    with pytest.raises(InputError, match="the time is 0"):
        solver.evolve(FIELDS, 0)
    for settings in ({"tolerance": 0}, {"tolerance": 1}, {"step": -1}):
        with pytest.raises(InputError):
            Solver(FLOW, **settings)


@pytest.mark.parametrize("time", [4, 100])
def test_a_fixed_step_that_is_too_long_says_so(time):
    with pytest.raises(BlowUpError, match="too long"):
        Solver(FLOW, step=0.5).evolve(5 * FIELDS, time)


@pytest.mark.parametrize("size", [3e6, 1e12, 1e90])
def test_a_runaway_member_is_named(size):
    with pytest.raises(BlowUpError, match="member 1") as caught:
        Solver(FLOW).evolve(FIELDS * np.array([1, size, 1])[:, None, None], 1)
    assert pickle.loads(pickle.dumps(caught.value)).member == 1


def test_the_control_recovers_from_a_step_that_overflows():
    solver = Solver(FLOW)
    state = solver.start(5 * FIELDS)
    rash, careful = (solver.advance(s, 8).modes for s in (State(state.modes, np.full(3, 1e3)), state))
    assert np.linalg.norm(rash - careful) < 1e-4 * np.linalg.norm(careful)


def test_a_tiny_interval_is_no_blow_up():
    assert np.allclose(Solver(FLOW).evolve(FIELDS, 1e-13), FIELDS, rtol=0, atol=1e-11)


def test_under_resolution_warns_until_the_grid_is_fine_enough():
    def simulate(grid):
        flow = Kolmogorov(40, 4, grid)
        solver = Solver(flow)
        solver.run(solver.start(random_fields(flow, 0, [0])), 10, 5)

    with pytest.warns(ResolutionWarning, match="try a grid of 48"):
        simulate(24)
    simulate(64)


@pytest.mark.parametrize("extra", [0.1, 0.1 * np.cos(11 * FLOW.coordinates)])
def test_dropping_part_of_an_initial_field_warns(extra):
    solver = Solver(FLOW)
    with pytest.warns(ResolutionWarning, match="dropped"):
        state = solver.start(FIELDS + extra)
    assert np.allclose(solver.fields(state), FIELDS, rtol=0, atol=1e-13)


def test_diagnostics_and_symmetries_load_no_solver():
    code = "import sys, hpcflow.spectral; assert not {'numba', 'pyfftw'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
