"""Advection and forcing of the vorticity's Fourier modes.

With z = u + i v and c = kx + i ky, z has the modes c w / |k|^2, and -u.grad w has the modes
d s(k) + conj(d s(-k)), where s = z^2 and d = conj(c)^2 / 4i: one complex transform each way and a square.

Modes with ky >= 0 are held as packs of eight kx, at `block * rows + ky`. Across the blocks kx runs from
negative to positive with zero twice in the middle, so that reversing blocks and lanes negates it.
"""

from typing import Any, NamedTuple

from hpcflow.kernels.fft import dft8, merge, split
from hpcflow.kernels.spectral_packs import (
    LANES,
    Array,
    conjugate,
    inlined,
    inner,
    load,
    reverse,
    store,
    transpose,
    zero,
)


class Advection(NamedTuple):
    """The tables and the scratch space of `advect`."""

    rows: int  # how many ky are kept
    forced: int  # the forcing's wavenumber
    velocity: Array  # packs of c / |k|^2
    curl: Array  # packs of d, with the transforms' normalisation
    slots: Array  # (blocks, 8): each kx's place in a line
    factors: Array
    roots: Array
    plane: Array  # for each block of kx, a line along y
    line: Array  # for eight y, a line along x


@inlined
def _load8(packs: Array, at: Any) -> Any:
    low = load(packs, at[0]), load(packs, at[1]), load(packs, at[2]), load(packs, at[3])
    return *low, load(packs, at[4]), load(packs, at[5]), load(packs, at[6]), load(packs, at[7])


@inlined
def _store8(packs: Array, at: Any, values: Any) -> None:
    for index in range(LANES):
        store(packs, at[index], values[index])


@inlined
def _run(at: int) -> Any:
    return at, at + 1, at + 2, at + 3, at + 4, at + 5, at + 6, at + 7


@inlined
def _spread(plan: Advection, modes: Array, block: int) -> None:
    """Fill one block's line with the modes of z, for ky of both signs."""
    size, rows, line = len(plan.roots), plan.rows, plan.plane[block]
    own, mirror = block * rows, (len(plan.plane) - 1 - block) * rows
    for ky in range(rows):
        factor = load(plan.velocity, own + ky)
        store(line, ky, factor * load(modes, own + ky))
        store(line, size - ky, conjugate(factor * reverse(load(modes, mirror + ky))))  # ky = 0: padding
    for ky in range(rows, size - rows + 1):
        store(line, ky, zero())


@inlined
def square_rows(plan: Advection, y: int) -> None:
    """Finish the transform to the grid for eight y, square, and start back, all in the cache."""
    size, blocks, line = len(plan.roots), len(plan.plane), plan.line
    for block in range(blocks):
        _store8(line, plan.slots[block], transpose(dft8(_load8(plan.plane[block], _run(y)))))
    for slot in range(blocks * LANES // 2, size - blocks * LANES // 2 + 1):
        store(line, slot, zero())
    split(line, plan.factors, plan.roots)
    for x in range(0, size, LANES):
        a, b, c, d, e, f, g, h = dft8(_load8(line, _run(x)))
        _store8(line, _run(x), dft8((a * a, b * b, c * c, d * d, e * e, f * f, g * g, h * h)))
    merge(line, plan.factors, plan.roots)
    for block in range(blocks):
        _store8(plan.plane[block], _run(y), dft8(transpose(_load8(line, plan.slots[block]))))


@inlined
def _collect(plan: Advection, block: int, mirror: int, out: Array) -> None:
    """Both transforms have the same sign, so the place of k now holds s(-k)."""
    size, rows = len(plan.roots), plan.rows
    for ky in range(rows):
        curl = load(plan.curl, block * rows + ky)
        ahead = reverse(load(plan.plane[mirror], size - ky if ky else 0))
        store(out, block * rows + ky, curl * ahead + conjugate(curl * load(plan.plane[block], ky)))


@inner
def advect(plan: Advection, modes: Array, out: Array) -> None:
    """Set `out` to the modes of -u.grad w - n cos(n y)."""
    blocks = len(plan.plane)
    for block in range(blocks):
        _spread(plan, modes, block)
        split(plan.plane[block], plan.factors, plan.roots)
    for y in range(0, len(plan.roots), LANES):
        square_rows(plan, y)
    for block in range(blocks):
        merge(plan.plane[block], plan.factors, plan.roots)
        if 2 * block >= blocks - 1:
            _collect(plan, block, blocks - 1 - block, out)
        if 2 * block > blocks - 1:
            _collect(plan, blocks - 1 - block, block, out)
    for column in range(blocks * LANES // 2 - 1, blocks * LANES // 2 + 1):
        out[column // LANES * plan.rows + plan.forced, 0, column % LANES] -= plan.forced / 2
