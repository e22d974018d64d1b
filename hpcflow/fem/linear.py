"""Sparse direct solves: MUMPS, through PETSc, on a pattern that is fixed once."""

import ctypes
import platform

import petsc4py
from mpi4py import MPI  # Before PETSc, which would start MPI with too low a thread level for the farm.

from hpcflow.core.arrays import Floats, Indices
from hpcflow.fem.errors import BreakdownError

petsc4py.init(["hpcflow", "-no_signal_handler"], comm=MPI.COMM_SELF)
from petsc4py import PETSc  # noqa: E402

if platform.libc_ver()[0] == "glibc":
    # MUMPS frees and claims its workspace at every factorisation. Kept on the heap, it needs no fresh pages.
    _TRIM_THRESHOLD, _MMAP_MAX = -1, -4
    ctypes.CDLL(None).mallopt(_TRIM_THRESHOLD, 2**28)
    ctypes.CDLL(None).mallopt(_MMAP_MAX, 0)

# MUMPS's integer controls, by number, and its errors for too little working room.
_PERMUTATION, _ORDERING, _SCALING, _EXTRA_ROOM, _LOAD_FORMAT = 6, 7, 8, 14, 20
_METIS, _ONE_PASS, _ITERATED = 5, 4, 7
_OUT_OF_ROOM = (-8, -9, -17, -20)
# Per cent of extra room, for the pivots that the pressure's zero diagonal delays.
_FIRST_ROOM, _MOST_ROOM = 50, 800


class DirectSolver:
    """Factorises matrices whose entries are sums of values at (`rows`, `columns`), and solves with them.

    A negative index drops a value. Each rank of `comm` gives its share of the values, and whole vectors.
    """

    def __init__(self, size: int, rows: Indices, columns: Indices, comm: MPI.Comm) -> None:
        self.matrix = PETSc.Mat().create(comm)
        self.matrix.setSizes(size)
        self.matrix.setType("aij")
        self.matrix.setPreallocationCOO(rows.astype(PETSc.IntType), columns.astype(PETSc.IntType))
        self._part, self._load = self.matrix.createVecs()
        self._gather, self._whole = PETSc.Scatter.toAll(self._part)
        self._comm, self._room = comm, _FIRST_ROOM
        self._lu = self._new_lu()
        self.token: object = None

    def factorise(self, values: Floats, token: object) -> None:
        """`token` then names the factorisation at hand."""
        self.token = None
        self.matrix.setValuesCOO(values)
        while True:
            self._lu.setUp()
            if (error := self._lu.getFactorMatrix().getMumpsInfog(1)) >= 0:
                self.token = token
                return
            retry = error in _OUT_OF_ROOM and self._room < _MOST_ROOM
            self._room *= 4 if retry else 1
            self._lu = self._new_lu()  # PETSc does not try again with a factor that has failed.
            if not retry:
                raise BreakdownError(f"MUMPS could not factorise the Jacobian (error {error})")

    def solve(self, load: Floats) -> Floats:
        self._load.array[:] = load[slice(*self._load.getOwnershipRange())]
        self._lu.apply(self._load, self._part)
        self._gather.scatter(self._part, self._whole)
        return self._whole.array_r.copy()

    def _new_lu(self) -> PETSc.PC:
        lu = PETSc.PC().create(self._comm)
        lu.setOperators(self.matrix)
        lu.setType("lu")
        lu.setFactorSolverType("mumps")
        lu.setFactorSetUpSolverType()
        mumps = lu.getFactorMatrix()
        # The analysis is kept from task to task, so it must read the pattern alone and never the values.
        mumps.setMumpsIcntl(_PERMUTATION, 0)
        mumps.setMumpsIcntl(_ORDERING, _METIS)
        # Unscaled, a short time step delays every pressure pivot. The cheap scaling is for one rank only.
        mumps.setMumpsIcntl(_SCALING, _ONE_PASS if self._comm.size == 1 else _ITERATED)
        mumps.setMumpsIcntl(_EXTRA_ROOM, self._room)
        mumps.setMumpsIcntl(_LOAD_FORMAT, 0)
        return lu
