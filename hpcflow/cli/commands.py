"""Each command parses its arguments, calls the function of its name, and prints the result."""

import json
import logging
import sys
import textwrap
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from hpcflow.cli import arguments
from hpcflow.cli.arguments import Changes, FlowName, Folder, Method, Out, Points, Values, WorkerCount
from hpcflow.farm.launcher import launched

if TYPE_CHECKING:
    from hpcflow.studies.reports import Results
    from hpcflow.studies.simulations import Simulated

app = Typer(
    help="Find where a flow loses stability. Every command runs alone, under mpirun or under srun.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def label(
    flow: FlowName,
    values: Values = None,
    method: Method = None,
    changes: Changes = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    fields: Annotated[
        Path | None, Option(metavar="FILE.vtu", help="Write the fields and the leading mode, for ParaView.")
    ] = None,
) -> None:
    """Say whether a flow has bifurcated at one point."""
    from hpcflow.studies.labels import labelled

    given = arguments.parameters(values)
    if launched()[1] == 0:
        logging.getLogger("hpcflow").addHandler(logging.StreamHandler())
        logging.getLogger("hpcflow").setLevel(logging.INFO)
    with redirect_stdout(sys.stderr):
        point, outcome = labelled(flow, given, method, arguments.settings(changes), fields)
    if as_json:
        print(json.dumps(outcome.flat() | {"parameters": point}))
    else:
        meaning = {None: "none", False: "0 (stable)", True: "1 (bifurcated)"}[outcome.label]
        for name, value in (point | outcome.flat() | {"label": meaning}).items():
            if value not in (None, ""):
                print(f"{name:<12} {value:.8g}" if isinstance(value, float) else f"{name:<12} {value}")
    raise Exit(int(outcome.status == "failed"))


@app.command()
def sweep(
    flow: FlowName,
    points: Points,
    out: Out,
    method: Method = None,
    changes: Changes = None,
    workers: WorkerCount = None,
) -> None:
    """Label every point of a table."""
    from hpcflow.studies.sweeps import sweep

    with redirect_stdout(sys.stderr):
        results = sweep(
            flow, points, out, method=method, settings=arguments.settings(changes), workers=workers
        )
    _announce(results)


@app.command()
def map(
    study: Annotated[str, Argument(help="A TOML file, or a flow's name for its built-in study.")],
    out: Out,
    method: Method = None,
    changes: Changes = None,
    workers: WorkerCount = None,
) -> None:
    """Map the stability boundary in a box of parameters."""
    from hpcflow.studies.maps import map

    with redirect_stdout(sys.stderr):
        results = map(study, out, method=method, settings=arguments.settings(changes), workers=workers)
    _announce(results)


@app.command()
def predict(folder: Folder, points: Points) -> None:
    """Print, as CSV, what a map's classifier says of each point."""
    from hpcflow.studies.predictions import predict
    from hpcflow.studies.samples import csv_text

    columns = predict(folder, points)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    print(csv_text(list(columns), rows), end="")


@app.command()
def simulate(
    out: Annotated[Path, Option(metavar="FILE.h5", help="The file to write. Run again to resume or extend.")],
    values: Annotated[list[str] | None, Argument(metavar="Re=VALUE [n=2]", help="The parameters.")] = None,
    grid: Annotated[int, Option(metavar="N", help="Points each way.")] = 32,
    members: Annotated[
        int | None, Option(metavar="M", help="Trajectories: 1 by default, or one for each initial field.")
    ] = None,
    snapshots: Annotated[int, Option(metavar="S", help="Snapshots of each member.")] = 1000,
    interval: Annotated[float, Option(metavar="TIME", help="Time between snapshots.")] = 5,
    discard: Annotated[
        float | None, Option(metavar="TIME", help="Time before snapshot 0: 500, or 0 with --initial.")
    ] = None,
    initial: Annotated[
        Path | None, Option(metavar="FILE.npy", help="Vorticity to start from: (y, x) or (member, y, x).")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seed of the random starts.")] = 0,
    tolerance: Annotated[float, Option(metavar="ERROR", help="Relative error over two time units.")] = 1e-5,
    workers: WorkerCount = None,
) -> None:
    """Write snapshots of Kolmogorov flow to an HDF5 file."""
    from hpcflow.studies.simulations import physics, simulate

    results = simulate(
        out,
        **physics(arguments.parameters(values)),
        grid=grid,
        members=members,
        snapshots=snapshots,
        interval=interval,
        discard=discard,
        initial=initial,
        seed=seed,
        tolerance=tolerance,
        workers=workers,
    )
    _announce(results)


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR|FILE.h5", help="A study's folder, or a simulation.")],
) -> None:
    """Write the report of a simulation, or a study's report and samples.csv, finished or not."""
    from hpcflow.studies.reports import report

    _announce(report(folder))


@app.command()
def init(flow: FlowName) -> None:
    """Print a commented study file to edit."""
    from hpcflow.studies.templates import init

    with redirect_stdout(sys.stderr):
        text = init(flow)
    print(text, end="")


@app.command()
def flows() -> None:
    """List the built-in flows and their parameters."""
    from hpcflow.studies.templates import flows

    for name, flow in flows().items():
        print(name, textwrap.indent(textwrap.fill(flow.summary, 96), "  "), sep="\n")
        for each in flow.parameters:
            default = "" if each.default is None else f"; {each.default:g} by default"
            print(f"    {each.name:<7} {each.meaning}; from {each.low:g} to {each.high:g}{default}")


def _announce(results: "Results | Simulated") -> None:
    print(results.verdict)
    for name, path in results.files.items():
        print(f"{name}: {path}")
