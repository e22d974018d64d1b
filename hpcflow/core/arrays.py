"""Names for the array types that signatures use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Complexes = NDArray[Any]  # complex128, which mixes with real arrays
type Indices = NDArray[np.integer]
