"""The passes of an in-place Fourier transform of eight lines at once, one line a lane.

A line has 8 * 2^a * 3^b * 5^c points, and the exponent's sign is always positive. `split` followed by
`dft8` on each run of eight decimates in frequency, and leaves the points in digit-reversed order.
`dft8` followed by `merge` decimates in time, and starts from that order. So nothing is ever sorted, and
callers fuse `dft8` with their own work.
"""

import math
from typing import Any

from numba import int64, uint64

from hpcflow.kernels.spectral_packs import Array, Pack, inlined, inner, load, store, times_i

_HALF_ROOT2, _HALF_ROOT3 = math.sqrt(0.5), math.sqrt(0.75)
_COS1, _COS2 = math.cos(0.4 * math.pi), math.cos(0.8 * math.pi)
_SIN1, _SIN2 = math.sin(0.4 * math.pi), math.sin(0.8 * math.pi)


@inlined
def _dft3(a: Pack, b: Pack, c: Pack) -> Any:
    even, odd = a - (b + c) * 0.5, times_i(b - c) * _HALF_ROOT3
    return a + (b + c), even + odd, even - odd


@inlined
def _dft4(a: Pack, b: Pack, c: Pack, d: Pack) -> Any:
    odd = times_i(b - d)
    return (a + c) + (b + d), (a - c) + odd, (a + c) - (b + d), (a - c) - odd


@inlined
def _dft5(a: Pack, b: Pack, c: Pack, d: Pack, e: Pack) -> Any:
    even1, even2 = a + (b + e) * _COS1 + (c + d) * _COS2, a + (b + e) * _COS2 + (c + d) * _COS1
    odd1, odd2 = times_i((b - e) * _SIN1 + (c - d) * _SIN2), times_i((b - e) * _SIN2 - (c - d) * _SIN1)
    return a + (b + e) + (c + d), even1 + odd1, even2 + odd2, even2 - odd2, even1 - odd1


@inlined
def dft8(x: Any) -> Any:
    """The transform of a tuple of eight packs."""
    a, b, c, d = _dft4(x[0], x[2], x[4], x[6])
    e, f, g, h = _dft4(x[1], x[3], x[5], x[7])
    f, g, h = (times_i(f) + f) * _HALF_ROOT2, times_i(g), (times_i(h) - h) * _HALF_ROOT2
    return a + e, b + f, c + g, d + h, a - e, b - f, c - g, d - h


def _pass(merging: bool) -> Any:
    """A pass that twiddles before its butterflies if it merges, and after them if it splits."""

    @inlined
    def take(line: Array, at: int, twiddle: complex) -> Pack:
        return load(line, at) * twiddle if merging else load(line, at)

    @inlined
    def put(line: Array, at: int, twiddle: complex, pack: Pack) -> None:
        store(line, at, pack if merging else pack * twiddle)

    @inlined
    def butterfly(line: Array, radix: int, at: int, span: int, roots: Array, turn: int) -> None:
        a, b = load(line, at), take(line, at + span, roots[turn])
        if radix == 2:
            a, b = a + b, a - b
        else:
            c = take(line, at + 2 * span, roots[turn + turn])
            if radix == 3:
                a, b, c = _dft3(a, b, c)
            else:
                d = take(line, at + 3 * span, roots[turn + turn + turn])
                if radix == 4:
                    a, b, c, d = _dft4(a, b, c, d)
                else:
                    last = roots[turn + turn + turn + turn]
                    a, b, c, d, e = _dft5(a, b, c, d, take(line, at + 4 * span, last))
                    put(line, at + 4 * span, last, e)
                put(line, at + 3 * span, roots[turn + turn + turn], d)
            put(line, at + 2 * span, roots[turn + turn], c)
        put(line, at + span, roots[turn], b)
        store(line, at, a)

    @inlined
    def sweep(line: Array, radix: int, span: int, blocks: int, roots: Array) -> None:
        for block in range(blocks):
            for offset in range(span):
                butterfly(line, radix, block * radix * span + offset, span, roots, uint64(offset * blocks))

    @inner
    def passes(line: Array, factors: Array, roots: Array) -> None:
        for count in range(len(factors)):
            row = len(factors) - 1 - count if merging else count
            radix, span, blocks = factors[row, 0], factors[row, 1], factors[row, 2]
            if radix == 4:  # as a constant, so that the commonest radix gets a loop without branches
                sweep(line, int64(4), span, blocks, roots)
            else:
                sweep(line, radix, span, blocks, roots)

    return passes


# Both take (line, factors, roots): a row (radix, span, blocks) a pass, and the line's roots of unity.
split, merge = _pass(merging=False), _pass(merging=True)
