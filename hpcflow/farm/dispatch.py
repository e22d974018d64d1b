"""The master's loop: keep the workers fed, and put each result in the ledger."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from types import TracebackType
from typing import Self

import cloudpickle

from hpcflow.core.errors import InputError
from hpcflow.farm.child import Orders
from hpcflow.farm.ledger import Ledger
from hpcflow.farm.task import Handler, Result, Task
from hpcflow.farm.workers import Workers

_QUEUED_PER_WORKER = 2  # A worker then has its next task while the master syncs the ledger.


def pickled(handler: Handler) -> bytes:
    """The handler as workers receive it. It may come from a script or a notebook, which they cannot import."""
    try:
        return cloudpickle.dumps(handler)
    except Exception as error:
        raise InputError(
            f"the function cannot be sent to the workers ({error}); put it in a file, and name it as file.py:function"
        ) from error


class Farm:
    """Dispatches in a thread of its own, so that the master may train meanwhile.

    `on_result` is called in that thread once a result is safe on disk. If it raises, the farm stops.
    """

    def __init__(
        self, workers: Workers, ledger: Ledger, orders: Orders, on_result: Callable[[Result], None]
    ) -> None:
        self._workers, self._ledger, self._orders, self._on_result = workers, ledger, orders, on_result
        self._events: SimpleQueue[list[Task] | Future[Result] | None] = SimpleQueue()
        self._unfinished: set[tuple[str, int]] = set()
        self._changed = threading.Condition()
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._dispatch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._events.put(None)
        self._thread.join()

    def submit(self, tasks: Iterable[Task]) -> None:
        """Start on tasks that the ledger has planned, in this order."""
        tasks = list(tasks)
        with self._changed:
            self._unfinished.update(task.key for task in tasks)
        self._events.put(tasks)

    def wait(self, tasks: Sequence[Task]) -> list[Result]:
        """The results of these tasks in their order, once the ledger has them all."""
        with self._changed:
            for task in tasks:
                while task.key in self._unfinished and self._error is None:
                    self._changed.wait()
            if self._error is not None:
                raise self._error
        return [self._ledger.results[task.key] for task in tasks]

    def _dispatch(self) -> None:
        waiting: deque[Task] = deque()
        running: set[Future[Result]] = set()
        try:
            while True:
                events = [self._events.get() for _ in range(max(self._events.qsize(), 1))]
                waiting.extend(task for event in events if isinstance(event, list) for task in event)
                done = [event for event in events if isinstance(event, Future)]
                running.difference_update(done)
                self._record(done)
                if None in events:
                    return
                while waiting and len(running) < _QUEUED_PER_WORKER * self._workers.count:
                    running.add(future := self._workers.submit(self._orders, waiting.popleft()))
                    future.add_done_callback(self._events.put)
        except BaseException as error:
            with self._changed:
                self._error = error
                self._changed.notify_all()
        finally:
            for future in running:
                future.cancel()

    def _record(self, done: list[Future[Result]]) -> None:
        results = [future.result() for future in done if future.exception() is None]
        if results:
            self._ledger.record(results)
        for result in results:
            self._on_result(result)
        for future in done:
            future.result()  # A worker's own fault is no outcome of its task: it stops the run.
        with self._changed:
            self._unfinished.difference_update(result.key for result in results)
            self._changed.notify_all()
