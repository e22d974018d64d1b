"""`label`: one point."""

from collections.abc import Mapping
from typing import Any

from hpcflow.core.outcome import Outcome, Point
from hpcflow.core.settings import Settings, checked
from hpcflow.farm.workers import aborting, world
from hpcflow.flows.catalogue import FlowLike, find_flow
from hpcflow.flows.settings import SolverSettings
from hpcflow.studies.overrides import changed


def label(
    flow: FlowLike,
    point: Mapping[str, float] | None = None,
    /,
    *,
    method: str | None = None,
    settings: Mapping[str, Any] | None = None,
    **parameters: float,
) -> Outcome:
    """Simulate one point, given as keywords or as a mapping, in this process.

    `method` is "auto" (the default), "steady" or "transient". `settings` holds what `--set` takes, such as
    `{"solver.refinement": 1}`. Under `mpirun` every rank calls this, and every rank gets the outcome.
    """
    return labelled(flow, {**(point or {}), **parameters}, method, settings or {})[1]


def labelled(
    flow: FlowLike, values: Mapping[str, Any], method: str | None, changes: Mapping[str, Any]
) -> tuple[Point, Outcome]:
    """The point with its defaults filled in, and its outcome."""
    found = find_flow(flow)
    point = found.point(values)
    solver = found.resolved(checked(LabelSettings, changed({}, changes, method)).solver)
    comm = world()
    if comm is None:
        return point, found.outcome(point, solver)
    with aborting(comm):
        outcome = (
            found.outcome(point, solver, comm=comm) if found.spreads_over_ranks or comm.rank == 0 else None
        )
    return point, comm.bcast(outcome)


class LabelSettings(Settings):
    solver: SolverSettings = SolverSettings()
