import math

import pytest

from hpcflow import Outcome
from hpcflow.core.files import write_atomically


@pytest.mark.parametrize(("margin", "label"), [(1e-300, True), (0.0, False), (-2, False)])
def test_the_label_follows_the_margin(margin, label):
    assert Outcome(margin=margin).label is label


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "needs a label or a margin"),
        ({"margin": math.nan}, "margin is nan"),
        ({"label": True, "quantities": {"drag": math.inf}}, "drag is inf"),
        ({"label": True, "margin": -1}, "contradicts"),
        ({"label": "no"}, "not true or false"),
        ({"label": False, "status": "failed"}, "has no label"),
    ],
)
def test_an_outcome_that_could_mislead_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        Outcome(**fields)


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    write_atomically(tmp_path / "kept", "old")
    with pytest.raises(TypeError):
        write_atomically(tmp_path / "kept", 1)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kept": "old"}
