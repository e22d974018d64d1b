"""The self-contained HTML page, with each figure beside it as PNG and PDF."""

import base64
import io
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hpcflow.core.files import write_atomically
from hpcflow.report import boundary, fields, losses
from hpcflow.report.record import Record
from hpcflow.report.style import Plate

_FIGURES = (boundary, fields, losses)
_MOST_REASONS = 10


def write_page(folder: Path, record: Record) -> Path:
    environment = Environment(
        loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["duration"] = _duration
    reasons = Counter((each.status, each.reason) for _, each in record.samples if each.label is None)
    page = environment.get_template("page.html.jinja").render(
        record=record,
        plates=[(plate, _save(folder, plate)) for module in _FIGURES for plate in module.plates(record)],
        routes=_routes(record),
        training=sum(each.stage.seconds for each in record.rounds if each.stage),
        reasons=reasons.most_common(_MOST_REASONS),
        other_reasons=len(reasons) > _MOST_REASONS,
    )
    path = folder / "report.html"
    write_atomically(path, page.encode(errors="replace"))
    return path


def _save(folder: Path, plate: Plate) -> str:
    """Write the figure's files. Gives the PNG in base 64."""
    content = {}
    for kind in ("png", "pdf"):
        content[kind] = io.BytesIO()
        plate.figure.savefig(content[kind], format=kind, dpi=130)
        plate.figure.set_layout_engine("none")  # Laying it out once is enough.
        write_atomically(folder / "figures" / f"{plate.name}.{kind}", content[kind].getvalue())
    return base64.b64encode(content["png"].getvalue()).decode()


def _routes(record: Record) -> list[dict[str, Any]]:
    seconds = defaultdict(list)
    for _, outcome in record.samples:
        seconds[outcome.method or "crashed or stopped"].append(outcome.seconds)
    return [
        {"name": name, "count": len(each), "median": median(each), "longest": max(each), "total": sum(each)}
        for name, each in seconds.items()
    ]


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s" if seconds >= 0.001 else "under 1 ms"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
