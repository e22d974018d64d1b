"""A flow that this package's finite elements solve, and the choice of its route to a label."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcflow.core.outcome import Outcome, Point
from hpcflow.fem.errors import BreakdownError, UndecidedError
from hpcflow.fem.problem import Problem
from hpcflow.fem.settled import Settled
from hpcflow.flows.flow import Flow
from hpcflow.flows.settings import SolverSettings

if TYPE_CHECKING:
    from hpcflow.fem.equations import Equations


@dataclass(frozen=True, kw_only=True)
class FiniteElementFlow(Flow):
    """`problem` states the flow at a point and a refinement, and `measure` reads its settled state.

    `measure` gives the value that is held against the threshold, and the named quantities.
    A flow that `oscillates` is labelled in a lasting oscillation too; any other is then undecided.
    `compared` holds each parameter's range in which the two routes have been shown to agree.
    """

    problem: Callable[[Point, int], Problem]
    measure: Callable[[Point, "Equations", Settled], tuple[float, dict[str, float]]]
    oscillates: bool = False
    threshold: float
    tolerance: float
    compared: Mapping[str, tuple[float, float]]

    has_fields = True
    spreads_over_ranks = True

    def resolved(self, settings: SolverSettings) -> SolverSettings:
        own = {"threshold": self.threshold, "tolerance": self.tolerance}
        return SolverSettings.model_validate(own | settings.model_dump(exclude_none=True))

    def routes(self, point: Point, settings: SolverSettings) -> tuple[str, ...]:
        """The routes to try, in turn, until one gives a label."""
        if settings.method != "auto":
            return (settings.method,)
        return ("steady", "transient") if self.is_compared(point) else ("transient",)

    def is_compared(self, point: Point) -> bool:
        return all(self.compared[name][0] <= value <= self.compared[name][1] for name, value in point.items())

    def _simulate(self, point: Point, settings: SolverSettings, fields: Path | None, comm: Any) -> Outcome:
        from threadpoolctl import threadpool_limits

        from hpcflow.fem.equations import Equations

        equations = Equations(self.problem(point, settings.refinement), comm)
        for route in self.routes(point, settings):
            try:
                with threadpool_limits(1):  # The dense blocks are too small to gain from threads.
                    outcome = self._by_route(route, point, equations, settings, fields)
            except BreakdownError as error:
                outcome = Outcome.failed(str(error))
            except UndecidedError as error:
                outcome = Outcome.undecided(str(error))
            if outcome.status == "ok":
                break
        return replace(outcome, method=route)

    def _by_route(
        self, route: str, point: Point, equations: "Equations", settings: SolverSettings, fields: Path | None
    ) -> Outcome:
        from hpcflow.fem.field_files import save_fields
        from hpcflow.fem.steady import solve_steady
        from hpcflow.fem.transient import solve_transient

        assert settings.threshold is not None and settings.tolerance is not None
        if route == "steady":
            settled = solve_steady(equations, oscillations=self.oscillates or not self.is_compared(point))
        else:
            settled = solve_transient(equations, settings.tolerance, settings.max_steps)
        if settled.oscillation is not None and not self.oscillates:
            raise UndecidedError("the flow oscillates, and its label is defined for steady states")
        value, quantities = self.measure(point, equations, settled)
        if fields is not None and equations.comm.rank == 0:
            save_fields(fields, equations.space, settled)
        return Outcome(value >= settings.threshold, value - settings.threshold, quantities | settled.notes)
