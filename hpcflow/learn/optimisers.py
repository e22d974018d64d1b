"""Optimisers as plain functions. Constructing a `torch.optim` class imports the compiler, for a second."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy.optimize import OptimizeResult, minimize
from torch import Tensor
from torch.nn.utils import parameters_to_vector
from torch.optim.adam import adam as adam_update

type Step = Callable[[Sequence[Tensor], float], None]
"""Moves the weights, given their gradients and a learning rate."""


def sgd(weights: list[Tensor]) -> Step:
    """Plain gradient descent."""

    def step(gradients: Sequence[Tensor], rate: float) -> None:
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.data.sub_(gradient, alpha=rate)

    return step


def adam(weights: list[Tensor]) -> Step:
    """Adam with its usual constants, in one fused call for all weights."""
    values = [weight.data for weight in weights]
    means = [torch.zeros_like(value) for value in values]
    squares = [torch.zeros_like(value) for value in values]
    counts = [torch.zeros((), dtype=torch.float32, device=value.device) for value in values]

    def step(gradients: Sequence[Tensor], rate: float) -> None:
        # The fused kernel walks memory and ignores strides.
        dense = [gradient.contiguous() for gradient in gradients]
        adam_update(
            values, dense, means, squares, [], counts,
            lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0,
            fused=True, amsgrad=False, maximize=False,
        )  # fmt: skip

    return step


def lbfgs(
    weights: list[Tensor], loss: Callable[[], Tensor], iterations: int, record: Callable[[float], None]
) -> None:
    """Minimise `loss` until it stops falling, calling `record` with its value after each iteration."""
    sizes = [weight.numel() for weight in weights]

    def assign(vector: np.ndarray) -> None:
        for weight, part in zip(weights, torch.from_numpy(vector).split(sizes), strict=True):
            weight.data.view(-1).copy_(part)

    def evaluate(vector: np.ndarray) -> tuple[float, np.ndarray]:
        assign(vector)
        value = loss()
        return value.item(), _vector(torch.autograd.grad(value, weights))

    def iterated(intermediate_result: OptimizeResult) -> None:  # SciPy goes by this argument's name.
        record(intermediate_result.fun)

    options = {"maxiter": iterations, "maxfun": 20 * iterations, "ftol": 1e-12, "gtol": 1e-9}
    result = minimize(
        evaluate, _vector(weights), jac=True, method="L-BFGS-B", callback=iterated, options=options
    )
    assign(result.x)
    if not result.nit:
        record(result.fun)


def _vector(tensors: Sequence[Tensor]) -> np.ndarray:
    return parameters_to_vector(tensor.detach().contiguous() for tensor in tensors).double().numpy()
