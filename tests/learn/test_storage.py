import numpy as np
import pytest
import torch

from hpcflow.core.errors import HpcflowError
from hpcflow.learn.storage import Trained, load_networks, save_networks


def test_networks_come_back_with_their_losses_and_notes(tmp_path):
    first, second, path = torch.nn.Linear(2, 3), torch.nn.Linear(4, 1), tmp_path / "new" / "weights"
    save_networks(
        path, {"a": Trained.of(first, np.array([2.0, 1.0]), size=3), "ab": Trained.of(second, np.empty(0))}
    )
    loaded = load_networks(path)
    assert torch.equal(loaded["a"].restore(torch.nn.Linear(2, 3)).weight, first.weight)
    assert torch.equal(loaded["ab"].restore(torch.nn.Linear(4, 1)).bias, second.bias)
    assert (loaded["a"].loss.tolist(), loaded["a"].notes, loaded["ab"].loss.size) == ([2, 1], {"size": 3}, 0)


def test_a_missing_file_holds_no_networks(tmp_path):
    assert load_networks(tmp_path / "absent") == {}


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_damaged_file_is_named_with_the_mend(tmp_path, kept):
    path = tmp_path / "weights"
    save_networks(path, {"a": Trained.of(torch.nn.Linear(2, 3), np.ones(1))})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(HpcflowError, match=r"weights.*delete it"):
        load_networks(path)
