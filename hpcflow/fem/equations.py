"""The one discretisation, M x' + F(x) = 0, that time stepping, Newton's method and eigenvalues share."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI
from scipy import sparse

from hpcflow.core.arrays import Floats, Indices
from hpcflow.fem.elements import PressureKind
from hpcflow.fem.jacobian import JacobianValues
from hpcflow.fem.linear import DirectSolver
from hpcflow.fem.mesh import Mesh
from hpcflow.fem.problem import FIELDS, Field, Problem, Profile
from hpcflow.fem.space import Space
from hpcflow.kernels.boussinesq import integrands

_SEED = 1e-8


class Equations:
    """A problem's residual F, and solves with its Jacobian J and mass matrix M.

    Equations on one mesh share their structure, and so the latest factorisation.
    """

    def __init__(self, problem: Problem, comm: MPI.Comm | None = None) -> None:
        self.problem, self.comm = problem, comm or MPI.COMM_SELF
        thermal = [] if problem.diffusivity is None else [problem.diffusivity]
        self._diffusion = np.array([problem.viscosity, problem.viscosity, *thermal], float)
        held = tuple((condition.boundary, condition.field) for condition in problem.conditions)
        self.space, self.fixed, self.free, self._jacobian, self.solver = _structure(
            problem.mesh, problem.pressure, len(self._diffusion), held, self.comm.py2f()
        )
        perturbation = self._on_boundary([each.perturbation for each in problem.conditions])
        values = self._on_boundary([each.value for each in problem.conditions])
        self._boundary_values = (values + problem.imperfection * perturbation)[self.fixed]

    def changed(self, **changes: Any) -> "Equations":
        """The equations of the same problem with other attributes."""
        return Equations(replace(self.problem, **changes), self.comm)

    def coarsest(self) -> "Equations":
        """The problem on the first mesh of its hierarchy, which is too small to spread over ranks."""
        return Equations(replace(self.problem, mesh=self.problem.mesh.hierarchy()[0]))

    def seeded(self) -> "Equations":
        """The equations with an imperfection large enough that it, and not rounding, breaks the symmetry."""
        imperfection = self.problem.imperfection
        return self.changed(imperfection=max(abs(imperfection), _SEED) * (-1 if imperfection < 0 else 1))

    def with_boundary_values(self, state: Floats, share: float = 1.0) -> Floats:
        """A copy of the state that holds `share` of the boundary values."""
        state = state.copy()
        state[self.fixed] = share * self._boundary_values
        return state

    def residual(self, state: Floats, time: float = math.inf) -> Floats:
        """F at every unknown. At a fixed one it is the flux that holds the value there."""
        space = self.space
        fields, pressure = space.fields_at_points(state), space.pressure_at_points(state)
        terms, continuity = np.empty_like(fields), np.empty_like(pressure)
        integrands(fields, pressure, space.geometry, self._diffusion, terms, continuity)
        residual = space.tested(terms, continuity)
        if self.problem.source is not None:
            x, y = space.mesh.nodes.T
            residual -= space.mass(space.padded(self.problem.source(x, y, time)))
        return residual

    def factorise(self, state: Floats, shift: float = 0.0) -> None:
        """Factorise J + shift M at the state, for `solve`, unless that is the factorisation at hand."""
        key = (self._diffusion.tobytes(), shift, self.space.nodal(state).tobytes())
        if key != self.solver.token:
            self.solver.factorise(self._jacobian.at(state, self._diffusion, shift), key)

    def jacobian_times(self, state: Floats, change: Floats) -> Floats:
        """J at the state times a change. A central difference is exact, since F is quadratic."""
        size = np.abs(change).max() or 1.0
        return size / 2 * (self.residual(state + change / size) - self.residual(state - change / size))

    def solve(self, load: Floats) -> Floats:
        """Apply the latest factorisation's inverse. The answer is zero at the fixed unknowns."""
        answer = np.zeros(self.space.size)
        answer[self.free] = self.solver.solve(load[self.free])
        return answer

    def matrices(self, state: Floats) -> tuple[Any, Any]:
        """J and M on the free unknowns, for SciPy. For equations on one rank."""
        space = self.space
        rows, columns = self._jacobian.places(np.arange(space.size, dtype=np.int32))
        jacobian = sparse.csr_array((self._jacobian.at(state, self._diffusion, 0.0), (rows, columns)))
        mass = sparse.block_diag([space.scalar_mass] * space.fields, "csr")
        mass.resize(jacobian.shape)
        return jacobian[self.free][:, self.free], mass[self.free][:, self.free]

    def _on_boundary(self, profiles: list[Profile]) -> Floats:
        mesh, state = self.problem.mesh, np.zeros(self.space.size)
        for condition, profile in zip(self.problem.conditions, profiles, strict=True):
            nodes = mesh.boundary_nodes(condition.boundary)
            values = profile(*mesh.nodes[nodes].T) if callable(profile) else profile
            self.space.nodal(state)[FIELDS.index(condition.field), nodes] = values
        return state


class _Structure(NamedTuple):
    space: Space
    fixed: Indices
    free: Indices
    jacobian: JacobianValues
    solver: DirectSolver


@lru_cache(maxsize=4)
def _structure(
    mesh: Mesh, pressure: PressureKind, fields: int, held: tuple[tuple[str, Field], ...], comm_handle: int
) -> _Structure:
    """All that does not depend on a parameter's value, kept for the next task."""
    comm, space = MPI.Comm.f2py(comm_handle), Space(mesh, pressure, fields)
    is_fixed = np.zeros(space.size, bool)
    for boundary, field in held:
        is_fixed[FIELDS.index(field) * len(mesh.nodes) + mesh.boundary_nodes(boundary)] = True
    is_fixed[space.nodal_size] = _is_enclosed(space, is_fixed)
    free = np.flatnonzero(~is_fixed)
    numbers = np.full(space.size, -1, np.int32)
    numbers[free] = np.arange(len(free))
    first, last = (len(mesh.cells) * (comm.rank + end) // comm.size for end in (0, 1))
    jacobian = JacobianValues(space, slice(first, last))
    solver = DirectSolver(len(free), *jacobian.places(numbers), comm)
    return _Structure(space, np.flatnonzero(is_fixed), free, jacobian, solver)


def _is_enclosed(space: Space, is_fixed: np.ndarray) -> bool:
    """Whether a constant pressure pushes on nothing that is free, so that one value must be pinned."""
    terms = np.zeros((space.fields, 3, *space.geometry.shape[1:]))
    terms[:2, 1:] = space.geometry[0] * space.inverse_jacobian.swapaxes(0, 1)
    force = np.abs(space.tested(terms, np.zeros_like(terms[0, 0])))
    return bool(force[~is_fixed].max() < 1e-9 * force.max())
