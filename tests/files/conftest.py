import pandas as pd
import pytest

import shadowcat


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def faults():
    def faults(function, *arguments, **keys):
        with pytest.raises(shadowcat.InputError) as refusal:
            function(*arguments, **keys)
        return str(refusal.value)

    return faults


@pytest.fixture
def design():
    """Three right-or-wrong items, one scored 0 to 2, and the field-test item F1."""
    items = {
        "ID": ["I1", "I2", "I-3", "P4"],
        "MODEL": ["2PL", "2PL", "2PL", "GR"],
        "PAR1": 1.2,
        "PAR2": [-1, 0, 1, -0.5],
        "PAR3": [None, None, None, 0.5],
    }
    bank = shadowcat.load_bank(pd.DataFrame(items))
    return shadowcat.Design(bank, length=2, field_test={"items": ["F1"], "positions": [1]})
