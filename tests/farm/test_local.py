from functools import partial

import pytest
from farm import scenario

from hpcflow.farm.workers import on_master


@pytest.mark.parametrize("workers", [1, 3])
def test_each_mishap_costs_its_own_task_alone(tmp_path, workers):
    scenario.check(on_master(partial(scenario.run, tmp_path), workers))
