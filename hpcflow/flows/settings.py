"""The `[solver]` table of a study."""

from typing import Literal

from pydantic import Field

from hpcflow.core.settings import Settings

type Method = Literal["auto", "steady", "transient"]


class SolverSettings(Settings):
    """How a built-in flow is solved and labelled. A value that is left out is the flow's own."""

    method: Method = Field(default="auto", description="the route to a label: auto, steady or transient")
    threshold: float | None = Field(
        default=None, gt=0, description="the flow has bifurcated from this value up"
    )
    refinement: int = Field(
        default=0, ge=-1, le=2, description="times that the published mesh's cells are halved"
    )
    tolerance: float | None = Field(default=None, ge=1e-10, le=1e-3, description="local error of a time step")
    max_steps: int = Field(
        default=4000, ge=10, le=10_000_000, description="time steps after which a run is undecided"
    )
