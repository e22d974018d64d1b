"""A user's Python function as a flow."""

import ast
import hashlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from hpcflow.core.errors import InputError, unknown
from hpcflow.core.outcome import RESERVED_NAMES, Outcome, Point
from hpcflow.core.parameters import Parameter
from hpcflow.flows.fingerprint import fingerprint
from hpcflow.flows.flow import Flow
from hpcflow.flows.settings import SolverSettings


@dataclass(frozen=True, kw_only=True)
class UserFlow(Flow):
    """`function` takes the parameters as keywords, and returns a label, a margin or an `Outcome`."""

    function: Callable[..., Any]
    whole_numbers: frozenset[str]

    def resolved(self, settings: SolverSettings) -> SolverSettings:
        if changed := list(settings.model_dump(exclude_defaults=True)):
            raise InputError(f"solver.{changed[0]} is for the built-in flows; {self.name} has its own solver")
        return settings

    def _simulate(self, point: Point, settings: SolverSettings, fields: Path | None, comm: Any) -> Outcome:
        whole = {name: int(point[name]) for name in self.whole_numbers if point[name].is_integer()}
        try:
            outcome = _as_outcome(self.function(**point | whole))
            if taken := sorted(outcome.quantities.keys() & {*point, *RESERVED_NAMES}):
                raise ValueError(f"the quantity {taken[0]!r} has the name of another column; rename it")
        except (Exception, SystemExit) as error:
            outcome = Outcome.failed(_describe(error))
        return replace(outcome, method=outcome.method or "function")


def from_function(function: Callable[..., Any]) -> UserFlow:
    named = function.func if isinstance(function, partial) else function
    return _flow(function, function, getattr(named, "__name__", type(named).__name__), fingerprint(function))


def from_file(path: Path, name: str) -> UserFlow:
    """The function `name` of a Python file. Its revision follows the file's code, but not its comments."""
    if not path.is_file():
        raise InputError(f"the flow's file {path} does not exist")
    try:
        revision = hashlib.sha256(ast.unparse(ast.parse(path.read_bytes(), path)).encode()).hexdigest()[:12]
        members = _members(path.resolve(), revision)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be imported: {_describe(error)}") from error
    if not callable(members.get(name)):
        raise unknown(
            f"function in {path}", name, [key for key in members if inspect.isfunction(members[key])]
        )
    return _flow(
        partial(_call, path.resolve(), revision, name), members[name], f"{path.name}:{name}", revision
    )


def _flow(call: Callable[..., Any], function: Callable[..., Any], name: str, revision: str) -> UserFlow:
    """Arguments with no default, or with a number as their default, are the parameters."""
    arguments = inspect.signature(function).parameters.values()
    if any(each.kind is each.POSITIONAL_ONLY and each.default is each.empty for each in arguments):
        raise InputError(f"{name} must take its parameters as keywords")
    numeric = [
        each
        for each in arguments
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
        and (
            each.default is each.empty
            or (isinstance(each.default, Real) and not isinstance(each.default, bool))
        )
    ]
    return UserFlow(
        name=name,
        summary=(inspect.getdoc(function) or "").partition("\n")[0] if inspect.isfunction(function) else "",
        parameters=tuple(
            Parameter(each.name, default=None if each.default is each.empty else float(each.default))
            for each in numeric
        ),
        takes_any_parameter=any(each.kind is each.VAR_KEYWORD for each in arguments),
        revision=revision,
        function=call,
        whole_numbers=frozenset(
            each.name
            for each in numeric
            if each.annotation in (int, "int") or isinstance(each.default, Integral)
        ),
    )


def _call(path: Path, revision: str, name: str, /, **point: float) -> Any:
    return _members(path, revision)[name](**point)


@lru_cache(maxsize=8)
def _members(path: Path, revision: str) -> dict[str, Any]:
    """Run the file once a process, as a module that can import the files beside it."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    spec = importlib.util.spec_from_file_location(f"hpcflow_user_{revision}", path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return vars(module)


def _as_outcome(answer: Any) -> Outcome:
    if isinstance(answer, Outcome):
        return answer
    value = answer.item() if hasattr(answer, "item") else answer
    if isinstance(value, int) and value in (0, 1):
        return Outcome(label=bool(value))
    if isinstance(value, Real):
        return Outcome(margin=float(value))
    raise TypeError(f"the flow returned {answer!r:.80}, not a bool, a float or an Outcome")


def _describe(error: BaseException) -> str:
    """The error, and the last line of the user's that it passed through."""
    package = str(Path(__file__).parents[1])
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(package)
    ]
    outer = [each for each in frames if each.filename == frames[0].filename and each.filename != ast.__file__]
    place = f" ({Path(outer[-1].filename).name}, line {outer[-1].lineno})" if outer else ""
    return f"{type(error).__name__}: {error!s:.1000}{place}"
