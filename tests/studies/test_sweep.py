import json

import pytest
from support import flow_file, rows

import hpcflow
from hpcflow import HpcflowError, InputError

COUNTED = "with open(HERE / 'calls', 'a') as calls: print(a, file=calls)\nreturn a - 1.5"


def test_a_sweep_resumes_and_extends_without_solving_twice(tmp_path):
    flow, out = flow_file(tmp_path, COUNTED, "a"), tmp_path / "out"
    for count in (3, 3, 5, 2):
        hpcflow.sweep(flow, {"a": range(count)}, out)
    assert sorted((tmp_path / "calls").read_text().split()) == ["0.0", "1.0", "2.0", "3.0", "4.0"]
    assert [(row["a"], row["label"], row["margin"]) for row in rows(out)] == [
        (f"{a:.1f}", str(int(a > 1.5)), str(a - 1.5)) for a in range(5)
    ]


def test_other_points_or_other_code_are_refused_and_nothing_is_lost(tmp_path):
    flow, out = flow_file(tmp_path, "return a", "a"), tmp_path / "out"
    hpcflow.sweep(flow, {"a": [1, 2]}, out)
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    with pytest.raises(InputError, match=r"point 2 has a = 2\.0, not 3\.0"):
        hpcflow.sweep(flow, {"a": [1, 3]}, out)
    with pytest.raises(InputError, match="holds a sweep, not a map"):
        hpcflow.map("channel", out)
    with pytest.raises(InputError, match="code has changed"):
        hpcflow.sweep(flow_file(tmp_path, "return +a", "a"), {"a": [1, 2]}, out)
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    revision = json.loads((out / "study.json").read_text())["settings"]["revision"]
    assert len(hpcflow.sweep(flow, {"a": [1, 2, 3]}, out, settings={"revision": revision}).samples) == 3


def test_a_users_own_file_in_the_folder_is_never_overwritten(tmp_path):
    (tmp_path / "samples.csv").write_text("a\n1\n")
    with pytest.raises(InputError, match=r"holds samples\.csv but no study\.json"):
        hpcflow.sweep(lambda a: a, tmp_path / "samples.csv", tmp_path)
    assert (tmp_path / "samples.csv").read_text() == "a\n1\n"


def test_failures_are_recorded_as_text_and_are_never_labels(tmp_path):
    body = """
        if a == 1: return Outcome.failed('=HYPERLINK("x") <script>alert(1)</script>')
        if a == 2: return Outcome.undecided('still drifting')
        if a == 3: os._exit(7)
        return -1.0
    """
    results = hpcflow.sweep(flow_file(tmp_path, body, "a"), {"a": range(4)}, tmp_path / "out")
    table = rows(tmp_path / "out")
    assert [(row["status"], row["label"], row["margin"]) for row in table] == [
        ("ok", "0", "-1.0"),
        ("failed", "", ""),
        ("undecided", "", ""),
        ("failed", "", ""),
    ]
    assert table[1]["reason"].startswith("'=HYPERLINK")
    assert "exit status 7" in table[3]["reason"]
    page = results.report.read_text()
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_a_flow_that_always_fails_stops_early_and_runs_once_it_is_mended(tmp_path):
    points, out = {"a": range(300)}, tmp_path / "out"
    with pytest.raises(HpcflowError, match=r"every simulation has failed.*NameError"):
        hpcflow.sweep(flow_file(tmp_path, "return typo", "a"), points, out)
    assert 24 <= len(rows(out)) < 40
    hpcflow.sweep(flow_file(tmp_path, "return a", "a"), points, out)
    assert [row["status"] for row in rows(out)] == ["ok"] * 300


def test_a_label_does_not_depend_on_what_its_worker_ran_before(tmp_path):
    points = [{"Re": value, "delta": 1e-4} for value in (230, 20, 219, 290, 230)]
    results = hpcflow.sweep("channel", points, tmp_path, workers=1, settings={"solver.refinement": -1})
    assert results.samples[0].outcome.quantities == results.samples[-1].outcome.quantities
    assert (tmp_path / "figures" / "fields.png").exists()
