"""Farming a flow's points out: the tasks, and the run that `sweep` and `map` share."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hpcflow.core.errors import HpcflowError
from hpcflow.core.outcome import Point, Sample
from hpcflow.farm.child import Orders
from hpcflow.farm.dispatch import Farm, pickled
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.task import Result, Task
from hpcflow.farm.workers import Workers
from hpcflow.flows.flow import Flow
from hpcflow.studies.progress import Progress
from hpcflow.studies.samples import write_samples
from hpcflow.studies.settings import RunSettings
from hpcflow.studies.tasks import LABEL, PICTURE, Simulation, has_worked, label_rounds, outcome_of, round_ends

_FAILURES_BEFORE_STOPPING = 24


def orders_for(flow: Flow, settings: RunSettings, folder: Path) -> Orders:
    return Orders(pickled(Simulation(flow, settings.solver)), folder.absolute(), settings.farm.time_limit)


class Labelling:
    """Runs batches of points through the farm, and skips those that the ledger has."""

    def __init__(self, workers: Workers, ledger: Ledger, orders: Orders) -> None:
        self.progress = Progress()
        self._ledger = ledger
        self._farm = Farm(workers, ledger, orders, self._count)
        self._has_worked = has_worked(ledger)
        self._failures = 0
        self._what, self._done, self._total = "", 0, 0

    @classmethod
    @contextmanager
    def running(cls, workers: Workers, ledger: Ledger, orders: Orders) -> Iterator["Labelling"]:
        """Unless the process is killed, `samples.csv` is left with all that the ledger holds."""
        run = cls(workers, ledger, orders)
        try:
            with run._farm:
                yield run
            ledger.mark()
        finally:
            run.progress.close()
            write_samples(ledger)

    def plan(self, points: Sequence[Point]) -> list[Task]:
        """Put a new round in the ledger."""
        first = max(round_ends(self._ledger), default=0)
        tasks = [Task(LABEL, first + offset, point) for offset, point in enumerate(points)]
        self._ledger.plan(tasks)
        return tasks

    def start(self, tasks: Sequence[Task], what: str) -> None:
        """Dispatch the tasks that have no result. If nothing has ever worked, those that failed run again."""
        ledger = self._ledger
        if not self._has_worked and ledger.results:
            ledger.withdraw(list(ledger.results))
        due = [task for task in tasks if task.key not in ledger.results]
        # Mixed, the first results speak for the whole round: for the time left, and for stopping early.
        random.Random(0).shuffle(due)
        due = [task._replace(attempt=ledger.attempts.get(task.key, 0) + 1) for task in due]
        due.sort(key=lambda task: task.attempt)
        self._what, self._done, self._total = what, len(tasks) - len(due), len(tasks)
        if due:
            self.progress(what, self._done, self._total)
        self._farm.submit(due)

    def finish(self, tasks: Sequence[Task]) -> list[Sample]:
        results = self._farm.wait(tasks)
        if not self._has_worked:
            raise self._all_failed(results[0])
        return [Sample(task.inputs, outcome_of(result)) for task, result in zip(tasks, results, strict=True)]

    def start_pictures(self) -> list[Task]:
        """Solve again at the most stable and the most bifurcated point, and keep their fields."""
        results = self._ledger.results
        labelled = [
            (outcome_of(results[task.key]), task)
            for tasks in label_rounds(self._ledger)
            for task in tasks
            if task.key in results
        ]
        pictures = []
        for label in (False, True):
            margins = [
                (abs(outcome.margin or 0), task.id, task)
                for outcome, task in labelled
                if outcome.label is label
            ]
            pictures += [max(margins)[2]._replace(kind=PICTURE)] if margins else []
        if due := [task for task in pictures if task.key not in results]:
            self._ledger.plan(due)
            self._farm.submit(due)
        return pictures

    def finish_pictures(self, pictures: list[Task]) -> None:
        self._farm.wait(pictures)

    def _count(self, result: Result) -> None:
        if result.kind != LABEL:
            return
        self._done += 1
        self.progress(self._what, self._done, self._total)
        self._has_worked |= outcome_of(result).status != "failed"
        self._failures += not self._has_worked
        if self._failures >= _FAILURES_BEFORE_STOPPING and not self._has_worked:
            raise self._all_failed(result)

    def _all_failed(self, result: Result) -> HpcflowError:
        return HpcflowError(
            f"stopped, because every simulation has failed, for instance with: {outcome_of(result).reason}. "
            "Mend that and run the same command again"
        )
