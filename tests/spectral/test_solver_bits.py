"""A member's bits depend on its own start alone."""

import subprocess
import sys

import numpy as np
import pytest

from hpcflow.spectral import Kolmogorov, random_fields
from hpcflow.spectral.solver import Solver, State

RESUME = """
import sys
import numpy as np
from hpcflow.spectral import Kolmogorov
from hpcflow.spectral.solver import Solver, State
segment = Solver(Kolmogorov(14.4)).run(State(**np.load(sys.argv[1])), 60, 5)
np.savez(sys.argv[2], vorticity=segment.vorticity, diagnostics=segment.diagnostics)
"""


def simulate(flow, members, snapshots):
    solver = Solver(flow)
    return solver.run(solver.start(random_fields(flow, 7, members)), snapshots, 5, warn=False)


@pytest.mark.parametrize("flow", [Kolmogorov(14.4), Kolmogorov(30, 4, 22), Kolmogorov(25, 3, 50)])
def test_the_batch_does_not_matter(flow):
    together = simulate(flow, range(5), 11)
    for members in ([3], [4, 0], [1, 1, 2]):
        apart = simulate(flow, members, 11)
        assert np.array_equal(apart.vorticity, together.vorticity[members])
        assert np.array_equal(apart.diagnostics, np.array(together.diagnostics)[:, members])


def test_cuts_do_not_matter():
    flow = Kolmogorov(14.4)
    whole, state, done = simulate(flow, range(2), 100), simulate(flow, range(2), 1).state, 1
    for count in (1, 7, 30, 2, 59):
        segment = Solver(flow).run(state, count, 5)
        assert np.array_equal(segment.vorticity, whole.vorticity[:, done : done + count])
        state, done = segment.state, done + count


def test_a_new_process_resumes_with_the_same_bits(tmp_path):
    flow, paths = Kolmogorov(14.4), [tmp_path / "state.npz", tmp_path / "rest.npz"]
    np.savez(paths[0], **simulate(flow, range(2), 9).state._asdict())
    whole = simulate(flow, range(2), 69)
    subprocess.run([sys.executable, "-c", RESUME, *paths], check=True, timeout=200)
    with np.load(paths[1]) as rest:
        assert np.array_equal(rest["vorticity"], whole.vorticity[:, 9:])
        assert np.array_equal(rest["diagnostics"], np.array(whole.diagnostics)[..., 9:])


def test_advance_and_run_agree_and_leave_their_state_alone():
    flow = Kolmogorov(14.4)
    solver = Solver(flow)
    state = solver.start(random_fields(flow, 0, range(2)))
    copy = State(*map(np.copy, state))
    later = solver.fields(solver.advance(state, 5))
    assert np.array_equal(later, solver.run(state, 1, 5).vorticity[:, 0])
    assert all(map(np.array_equal, state, copy))


def test_seeds_and_members_give_distinct_fields_that_no_grid_changes():
    fields = np.concatenate([random_fields(Kolmogorov(5), seed, range(3)) for seed in range(3)])
    assert len(np.unique(fields[:, 0, 0])) == 9
    assert np.allclose(random_fields(Kolmogorov(5, grid=64), 0, [2])[0, ::2, ::2], fields[2], atol=1e-13)
