import json
import os
import subprocess
import sys

import pytest
from support import flow_file, run

MISTAKES = [
    ("label chanel Re=200 delta=0", "unknown flow 'chanel'"),
    ("label channel Rey=200 delta=0", "'Rey'; choose from: Re, delta"),
    ("label channel Re=-5 delta=0", "Re = -5 is out of range"),
    ("label channel Re=nan delta=0", "Re must be a finite number"),
    ("label channel Re=200", "needs a value for delta"),
    ("label channel Re 200", "NAME=VALUE"),
    ("label channel Re=1 Re=2 delta=0", "Re is given twice"),
    ("label channel Re=200 delta=0 --method fast", "'auto', 'steady' or 'transient', not 'fast'"),
    ("label channel Re=200 delta=0 --fields flow.txt", "needs the name of a .vtu file"),
    ("label channel Re=200 delta=0 --fields gone/flow.vtu", "cannot write gone/flow.vtu"),
    ("label gone.py:simulate a=1", "gone.py does not exist"),
    ("sweep channel gone.csv --out out", "cannot read gone.csv"),
    ("map gone.toml --out out", "cannot read gone.toml"),
    ("map channel", "--out"),
    ("map channel --out out --set parameters.Re.min=300", "parameters.Re: min (300) must be below max (230)"),
    ("map channel --out out --set parameters.delta.max=2", "delta = 2 is out of range"),
    ("map channel --out out --set sampling.budjet=5", "unknown setting 'sampling.budjet'"),
    ("map channel --out out --set sampling.budget=1e9", "sampling.budget should be less than"),
    ("map channel --out out --set sampling.strategy=best", "unknown strategy 'best'"),
    ("map channel --out out --workers 0", "--workers must be"),
    ("predict out gone.csv", "out holds no study"),
    ("report out", "out holds no study"),
]


def assert_refused(folder, words, cause, **options):
    done = run(*words.split(), cwd=folder, **options)
    assert (done.returncode, done.stdout) == (2, "")
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr
    assert not list(folder.iterdir())


@pytest.mark.parametrize(("words", "cause"), MISTAKES)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(tmp_path, words, cause):
    assert_refused(tmp_path, words, cause)


@pytest.mark.parametrize(("words", "cause"), [MISTAKES[i] for i in (0, 1, 2, 11, 13, 14)])
def test_bad_input_under_mpirun_too(tmp_path, words, cause):
    assert_refused(tmp_path, words, cause, ranks=3)


def test_the_wrong_launcher_is_refused(tmp_path):
    launcher = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0"}
    assert_refused(
        tmp_path, "map channel --out out", "the launcher started 4 processes", env=os.environ | launcher
    )


@pytest.mark.parametrize("ranks", [None, 2])
def test_standard_output_holds_one_json_object_whatever_the_flow_prints(tmp_path, ranks):
    flow = flow_file(
        tmp_path,
        "print('chat'); os.system('echo more chat'); return Outcome(margin=a - b, quantities={'q': 3})",
    )
    done = run("label", flow, "a=1", "b=3", "--json", ranks=ranks)
    answer = json.loads(done.stdout)
    assert (answer["label"], answer["margin"], answer["q"], answer["method"]) == (False, -2, 3, "function")
    assert done.stderr.count("chat") == 2


def test_a_label_on_two_ranks_is_the_label_on_one():
    words = ["label", "rayleigh-benard", "Ra=1550", "delta=1e-4", "--json", "--set", "solver.refinement=-1"]
    one, two = (json.loads(run(*words, ranks=ranks).stdout) for ranks in (None, 2))
    for name in ("label", "method", "amplitude", "nusselt", "growth_rate"):
        assert two[name] == pytest.approx(one[name], rel=1e-7)


def test_a_failed_label_exits_1(tmp_path):
    done = run("label", flow_file(tmp_path, "return 1 / 0"), "a=1", "b=1", "--json")
    assert (done.returncode, json.loads(done.stdout)["label"]) == (1, None)


def test_flows_lists_each_flow_and_how_its_numbers_convert():
    listing = run("flows").stdout
    assert all(
        word in listing for word in ("channel", "inlet's height", "rayleigh-benard", "textbook Ra", "Pr")
    )


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import hpcflow", "mpi4py petsc4py torch numba numpy"),
        (
            "import hpcflow; hpcflow.init('channel'); hpcflow.report, hpcflow.predict",
            "mpi4py petsc4py torch numba",
        ),
        (
            "import hpcflow; hpcflow.label('channel', Re=9, delta=0, settings={'solver.refinement': -1})",
            "torch",
        ),
    ],
)
def test_nothing_heavy_is_loaded_before_it_is_needed(code, absent):
    probe = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", probe], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not set(absent.split()) & set(loaded)
