import csv

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from shadowcat.files.tables import read_output, write_table
from shadowcat.files.tests import read_tests

NAMES = ["=1+1", "+1", "-1", "@x", "'=1", "'a", "007", "NA", 'a,"b"', "x;=1", "é"]


def test_names_stay_text_and_come_back(tmp_path):
    table = pd.DataFrame({"examinee": NAMES, "item": NAMES[::-1], "=theta": -0.5})
    write_table(table[:4], path := tmp_path / "steps.csv")
    write_table(table[4:], path, append=True)
    with open(path, encoding="utf-8", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row} - {"-0.5"}
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    pd.testing.assert_frame_equal(read_output(path), table)
    assert read_tests(path)[1] == {
        name: [item] for name, item in zip(NAMES, NAMES[::-1], strict=True)
    }


@given(
    st.lists(
        st.tuples(
            st.text("ab=-'\",\n\r\t é", min_size=1), st.floats(), st.integers(-9, 9), st.booleans()
        ),
        min_size=1,
    )
)
def test_any_table_comes_back_unchanged(tmp_path, rows):
    table = pd.DataFrame(rows, columns=["item", "theta", "length", "forced"])
    write_table(table, tmp_path / "table.csv")
    pd.testing.assert_frame_equal(read_output(tmp_path / "table.csv"), table, check_exact=True)


def test_missing_values_are_blank(tmp_path):
    table = pd.DataFrame({"a": [np.nan, 1], "b": ["x", None], "c": pd.array([None, 2], "Int64")})
    write_table(table, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == "a,b,c\n,x,\n1.0,,2\n"


def test_tests_follow_their_positions(save, faults, design):
    path = save("form,position,item\n2,10,I1\n1,1,I9\n2,9,I2")
    assert read_tests(path)[1] == {"2": ["I2", "I1"], "1": ["I9"]}
    assert "row 3, column item: the bank has no item 'I9'" in faults(read_tests, path, design)
    assert "is in row 2 too" in faults(read_tests, save("form,position,item\n1,1,a\n1,1,b"))
