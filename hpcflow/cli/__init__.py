"""The one entry point."""

import gc
import os
import sys

from hpcflow.core.errors import HpcflowError
from hpcflow.farm.launcher import COLLECTION_THRESHOLD, ONE_THREAD, launched


def main() -> None:
    os.environ.update(ONE_THREAD)  # BLAS reads these once, when NumPy loads.
    gc.set_threshold(COLLECTION_THRESHOLD)
    _, rank = launched()
    _keep_standard_output_for_results(rank)

    import typer

    from hpcflow.cli.commands import app

    try:
        status = app(prog_name="hpcflow", standalone_mode=False)
    except HpcflowError as error:
        status = _refuse(str(error), error.exit_status, rank)
    except typer.TyperException as error:
        status = _refuse(f"{error.format_message().rstrip('.')}; see hpcflow --help", 2, rank)
    except (KeyboardInterrupt, typer.Abort):
        status = 130
    sys.exit(status)


def _keep_standard_output_for_results(rank: int) -> None:
    """Whatever compiled code or a subprocess prints goes to standard error, and only rank 0 prints results."""
    results = os.dup(1) if rank == 0 else os.open(os.devnull, os.O_WRONLY)
    os.dup2(2, 1)
    sys.stdout = os.fdopen(results, "w", buffering=1)


def _refuse(message: str, status: int, rank: int) -> int:
    if rank == 0:
        print(f"hpcflow: error: {message}", file=sys.stderr, flush=True)
    return status
