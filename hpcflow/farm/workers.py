"""Workers behind one `Executor`: MPI ranks under a launcher, and local threads without one."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from queue import LifoQueue
from typing import Any, cast

from hpcflow.core.errors import HpcflowError, InputError
from hpcflow.farm.child import Child, Orders
from hpcflow.farm.launcher import launched
from hpcflow.farm.task import Result, Task

MAX_LOCAL_WORKERS = 1024

_child_of_this_rank = Child()


@dataclass(frozen=True)
class Workers:
    """`count` workers. Each runs a task by calling `run`, which hands it to that worker's child process."""

    executor: Executor
    count: int
    run: Callable[[Orders, Task], Result]

    def submit(self, orders: Orders, task: Task) -> Future[Result]:
        return self.executor.submit(self.run, orders, task)


def on_master[T](job: Callable[[Workers], T], local_workers: int | None = None) -> T:
    """Run `job` in one process. Under a launcher every rank calls this: rank 0 runs the job and the rest work.

    Every rank gets the job's answer, or its `HpcflowError`. Any other error aborts them all.
    """
    if local_workers is not None and local_workers not in range(1, MAX_LOCAL_WORKERS + 1):
        raise InputError(
            f"--workers must be a whole number from 1 to {MAX_LOCAL_WORKERS}, not {local_workers}"
        )
    comm = world()
    if comm is None:
        with _local_workers(int(local_workers or _cores())) as workers:
            return job(workers)

    from mpi4py.futures import MPICommExecutor

    answer: T | HpcflowError | None = None
    with MPICommExecutor(comm) as executor, aborting(comm):
        if executor is not None:
            try:
                answer = job(Workers(cast(Executor, executor), comm.size - 1, _run_on_rank))
            except HpcflowError as error:
                answer = error
    _child_of_this_rank.close()
    shared = comm.bcast(answer)
    if isinstance(shared, HpcflowError):
        raise shared
    return shared


def world() -> Any:
    """The communicator of all ranks, or None where this process runs alone."""
    size, _ = launched()
    if size == 1:
        return None
    from mpi4py import MPI

    if MPI.COMM_WORLD.size != size:
        library = MPI.Get_library_version().split("\n")[0]
        raise InputError(
            f"the launcher started {size} processes, but MPI ({' '.join(library.split())}) sees "
            f"{MPI.COMM_WORLD.size}; use the mpirun of that MPI, or srun --mpi=pmi2"
        )
    return MPI.COMM_WORLD


@contextmanager
def aborting(comm: Any) -> Iterator[None]:
    """End every rank if this one raises, since the others would wait for it for ever."""
    try:
        yield
    except BaseException as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        if not interrupted:
            traceback.print_exc()
        sys.stderr.flush()
        comm.Abort(130 if interrupted else 1)


@contextmanager
def _local_workers(count: int) -> Iterator[Workers]:
    children = [Child() for _ in range(count)]
    idle: LifoQueue[Child] = LifoQueue()
    for child in children:
        idle.put(child)

    def run(orders: Orders, task: Task) -> Result:
        child = idle.get()
        try:
            return child.run(orders, task)
        finally:
            idle.put(child)

    executor = ThreadPoolExecutor(count)
    try:
        yield Workers(executor, count, run)
    except BaseException:
        for child in children:
            child.dismiss()
        raise
    finally:
        executor.shutdown(cancel_futures=True)
        for child in children:
            child.close()


def _run_on_rank(orders: Orders, task: Task) -> Result:
    return _child_of_this_rank.run(orders, task)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
