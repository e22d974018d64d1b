"""`simulate`: snapshots of Kolmogorov flow, in a file that is only ever replaced whole."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.core.errors import HpcflowError, InputError
from hpcflow.core.files import sync_folder
from hpcflow.core.outcome import Point
from hpcflow.core.parameters import Parameter
from hpcflow.core.settings import checked
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.workers import Workers, on_master
from hpcflow.flows.kolmogorov import FLOW
from hpcflow.report.simulation_record import SimulationRecord
from hpcflow.spectral.dataset import Dataset, SimulationSettings
from hpcflow.spectral.problem import TOLERANCE, Kolmogorov
from hpcflow.studies import store
from hpcflow.studies.initial_fields import InitialLike, begins_with, digest, read_initial
from hpcflow.studies.progress import say
from hpcflow.studies.schedule import Schedule
from hpcflow.studies.segments import INITIAL, Stepping
from hpcflow.studies.simulating import Simulating

KIND = "simulation"
DISCARD = 500.0

_ASSEMBLY = "tasks/assembly.h5"
_ELSEWHERE = "choose another --out"


@dataclass(frozen=True, repr=False)
class Simulated:
    """A simulation's file, what it holds in a few sentences, and its page if `report` was asked for one."""

    path: Path
    settings: SimulationSettings
    resolved: bool
    verdict: str
    report: Path | None = None

    @property
    def files(self) -> dict[str, Path]:
        return {"Snapshots": self.path} | ({"Report": self.report} if self.report else {})

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Simulated in {self.path}: {self.verdict}>"


def simulate(
    out: str | os.PathLike[str],
    *,
    Re: float,
    n: float = 2,
    grid: int = 32,
    members: int | None = None,
    snapshots: int = 1000,
    interval: float = 5,
    discard: float | None = None,
    initial: InitialLike | None = None,
    seed: int = 0,
    tolerance: float = TOLERANCE,
    workers: int | None = None,
) -> Simulated:
    """Write `snapshots` snapshots of each of `members` trajectories to the HDF5 file `out`.

    Members start from seeded random fields, and 500 time units are discarded. With `initial`, an array or a
    `.npy` file of the shape (y, x) or (member, y, x), each field is a member's snapshot 0 unless `discard`
    is given. Run again, it resumes, and more snapshots or members extend it. Under `mpirun` every rank calls this.
    """

    def job(workers: Workers) -> Simulated:
        flow = Kolmogorov(Re, n, grid)  # type: ignore[arg-type]
        fields = None if initial is None else read_initial(initial, flow.grid, members)
        own = {"initial": "random", "members": 1, "discard": DISCARD}
        if fields is not None:
            own = {"initial": digest(fields), "members": len(fields), "discard": 0}
        given = {"members": members, "discard": discard}
        table = vars(flow) | own | {key: value for key, value in given.items() if value is not None}
        table |= {"snapshots": snapshots, "interval": interval, "seed": seed, "tolerance": tolerance}
        try:
            return _simulate(Path(out), checked(SimulationSettings, table), fields, workers)
        except OSError as error:
            raise InputError(f"cannot write to {out}: {error.strerror or error}") from None

    return on_master(job, workers)


def physics(values: Mapping[str, Any]) -> Point:
    """Re and n as the command line gives them. The solver takes more than the flow's ranges."""
    wide = tuple(Parameter(each.name, default=each.default) for each in FLOW.parameters)
    return replace(FLOW, parameters=wide).point(values)


def report_simulation(path: Path) -> Simulated:
    from hpcflow.report.simulation import write_simulation_page

    if not path.exists() and (_beside(path, "parts") / store.STUDY).exists():
        raise InputError(f"{path} is unfinished; wait for its job, or run its command again to resume it")
    folder = _beside(path, "report")
    with Dataset.read(path) as dataset:
        record = SimulationRecord(dataset)
        try:
            return replace(_simulated(path, record), report=write_simulation_page(folder, record))
        except OSError as error:
            raise HpcflowError(f"cannot write to the folder {folder}: {error.strerror}") from None


def _simulate(out: Path, asked: SimulationSettings, fields: Floats | None, workers: Workers) -> Simulated:
    out = out.resolve() if out.is_symlink() else out
    parts = _beside(out, "parts")
    survey = partial(_survey, out, asked, fields)
    # Bad input is refused before anything is written. Another job may then finish before the claim is ours.
    if survey(Ledger(parts / store.LEDGER)) or parts.exists():
        with store.claimed(parts, workers.count) as ledger:
            if schedule := survey(ledger):
                _run(out, schedule, fields, ledger, workers)
            store.remove_study(ledger)
    with Dataset.read(out) as dataset:
        return _simulated(out, SimulationRecord(dataset))


def _survey(out: Path, asked: SimulationSettings, fields: Floats | None, ledger: Ledger) -> Schedule | None:
    """What remains to be done, if anything does and it can be done here."""
    parts, earlier = ledger.path.parent, None
    if out.exists():
        with Dataset.read(out, _ELSEWHERE) as dataset:
            earlier = dataset.settings
            _refuse_other(out, earlier, asked, fields)
    # Until a segment is stored there is nothing to lose, so a start that blew up may be mended.
    if (table := store.earlier_settings(parts, KIND)) and any(each.value for each in ledger.results.values()):
        _refuse_other(parts, checked(SimulationSettings, table), asked, fields)
    schedule = Schedule(asked, earlier, ledger)
    if earlier:
        if (earlier.members, earlier.snapshots) == (schedule.settings.members, schedule.settings.snapshots):
            return None
        with Dataset.read(out) as dataset:
            dataset.refuse_extension(out)
    _refuse_full_disk(out, parts, schedule)
    return schedule


def _refuse_other(
    place: Path, stored: SimulationSettings, asked: SimulationSettings, fields: Floats | None
) -> None:
    more_fields = fields is not None and begins_with(fields, stored.initial)
    store.refuse_difference(place, stored, asked, ["members", "snapshots", *["initial"] * more_fields])


def _refuse_full_disk(out: Path, parts: Path, schedule: Schedule) -> None:
    """The segments are kept until the file is whole, so a run needs room for both."""
    size, assembly = schedule.settings.file_bytes, parts / _ASSEMBLY
    needed = size + schedule.bytes_due - (512 * assembly.stat().st_blocks if assembly.exists() else 0)
    free = shutil.disk_usage(next(folder for folder in out.absolute().parents if folder.exists())).free
    if needed > free:
        raise InputError(
            f"{out} would take {_size(size)}, and needs {_size(needed)} of disk while it is written, but "
            f"{_size(free)} is free; ask for fewer snapshots or members, or choose --out on a larger disk"
        )


def _run(out: Path, schedule: Schedule, fields: Floats | None, ledger: Ledger, workers: Workers) -> None:
    parts, settings, before = ledger.path.parent, schedule.settings, _stamp(out)
    store.store_study(parts, KIND, FLOW.summary, settings)
    (parts / _ASSEMBLY).parent.mkdir(exist_ok=True)
    if fields is not None:
        np.save(parts / INITIAL, fields)  # Every run writes it anew, before any task reads it.
    stored = f"; going on from {100 * schedule.done // schedule.total}%" * (schedule.done > 0)
    say(f"{out}: {settings.members} x {settings.snapshots} snapshots, {_size(settings.file_bytes)}{stored}")
    run = Simulating(workers, ledger, schedule, Stepping(settings, out.absolute(), parts.absolute()))
    try:
        with run.running(), Dataset.create(parts / _ASSEMBLY, settings) as dataset:
            _carry_over(out, dataset, store.stored_study(parts)["versions"])
            run.fill(dataset)
            dataset.file.attrs["resolved"] = int(SimulationRecord(dataset).resolved)
        _publish(parts / _ASSEMBLY, out, before)
    finally:
        (parts / _ASSEMBLY).unlink(missing_ok=True)


def _carry_over(out: Path, dataset: Dataset, versions: list[dict[str, str]]) -> None:
    if out.exists():
        with Dataset.read(out, _ELSEWHERE) as earlier:
            dataset.take_over(earlier)
            versions = earlier.versions + [each for each in versions if each not in earlier.versions]
    dataset.file.attrs["versions"] = json.dumps(versions)


def _publish(assembly: Path, out: Path, before: tuple[int, ...] | None) -> None:
    with assembly.open("rb") as file:
        os.fsync(file.fileno())
    if _stamp(out) not in (before, None):
        raise HpcflowError(
            f"something else wrote {out} during the run; move it, and run the same command again"
        )
    if out.exists():
        shutil.copymode(out, assembly)
    assembly.replace(out)
    sync_folder(out.parent)


def _simulated(path: Path, record: SimulationRecord) -> Simulated:
    return Simulated(path, record.dataset.settings, record.resolved, record.verdict)


def _beside(path: Path, what: str) -> Path:
    return path.parent / f"{path.name}.{what}"


def _stamp(path: Path) -> tuple[int, ...] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.2f} MB"
