"""`samples.csv`, which is derived from the ledger, and tables as CSV text."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from hpcflow.core.files import write_atomically
from hpcflow.core.outcome import Sample
from hpcflow.farm.ledger import Ledger
from hpcflow.studies.store import SAMPLES
from hpcflow.studies.tasks import label_rounds, outcome_of


def sample_rounds(ledger: Ledger) -> list[list[Sample]]:
    """The finished simulations of each round, in task order."""
    return [
        [
            Sample(task.inputs, outcome_of(ledger.results[task.key]))
            for task in tasks
            if task.key in ledger.results
        ]
        for tasks in label_rounds(ledger)
    ]


def write_samples(ledger: Ledger) -> None:
    rounds = sample_rounds(ledger)
    parameters = {name: None for tasks in label_rounds(ledger) for task in tasks for name in task.inputs}
    quantities = {name: None for samples in rounds for _, outcome in samples for name in outcome.quantities}
    columns = [*parameters, "label", "margin", "status", "seconds", *quantities, "method", "reason", "round"]
    rows = (
        point | outcome.flat() | {"round": number}
        for number, samples in enumerate(rounds)
        for point, outcome in samples
    )
    write_atomically(ledger.path.parent / SAMPLES, csv_text(columns, (map(row.get, columns) for row in rows)))


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        line = " ".join(value.split()).encode(errors="replace").decode()
        return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line  # A spreadsheet would run it.
    return int(value) if isinstance(value, bool) else value
