"""The page of a simulation. No figure holds more than a bounded part of the file."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from hpcflow.core.arrays import Floats
from hpcflow.report.rendering import render
from hpcflow.report.simulation_record import SimulationRecord
from hpcflow.report.style import COLOURS, Plate, legend, panels
from hpcflow.spectral import statistics
from hpcflow.spectral.dataset import Dataset
from hpcflow.spectral.diagnostics import UNRESOLVED

_BLUE, _RED = COLOURS["stable"], COLOURS["bifurcated"]
_PICTURES, _OPENING, _BINS, _CELLS = 4, 300, 400, 80
_PIXELS = 512


def write_simulation_page(folder: Path, record: SimulationRecord) -> Path:
    plates = (draw(record) for draw in (_vorticity, _series, _balance, _resolution))
    title = f"Kolmogorov flow at Re {record.settings['Re']:g}"
    return render(folder, "simulation.html.jinja", plates, title=title, record=record)


def _vorticity(record: SimulationRecord) -> Plate:
    dataset, settings = record.dataset, record.dataset.settings
    times = np.unique(np.linspace(0, settings.snapshots - 1, _PICTURES).round().astype(int))
    shown = [(member, time) for member in sorted({0, settings.members - 1}) for time in times]
    stride = -(-settings.grid // _PIXELS)
    fields = [dataset["vorticity"][member, time, ::stride, ::stride] for member, time in shown]
    limit, edge = max(abs(field).max() for field in fields) or 1, np.pi * stride / settings.grid
    figure, places = panels(len(shown), columns=max(len(times), 2), size=(2.5, 2.6))
    for axes, (member, time), field in zip(places, shown, fields, strict=True):
        extent = (-edge, 2 * np.pi - edge, -edge, 2 * np.pi - edge)
        image = axes.imshow(
            field, "RdBu_r", vmin=-limit, vmax=limit, origin="lower", extent=extent, interpolation="spline16"
        )
        axes.set_title(f"member {member}, t = {time * settings.interval:g}", fontsize="medium")
        axes.set(xlabel="x", ylabel="y", xticks=[0, 2, 4, 6], yticks=[0, 2, 4, 6])
        axes.label_outer()
    figure.colorbar(image, ax=places, label="vorticity", fraction=0.04, pad=0.02)
    return Plate("vorticity", "Vorticity", "Snapshots spread over the run, on one colour scale.", figure)


def _series(record: SimulationRecord) -> Plate:
    dataset, names = record.dataset, ("kinetic_energy", "dissipation", "power_input")
    count = min(dataset.settings.snapshots, _OPENING)
    figure, places = panels(2 * len(names), columns=2, size=(5, 1.9))
    for name, opening, whole in zip(names, places[::2], places[1::2], strict=True):
        whole.sharey(opening)
        time = dataset.settings.interval * np.arange(count)
        opening.plot(time, dataset[name][0, :count], color=_BLUE, linewidth=1, marker=_marker(count))
        opening.set(xlabel="time", ylabel=name.replace("_", " "))
        _band(whole, dataset, name)
    for axes in places:
        axes.label_outer()
    places[0].set_title("Member 0", fontsize="medium")
    places[1].set_title("All members, the whole run", fontsize="medium")
    legend(figure)
    caption = "The first snapshots of one member, and the mean and range of all snapshots in bins of time."
    return Plate("series", "Time series", caption, figure)


def _balance(record: SimulationRecord) -> Plate:
    names = ("power_input", "dissipation")
    x, y = (_edges(record.moments[name]) for name in names)
    counts = statistics.joint_counts(record.dataset, *names, (x, y))
    figure, (axes,) = panels(1, size=(5.6, 4.4))
    scale = LogNorm(1, max(counts.max(), 10))
    mesh = axes.pcolormesh(x, y, np.ma.masked_equal(counts.T, 0), norm=scale, rasterized=True)
    means = [record.moments[name].mean for name in names]
    axes.axline((0, 0), slope=1, color="black", linewidth=1, label="input = dissipation")
    axes.plot(*means, "+", color=_RED, markersize=9, markeredgewidth=2, label="mean")
    axes.set(xlabel="power input", ylabel="dissipation", xlim=x[[0, -1]], ylim=y[[0, -1]])
    figure.colorbar(mesh, label="snapshots in a cell", fraction=0.04, pad=0.02)
    legend(figure)
    caption = "Every snapshot. Energy grows below the line, and a settled flow has its mean on it."
    return Plate("input-dissipation", "Input against dissipation", caption, figure)


def _resolution(record: SimulationRecord) -> Plate:
    dataset, flow = record.dataset, record.dataset.settings.flow
    spectra = statistics.sampled_spectra(dataset)[:, 1 : flow.cutoff + 1]
    # Rounding leaves about 1e-32 of the energy in an empty shell.
    spectra = np.maximum(spectra, max(1e-32 * spectra.max(), np.finfo(float).tiny))
    figure, (left, right) = panels(2, size=(5, 3.8))
    _spread(
        left, np.arange(1.0, flow.cutoff + 1), spectra.min(axis=0), spectra.mean(axis=0), spectra.max(axis=0)
    )
    left.axvline(flow.n, color="black", linestyle=":", linewidth=1, label="forcing")
    left.set(xscale="log", yscale="log", xlabel="wavenumber |k|", ylabel="kinetic energy in a shell")
    ticks = [2**power for power in range(flow.cutoff.bit_length())]
    left.set_xticks(ticks, map(str, ticks))
    left.set_xticks([], minor=True)
    _band(right, dataset, "tail")
    right.axhline(UNRESOLVED, color=_RED, linestyle="--", linewidth=1.2, label="limit of a resolved flow")
    right.set(ylabel="tail", ylim=(0, 1.1 * max(UNRESOLVED, record.moments["tail"].most)))
    legend(figure)
    caption = (
        f"The spectrum of {len(spectra):,} of the snapshots, and the tail of all: the share of the "
        "root-mean-square vorticity in the top fifth of the kept wavenumbers."
    )
    return Plate("spectrum", "Spectrum and resolution", caption, figure)


def _band(axes: Axes, dataset: Dataset, name: str) -> None:
    _spread(axes, *statistics.band(dataset, name, _BINS))
    axes.set(xlabel="time")


def _spread(axes: Axes, x: Floats, least: Floats, mean: Floats, most: Floats) -> None:
    axes.fill_between(x, least, most, color=_BLUE, alpha=0.2, linewidth=len(x) == 1, label="range")
    axes.plot(x, mean, color=_BLUE, linewidth=1, marker=_marker(len(x)), label="mean")


def _marker(count: int) -> str:
    return "." if count <= 30 else ""


def _edges(moments: statistics.Moments) -> Floats:
    """Cells that cover a series, and have a width even if it is constant."""
    margin = max(0.05 * (moments.most - moments.least), 1e-3 * abs(moments.mean)) or 1
    return np.linspace(moments.least - margin, moments.most + margin, _CELLS + 1)
