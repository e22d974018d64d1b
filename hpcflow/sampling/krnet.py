"""KRnet: a normalising flow on the box, with the triangular structure of a Knothe-Rosenblatt map."""

import math
from collections.abc import Iterator
from copy import deepcopy

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from hpcflow.learn.settings import Progress
from hpcflow.learn.threads import one_thread
from hpcflow.learn.training import train
from hpcflow.sampling.design import sobol_blocks
from hpcflow.sampling.layers import Cdf, Chain, Coupling, Layer, Rotation, ScaleBias, Squeeze, Unbound
from hpcflow.sampling.settings import KRnetSettings

ARCHITECTURE = {"couplings", "width", "squeeze", "rotation"}
"""The settings that shape the network."""


class KRnet(Chain):
    """The density p(x) = N(f(x)) |det f'(x)|, with N standard normal and f the chain of layers."""

    def __init__(self, dimension: int, settings: KRnetSettings, rng: np.random.Generator) -> None:
        super().__init__(Unbound(), *_stages(dimension, settings, rng))
        self.dimension = dimension
        self.architecture = {"dimension": dimension, **settings.model_dump(include=ARCHITECTURE)}

    def log_density(self, x: Tensor) -> Tensor:
        """log p for each row of `x`."""
        z, log_det = self(x.T.contiguous())
        return log_det - (z.square().sum(0) + self.dimension * math.log(2 * math.pi)) / 2

    def draws(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Blocks of points from p, as rows, less those outside the box.

        The latent points are a Sobol sequence: each is normal, and a few dozen leave no long gap.
        """
        precise = deepcopy(self).double()
        for block in sobol_blocks(self.dimension, rng):
            with one_thread(), torch.no_grad():
                x = precise.inverse(torch.from_numpy(ndtri(block).T)).T.numpy()
            yield x[(np.abs(x) <= 1).all(axis=1)]


def _stages(active: int, settings: KRnetSettings, rng: np.random.Generator) -> list[Layer]:
    """The layers for `active` coordinates: one stage, and inside its squeeze all that follow."""
    kept = active - settings.squeeze
    if kept <= 0:
        return [ScaleBias(active), Cdf(active)]
    layers: list[Layer] = [Rotation(active)] if settings.rotation else []
    for index in range(settings.couplings):
        layers += [ScaleBias(active), Coupling((kept, settings.squeeze), 1 - index % 2, settings.width, rng)]
    return [*layers, Squeeze(kept, Chain(*_stages(kept, settings, rng)))]


def train_krnet(
    network: KRnet,
    candidates: np.ndarray,
    weights: np.ndarray,
    settings: KRnetSettings,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> np.ndarray:
    """Minimise the weighted negative log-likelihood of uniform `candidates`; return each epoch's loss.

    The loss is least for a density in proportion to the weights, which are scaled to a mean of 1.
    """
    weights = weights / weights.mean()
    if settings.resample:
        # Most candidates weigh nothing. Drawing by weight keeps the loss, and wastes no part of a batch.
        marks = (np.arange(settings.resample) + rng.random()) / settings.resample * len(weights)
        chosen = np.searchsorted(weights.cumsum()[:-1], marks, side="right")
        candidates, weights = candidates[chosen], np.ones(settings.resample)

    def loss(x: Tensor, weight: Tensor) -> Tensor:
        return -(weight * network.log_density(x)).mean()

    data = [torch.tensor(array, dtype=torch.float32) for array in (candidates, weights)]
    return train("KRnet", network, loss, data, settings, rng, progress)
