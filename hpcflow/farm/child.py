"""A long-lived process that runs tasks, so that a crash or a hang costs one task and no rank."""

import contextlib
import fcntl
import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from functools import lru_cache
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple

from hpcflow.farm.launcher import COLLECTION_THRESHOLD, child_environment
from hpcflow.farm.task import Result, Task

ATTEMPTS = 3
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from hpcflow.farm.child import serve; serve(*map(int, sys.argv[2:]))"
)


class Orders(NamedTuple):
    """What a study's tasks share: a pickled `Handler`, the study's folder, and the seconds that each may take."""

    handler: bytes
    folder: Path
    time_limit: float | None = None


class Child:
    """Starts its process when a task needs one, and starts another when that dies."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._dismissed = False

    def run(self, orders: Orders, task: Task) -> Result:
        """A task whose process dies is tried again, since the kill may have come from outside."""
        for attempt in range(task.attempt, task.attempt + ATTEMPTS):
            start = time.perf_counter()
            try:
                value, error = self._ask(orders, task._replace(attempt=attempt))
                break
            except (EOFError, ConnectionError):
                value, error = None, f"its process died {ATTEMPTS} times, last of {_cause(self._stop())}"
        return Result(task.kind, task.id, attempt, round(time.perf_counter() - start, 6), value, error)

    def dismiss(self) -> None:
        """Kill the process for good. A `run` in another thread raises."""
        self._dismissed = True
        self._kill()

    def close(self) -> None:
        """Let an idle process end by itself, so that what it has open is flushed."""
        if self._process is not None:
            self._connection.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=5)
            self._stop()

    def _ask(self, orders: Orders, task: Task) -> tuple[dict[str, Any] | None, str]:
        if self._process is None:
            self._start()
        if self._dismissed:
            raise InterruptedError("the farm has stopped")
        self._connection.send((orders, task))
        self._connection.recv()  # The child is ready: its start-up is not the task's time.
        if self._connection.poll(orders.time_limit):
            return json.loads(self._connection.recv_bytes())
        self._stop()
        return None, f"it outran the time limit of {orders.time_limit:g} s"

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        descriptors = (theirs.fileno(), lifeline.fileno())
        with theirs, lifeline:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-u",
                    "-c",
                    _START,
                    json.dumps(sys.path, default=str),
                    *map(str, descriptors),
                ],
                env=child_environment(),
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=2,  # Standard output is for results alone.
                start_new_session=True,
            )

    def _kill(self) -> None:
        if (process := self._process) is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def _stop(self) -> int:
        """End the process and all that it started. Gives its exit status."""
        assert self._process is not None
        self._kill()
        status, self._process = self._process.wait(), None
        self._connection.close()
        self._lifeline.close()
        return status


def serve(descriptor: int, lifeline: int) -> None:
    """The child's side: answer tasks until the parent hangs up."""
    # When the parent dies the kernel sends this group SIGIO, which ends it even inside compiled code.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    gc.set_threshold(COLLECTION_THRESHOLD)
    os.set_inheritable(descriptor, False)
    connection, load = Connection(descriptor), lru_cache(maxsize=1)(pickle.loads)
    os.register_at_fork(after_in_child=connection.close)  # A task's fork would hide this process's death.
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            orders, task = connection.recv()
            with contextlib.suppress(Exception):  # It fails again below, where it is reported.
                load(orders.handler)
            connection.send(None)
            try:
                answer = json.dumps(
                    [load(orders.handler)(task, task.folder(orders.folder)), ""], allow_nan=False
                )
            except Exception as error:
                answer = json.dumps([None, f"{type(error).__name__}: {error}"])
            connection.send_bytes(answer.encode())


def _cause(status: int) -> str:
    return f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exit status {status}"
