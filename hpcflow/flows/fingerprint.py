"""A digest of a Python callable, which tells when a study is resumed with another one."""

import dataclasses
import dis
import hashlib
import inspect
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np


def fingerprint(function: Any) -> str:
    """Covers its code, the plain data that it reads, and the functions and classes of its module that it uses."""
    home = function
    while isinstance(home, partial):
        home = home.func
    parts = _parts(function, getattr(home, "__module__", None), {})
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:12]


def _parts(value: Any, home: str | None, seen: dict[int, Any]) -> Iterator[str]:
    if value is None or isinstance(value, Number | str | bytes | PurePath | range):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield hashlib.sha256(value.tobytes()).hexdigest()
    elif id(value) not in seen:
        seen[id(value)] = value
        yield type(value).__name__
        for member in _members(value, home):
            yield from _parts(member, home, seen)


def _members(value: Any, home: str | None) -> list[Any]:
    if isinstance(value, dict):
        return [each for pair in value.items() for each in pair]
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, property):
        return [value.fget]
    if inspect.ismodule(value):
        return []
    wrapped = [value.__wrapped__] if callable(value) and hasattr(value, "__wrapped__") else []
    if inspect.isfunction(value) and value.__globals__.get("__name__") == home:
        return [value.__code__, value.__defaults__, value.__kwdefaults__, *_values_read(value)]
    if inspect.isclass(value):
        own = [each for name, each in vars(value).items() if callable(each) or not name.startswith("_")]
        return [*own, *value.__bases__] if value.__module__ == home else [value.__qualname__]
    if wrapped or inspect.isroutine(value):
        return wrapped or [getattr(value, "__name__", None)]
    plain = isinstance(value, SimpleNamespace | Namespace) or dataclasses.is_dataclass(value)
    return [type(value), getattr(value, "__dict__", None)] if plain or type(value).__module__ == home else []


def _values_read(function: Any) -> Iterator[Any]:
    """Those of its closure, and the globals that it or any function within it names."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is not filled yet.
            yield cell.cell_contents
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        loads = (
            each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        )
        yield from (function.__globals__[name] for name in loads if name in function.__globals__)
