import meshio
import numpy as np
import pytest

import hpcflow


def written(folder, flow, **point):
    hpcflow.label(flow, point, fields=folder / "flow.vtu", settings={"solver.refinement": -1})
    mesh = meshio.read(folder / "flow.vtu")
    return *mesh.points.T[:2], mesh.point_data, mesh.cells_dict["quad9"]


def test_the_file_holds_conduction_and_its_slowest_mode(tmp_path):
    x, y, data, cells = written(tmp_path, "rayleigh-benard", Ra=500, delta=0)
    assert data["temperature"] == pytest.approx(0.5 - y / 2, abs=1e-9)
    assert data["pressure"] == pytest.approx(y / 2 - y**2 / 4, abs=1e-3)
    assert data["mode_temperature"] == pytest.approx(np.sin(np.pi * y / 2), abs=1e-4)
    assert "mode_temperature_imaginary" not in data
    # VTK's order: the corners anticlockwise, the middle of each edge in turn, and the centre.
    corners = (x + 1j * y)[cells[:, :4]]
    assert (x + 1j * y)[cells[:, 4:8]] == pytest.approx((corners + np.roll(corners, -1, axis=1)) / 2)
    assert (x + 1j * y)[cells[:, 8]] == pytest.approx(corners.mean(axis=1))


def test_far_downstream_the_channel_has_poiseuille_flow(tmp_path):
    x, y, data, _ = written(tmp_path, "channel", Re=10, delta=0)
    far = x > 12
    assert data["velocity"][far, 0] == pytest.approx((1 - y[far] ** 2) / 2, abs=1e-6)
    assert data["vorticity"][far] == pytest.approx(y[far], abs=1e-6)
    assert data["pressure"][far] == pytest.approx((16 - x[far]) / 10, abs=1e-6)
