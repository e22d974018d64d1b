"""Diagnostics against closed forms, and laminar stability against published values."""

import numpy as np
import pytest
from scipy.optimize import brentq

from hpcflow.spectral import (
    Kolmogorov,
    diagnose,
    energy_spectrum,
    laminar_eigenvalues,
    laminar_field,
    leading_eigenvalue,
    random_fields,
    velocity,
)

FLOW = Kolmogorov(Re=20, n=3)
X = FLOW.coordinates
Y = X[:, None]


def test_the_laminar_state():
    speed = 20 / 9
    assert diagnose(FLOW, laminar_field(FLOW)) == pytest.approx((speed**2 / 4, speed / 2, speed / 2, 0))


def test_one_wave():
    field = 25 * np.sin(3 * X + 4 * Y)  # of the stream function sin(3 x + 4 y)
    assert np.allclose(velocity(field), np.multiply.outer([4, -3], np.cos(3 * X + 4 * Y)))
    spectrum = energy_spectrum(field)
    assert spectrum[5] == pytest.approx(25 / 4) == spectrum.sum()


def test_definitions_on_the_grid():
    fields = random_fields(FLOW, 0, range(6)).reshape(2, 3, 32, 32)
    (u, v), found = velocity(fields), diagnose(FLOW, fields)
    assert np.allclose(found.kinetic_energy, (u**2 + v**2).mean(axis=(2, 3)) / 2)
    assert np.allclose(found.dissipation, (fields**2).mean(axis=(2, 3)) / 20)
    assert np.allclose(found.power_input, (u * np.sin(3 * Y)).mean(axis=(2, 3)))
    assert np.allclose(energy_spectrum(fields).sum(axis=-1), found.kinetic_energy)


def test_the_tail():
    assert diagnose(FLOW, 4 * np.cos(8 * X + Y) + 3 * np.cos(X - 9 * Y)).tail == pytest.approx(3 / 5)
    assert diagnose(FLOW, np.zeros((32, 32))).tail == 0


@pytest.mark.parametrize(("n", "onset"), [(2, 4.04861), (4, 9.96692)])
def test_onsets(n, onset):
    found = brentq(lambda Re: leading_eigenvalue(Kolmogorov(Re, n)).real, 1, 30)
    assert found == pytest.approx(onset, rel=1e-5)


def test_farazmands_unstable_directions():
    values = laminar_eigenvalues(Kolmogorov(40, n=4))
    assert values[0] == pytest.approx(2.3534, abs=1e-4)
    assert (values.real > 0).sum() == 38


def test_the_longest_forcing_is_always_stable():
    assert all(leading_eigenvalue(Kolmogorov(Re, n=1)).real < 0 for Re in (1, 100, 1e4))
