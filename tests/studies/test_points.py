import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcflow import InputError
from hpcflow.studies.points import Columns, read_points

COLUMNS = Columns(["Ra", "delta"], {"Pr": "Prandtl number", "width": ""})
CLEAN = [{"Ra": 1500.0, "delta": 0.001}, {"Ra": 1520.5, "delta": 1e-05}]


def read(folder, content, columns=COLUMNS):
    (folder / "points.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_points(folder / "points.csv", columns, dict)


@pytest.mark.parametrize(
    "content",
    [
        "Ra,delta\n1500,0.001\n1520.5,1e-5\n",
        "\ufeffRA,Delta\r\n1500,0.001\r\n\r\n,\r\n1520.5,1E-05",
        "Ra;delta\n1500;0,001\n1520,5;1,0E-05\n",
        "Ra;delta\n1.500;0,001\n1.520,5;1E-05\n",
        'Ra,delta\n"1,500",0.001\n"1,520.5",1e-5\n',
        "Ra\tdelta\n1500\t0.001\n1520.5\t1e-5\n",
        "  Ra     delta\n  1500   1.0d-3\n  1520.5 1e-5\n",
        "Ra, delta\n1500, 0.001\n1520.5, 1e-5\n",
        "Sweep of Ra and delta\n\nRa,delta\n1500,0.001\n# then closer\n1520.5,1e-5\n",
        "3 March: Ra, delta\nRa;delta\n1500;0.001\n1520.5;1e-5\n",
        'note,delta [-],Ra,\n"a, b",0.001,1500,\n,1e-5,1520.5,\n',
        "Temp\u00e9rature;;\nRa;delta;\n1500;0,001;\n1520,5;0,00001;\n".encode("cp1252"),
        "Ra;delta\r[-];[-]\r1\u00a0500;0,001\r1\u00a0520,5;1e-5\r",
        "#\tRa\tdelta\tt\n1500\t0.001\t7\n1520.5\t1e-5\t7\n",
        "Ra,delta\n# Ra and delta in SI units\n1500,0.001\n1520.5,1e-5\n",
        "# Ra delta\n# Ra and delta in SI units\n1500 0.001\n1520.5 1e-5\n",
        "sep=;\nRa;delta\n1500;0.001\nRa;delta\n1520.5;1e-5\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_points(tmp_path, content):
    assert read(tmp_path, content) == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column for Ra and delta"),
        ("Ra,eps\n1500,0.1\n", "no column for delta"),
        ("1500,0.1\n", "needs a header line such as Ra,delta"),
        ("Ra,delta\n", "no points"),
        ("Ra,delta\n1500,0.1\n1500,\n", "line 3: delta is empty"),
        ("Ra,delta\n1500,small\n", "line 2: delta must be a number, not 'small'"),
        ("Ra,delta\n#DIV/0!,0\n1,2\n", "line 2: Ra must be a number, not '#DIV/0!'"),
        ("Ra,delta\n1,2\n#N/A,0\n", "line 3: Ra must be a number"),
        ("Ra,delta\n1500,0,001\n", "line 2: 3 values stand under 2 headings"),
        ("Ra;delta\n1,500;0\n", "line 2: Ra is 1,500, whose ',' may mark decimals or thousands"),
        ("Ra;delta\n1.500;0\n", "may mark decimals or thousands"),
        ('Ra,delta,note\n1,2,a\n3,4,"\n5,6,b\n', "line 3: a quotation mark is out of place"),
        ("Ra,delta,Prandtl\n1,2,3\n", "column 'Prandtl' and none for Pr"),
        ("Ra,delta,ra\n1,2,3\n", "two columns for Ra"),
        ("Ra,delta,widht\n1,2,3\n", "column 'widht' and none for width"),
        ("Ra,delta\n1,2\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_file_that_is_wrong_or_ambiguous_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@given(
    values=st.lists(st.tuples(*[st.floats(-1e12, 1e12)] * 2), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t "),
    comma=st.booleans(),
)
def test_what_numpy_saves_is_read_back_exactly(tmp_path_factory, values, separator, comma):
    text = io.StringIO()
    np.savetxt(text, values, delimiter=separator, header=f"Ra{separator}delta")
    content = text.getvalue().replace(".", "," if comma and separator != "," else ".")
    assert read(tmp_path_factory.getbasetemp(), content) == [{"Ra": a, "delta": b} for a, b in values]


def test_a_flow_that_takes_any_keyword_gets_every_column(tmp_path):
    assert read(tmp_path, "Runs\nx,wall-temp\n1,2\n", Columns([], any_name=True)) == [
        {"x": 1, "wall-temp": 2}
    ]


def test_points_from_python_come_as_rows_or_as_columns():
    assert read_points({"Ra": [1500, 1520.5], "delta": np.array([1e-3, 1e-5])}, COLUMNS, dict) == CLEAN
    by_index = {"Ra": {0: 1500, 1: 1520.5}, "DELTA": {0: 1e-3, 1: 1e-5}, "label": {0: 1, 1: 0}}
    assert read_points(by_index, COLUMNS, dict) == CLEAN
    assert read_points(CLEAN, COLUMNS, dict) == CLEAN
    with pytest.raises(InputError, match="equally many"):
        read_points({"Ra": [1, 2], "delta": [1]}, COLUMNS, dict)


def test_too_many_points_are_refused(tmp_path):
    with pytest.raises(InputError, match="more than 1,000,000 points"):
        read(tmp_path, "Ra,delta\n" + "1,2\n" * 2_100_000)
