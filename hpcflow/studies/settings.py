"""A study's settings."""

from pydantic import Field

from hpcflow.core.outcome import Point
from hpcflow.core.settings import Settings
from hpcflow.flows.settings import SolverSettings
from hpcflow.sampling.box import Box, Interval
from hpcflow.sampling.settings import SamplingSettings


class FarmSettings(Settings):
    """The `[farm]` table of a study."""

    time_limit: float | None = Field(
        default=None, gt=0, le=2e6, description="seconds after which a simulation is stopped, and has failed"
    )


class RunSettings(Settings):
    """What every study that farms a flow out has."""

    flow: str
    revision: str | None = Field(
        default=None, description="version of the flow; if left out, it changes with the flow's code"
    )
    solver: SolverSettings = SolverSettings()
    farm: FarmSettings = FarmSettings()


class MapSettings(RunSettings):
    """A study file."""

    seed: int = Field(default=0, ge=0, lt=2**63, description="seed of all random choices")
    parameters: dict[str, float | Interval]
    sampling: SamplingSettings = SamplingSettings()

    @property
    def box(self) -> Box:
        return Box({name: each for name, each in self.parameters.items() if isinstance(each, Interval)})

    @property
    def fixed(self) -> Point:
        return {name: each for name, each in self.parameters.items() if not isinstance(each, Interval)}
