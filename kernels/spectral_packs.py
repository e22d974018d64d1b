"""Eight complex numbers as one Numba value, which LLVM keeps in whatever vector registers the CPU has.

Numba vectorises only loops that it can prove free of aliasing, which rules out an in-place transform, and
it has no shuffles. An array of packs has the shape (count, 2, 8): real parts, then imaginary parts.
Packs add, subtract, and multiply by a pack, a complex number or a float. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

type Pack = Any
type Array = Any
type Parts = list[Any]  # the real and the imaginary vector, as LLVM values

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_PAIR = ir.LiteralStructType([_VECTOR, _VECTOR])


def inner[F: Callable[..., Any]](function: F) -> F:
    """Compile a part of a kernel. It allocates nothing, so it need not count references to arrays."""
    return numba.njit(**_INNER)(function)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile a part of a kernel into its callers, so that its packs stay in registers."""
    return numba.njit(forceinline=True, **_INNER)(function)


_INNER = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}


class _PackType(types.Type):
    def __init__(self) -> None:
        super().__init__("Pack")


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _PAIR)


_PACK = _PackType()


def _split(builder: Any, pack: Any) -> Parts:
    return [builder.extract_value(pack, part) for part in range(2)]


def _join(builder: Any, parts: Parts) -> Any:
    return builder.insert_value(builder.insert_value(_PAIR(None), parts[0], 0), parts[1], 1)


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), LANES)(lanes))


def _broadcast(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, vector, vector, [0] * LANES)


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> Parts:
    """Where the vectors of `array[index]` lie: two for an array of packs, one for an array of weights."""
    vectors = signature.args[0].ndim - 1
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    start = builder.mul(arguments[1], arguments[1].type(vectors))
    first = builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [start])
    return [builder.gep(first, [start.type(part)]) for part in range(vectors)]


def _operation(operation: Any, right: Any, emit: Callable[[Any, Parts, Any], Parts]) -> None:
    """Give packs a binary operator."""
    type_callable(operation)(lambda _: lambda a, b: _PACK if (a, b) == (_PACK, right) else None)

    @lower_builtin(operation, _PACK, right)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _join(builder, emit(builder, _split(builder, arguments[0]), arguments[1]))


def _each(builder: Any, instruction: str, left: Parts, right: Parts) -> Parts:
    emit = getattr(builder, instruction)
    return [emit(a, b, flags=["contract"]) for a, b in zip(left, right, strict=True)]


def _product(builder: Any, left: Parts, right: Parts) -> Parts:
    straight, crossed = _each(builder, "fmul", left, right), _each(builder, "fmul", left, right[::-1])
    return [builder.fsub(*straight, flags=["contract"]), builder.fadd(*crossed, flags=["contract"])]


_operation(operator.add, _PACK, lambda b, x, y: _each(b, "fadd", x, _split(b, y)))
_operation(operator.sub, _PACK, lambda b, x, y: _each(b, "fsub", x, _split(b, y)))
_operation(operator.mul, _PACK, lambda b, x, y: _product(b, x, _split(b, y)))
_operation(operator.mul, types.float64, lambda b, x, y: _each(b, "fmul", x, [_broadcast(b, y)] * 2))
_operation(
    operator.mul, types.complex128, lambda b, x, y: _product(b, x, [_broadcast(b, p) for p in _split(b, y)])
)


def _unary(emit: Callable[[Any, Any, Any], Parts]) -> Any:
    """A function of one pack, from what it does to the real and the imaginary vector."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _join(builder, emit(builder, *_split(builder, arguments[0])))

    return intrinsic(lambda typing, pack: (_PACK(_PACK), lower))


conjugate = _unary(lambda b, real, imag: [real, b.fneg(imag)])
times_i = _unary(lambda b, real, imag: [b.fneg(imag), real])
reverse = _unary(lambda b, *parts: [_shuffle(b, part, part, list(range(LANES))[::-1]) for part in parts])


@intrinsic
def zero(typing: Any) -> Any:
    """A pack of zeros."""
    return _PACK(), lambda *_: _PAIR(None)


@intrinsic
def load(typing: Any, packs: Any, index: Any) -> Any:
    """`packs[index]`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments)
        return _join(builder, [builder.load(address, align=8) for address in addresses])

    return _PACK(packs, types.intp), lower


@intrinsic
def store(typing: Any, packs: Any, index: Any, pack: Any) -> Any:
    """`packs[index] = pack`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        addresses = _addresses(context, builder, signature, arguments)
        for part, address in zip(_split(builder, arguments[2]), addresses, strict=True):
            builder.store(part, address, align=8)

    return types.void(packs, types.intp, _PACK), lower


@intrinsic
def weigh(typing: Any, weights: Any, index: Any, pack: Any) -> Any:
    """`weights[index] * pack`, for real weights of the shape (count, 8)."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        weight = builder.load(_addresses(context, builder, signature, arguments)[0], align=8)
        return _join(builder, _each(builder, "fmul", _split(builder, arguments[2]), [weight] * 2))

    return _PACK(weights, types.intp, _PACK), lower


@intrinsic
def real_sum(typing: Any, pack: Any) -> Any:
    """The sum of the real parts."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        real, total = _split(builder, arguments[0])[0], ir.DoubleType()(0)
        for lane in range(LANES):
            total = builder.fadd(total, builder.extract_element(real, ir.IntType(32)(lane)))
        return total

    return types.float64(_PACK), lower


def _transposed(builder: Any, rows: Parts) -> Parts:
    """Swap each bit of the row's number with the same bit of the lane's."""
    for bit in (1, 2, 4):
        low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
        high = [lane + bit for lane in low]
        rows = [
            _shuffle(builder, rows[row & ~bit], rows[row | bit], high if row & bit else low)
            for row in range(LANES)
        ]
    return rows


@intrinsic
def transpose(typing: Any, packs: Any) -> Any:
    """Eight packs as a matrix, transposed."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [_split(builder, builder.extract_value(arguments[0], row)) for row in range(LANES)]
        real, imag = (_transposed(builder, [row[part] for row in rows]) for part in range(2))
        columns = [_join(builder, list(parts)) for parts in zip(real, imag, strict=True)]
        return context.make_tuple(builder, signature.return_type, columns)

    return packs(packs), lower
