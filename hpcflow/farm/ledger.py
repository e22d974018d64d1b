"""The append-only record of a study's tasks and results, from which a stopped run resumes."""

import fcntl
import json
import os
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self

from hpcflow.core.errors import InputError
from hpcflow.core.files import sync_folder
from hpcflow.farm.task import Result, Task


class Ledger:
    """A file of lines `CRC32 JSON`. `Ledger(path)` reads it, and `Ledger.claimed(path)` may append.

    `batches` holds the tasks as they were planned, and `results` the latest result of each.
    `attempts` counts those that a task had had when its result was withdrawn.
    `seconds` is the wall time of all runs together, and `workers` the most that a run had.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.batches: list[list[Task]] = []
        self.results: dict[tuple[str, int], Result] = {}
        self.attempts: dict[tuple[str, int], int] = {}
        self.seconds, self.workers = 0.0, 0
        self._clock, self._whole_bytes = 0.0, 0
        self._file: IO[bytes] | None = None
        self._opening: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        if path.exists():
            self._read()

    @classmethod
    @contextmanager
    def claimed(cls, path: Path, workers: int) -> Iterator[Self]:
        """The ledger, for this process alone. The claim ends with the process, however that ends."""
        with path.open("ab", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # A job that has just ended may have removed the file that this one opened.
                claimed = os.path.samestat(os.fstat(file.fileno()), path.stat())
            except (BlockingIOError, FileNotFoundError):
                claimed = False
            if not claimed:
                raise InputError(
                    f"another job is writing to {path.parent}; wait for it to end, or choose another --out"
                )
            sync_folder(path.parent)
            ledger = cls(path)
            ledger._file, ledger._opening = file, [{"opened": {"workers": workers}, "at": time.time()}]
            yield ledger

    def plan(self, tasks: Sequence[Task]) -> None:
        """Record a batch before it is dispatched. It is one line, so a resume finds all of it or none."""
        self._append([{"planned": [task._asdict() for task in tasks]}])

    def record(self, results: Sequence[Result]) -> None:
        self._append([{"result": result._asdict()} for result in results])

    def withdraw(self, keys: Sequence[tuple[str, int]]) -> None:
        """Make these tasks due again. Their results stay in the file, and count as attempts."""
        self._append([{"withdrawn": keys}])

    def mark(self) -> None:
        """Count the time since this run's last line, if it wrote one."""
        if not self._opening:
            self._append([{}])

    def _append(self, records: list[dict[str, Any]]) -> None:
        assert self._file is not None, "only a claimed ledger is written"
        with self._lock:
            records = self._opening + [record | {"at": time.time()} for record in records]
            lines = b"".join(map(_line, records))
            # A kill or a full disk may have left a torn line, which would swallow the next one.
            self._file.truncate(self._whole_bytes)
            written = 0
            while written < len(lines):
                written += self._file.write(lines[written:])
            os.fsync(self._file.fileno())
            self._whole_bytes += written
            self._opening = []
            for record in records:
                self._apply(record)

    def _read(self) -> None:
        with self.path.open("rb") as file:
            for number, line in enumerate(file, start=1):
                checksum, _, text = line.partition(b" ")
                if checksum == _checksum(text[:-1]) and text.endswith(b"\n"):
                    self._apply(json.loads(text))
                    self._whole_bytes += len(line)
                elif line.endswith(b"\n") and file.read(1):
                    raise InputError(
                        f"line {number} of {self.path} is damaged; restore the file, "
                        "or keep a copy and delete that line and all after it"
                    )

    def _apply(self, record: dict[str, Any]) -> None:
        if "opened" in record:
            self.workers = max(self.workers, record["opened"]["workers"])
        else:
            self.seconds += max(record["at"] - self._clock, 0)
        self._clock = record["at"]
        if "planned" in record:
            self.batches.append([Task(**task) for task in record["planned"]])
        for kind, number in record.get("withdrawn", ()):
            self.attempts[kind, number] = self.results.pop((kind, number)).attempt
        if "result" in record:
            result = Result(**record["result"])
            self.results[result.key] = result


def _line(record: dict[str, Any]) -> bytes:
    text = json.dumps(record, separators=(",", ":"), allow_nan=False).encode()
    return b"%s %s\n" % (_checksum(text), text)


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)
