"""The tasks of a sweep or a map, and the way back from their results to outcomes."""

from dataclasses import asdict, dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcflow.core.outcome import Outcome
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.task import Result, Task

if TYPE_CHECKING:
    from hpcflow.flows.flow import Flow
    from hpcflow.flows.settings import SolverSettings

LABEL, PICTURE = "label", "picture"
FIELDS_FILE = "fields.safetensors"


@dataclass(frozen=True)
class Simulation:
    """The farm's handler. A task's inputs are a point; a picture has the id of the label that it shows."""

    flow: "Flow"
    settings: "SolverSettings"

    def __call__(self, task: Task, folder: Path) -> dict[str, Any]:
        fields = folder / FIELDS_FILE if task.kind == PICTURE else None
        return asdict(self.flow.outcome(task.inputs, self.settings, fields))


def outcome_of(result: Result) -> Outcome:
    if result.value is None:
        return Outcome(status="failed", reason=result.error, seconds=result.seconds)
    return Outcome(**result.value)


def label_rounds(ledger: Ledger) -> list[list[Task]]:
    return [batch for batch in ledger.batches if batch[0].kind == LABEL]


def round_ends(ledger: Ledger) -> list[int]:
    """The count of simulations that are planned up to the end of each round."""
    return list(accumulate(map(len, label_rounds(ledger))))


def has_worked(ledger: Ledger) -> bool:
    """Whether any simulation ran to its end. Until one has, a study has nothing to lose."""
    return any(outcome_of(result).status != "failed" for result in ledger.results.values())
