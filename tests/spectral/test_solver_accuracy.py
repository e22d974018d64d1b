"""The solver against exact solutions, orders of convergence and a plain NumPy solver."""

import numpy as np
import pytest
from scipy.integrate import simpson, solve_ivp
from scipy.signal import resample

from hpcflow.spectral import Kolmogorov, laminar_field, leading_eigenvalue, random_fields
from hpcflow.spectral.solver import Solver

pytestmark = pytest.mark.filterwarnings("ignore::hpcflow.spectral.solver.ResolutionWarning")


def error(fields, truth):
    return (np.linalg.norm(fields - truth, axis=(-2, -1)) / np.linalg.norm(truth, axis=(-2, -1))).max()


def plain_solution(flow, field, time):
    """u.grad w as it is written, on the flow's own grid, integrated by SciPy."""
    kx = np.arange(flow.grid // 2 + 1)
    ky = np.rint(np.fft.fftfreq(flow.grid) * flow.grid)[:, None]
    square = kx**2 + ky**2
    kept = (3 * kx < flow.grid) & (3 * abs(ky) < flow.grid) & (square > 0)
    forcing = -flow.n * np.cos(flow.n * flow.coordinates)[:, None]

    def slope(_, flat):
        w = flat.view(complex).reshape(square.shape)
        psi = w / np.maximum(square, 1)
        u, v, w_x, w_y = np.fft.irfft2(1j * np.array([ky * psi, -kx * psi, kx * w, ky * w]))
        return (kept * np.fft.rfft2(forcing - u * w_x - v * w_y) - square * w / flow.Re).ravel().view(float)

    start = (kept * np.fft.rfft2(field)).ravel().view(float)
    end = solve_ivp(slope, (0, time), start, "DOP853", t_eval=[time], rtol=1e-11, atol=1e-12).y[:, 0]
    return np.fft.irfft2(end.copy().view(complex).reshape(square.shape))


def noise(flow):
    return np.random.default_rng(flow.grid).standard_normal((flow.grid, flow.grid))


@pytest.mark.parametrize("grid", [*range(12, 52, 2), 62, 72, 80, 96, 106, 128, 200, 256])
def test_every_transform_size_agrees_with_numpy(grid):
    flow = Kolmogorov(Re=300, n=3, grid=grid)
    field, time = 5 * noise(flow), 0.01
    change = Solver(flow, step=time / 8).evolve(field, time) - Solver(flow).fields(Solver(flow).start(field))
    truth = plain_solution(flow, field, time) - plain_solution(flow, field, 1e-15)
    assert error(change, truth) < 1e-6


@pytest.mark.parametrize(
    ("Re", "n", "grid", "size"),
    [(0.5, 1, 16, 1), (5, 2, 22, 10), (14.4, 2, 32, 1), (40, 4, 48, 3), (300, 1, 18, 10), (1e5, 3, 26, 3)],
)
@pytest.mark.parametrize("rough", [False, True])
def test_default_error_over_two_time_units(Re, n, grid, size, rough):
    flow = Kolmogorov(Re, n, grid)
    field = size * (noise(flow) if rough else random_fields(flow, 3, [0])[0])
    assert error(Solver(flow).evolve(field, 2), plain_solution(flow, field, 2)) < 1e-5


def test_a_tighter_tolerance_is_met():
    flow = Kolmogorov(14.4)
    field = 2 * random_fields(flow, 0, [0])[0]
    assert error(Solver(flow, tolerance=1e-8).evolve(field, 2), plain_solution(flow, field, 2)) < 1e-8


@pytest.mark.parametrize("Re", [1e-3, 0.3, 14.4, 1e7])
def test_spin_up_from_rest_is_exact(Re):
    flow = Kolmogorov(Re, n=3)
    truth = -np.expm1(-9 * 1.7 / Re) * laminar_field(flow)
    assert error(Solver(flow).evolve(np.zeros((32, 32)), 1.7), truth) < 1e-13


def test_fourth_order_in_time():
    flow = Kolmogorov(14.4)
    field = 2 * random_fields(flow, 0, [0])[0]
    truth, steps = plain_solution(flow, field, 1), 1 / np.array([20, 40, 80, 160])
    errors = [error(Solver(flow, step=step).evolve(field, 1), truth) for step in steps]
    assert np.polyfit(np.log(steps), np.log(errors), 1)[0] == pytest.approx(4, abs=0.15)


def test_spectral_convergence_in_space():
    def solution(grid):
        flow = Kolmogorov(14.4, grid=grid)
        field = Solver(flow, step=0.01).evolve(random_fields(flow, 0, [0])[0], 2)
        return resample(resample(field, 128, axis=0), 128, axis=1)

    truth = solution(128)
    errors = np.array([error(solution(grid), truth) for grid in (16, 34, 52, 70)])
    # Six more wavenumbers gain the same large factor each time, which no fixed order does.
    assert (errors[:-1] / errors[1:]).min() > 30
    assert errors[-1] < 1e-6


def test_energy_balance():
    flow = Kolmogorov(30, n=3)
    solver = Solver(flow)
    found = solver.run(solver.start(random_fields(flow, 1, range(2))), 401, 0.01).diagnostics
    gain = found.kinetic_energy[:, -1] - found.kinetic_energy[:, 0]
    assert gain == pytest.approx(simpson(found.power_input - found.dissipation, dx=0.01), rel=1e-6)


@pytest.mark.parametrize(("Re", "n", "span"), [(3.9, 2, 40), (4.3, 2, 40), (14.4, 2, 6)])
def test_a_tiny_disturbance_grows_at_the_leading_eigenvalue(Re, n, span):
    flow = Kolmogorov(Re, n)
    solver = Solver(flow)
    size = 1e-6 if Re < 5 else 1e-11
    fields = solver.run(solver.start(laminar_field(flow) + size * random_fields(flow, 0, [0])), 2, span)
    early, late = np.linalg.norm(np.fft.rfft(fields.vorticity[0])[..., 1], axis=-1)
    assert np.log(late / early) / span == pytest.approx(leading_eigenvalue(flow).real, rel=2e-3)


def test_a_steady_state_is_free_of_the_controllers_noise():
    flow = Kolmogorov(7)
    solver = Solver(flow)
    settled = solver.advance(solver.start(random_fields(flow, 0, [0])), 400)
    assert np.ptp(solver.run(settled, 40, 5).vorticity, axis=1).max() < 1e-10
