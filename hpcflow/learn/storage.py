"""Trained networks on disk, as safetensors: reading a file runs no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from hpcflow.core.errors import HpcflowError
from hpcflow.core.files import write_atomically


@dataclass(frozen=True)
class Trained:
    """A network's weights, its loss in each epoch, and notes in JSON, such as how to rebuild it."""

    weights: Mapping[str, Tensor]
    loss: np.ndarray
    notes: Mapping[str, Any]

    @classmethod
    def of(cls, network: nn.Module, loss: np.ndarray, **notes: Any) -> Self:
        """A copy of `network` as it is now."""
        return cls({key: value.clone() for key, value in network.state_dict().items()}, loss, notes)

    def restore[Network: nn.Module](self, network: Network) -> Network:
        """Give `network` these weights."""
        network.load_state_dict(self.weights)
        return network


def save_networks(path: Path, networks: Mapping[str, Trained]) -> None:
    """Store named networks in one file, which is whole or absent."""
    tensors = {}
    for name, trained in networks.items():
        tensors[f"{name}/loss"] = torch.tensor(trained.loss)
        tensors |= {f"{name}/weights/{key}": value.contiguous() for key, value in trained.weights.items()}
    notes = {name: dict(trained.notes) for name, trained in networks.items()}
    write_atomically(path, save(tensors, {"networks": json.dumps(notes)}))


def load_networks(path: Path) -> dict[str, Trained]:
    """The networks in `path`; none if there is no such file."""
    if not path.exists():
        return {}
    try:
        with safe_open(path, framework="pt") as file:
            notes = json.loads((file.metadata() or {})["networks"])
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        return {name: _network(tensors, name, notes[name]) for name in notes}
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise HpcflowError(f"cannot read {path} ({error}); delete it, and run the study again") from error


def _network(tensors: Mapping[str, Tensor], name: str, notes: Mapping[str, Any]) -> Trained:
    prefix = f"{name}/weights/"
    weights = {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}
    return Trained(weights, tensors[f"{name}/loss"].numpy(), notes)
