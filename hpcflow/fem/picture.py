"""A state as plain arrays, which a report can draw with no solver installed."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save

from hpcflow.core.arrays import Floats
from hpcflow.core.files import write_atomically
from hpcflow.fem.derived import stream_function
from hpcflow.fem.problem import FIELDS
from hpcflow.fem.space import Space


def save_picture(path: Path, space: Space, state: Floats) -> None:
    """Save `x`, `y`, `triangles`, `stream_function` and each of the fields `u`, `v` and `T`."""
    x, y = space.mesh.nodes.T
    arrays = {
        "x": x,
        "y": y,
        "triangles": space.mesh.triangles(),
        "stream_function": stream_function(space, state),
    }
    arrays.update(zip(FIELDS, space.nodal(state), strict=False))
    write_atomically(path, save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
