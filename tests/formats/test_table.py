import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foveate.errors import InputError
from foveate.formats.table import read_records, read_table, write_table

NAMES = st.text(st.sampled_from("=+-@'\",;<b>/\\é 1a\n"), min_size=1, max_size=8).filter(
    lambda text: text == text.strip()
)


@given(st.lists(NAMES, min_size=2, max_size=4))
def test_any_name_comes_back_and_none_is_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    write_table(path, names, [names, names])
    assert list(read_table(path).rows()) == [names] * 3
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)


def test_numbers_stay_numbers(tmp_path):
    write_table(
        tmp_path / "a.csv", None, [[-1, -0.1, np.nan, None, np.float32(0.1)], np.array([np.nan, -2.5])]
    )
    assert (tmp_path / "a.csv").read_text() == "-1,-0.1,NaN,,0.1\nNaN,-2.5\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"1,2\n3,x\n", "line 2: 'x' is not a number"),
        (b"1,2\n\n3\n", "line 3: has 1 values where 2 belong"),
        (b"1,5;2\n1.234;3\n", "line 2: mixes decimal points and commas"),
        (b'1,2\n"1,234.5",3\n', "line 2: '1,234.5' is not a number"),
        (b"1,2\n1e999,3\n", "line 2: '1e999' is not a number"),
        (b"1,2\n\xe9,3\n", "line 2: is not UTF-8"),
        (b'1,2\n"3,4\n', "line 2: a quotation mark"),
        (b",,\n\n", "is empty"),
    ],
)
def test_a_fault_names_its_line(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.csv").numbers(2)


def test_records_as_a_spreadsheet_saves_them(tmp_path):
    (tmp_path / "a.csv").write_bytes(
        "\ufeffCohort;;\r\n;;\r\nName; Scan;\r\nZoë, 2;a.nii;\r\nb;;\r\n".encode()
    )
    assert read_records(tmp_path / "a.csv", ["name"]) == [
        (4, {"name": "Zoë, 2", "scan": "a.nii"}),
        (5, {"name": "b", "scan": ""}),
    ]
