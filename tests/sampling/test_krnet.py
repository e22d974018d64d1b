import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm, qmc

from hpcflow.learn.storage import Trained, load_networks, save_networks
from hpcflow.learn.threads import one_thread
from hpcflow.sampling.krnet import KRnet, train_krnet
from hpcflow.sampling.layers import Cdf, Coupling, Rotation, Unbound
from hpcflow.sampling.settings import KRnetSettings

shapes = pytest.mark.parametrize(
    ("dimension", "squeeze", "rotation"),
    [(1, 1, False), (2, 1, False), (2, 1, True), (3, 1, True), (5, 1, False), (5, 2, True)],
)


@pytest.fixture(autouse=True)
def _one_thread():
    with one_thread():
        yield


def randomised(network, spread=0.1, seed=0):
    """Many weights start where their layer is the identity, which would hide its errors."""
    rng = np.random.default_rng(seed)
    for weight in network.double().parameters():
        weight.data += torch.tensor(rng.normal(0, spread, weight.shape))
    return network


def krnet(dimension, squeeze=1, rotation=False, seed=0):
    return KRnet(dimension, KRnetSettings(squeeze=squeeze, rotation=rotation), np.random.default_rng(seed))


def uniform(n, dimension):
    return torch.tensor(np.random.default_rng(1).uniform(-1, 1, (n, dimension)))


@shapes
def test_the_inverse_undoes_the_map(dimension, squeeze, rotation):
    network, x = randomised(krnet(dimension, squeeze, rotation)), uniform(200, dimension).T
    x[:, 0], x[:, 1] = -1, 1
    torch.testing.assert_close(network.inverse(network(x)[0]), x, rtol=0, atol=1e-9)


@shapes
def test_the_log_determinant_matches_autograd(dimension, squeeze, rotation):
    network, x = randomised(krnet(dimension, squeeze, rotation)), uniform(20, dimension).T
    jacobians = torch.autograd.functional.jacobian(lambda x: network(x)[0].sum(1), x).permute(2, 0, 1)
    torch.testing.assert_close(network(x)[1], jacobians.slogdet().logabsdet, rtol=0, atol=1e-9)


@shapes
def test_the_density_integrates_to_one(dimension, squeeze, rotation):
    network = randomised(krnet(dimension, squeeze, rotation), spread=0.05)
    for layer in network.modules():
        if isinstance(layer, Coupling):
            layer.dense[-1].weight.data *= 0.25  # Strong couplings make peaks that so few points miss.
    # The density may peak at the edge, so the points crowd there: x = R tanh(y), with y normal.
    y = norm.ppf(qmc.Sobol(dimension, rng=0).random_base2(15))
    volumes = np.prod(Unbound.RADIUS / np.cosh(y) ** 2 / norm.pdf(y), axis=1)
    x = torch.tensor(Unbound.RADIUS * np.tanh(y))
    with torch.no_grad():
        density = torch.cat([network.log_density(rows) for rows in x.split(1024)]).exp().numpy()
    assert np.mean(density * volumes) == pytest.approx(1, abs=2e-3 if dimension <= 2 else 0.02)


@shapes
def test_every_weight_gets_a_gradient(dimension, squeeze, rotation):
    network = randomised(krnet(dimension, squeeze, rotation))
    network.log_density(uniform(100, dimension)).mean().backward()
    for name, weight in network.named_parameters():
        # The first axis parts s from t, or one coordinate from another.
        assert weight.grad.isfinite().all() and (weight.grad.abs().flatten(1).amax(1) > 1e-9).all(), name


@shapes
def test_saved_weights_give_the_same_density(dimension, squeeze, rotation, tmp_path):
    network, x = randomised(krnet(dimension, squeeze, rotation)).float(), uniform(20, dimension).float()
    save_networks(tmp_path / "weights", {"krnet": Trained.of(network, np.empty(0))})
    other = load_networks(tmp_path / "weights")["krnet"].restore(krnet(dimension, squeeze, rotation, seed=1))
    assert torch.equal(other.log_density(x), network.log_density(x))


@pytest.mark.parametrize(
    ("dimension", "squeeze", "stages"), [(1, 1, 0), (2, 1, 1), (5, 1, 4), (5, 2, 2), (2, 3, 0)]
)
def test_each_stage_has_its_layers(dimension, squeeze, stages):
    kinds = [type(layer) for layer in krnet(dimension, squeeze, rotation=True).modules()]
    assert [kinds.count(kind) for kind in (Unbound, Rotation, Coupling, Cdf)] == [1, stages, 6 * stages, 1]


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.integers(0, 1000), st.floats(0, 2))
def test_the_cdf_layer_rises_inverts_and_is_the_identity_outside(seed, spread):
    layer, x = randomised(Cdf(1), spread, seed), torch.linspace(-60, 60, 241).double()[None]
    y, _ = layer(x)
    assert (y.diff() > 0).all()
    torch.testing.assert_close(y[x.abs() >= 50], x[x.abs() >= 50], rtol=0, atol=1e-9)
    torch.testing.assert_close(layer.inverse(y), x, rtol=0, atol=1e-8)


def across_ridge(x):
    """The distance from a curved ridge, in units of its width."""
    return (x[:, 0] - 0.3 + 0.8 * (x[:, 1:2] ** 2).sum(axis=1) - 0.1 * x[:, 2:].sum(axis=1)) / 0.08


@pytest.mark.parametrize(("dimension", "resample"), [(1, 2048), (2, 2048), (2, 0), (3, 2048), (5, 2048)])
def test_draws_match_a_ridge(dimension, resample):
    candidates = uniform(50_000 if resample else 4096, dimension).numpy()
    weights = np.exp(-(across_ridge(candidates) ** 2) / 2)
    network, rng = krnet(dimension), np.random.default_rng(0)
    training = KRnetSettings(epochs=25, batch=256, resample=resample, rate=0.05 if dimension == 1 else 0.01)
    train_krnet(network, candidates, weights, training, rng)
    x = next(network.draws(rng))
    assert len(x) > 900 and np.abs(x).max() <= 1
    assert across_ridge(x).mean() == pytest.approx(0, abs=0.15)
    assert across_ridge(x).std() == pytest.approx(1, abs=0.2)
    np.testing.assert_allclose(x[:, 1:].std(axis=0), 3**-0.5, atol=0.05)  # Along the ridge, they are uniform.
