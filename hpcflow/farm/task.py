"""The one kind of work that the farm runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Task(NamedTuple):
    """`kind` and `id` name the task. `inputs` is JSON. Attempts count from 1."""

    kind: str
    id: int
    inputs: dict[str, Any]
    attempt: int = 1

    @property
    def key(self) -> tuple[str, int]:
        return self.kind, self.id

    def folder(self, study: Path) -> Path:
        """Where the task puts its files. It exists only once the task has made it."""
        return study / "tasks" / f"{self.kind}-{self.id:06d}"


class Result(NamedTuple):
    """The JSON `value` that a task returned, or the `error` that kept it from returning one."""

    kind: str
    id: int
    attempt: int
    seconds: float
    value: dict[str, Any] | None = None
    error: str = ""

    @property
    def key(self) -> tuple[str, int]:
        return self.kind, self.id


type Handler = Callable[[Task, Path], dict[str, Any]]
"""Runs a task, given the task's folder."""
