"""`label`: one point."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hpcflow.core.errors import InputError
from hpcflow.core.outcome import Outcome, Point
from hpcflow.core.settings import Settings, checked
from hpcflow.farm.workers import aborting, world
from hpcflow.flows.catalogue import FlowLike, find_flow
from hpcflow.flows.flow import Flow
from hpcflow.flows.settings import SolverSettings
from hpcflow.studies.overrides import changed


def label(
    flow: FlowLike,
    point: Mapping[str, float] | None = None,
    /,
    *,
    method: str | None = None,
    settings: Mapping[str, Any] | None = None,
    fields: str | os.PathLike[str] | None = None,
    **parameters: float,
) -> Outcome:
    """Simulate one point, given as keywords or as a mapping, in this process.

    `method` is "auto" (the default), "steady" or "transient". `settings` holds what `--set` takes, such as
    `{"solver.refinement": 1}`. `fields` names a `.vtu` file for ParaView.
    Under `mpirun` every rank calls this, and every rank gets the outcome.
    """
    return labelled(flow, {**(point or {}), **parameters}, method, settings or {}, fields)[1]


def labelled(
    flow: FlowLike,
    values: Mapping[str, Any],
    method: str | None,
    changes: Mapping[str, Any],
    fields: str | os.PathLike[str] | None,
) -> tuple[Point, Outcome]:
    """The point with its defaults filled in, and its outcome."""
    found = find_flow(flow)
    point = found.point(values)
    solver = found.resolved(checked(LabelSettings, changed({}, changes, method)).solver)
    path = None if fields is None else _fields_path(found, Path(fields).expanduser())
    comm = world()
    if comm is None:
        return point, found.outcome(point, solver, path)
    with aborting(comm):
        outcome = (
            found.outcome(point, solver, path, comm) if found.spreads_over_ranks or comm.rank == 0 else None
        )
    return point, comm.bcast(outcome)


def _fields_path(flow: Flow, path: Path) -> Path:
    if not flow.has_fields:
        raise InputError(f"{flow.name} has no fields to write; --fields is for the finite-element flows")
    if path.suffix.lower() != ".vtu" or path.is_dir():
        raise InputError(f"--fields needs the name of a .vtu file, not {path}")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise InputError(f"cannot write {path}: {path.parent} is not a folder that you can write to")
    return path


class LabelSettings(Settings):
    solver: SolverSettings = SolverSettings()
