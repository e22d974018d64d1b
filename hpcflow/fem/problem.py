"""The statement of a flow problem, with nothing that solves it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from hpcflow.core.arrays import Floats
from hpcflow.fem.elements import PressureKind
from hpcflow.fem.mesh import Mesh

type Field = Literal["u", "v", "T"]
type Profile = float | Callable[[Floats, Floats], Floats]

FIELDS: tuple[Field, ...] = ("u", "v", "T")


@dataclass(frozen=True)
class Condition:
    """On `boundary`, `field` is `value` plus the problem's imperfection times `perturbation`."""

    boundary: str
    field: Field
    value: Profile = 0.0
    perturbation: Profile = 0.0


def no_slip(*boundaries: str) -> tuple[Condition, ...]:
    return tuple(Condition(boundary, field) for boundary in boundaries for field in FIELDS[:2])


@dataclass(frozen=True)
class Problem:
    """Boussinesq flow, which is Navier-Stokes flow where `diffusivity` is None:

        u_t + u.grad u - viscosity lap u + grad p = T e_y + f,    div u = 0,
        T_t + u.grad T - diffusivity lap T = g.

    A boundary with no condition is an outflow, or is insulated. Of two conditions at a node the later holds.
    `source(x, y, t)` gives f and g as (fields, nodes); a steady state takes it at infinite t.
    """

    mesh: Mesh
    pressure: PressureKind
    conditions: tuple[Condition, ...]
    viscosity: float
    diffusivity: float | None = None
    imperfection: float = 0.0
    source: Callable[[Floats, Floats, float], Floats] | None = None


def ramp(time: float) -> float:
    """The share of every boundary value that holds at `time`, in a run from rest."""
    return -math.expm1(-10 * time)
