"""Kolmogorov flow: the problem, its diagnostics and symmetries. The solver is in `spectral.solver`.

Nothing imported here loads Numba or pyFFTW.
"""

from hpcflow.spectral.diagnostics import UNRESOLVED, Diagnostics, diagnose, energy_spectrum, velocity
from hpcflow.spectral.initial import random_fields
from hpcflow.spectral.laminar import laminar_eigenvalues, laminar_field, leading_eigenvalue
from hpcflow.spectral.problem import Kolmogorov
from hpcflow.spectral.symmetries import phase, rotate, shift_reflect, translate

__all__ = [
    "UNRESOLVED",
    "Diagnostics",
    "Kolmogorov",
    "diagnose",
    "energy_spectrum",
    "laminar_eigenvalues",
    "laminar_field",
    "leading_eigenvalue",
    "phase",
    "random_fields",
    "rotate",
    "shift_reflect",
    "translate",
    "velocity",
]
