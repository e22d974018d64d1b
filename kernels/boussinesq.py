"""The Boussinesq equations on a cell: the residual's integrand, and its derivative.

Shapes, with C cells, Q quadrature points, N nodes and P pressures a cell, and F = 2 or 3 fields (u, v, T):

    fields    (F, 3, Q, C)   each field's value and its two derivatives in reference coordinates
    geometry  (5, Q, C)      the quadrature weight, then dxi/dx, dxi/dy, deta/dx and deta/dy
    table     (3, Q, N)      the basis functions and their two reference derivatives

Cells come last so that the loops over them vectorise.
"""

import numpy as np
from numpy.typing import NDArray

from hpcflow.kernels.compiling import kernel

type Floats = NDArray[np.float64]


@kernel
def integrands(
    fields: Floats, pressure: Floats, geometry: Floats, diffusion: Floats, terms: Floats, continuity: Floats
) -> None:
    """Fill `terms` (F, 3, Q, C), which multiplies `table`, and `continuity` (Q, C), like `pressure`."""
    count, _, points, cells = fields.shape
    continuity[:] = 0.0
    for f in range(count):
        along_x, along_y, diffusivity = 1.0 * (f == 0), 1.0 * (f == 1), diffusion[f]
        buoyancy = along_y * (count == 3)
        for q in range(points):
            for c in range(cells):
                weight, xi_x, xi_y = geometry[0, q, c], geometry[1, q, c], geometry[2, q, c]
                eta_x, eta_y = geometry[3, q, c], geometry[4, q, c]
                d_x = fields[f, 1, q, c] * xi_x + fields[f, 2, q, c] * eta_x
                d_y = fields[f, 1, q, c] * xi_y + fields[f, 2, q, c] * eta_y
                flux_x = diffusivity * d_x - along_x * pressure[q, c]
                flux_y = diffusivity * d_y - along_y * pressure[q, c]
                convection = fields[0, 0, q, c] * d_x + fields[1, 0, q, c] * d_y
                terms[f, 0, q, c] = weight * (convection - buoyancy * fields[count - 1, 0, q, c])
                terms[f, 1, q, c] = weight * (flux_x * xi_x + flux_y * xi_y)
                terms[f, 2, q, c] = weight * (flux_x * eta_x + flux_y * eta_y)
                continuity[q, c] -= weight * (along_x * d_x + along_y * d_y)


@kernel
def linearised(
    fields: Floats, geometry: Floats, diffusion: Floats, shift: float, own: Floats, gradients: Floats
) -> None:
    """Fill the coefficients of the Jacobian plus `shift` times the mass matrix.

    `own` (F, 3, 3, Q, C) couples each field to itself, by the test's and the trial's row of `table`.
    `gradients` (F, 2, Q, C) couples each field's value to the values of u and v.
    """
    count, _, points, cells = fields.shape
    for f in range(count):
        along_x, along_y, diffusivity = 1.0 * (f == 0), 1.0 * (f == 1), diffusion[f]
        for q in range(points):
            for c in range(cells):
                weight, xi_x, xi_y = geometry[0, q, c], geometry[1, q, c], geometry[2, q, c]
                eta_x, eta_y = geometry[3, q, c], geometry[4, q, c]
                u, v = fields[0, 0, q, c], fields[1, 0, q, c]
                d_x = fields[f, 1, q, c] * xi_x + fields[f, 2, q, c] * eta_x
                d_y = fields[f, 1, q, c] * xi_y + fields[f, 2, q, c] * eta_y
                gradients[f, 0, q, c], gradients[f, 1, q, c] = weight * d_x, weight * d_y
                own[f, 0, 0, q, c] = weight * (shift + along_x * d_x + along_y * d_y)
                own[f, 0, 1, q, c] = weight * (u * xi_x + v * xi_y)
                own[f, 0, 2, q, c] = weight * (u * eta_x + v * eta_y)
                own[f, 1, 0, q, c] = own[f, 2, 0, q, c] = 0.0
                own[f, 1, 1, q, c] = weight * diffusivity * (xi_x * xi_x + xi_y * xi_y)
                own[f, 1, 2, q, c] = own[f, 2, 1, q, c] = weight * diffusivity * (xi_x * eta_x + xi_y * eta_y)
                own[f, 2, 2, q, c] = weight * diffusivity * (eta_x * eta_x + eta_y * eta_y)
