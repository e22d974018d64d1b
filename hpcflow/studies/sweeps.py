"""`sweep`: the points that a user lists."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from hpcflow.core.errors import InputError
from hpcflow.core.outcome import Point
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.workers import Workers, on_master
from hpcflow.flows.catalogue import FlowLike, find_flow
from hpcflow.studies import store
from hpcflow.studies.labelling import Labelling, orders_for
from hpcflow.studies.overrides import changed
from hpcflow.studies.points import Columns, PointsLike, read_points
from hpcflow.studies.reports import Results, finish_study
from hpcflow.studies.settings import RunSettings
from hpcflow.studies.study_file import run_settings
from hpcflow.studies.tasks import label_rounds


def sweep(
    flow: FlowLike,
    points: PointsLike,
    out: str | os.PathLike[str],
    *,
    method: str | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
) -> Results:
    """Label each point, and write `samples.csv` and a report to the folder `out`.

    `points` is a CSV file, a list of `{name: value}`, or `{name: values}`. Run again, a sweep resumes,
    and takes up rows that were added at the end. Under `mpirun` every rank calls this.
    """
    return on_master(partial(_sweep, flow, points, Path(out).expanduser(), method, settings or {}), workers)


def _sweep(
    named: FlowLike,
    table: PointsLike,
    folder: Path,
    method: str | None,
    changes: Mapping[str, Any],
    workers: Workers,
) -> Results:
    flow = find_flow(named)
    if "flow" in changes:
        raise InputError("a sweep's flow is its first argument, and no setting")
    settings = run_settings(RunSettings, flow, changed({}, changes, method))
    required = [each.name for each in flow.parameters if each.default is None]
    optional = {each.name: each.meaning for each in flow.parameters if each.default is not None}
    optional |= dict.fromkeys(flow.other_arguments, "")  # Read, so that the flow can refuse them.
    points = read_points(table, Columns(required, optional, flow.takes_any_parameter), flow.point)
    orders = orders_for(flow, settings, folder)
    with store.claimed(folder, workers.count) as ledger:
        store.refuse_other_study(ledger, "sweep", settings)
        added = _added_points(ledger, points)
        store.store_study(folder, "sweep", flow.summary, settings)
        with Labelling.running(workers, ledger, orders) as run:
            if added:
                run.plan(added)
            tasks = [task for batch in label_rounds(ledger) for task in batch]
            run.start(tasks, "simulations")
            run.finish(tasks)
            if flow.has_fields:
                run.finish_pictures(run.start_pictures())
        return finish_study(ledger)


def _added_points(ledger: Ledger, points: list[Point]) -> list[Point]:
    stored = [task.inputs for batch in label_rounds(ledger) for task in batch]
    for number, (old, new) in enumerate(zip(stored, points, strict=False), start=1):
        if differing := [name for name in old | new if old.get(name) != new.get(name)]:
            name = differing[0]
            raise InputError(
                f"{ledger.path.parent} holds a sweep whose point {number} has {name} = {old.get(name)}, not "
                f"{new.get(name)}; add new points at the end, or choose another --out"
            )
    return points[len(stored) :]
