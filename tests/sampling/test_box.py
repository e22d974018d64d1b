import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcflow.core.errors import InputError
from hpcflow.sampling.box import Box, Interval
from hpcflow.sampling.design import first_design

BOX = Box(
    {
        "Ra": Interval(min=1300, max=1600, points=16),
        "delta": Interval(min=1e-16, max=1e-2, scale="log", points=8),
    }
)


@st.composite
def intervals(draw):
    scale = draw(st.sampled_from(["linear", "log"]))
    size = 10 ** draw(st.floats(-30, 30))
    low = size * draw(st.floats(1e-3, 1e3) if scale == "log" else st.floats(-1e3, 1e3))
    return Interval(min=low, max=low + size, scale=scale)


@settings(derandomize=True, deadline=None, database=None)
@given(intervals(), st.floats(-1, 1))
def test_points_stay_inside_and_normalise_back(interval, x):
    box = Box({"a": interval})
    low, point, high, beyond = box.points(np.array([[-1], [x], [1], [1.5]]))
    assert interval.min == low["a"] <= point["a"] <= high["a"] == beyond["a"] == interval.max
    np.testing.assert_allclose(box.normalise([low, point, high])[:, 0], [-1, x, 1], atol=1e-7)


def test_log_axes_are_normalised_in_their_exponent_and_other_keys_ignored():
    np.testing.assert_allclose(BOX.normalise([{"delta": 1e-9, "Pr": 7, "Ra": 1375}]), [[-0.5, 0]], atol=1e-15)
    assert BOX.normalise([]).shape == (0, 2)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"min": 2, "max": 1}, "must be below max"),
        ({"min": 1, "max": 1}, "must be below max"),
        ({"min": 0, "max": 1, "scale": "log"}, "above 0"),
        ({"min": 0, "max": math.inf}, "finite"),
        ({"min": -1e308, "max": 1e308}, "too wide"),
        ({"min": 0, "max": 1, "points": 1}, "points"),
        ({"min": 0, "max": 1, "step": 1}, "step"),
    ],
)
def test_bad_intervals_are_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        Interval(**fields)


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"Ra": 1400}, "no value for delta"),
        ({"Ra": math.nan, "delta": 1e-3}, "Ra must be a finite"),
        ({"Ra": 1400, "delta": 0}, "delta is on a log scale"),
    ],
)
def test_points_with_no_place_on_the_axes_are_refused(point, message):
    with pytest.raises(InputError, match=message):
        BOX.normalise([point])


def test_a_grid_holds_round_numbers():
    deltas = [1e-16, 1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2]
    assert first_design(BOX, 128, 0) == [
        {"Ra": ra, "delta": d} for ra in range(1300, 1601, 20) for d in deltas
    ]
    crossing = first_design(Box({"a": Interval(min=-0.1, max=0.2, points=4)}), 4, 0)
    assert [repr(point["a"]) for point in crossing] == ["-0.1", "0.0", "0.1", "0.2"]


@pytest.mark.filterwarnings("error")
def test_any_other_size_is_an_even_seeded_design():
    design = first_design(BOX, 50, 3)
    assert design == first_design(BOX, 50, 3) != first_design(BOX, 50, 4)
    counts, *_ = np.histogram2d(*BOX.normalise(design).T, bins=4, range=[(-1, 1)] * 2)
    assert counts.sum() == 50 and set(counts.ravel()) == {3, 4}
