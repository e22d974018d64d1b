"""Long checks of the Kolmogorov solver. About two minutes on one core; exits 1 on a miss.

    .env/bin/python validation/kolmogorov.py [onsets] [orbit] [chaos] [steps]

The onset at n = 4 is Chandler and Kerswell's (2013). The other values come from two separate solvers.
"""

import sys
import time
import warnings
from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from hpcflow.spectral import (
    Kolmogorov,
    laminar_field,
    leading_eigenvalue,
    phase,
    random_fields,
    translate,
)
from hpcflow.spectral.solver import TOLERANCE, ResolutionWarning, Solver

# (Re, n, grid, the root-mean-square vorticities to start from)
STEP_CASES = [
    (0.01, 2, 32, (1, 30)),
    (1, 1, 16, (1, 30)),
    (5, 2, 32, (1, 30)),
    (14.4, 2, 32, (1, 3, 10, 30)),
    (40, 4, 48, (1, 10)),
    (40, 2, 26, (1, 10, 30)),
    (100, 4, 64, (1, 10)),
    (100, 2, 50, (1, 10)),
    (300, 1, 32, (1, 10, 30)),
    (1000, 4, 100, (1, 3)),
    (1000, 2, 32, (1, 10, 30)),
    (2000, 4, 256, (1,)),
    (1e4, 8, 128, (1,)),
    (1e6, 3, 22, (1, 10, 30)),
]


def agrees(name: str, value: float, expected: float, within: float) -> bool:
    off = abs(value / expected - 1)
    verdict = "ok" if off <= within else "MISS"
    print(f"{verdict:4} {name}: {value:.6g}, expected {expected:g}, off by {off:.4%} (limit {within:.1%})")
    return off <= within


def simulated_growth(flow: Kolmogorov) -> float:
    """The growth rate of a small disturbance to the laminar state, once its leading mode is left alone."""
    solver = Solver(flow)
    state = solver.advance(solver.start(laminar_field(flow) + 1e-7 * random_fields(flow, 0, [0])), 150)
    waves = np.fft.rfft(solver.run(state, 2, 20).vorticity[0])[..., 1:]
    early, late = np.linalg.norm(waves, axis=(1, 2))
    return np.log(late / early) / 20


def onsets() -> Iterator[bool]:
    for n, expected in ((2, 4.04861), (4, 9.96692)):
        found = brentq(lambda Re, n=n: leading_eigenvalue(Kolmogorov(Re, n)).real, 1, 30)
        yield agrees(f"onset at n = {n}, from eigenvalues", found, expected, 1e-3)
        found = brentq(lambda Re, n=n: simulated_growth(Kolmogorov(Re, n)), 0.9 * found, 1.05 * found)
        yield agrees(f"onset at n = {n}, from time stepping", found, expected, 1e-3)
    leading = leading_eigenvalue(Kolmogorov(40, 4)).real
    yield agrees("leading eigenvalue at Re 40, n = 4", leading, 2.3534, 1e-3)


def mismatch(start: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The relative distance between fields, whatever their shift along x."""
    difference = translate(later, phase(start) - phase(later)) - start
    return np.linalg.norm(difference, axis=(-2, -1)) / np.linalg.norm(start)


def first_return(solver: Solver, start: np.ndarray) -> float | None:
    """When the field first recurs up to a shift, or None if it does not within 40 time units."""
    spacing = 0.05
    gaps = mismatch(start, solver.run(solver.start(start), 800, spacing).vorticity[0])
    dips = np.flatnonzero((gaps[1:-1] < gaps[:-2]) & (gaps[1:-1] < gaps[2:]) & (gaps[1:-1] < 0.02))
    for near in (dips + 2) * spacing:
        bracket = near - spacing, near, near + spacing
        best = minimize_scalar(lambda t: mismatch(start, solver.evolve(start, t)) ** 2, bracket)
        if best.fun < 1e-4**2:
            return best.x
    return None


def orbit() -> Iterator[bool]:
    solver = Solver(Kolmogorov(13.5))
    starts = solver.evolve(random_fields(solver.flow, 0, range(8)), 5000)
    closed = [(start, period) for start in starts if (period := first_return(solver, start))]
    print(f"     {len(closed)} of {len(starts)} starts reached a periodic orbit at Re 13.5")
    yield bool(closed)
    rows = []
    for start, period in closed:
        segment = solver.run(solver.start(start), 200, period / 200)
        shift = np.angle(np.exp(1j * (phase(segment.vorticity[0, -1]) - phase(start))))
        rows.append((period, abs(shift), segment.diagnostics.dissipation.mean()))
    names, expected = ("period", "shift", "mean dissipation"), (18.527, 0.398, 0.20219)
    for name, values, value in zip(names, np.transpose(rows), expected, strict=False):
        yield agrees(f"orbit's {name}, the worst", values[abs(values - value).argmax()], value, 5e-3)


def chaos() -> Iterator[bool]:
    """The paper's data set: 32 members of 3,125 snapshots."""
    solver, members, begin = Solver(Kolmogorov(14.4)), 32, time.process_time()
    state = solver.advance(solver.start(random_fields(solver.flow, 0, range(members))), 1000)
    means = []
    for _ in range(25):
        _, diagnostics, state = solver.run(state, 125, 5)
        means.append(np.mean(diagnostics, axis=-1))
    seconds = time.process_time() - begin
    print(f"     {seconds:.0f} s of CPU, {seconds / members / 16625 * 1e6:.0f} us a member and time unit")
    names, expected = ("kinetic energy", "dissipation", "power input"), (0.851, 0.2365, 0.2365)
    for name, values, value in zip(names, np.mean(means, axis=0), expected, strict=False):
        spread = values.std(ddof=1) / np.sqrt(members)
        yield agrees(f"mean {name} at Re 14.4 (standard error {spread:.1g})", values.mean(), value, 1e-2)


def hard_starts(flow: Kolmogorov, sizes: tuple[float, ...]) -> Iterator[np.ndarray]:
    """Smooth fields and white noise of each size; on small grids, developed and nearly laminar flow too."""
    solver, smooth = Solver(flow, tolerance=1e-2), random_fields(flow, 5, [0])[0]
    noise = solver.fields(solver.start(np.random.default_rng(5).standard_normal(smooth.shape)))[0]
    yield from (size * field for size in sizes for field in (smooth, noise / noise.std()))
    if flow.grid <= 64:
        yield solver.evolve(smooth, 40)
    if flow.Re / flow.n <= 25:
        yield laminar_field(flow) + 1e-5 * smooth


def error_of_default(flow: Kolmogorov, start: np.ndarray) -> float:
    """Against a solution with about a third of the step, and so an eightieth of the error."""
    solver = Solver(flow)
    end = solver.evolve(start, 2)
    # A rough start at low Re needs short steps only at first, which a tight tolerance gives it.
    fine = Solver(flow, tolerance=1e-9) if flow.Re < 10 else Solver(flow, step=2 / solver.steps_taken / 3)
    truth = fine.evolve(start, 2)
    return np.linalg.norm(end - truth) / np.linalg.norm(truth)


def within_tolerance(name: str, errors: list[float]) -> bool:
    worst = np.max(errors)
    print(
        f"{'ok' if worst < TOLERANCE else 'MISS':4} {name}: the worst of {len(errors)} errors is {worst:.1e}"
    )
    return worst < TOLERANCE


def random_case(generator: np.random.Generator) -> tuple[Kolmogorov, np.ndarray]:
    grid = 2 * generator.integers(6, 25)
    flow = Kolmogorov(10 ** generator.uniform(-2, 5), generator.integers(1, (grid - 1) // 3 + 1), grid)
    smooth = random_fields(flow, generator.integers(2**31), [0])[0]
    field = smooth if generator.random() < 0.5 else generator.standard_normal(smooth.shape)
    return flow, 10 ** generator.uniform(-1.5, 1.3) * field


def steps() -> Iterator[bool]:
    """The error in time on the given grid, whether or not that grid resolves the flow."""
    warnings.simplefilter("ignore", ResolutionWarning)
    for Re, n, grid, sizes in STEP_CASES:
        flow = Kolmogorov(Re, n, grid)
        errors = [error_of_default(flow, start) for start in hard_starts(flow, sizes)]
        yield within_tolerance(f"Re {Re:g}, n = {n}, grid {grid}", errors)
    generator = np.random.default_rng(0)
    yield within_tolerance("random flows", [error_of_default(*random_case(generator)) for _ in range(400)])


def main() -> None:
    checks = {check.__name__: check for check in (onsets, orbit, chaos, steps)}
    if set(sys.argv[1:]) - set(checks):
        sys.exit(__doc__)
    results = [passed for name in sys.argv[1:] or checks for passed in checks[name]()]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
