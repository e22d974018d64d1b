"""What a simulation's file says as a whole, gathered in flat memory."""

from typing import NamedTuple

import numpy as np

from hpcflow.core.arrays import Floats
from hpcflow.core.errors import InputError
from hpcflow.spectral.dataset import SERIES, Dataset
from hpcflow.spectral.diagnostics import energy_spectrum

_SPECTRUM_VALUES = 2**21


class Moments(NamedTuple):
    mean: float
    deviation: float
    least: float
    most: float


class Band(NamedTuple):
    """A series over all members, in bins of time."""

    time: Floats
    least: Floats
    mean: Floats
    most: Floats


def moments(dataset: Dataset) -> dict[str, Moments]:
    """Of each series, over all members and snapshots."""
    return {name: _moments(dataset, name) for name in SERIES}


def band(dataset: Dataset, name: str, bins: int) -> Band:
    snapshots = dataset.settings.snapshots
    bins = min(bins, snapshots)
    count, time, total = np.zeros((3, bins))
    least, most = np.full(bins, np.inf), np.full(bins, -np.inf)
    for (_, times), values in dataset.blocks(name):
        numbers = np.arange(times.start, times.stop)
        which = numbers * bins // snapshots
        np.add.at(count, which, len(values))
        np.add.at(time, which, len(values) * dataset.settings.interval * numbers)
        np.add.at(total, which, values.sum(axis=0))
        np.minimum.at(least, which, values.min(axis=0))
        np.maximum.at(most, which, values.max(axis=0))
    return Band(time / count, least, total / count, most)


def joint_counts(dataset: Dataset, x: str, y: str, edges: tuple[Floats, Floats]) -> Floats:
    """The number of snapshots in each cell of two series, as (x, y)."""
    counts = np.zeros([len(each) - 1 for each in edges])
    for place, values in dataset.blocks(x):
        counts += np.histogram2d(values.ravel(), dataset[y][place].ravel(), edges)[0]
    return counts


def sampled_spectra(dataset: Dataset) -> Floats:
    """The energy spectra of snapshots drawn from the whole file, as (snapshot, shell)."""
    settings, vorticity = dataset.settings, dataset["vorticity"]
    total = settings.members * settings.snapshots
    count = min(total, 1000, max(4, _SPECTRUM_VALUES // settings.grid**2))
    # At random, since an even stride can keep time with a periodic flow.
    chosen = np.sort(np.random.default_rng(0).choice(total, count, replace=False))
    parts = np.array_split(chosen, min(count, 16))
    return np.concatenate(
        [energy_spectrum([vorticity[divmod(at, settings.snapshots)] for at in part]) for part in parts]
    )


def _moments(dataset: Dataset, name: str) -> Moments:
    # Sums are taken about the first value, so that a steady series keeps its small deviation.
    origin, count = float(dataset[name][0, 0]), dataset[name].size
    total, squares, least, most = 0.0, 0.0, origin, origin
    for _, values in dataset.blocks(name):
        if not np.isfinite(values).all():
            raise InputError(f"{dataset.file.filename} has been altered: {name} holds NaN or infinity")
        total, squares = total + (values - origin).sum(), squares + np.square(values - origin).sum()
        least, most = min(least, values.min()), max(most, values.max())
    deviation = np.sqrt(max(squares / count - (total / count) ** 2, 0))
    return Moments(*map(float, (origin + total / count, deviation, least, most)))
