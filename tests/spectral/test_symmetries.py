"""The symmetries against their formulas, and against the solver."""

from functools import partial

import numpy as np
import pytest

from hpcflow.core.errors import InputError
from hpcflow.spectral import Kolmogorov, phase, random_fields, rotate, shift_reflect, translate
from hpcflow.spectral.solver import Solver

X = Kolmogorov(1).coordinates
Y = X[:, None]
close = partial(np.allclose, rtol=0, atol=1e-12)


def wave(x, y):
    return np.cos(x + 0.3) + np.sin(2 * x - 3 * y + 1) + np.cos(y - 0.2)


def test_formulas():
    assert close(translate(wave(X, Y), 0.77), wave(X + 0.77, Y))
    assert close(rotate(wave(X, Y)), wave(-X, -Y))
    assert phase(wave(X + 0.5, Y)) == pytest.approx(0.8)
    for n in (1, 2, 3, 5):
        assert close(shift_reflect(wave(X, Y), n), -wave(-X, Y + np.pi / n))


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_each_is_undone_even_on_noise(n):
    generator = np.random.default_rng(n)
    fields, distances = generator.standard_normal((2, 3, 20, 20)), generator.uniform(-9, 9, (2, 3))
    assert close(translate(translate(fields, distances), -distances), fields)
    assert close(phase(translate(fields, -phase(fields))), 0)
    assert close(shift_reflect(shift_reflect(fields, n), n, times=-1), fields)
    assert close(shift_reflect(shift_reflect(fields, n), n), shift_reflect(fields, n, times=2))
    assert close(shift_reflect(fields, n, times=2 * n), fields)
    assert close(rotate(rotate(fields)), fields)


@pytest.mark.filterwarnings("ignore::hpcflow.spectral.solver.ResolutionWarning")
@pytest.mark.parametrize("flow", [Kolmogorov(14.4), Kolmogorov(40, 3, 22), Kolmogorov(90, 4, 48)])
@pytest.mark.parametrize("step", [0.02, None])
def test_each_commutes_with_the_solver(flow, step):
    solver = Solver(flow, step=step)
    rough = np.random.default_rng(0).standard_normal((flow.grid, flow.grid))  # reaches the cutoff
    fields = solver.fields(solver.start(2 * random_fields(flow, 0, range(2)) + rough))
    later = solver.evolve(fields, step or 0.5)
    for symmetry in (partial(translate, distance=1.234), partial(shift_reflect, n=flow.n), rotate):
        assert close(solver.evolve(symmetry(fields), step or 0.5), symmetry(later))


def test_bad_arguments():
    fields = np.zeros((3, 16, 16))
    for call in (
        lambda: translate(fields, [1, 2]),
        lambda: translate(fields, np.nan),
        lambda: shift_reflect(fields, 0),
        lambda: shift_reflect(fields, 2, times=0.5),
        lambda: rotate(np.zeros(16)),
    ):
        with pytest.raises(InputError):
            call()


@pytest.mark.parametrize("distance", ["far", np.array(1j), None])
def test_a_distance_that_is_no_real_number_is_refused(distance):
    with pytest.raises(InputError, match="real numbers"):
        translate(np.ones((4, 4)), distance)
