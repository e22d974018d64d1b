"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hpcflow.core.errors import HpcflowError
from hpcflow.learn.optimisers import adam, lbfgs, sgd
from hpcflow.learn.settings import Progress, TrainingSettings
from hpcflow.learn.threads import one_thread

WARM_UP = 0.05
"""The share of a cosine schedule in which the rate rises."""


def train(
    name: str,
    network: nn.Module,
    loss: Callable[..., Tensor],
    data: Sequence[Tensor],
    settings: TrainingSettings,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> np.ndarray:
    """Train `network` in place, and return the mean loss of each epoch.

    `loss` takes the same rows of each tensor in `data`, and returns their mean loss.
    """
    weights: list[Tensor] = list(network.parameters())
    history: list[float] = []
    report = progress or (lambda what, done, total: None)

    def record(value: float) -> None:
        if not math.isfinite(value):
            raise _diverged(name)
        history.append(value)
        if len(history) < settings.epochs:
            report(name, len(history), settings.epochs)

    with one_thread(), torch.enable_grad():
        if settings.optimiser == "lbfgs":
            lbfgs(weights, lambda: loss(*data), settings.epochs, record)
        else:
            for value in _descend(weights, loss, data, settings, rng):
                record(value)
    if not all(weight.isfinite().all() for weight in weights):
        raise _diverged(name)
    report(name, settings.epochs, settings.epochs)  # L-BFGS may have converged before its last epoch.
    return np.array(history)


def _descend(
    weights: list[Tensor],
    loss: Callable[..., Tensor],
    data: Sequence[Tensor],
    settings: TrainingSettings,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Step through shuffled batches, and yield each epoch's mean loss."""
    step = adam(weights) if settings.optimiser == "adam" else sgd(weights)
    size = len(data[0])
    rates = learning_rates(settings, settings.epochs * math.ceil(size / settings.batch))
    for _ in range(settings.epochs):
        order = torch.from_numpy(rng.permutation(size))
        total = 0.0
        for batch in zip(*(tensor[order].split(settings.batch) for tensor in data), strict=True):
            value = loss(*batch)
            step(torch.autograd.grad(value, weights), next(rates))
            total += value.item() * len(batch[0])
        yield total / size


def learning_rates(settings: TrainingSettings, steps: int) -> Iterator[float]:
    """The rate for each step."""
    for step in range(steps):
        done = (step + 0.5) / steps
        cosine = min(done / WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2
        yield settings.rate * (cosine if settings.schedule == "cosine" else 1)


def _diverged(name: str) -> HpcflowError:
    return HpcflowError(f"training the {name} gave numbers that are not finite; lower its learning rate")
