"""The Kolmogorov solver beside exponax: float64, equal error, the same core, one run. About three minutes.

    python -m venv .env-exponax && .env-exponax/bin/pip install -r bench/requirements-exponax.txt
    .env/bin/python bench/kolmogorov.py [CASE ...]

hpcflow runs with its defaults, and its time includes step control, snapshots and diagnostics. The error is
the median over all intervals of the run, each against a much finer solution from the same start.
Exits 1 if a ratio misses its target.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pyfftw
from scipy.signal import resample

from hpcflow.kernels.fft import merge, split
from hpcflow.kernels.spectral_advection import Advection, square_rows
from hpcflow.spectral import Kolmogorov, random_fields
from hpcflow.spectral.layout import Layout
from hpcflow.spectral.solver import Solver, State

HERE = Path(__file__).parent
FIRST_STEP = """
import numpy as np
from hpcflow.spectral.solver import Kolmogorov, Solver
Solver(Kolmogorov(14.4)).evolve(np.zeros((32, 32)), 1)
"""


class Case(NamedTuple):
    flow: Kolmogorov
    members: int
    snapshots: int
    interval: float
    spin_up: float
    repeats: int
    target: float


CASES = {
    "ensemble-32": Case(Kolmogorov(14.4), 32, 4, 5, spin_up=1000, repeats=5, target=5),
    "single-32": Case(Kolmogorov(14.4), 1, 100, 5, spin_up=1000, repeats=5, target=2),
    "single-128": Case(Kolmogorov(100, 4, 128), 1, 3, 1, spin_up=50, repeats=5, target=2),
    "single-512": Case(Kolmogorov(1000, 4, 512), 1, 1, 0.05, spin_up=30, repeats=3, target=2),
}


def developed_state(case: Case) -> State:
    """Spin up on a grid of at most 128, and let the finest scales fill in on the case's own."""
    flow = case.flow
    coarse = Solver(Kolmogorov(flow.Re, flow.n, min(flow.grid, 128)), tolerance=1e-2)
    start = coarse.start(random_fields(coarse.flow, 0, range(case.members)))
    fields = coarse.fields(coarse.advance(start, case.spin_up))
    fine = Solver(flow, tolerance=1e-2)
    state = fine.start(resample(resample(fields, flow.grid, axis=1), flow.grid, axis=2))
    return Solver(flow).advance(fine.advance(state, 5 * case.interval), case.interval)


def measure_ours(case: Case) -> dict[str, Any]:
    """Our time, error and steps a snapshot, with each interval's start and true end."""
    solver, state = Solver(case.flow), developed_state(case)
    ends = solver.run(state, case.snapshots, case.interval).vorticity
    steps = solver.steps_taken / (case.members * case.snapshots)
    starts = np.concatenate([solver.fields(state)[:, None], ends[:, :-1]], axis=1)
    truth = Solver(case.flow, step=case.interval / steps / 6).evolve(starts, case.interval)
    error = np.median(np.linalg.norm(ends - truth, axis=(2, 3)) / np.linalg.norm(truth, axis=(2, 3)))
    seconds = best_time(lambda: solver.run(state, case.snapshots, case.interval), case.repeats)
    return {"seconds": seconds, "error": error, "steps": steps, "starts": starts, "truth": truth}


def measure_peer(case: Case, ours: dict[str, Any], python: Path) -> dict[str, Any]:
    flow = case.flow
    settings = {"Re": flow.Re, "n": flow.n, "cutoff": flow.cutoff, "steps": math.ceil(ours["steps"])}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.npz"
        np.savez(path, **ours | settings, interval=case.interval, repeats=case.repeats)
        return json.loads(subprocess.check_output([python, HERE / "kolmogorov_exponax.py", path]))


@numba.njit
def transform_repeatedly(plan: Advection, count: int) -> None:
    for _ in range(count):
        for line in plan.plane:
            split(line, plan.factors, plan.roots)
        for y in range(0, len(plan.roots), 8):
            square_rows(plan, y)
        for line in plan.plane:
            merge(line, plan.factors, plan.roots)


def transforms_alone(flow: Kolmogorov) -> tuple[float, float]:
    """Seconds for a right-hand side's two transforms: ours, with their fused square, and FFTW's best."""
    count, plan = max(3, 2**22 // flow.grid**2), Layout(flow).advection()
    ours = best_time(lambda: transform_repeatedly(plan, count), 4) / count
    source, target = (pyfftw.zeros_aligned((flow.grid, flow.grid), complex) for _ in range(2))
    plans = [pyfftw.FFTW(source, out, axes=(0, 1), flags=("FFTW_MEASURE",)) for out in (source, target)]
    source[:] = 0
    pyfftw.forget_wisdom()
    return ours, 2 * min(min(timeit.repeat(p.execute, number=count, repeat=4)) for p in plans) / count


def best_time(run: Any, repeats: int) -> float:
    return min(timeit.repeat(run, number=1, repeat=repeats))


def compare(name: str, case: Case, python: Path) -> bool:
    """Print a case's figures, and say whether it met its target."""
    ours = measure_ours(case)
    peer = measure_peer(case, ours, python)
    own_transforms, fftw = transforms_alone(case.flow)
    intervals, ratio = case.members * case.snapshots, peer["seconds"] / ours["seconds"]
    print(f"{name}: Re {case.flow.Re:g}, n {case.flow.n}: {ratio:.1f} times as fast (target {case.target:g})")
    for label, side, stages in (("hpcflow", ours, 4), ("exponax", peer, peer["order"])):
        each = side["seconds"] / intervals * 1e6
        print(
            f"  {label}: {each / case.interval:,.0f} us a member and time unit, error {side['error']:.2e}, "
            f"order {stages}, mean step {case.interval / side['steps']:.3g}, "
            f"{each / side['steps'] / stages:,.2f} us a right-hand side"
        )
    each = ours["seconds"] / (intervals * ours["steps"] * 4)
    print(f"  exponax: batches of {peer['batch']}, compiled in {peer['compiling']:.1f} s")
    print(
        f"  transforms alone: ours {own_transforms * 1e6:,.2f} us, FFTW's {fftw * 1e6:,.2f} us; the run "
        f"takes {each / own_transforms:.2f} and {each / fftw:.2f} times that",
        flush=True,
    )
    return ratio >= case.target


def print_start_up(python: Path) -> None:
    def seconds(command: list[Any], **variables: str) -> float:
        begin = time.perf_counter()
        subprocess.run(command, check=True, env=os.environ | variables)
        return time.perf_counter() - begin

    with tempfile.TemporaryDirectory() as cache:
        first, later = (seconds([sys.executable, "-c", FIRST_STEP], NUMBA_CACHE_DIR=cache) for _ in range(2))
    importing = seconds([python, "-c", "import exponax"])
    print(f"start-up: hpcflow {first:.1f} s once, then {later:.1f} s; exponax imports in {importing:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}")
    parser.add_argument("--peer", type=Path, default=HERE.parent / ".env-exponax/bin/python")
    parser.add_argument("--cores", type=int, default=1, help="for both; hpcflow uses one a process")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"unknown case {unknown.pop()}; choose from: {', '.join(CASES)}")
    if not arguments.peer.exists():
        parser.error(f"{arguments.peer} is missing; --help says how to install exponax")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])  # children inherit it
    met = [compare(name, CASES[name], arguments.peer) for name in arguments.cases or CASES]
    print_start_up(arguments.peer)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
