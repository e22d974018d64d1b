"""The peer's half of `kolmogorov.py`, which runs this in exponax's own environment: CASE.npz in, JSON out.

exponax gets its best order, its longest step that meets the case's error, and its fastest batch size. It
stays in Fourier space between snapshots, under one `jit`.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import exponax
import jax
import numpy as np

jax.config.update("jax_enable_x64", True)

type Case = dict[str, Any]


def rollout(case: Case, order: int, steps: int, snapshots: int, batch: int) -> Callable[[Any], Any]:
    """A compiled map from (member, y, x) to (member, time, y, x), with `steps` steps a snapshot."""
    grid = case["starts"].shape[-1]
    stepper = exponax.stepper.KolmogorovFlowVorticity(
        2,
        2 * np.pi,
        grid,
        case["interval"] / steps,
        diffusivity=1 / case["Re"],
        convection_scale=-1,
        drag=0,
        injection_mode=case["n"],
        order=order,
        dealiasing_fraction=(case["cutoff"] + 1.2) / (grid // 2),
    )

    def snapshot(modes: Any, _: None) -> Any:
        modes = jax.lax.scan(lambda m, _: (stepper.step_fourier(m), None), modes, length=steps)[0]
        return modes, exponax.ifft(modes, num_spatial_dims=2, num_points=grid)[0].T

    def member(field: Any) -> Any:  # exponax holds fields as (channel, x, y)
        return jax.lax.scan(snapshot, exponax.fft(field.T[None]), length=snapshots)[1]

    return jax.jit(partial(jax.lax.map, member, batch_size=batch if batch > 1 else None))


def error(case: Case, order: int, steps: int) -> float:
    """The median relative error over one interval; infinite if any start blows up."""
    starts, truth = (case[name].reshape(-1, *case[name].shape[2:]) for name in ("starts", "truth"))
    ends = np.asarray(rollout(case, order, steps, 1, 1)(starts))[:, 0]
    with np.errstate(over="ignore", invalid="ignore"):
        errors = np.linalg.norm(ends - truth, axis=(1, 2)) / np.linalg.norm(truth, axis=(1, 2))
    return float(np.median(errors)) if np.isfinite(errors).all() else math.inf


def fewest_steps(case: Case, order: int, most: int) -> tuple[int, float] | None:
    """The fewest steps a snapshot that meet the error, to 3%, and their error. None if `most` do not."""
    if (found := error(case, order, most)) > case["error"]:
        return None
    fails = 0
    while most - fails > max(1, 0.03 * most):
        trial = (fails + most) // 2
        if (value := error(case, order, trial)) <= case["error"]:
            most, found = trial, value
        else:
            fails = trial
    return most, found


def best_scheme(case: Case) -> tuple[int, int, float]:
    """The order, steps and error that meet the case's error with the fewest right-hand sides."""
    for most in (2 * case["steps"], 8 * case["steps"]):
        if found := fewest_steps(case, 4, most):
            break
    else:
        sys.exit("exponax does not converge to hpcflow's solution")
    best = (4, *found)
    for order in (3, 2):  # a step of order p takes p right-hand sides
        if found := fewest_steps(case, order, best[0] * best[1] // order):
            best = (order, *found)
    return best


def timed(case: Case, order: int, steps: int, batch: int) -> dict[str, float]:
    """The best time of the case's run, and the time to compile it."""
    fields, begin = case["starts"][:, 0], time.perf_counter()
    run = rollout(case, order, steps, case["starts"].shape[1], batch).lower(fields).compile()
    compiling, times = time.perf_counter() - begin, []
    for _ in range(case["repeats"]):
        begin = time.perf_counter()
        run(fields).block_until_ready()
        times.append(time.perf_counter() - begin)
    return {"seconds": min(times), "compiling": compiling, "batch": batch}


def main() -> None:
    with np.load(sys.argv[1]) as file:
        case = {name: value if value.ndim else value.item() for name, value in file.items()}
    order, steps, found = best_scheme(case)
    members = len(case["starts"])
    trials = [timed(case, order, steps, batch) for batch in (1, 4, 8, 16, 32) if batch <= members]
    fastest = min(trials, key=lambda trial: trial["seconds"])
    print(json.dumps({"order": order, "steps": steps, "error": found, **fastest}))


if __name__ == "__main__":
    main()
