"""A flow of your own: Lorenz's model of convection, whose steady rolls give way to chaos.

About ten seconds on two cores:

    hpcflow map examples/lorenz.toml --out out/lorenz
"""

import numpy as np

from hpcflow import Outcome


def simulate(rho: float, sigma: float, beta: float = 8 / 3) -> Outcome:
    """The margin is the growth rate of a disturbance to the steady rolls."""
    x = np.sqrt(beta * (rho - 1))
    rates = np.linalg.eigvals([[-sigma, sigma, 0], [1, -1, -x], [x, x, -beta]])
    leading = rates[rates.real.argmax()]
    return Outcome(margin=leading.real, quantities={"frequency": abs(leading.imag)})
