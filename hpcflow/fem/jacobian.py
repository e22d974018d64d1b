"""The Jacobian's values, block by block and cell by cell, in an order that is fixed once."""

import numpy as np

from hpcflow.core.arrays import Floats, Indices
from hpcflow.fem.space import Space
from hpcflow.kernels.boussinesq import linearised


class JacobianValues:
    """The cell matrices of `cells`, as one vector of values, with the place of each."""

    def __init__(self, space: Space, cells: slice) -> None:
        self._space, self._cells = space, cells
        self._geometry = np.ascontiguousarray(space.geometry[..., cells])
        products = np.einsum("aqi,bqj->abqij", space.table, space.table)
        self._products = products.reshape(-1, products[0, 0, 0].size)
        self._mass_products = self._products[: space.table.shape[1]]
        self._convected = [(f, axis) for f in range(space.fields) for axis in range(2) if f != axis]
        nodal = space.cell_nodal[..., cells]
        constant = self._constant_blocks()
        self._blocks = [
            *((unknowns, unknowns) for unknowns in nodal),
            *((nodal[f], nodal[axis]) for f, axis in self._convected),
            *((rows, columns) for rows, columns, _ in constant),
        ]
        shape = (space.fields + len(self._convected), nodal.shape[2], self._products.shape[1])
        self._values = np.concatenate([np.empty(shape), *(block for *_, block in constant)], axis=None)
        self._varying = self._values[: np.prod(shape)].reshape(shape)

    def places(self, numbers: Indices) -> tuple[Indices, Indices]:
        """The row and the column of each value, where unknown i has the number `numbers[i]`."""
        pairs = [
            np.broadcast_arrays(numbers[rows.T][:, :, None], numbers[columns.T][:, None, :])
            for rows, columns in self._blocks
        ]
        rows, columns = (np.concatenate(side, axis=None) for side in zip(*pairs, strict=True))
        return rows, columns

    def at(self, state: Floats, diffusion: Floats, shift: float) -> Floats:
        """The values of the Jacobian plus `shift` times the mass matrix. The next call overwrites them."""
        fields = np.ascontiguousarray(self._space.fields_at_points(state)[..., self._cells])
        count, _, points, cells = fields.shape
        own, gradients = np.empty((count, 3, 3, points, cells)), np.empty((count, 2, points, cells))
        linearised(fields, self._geometry, diffusion, float(shift), own, gradients)
        np.matmul(own.reshape(count, 9 * points, cells).mT, self._products, out=self._varying[:count])
        for block, pair in zip(self._varying[count:], self._convected, strict=True):
            np.matmul(gradients[pair].T, self._mass_products, out=block)
        return self._values

    def _constant_blocks(self) -> list[tuple[Indices, Indices, Floats]]:
        """The divergence, the pressure gradient and the buoyancy."""
        space, weight = self._space, self._geometry[0]
        nodal, pressures = space.cell_nodal[..., self._cells], space.cell_pressures[:, self._cells]
        products = np.einsum("qk,aqj->aqkj", space.pressure_table, space.table[1:])
        blocks = []
        for axis in range(2):
            divergence = np.tensordot(
                -weight * self._geometry[1 + axis :: 2], products, axes=([0, 1], [0, 1])
            )
            blocks += [(pressures, nodal[axis], divergence), (nodal[axis], pressures, divergence.mT)]
        if space.fields == 3:
            blocks.append((nodal[1], nodal[2], -weight.T @ self._mass_products))
        return blocks
