"""Time and fit of the classifier and KRnet on one core: the defaults, beside the paper's settings.

    python bench/training.py                  everything; about two minutes
    python bench/training.py krnet            one of: classifier, krnet, dimensions

The labels come from an imperfect pitchfork shaped like the channel's map, so nothing is solved.
"""

import argparse
import time

import numpy as np
import torch
from scipy.stats import qmc

from hpcflow.learn.threads import one_thread
from hpcflow.sampling.classifier import Classifier, train_classifier
from hpcflow.sampling.krnet import KRnet, train_krnet
from hpcflow.sampling.settings import ClassifierSettings, KRnetSettings
from hpcflow.sampling.strategies.krnet import entropy

PAPER_CLASSIFIER = ClassifierSettings(optimiser="sgd", epochs=3000, batch=1, rate=0.15, penalty=0)
PAPER_KRNET = KRnetSettings(
    epochs=1000, batch=500, rate=1e-3, schedule="constant", candidates=6000, resample=0
)


def bifurcated(x: np.ndarray) -> np.ndarray:
    """Onset comes earlier as the imperfection grows; further parameters tilt the boundary."""
    onset = 0.65 - 0.26 * np.exp(3 * x[:, 1]) + 0.1 * x[:, 2:].sum(axis=1)
    return (x[:, 0] > onset).astype(np.int64)


def even_points(dimension: int, power: int) -> np.ndarray:
    return 2 * qmc.Sobol(dimension, rng=power).random_base2(power) - 1


def fitted(x: np.ndarray, settings: ClassifierSettings) -> Classifier:
    rng = np.random.default_rng(0)
    network = Classifier(x.shape[1], settings.width, rng)
    train_classifier(network, x, bifurcated(x), settings, rng)
    return network


def divergence(network: KRnet, classifier: Classifier) -> float:
    """KL(p || q) in nats, for p in proportion to the entropy and q KRnet's density within the box."""
    x = even_points(network.dimension, 18)
    p = entropy(classifier.probability(x))
    p /= p.sum()
    with torch.no_grad():
        log_q = torch.cat([network.log_density(rows) for rows in torch.tensor(x).float().split(4096)])
    return float(p @ (np.log(p) - log_q.double().log_softmax(0).numpy()))


def time_classifier() -> None:
    """128 even points, and 100 more drawn by entropy: the size of the channel's last stage."""
    first, candidates = even_points(2, 7), even_points(2, 16)
    weights = entropy(fitted(first, ClassifierSettings()).probability(candidates))
    drawn = np.random.default_rng(0).choice(candidates, 100, replace=False, p=weights / weights.sum())
    x, probes = np.vstack([first, drawn]), even_points(2, 18)
    for name, settings in {"defaults": ClassifierSettings(), "paper": PAPER_CLASSIFIER}.items():
        start = time.perf_counter()
        network = fitted(x, settings)
        seconds = time.perf_counter() - start
        error = np.mean((network.probability(probes) > 0.5) != bifurcated(probes))
        print(f"classifier, {name:<16}{seconds:6.1f} s   misclassifies {error:.2%} of the box", flush=True)


def report_krnet(name: str, dimension: int, settings: KRnetSettings) -> None:
    classifier = fitted(even_points(dimension, 7), ClassifierSettings())
    rng = np.random.default_rng(0)
    network = KRnet(dimension, settings, rng)
    before, start = divergence(network, classifier), time.perf_counter()
    candidates = rng.uniform(-1, 1, (settings.candidates, dimension))
    train_krnet(network, candidates, entropy(classifier.probability(candidates)), settings, rng)
    seconds = time.perf_counter() - start
    after = divergence(network, classifier)
    print(f"KRnet, {name:<21}{seconds:6.1f} s   KL {after:.3f} nats (untrained {before:.2f})", flush=True)


def time_krnet() -> None:
    report_krnet("defaults", 2, KRnetSettings())
    report_krnet("paper", 2, PAPER_KRNET)


def time_dimensions() -> None:
    for dimension in (3, 5, 8):
        report_krnet(f"d = {dimension}", dimension, KRnetSettings())
    report_krnet("d = 8, squeeze = 4", 8, KRnetSettings(squeeze=4))


if __name__ == "__main__":
    parts = {"classifier": time_classifier, "krnet": time_krnet, "dimensions": time_dimensions}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=list(parts))
    chosen = parser.parse_args().part
    with one_thread():
        for part in [chosen] if chosen else parts:
            parts[part]()
