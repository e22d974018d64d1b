"""The networks' losses as they trained."""

from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps

from hpcflow.report.record import Record
from hpcflow.report.style import Plate, panels

_MOST_IN_LEGEND = 8


def plates(record: Record) -> Iterator[Plate]:
    stages = {number: each.stage for number, each in enumerate(record.rounds) if each.stage}
    networks = {
        "Classifier": {n: stage.classifier_loss for n, stage in stages.items() if stage.classifier_loss.size},
        "KRnet": {n: stage.krnet_loss for n, stage in stages.items() if stage.krnet_loss is not None},
    }
    trained = {name: curves for name, curves in networks.items() if curves}
    if not trained:
        return
    figure, places = panels(len(trained))
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(record.rounds)))
    for axes, (name, curves) in zip(places, trained.items(), strict=True):
        for number, loss in curves.items():
            named = number % -(-len(record.rounds) // _MOST_IN_LEGEND) == 0
            label = f"after round {number}" if named else None
            axes.plot(np.arange(1, len(loss) + 1), loss, color=colours[number], label=label)
        axes.set(title=name, xlabel="epoch", ylabel="weighted negative log-likelihood")
        if name == "Classifier":
            axes.set(yscale="log", ylabel="cross-entropy and penalty")
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)
    yield Plate(
        "losses", "Losses", "Each round's training starts from the weights of the round before.", figure
    )
