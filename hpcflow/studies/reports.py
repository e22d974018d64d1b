"""`report`: a study's page and `samples.csv`, from what its folder holds."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors.numpy import load_file

from hpcflow.core.outcome import Sample
from hpcflow.core.settings import checked
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.workers import on_master
from hpcflow.report.record import Picture, Record, Round
from hpcflow.studies import store
from hpcflow.studies.overrides import flattened
from hpcflow.studies.samples import sample_rounds, write_samples
from hpcflow.studies.settings import MapSettings
from hpcflow.studies.tasks import FIELDS_FILE, PICTURE, outcome_of, round_ends

if TYPE_CHECKING:
    from hpcflow.studies.simulations import Simulated


@dataclass(frozen=True, repr=False)
class Results:
    """A study's folder, its samples in task order, its report, and the report's first sentences."""

    folder: Path
    samples: list[Sample]
    report: Path
    verdict: str

    @property
    def files(self) -> dict[str, Path]:
        return {"Samples": self.folder / store.SAMPLES, "Report": self.report}

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {self.verdict}>"


def report(folder: str | os.PathLike[str]) -> "Results | Simulated":
    """Write `report.html` and `samples.csv` anew from a study's folder, finished or not. Solves nothing.

    For a file that `simulate` wrote, the page goes to the folder `FILE.report`.
    """
    path = Path(folder).expanduser()

    def job(_: object) -> "Results | Simulated":
        if path.is_file() or (path.suffix.lower() in (".h5", ".hdf5", ".nc") and not path.is_dir()):
            from hpcflow.studies.simulations import report_simulation

            return report_simulation(path)
        store.stored_study(path)
        ledger = Ledger(path / store.LEDGER)
        write_samples(ledger)
        return finish_study(ledger)

    return on_master(job)


def finish_study(ledger: Ledger) -> Results:
    from hpcflow.report.page import write_page

    folder, record = ledger.path.parent, _record(ledger)
    return Results(folder, record.samples, write_page(folder, record), record.verdict)


def _record(ledger: Ledger) -> Record:
    folder = ledger.path.parent
    study, samples = store.stored_study(folder), sample_rounds(ledger)
    planned = round_ends(ledger)
    box, total, rounds = None, max(planned, default=0), [Round(each) for each in samples]
    if study["kind"] == "map":
        from hpcflow.sampling.stored import load_stage

        settings = checked(MapSettings, study["settings"])
        box, total = settings.box, settings.sampling.budget
        rounds = [
            Round(each, load_stage(folder / store.NETWORKS, count))
            for each, count in zip(samples, planned, strict=True)
        ]
    return Record(
        settings=flattened(study["settings"]),
        summary=study["summary"],
        versions=study["versions"],
        box=box,
        planned=total,
        rounds=rounds,
        pictures=_pictures(ledger),
        wall_seconds=ledger.seconds,
        workers=ledger.workers,
    )


def _pictures(ledger: Ledger) -> list[Picture]:
    """The latest picture of each label, the stable one first."""
    latest = {}
    for task in (task for batch in ledger.batches for task in batch if task.kind == PICTURE):
        path = task.folder(ledger.path.parent) / FIELDS_FILE
        if task.key in ledger.results and path.exists():
            outcome = outcome_of(ledger.results[task.key])
            latest[outcome.label] = Picture(Sample(task.inputs, outcome), load_file(path))
    return [latest[label] for label in (False, True) if label in latest]
