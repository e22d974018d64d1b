"""`map`: rounds of simulations that a strategy places along the stability boundary."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from hpcflow.core.settings import checked
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.workers import Workers, on_master
from hpcflow.flows.flow import Flow
from hpcflow.sampling.strategy import make_strategy
from hpcflow.studies import store
from hpcflow.studies.labelling import Labelling, orders_for
from hpcflow.studies.reports import Results, finish_study
from hpcflow.studies.samples import write_samples
from hpcflow.studies.settings import MapSettings
from hpcflow.studies.study_file import StudyLike, read_study
from hpcflow.studies.tasks import label_rounds, round_ends


def map(
    study: StudyLike,
    out: str | os.PathLike[str],
    *,
    method: str | None = None,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
) -> Results:
    """Map a stability boundary, and write `samples.csv`, the classifier and a report to the folder `out`.

    `study` is a TOML file, a mapping of the same shape (whose flow may be a function), or the name of a
    built-in flow. `settings` holds what `--set` takes, such as `{"sampling.budget": 300}`. Run again, a map
    resumes, and a larger budget extends it. Under `mpirun` every rank calls this.
    """
    return on_master(partial(_map, study, Path(out).expanduser(), method, settings or {}), workers)


def _map(
    study: StudyLike, folder: Path, method: str | None, changes: Mapping[str, Any], workers: Workers
) -> Results:
    flow, settings = read_study(study, changes, method)
    orders = orders_for(flow, settings, folder)
    with store.claimed(folder, workers.count) as ledger:
        settings = _continuing(ledger, settings)
        store.refuse_other_study(ledger, "map", settings)
        store.store_study(folder, "map", flow.summary, settings)
        with Labelling.running(workers, ledger, orders) as run:
            _sample(run, ledger, flow, settings)
        return finish_study(ledger)


def _continuing(ledger: Ledger, settings: MapSettings) -> MapSettings:
    """The settings with their sizes filled in: by default, those of the stored study."""
    sampling, parameters = settings.sampling, settings.parameters
    if table := store.earlier_settings(ledger.path.parent, "map"):
        earlier = checked(MapSettings, table)
        spent = max(round_ends(ledger), default=0)
        # The small rounds of a trial would leave most workers of its extension idle.
        extension = -(-(sampling.budget - spent) // 2) if sampling.budget > earlier.sampling.budget else 0
        sizes = {
            "initial": sampling.initial or earlier.sampling.initial,
            "batch": sampling.batch or max(earlier.sampling.batch or 1, extension),
            "budget": max(sampling.budget, spent),
        }
        sampling = sampling.model_copy(update=sizes)
        # The stored networks take the parameters in the stored order.
        parameters = {
            name: parameters[name] for name in earlier.parameters if name in parameters
        } | parameters
    return settings.model_copy(update={"sampling": sampling.resolved(settings.box), "parameters": parameters})


def _sample(run: Labelling, ledger: Ledger, flow: Flow, settings: MapSettings) -> None:
    """Go through the ledger's rounds, and then through new ones until the budget is spent."""
    sampling, networks = settings.sampling, ledger.path.parent / store.NETWORKS
    strategy = make_strategy(settings.box, sampling, settings.seed, networks, run.progress)
    stored, spent, number = label_rounds(ledger), 0, 0
    while spent < sampling.budget:
        if number < len(stored):
            tasks = stored[number]
        else:
            size = min((sampling.batch if number else sampling.initial) or 1, sampling.budget - spent)
            tasks = run.plan([flow.point(point | settings.fixed) for point in strategy.suggest(size)])
        spent += len(tasks)
        run.start(tasks, f"round {number}, to {spent} of {sampling.budget} simulations")
        strategy.ingest(run.finish(tasks))
        write_samples(ledger)
        pictures = run.start_pictures() if flow.has_fields and spent >= sampling.budget else []
        strategy.fit()
        run.finish_pictures(pictures)
        number += 1
