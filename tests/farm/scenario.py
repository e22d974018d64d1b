"""One run of the farm with every kind of mishap, for each transport to be held to."""

import ctypes
import os
import signal
import sys

from hpcflow.farm.child import Orders
from hpcflow.farm.dispatch import Farm, pickled
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.task import Task

DEEDS = ["work", "raise", "work", "crash", "killed once", "hang", "not json", "work", "work"]


def handle(task, folder):
    match task.inputs["deed"]:
        case "raise":
            raise RuntimeError("diverged")
        case "crash":
            ctypes.string_at(0)
        case "killed once" if task.attempt == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            ctypes.PyDLL(None).sleep(600)  # in compiled code, holding the interpreter's lock
        case "not json":
            return {"square": float("nan")}
    launcher = [name for name in os.environ if name.startswith("PMI_")]
    return {
        "square": task.id**2,
        "launcher": launcher,
        "torch": "torch" in sys.modules,
        "folder": folder.name,
    }


def run(folder, workers):
    tasks, seen = [Task("deed", i, {"deed": deed}) for i, deed in enumerate(DEEDS)], []
    orders = Orders(pickled(handle), folder, time_limit=2)
    with (
        Ledger.claimed(folder / "ledger", workers.count) as ledger,
        Farm(workers, ledger, orders, seen.append) as farm,
    ):
        ledger.plan(tasks)
        farm.submit(tasks)
        results = farm.wait(tasks)
    assert sorted(seen) == results == sorted(Ledger(folder / "ledger").results.values())
    return results


def check(results):
    causes = {
        "raise": "RuntimeError: diverged",
        "crash": "signal 11",
        "hang": "time limit of 2 s",
        "not json": "JSON",
    }
    for number, (deed, result) in enumerate(zip(DEEDS, results, strict=True)):
        assert result.attempt == {"crash": 3, "killed once": 2}.get(deed, 1)
        if deed in causes:
            assert result.value is None
            assert causes[deed] in result.error
        else:
            assert result.value == {
                "square": number**2,
                "launcher": [],
                "torch": False,
                "folder": f"deed-00000{number}",
            }
