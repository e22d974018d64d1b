"""A digest of a Python callable, which tells when a study is resumed with another one."""

import ast
import contextlib
import hashlib
import inspect
import textwrap
from collections.abc import Iterator
from functools import partial
from numbers import Number
from typing import Any

import numpy as np


def fingerprint(function: Any) -> str:
    """Covers the code, the numbers, text and arrays that it reads, and the functions of its module that it calls."""
    return hashlib.sha256("\n".join(_parts(function, None, set())).encode()).hexdigest()[:12]


def _parts(value: Any, home: str | None, seen: set[int]) -> Iterator[str]:
    if isinstance(value, Number | str):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield hashlib.sha256(value.tobytes()).hexdigest()
    elif id(value) not in seen:
        seen.add(id(value))
        if inspect.isfunction(value) and home in (None, value.__module__):
            home = value.__module__
            yield _code(value)
        for member in _members(value, home):
            yield from _parts(member, home, seen)


def _members(value: Any, home: str | None) -> list[Any]:
    if isinstance(value, partial):
        return [value.func, *value.args, *value.keywords.items()]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, dict):
        return [each for pair in value.items() for each in pair]
    if isinstance(value, list | tuple):
        return list(value)
    if inspect.isfunction(value) and value.__module__ == home:
        read = inspect.getclosurevars(value)
        named = {**read.globals, **read.nonlocals, **(value.__kwdefaults__ or {})}
        return [*(named[name] for name in sorted(named)), *(value.__defaults__ or ())]
    if home in (None, type(value).__module__):
        return [*vars(type(value)).values(), *getattr(value, "__dict__", {}).values()]
    return []


def _code(function: Any) -> str:
    with contextlib.suppress(OSError, SyntaxError):
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function))))
    # Code that was typed at a prompt has no source.
    code = function.__code__
    return repr((code.co_code, code.co_names, [each for each in code.co_consts if not inspect.iscode(each)]))
