"""Item banks in TestDesign's layout."""

import numpy as np

from shadowcat.bank import Bank
from shadowcat.files.tables import Source, read_table
from shadowcat.irt import Kind, ResponseModel

KINDS = {"2PL": Kind.LOGISTIC, "3PL": Kind.LOGISTIC, "GR": Kind.GRADED, "GPC": Kind.DIVIDE_BY_TOTAL}


def load_bank(
    items: Source,
    attributes: Source | None = None,
    testlets: Source | None = None,
    scale: float = 1.0,
) -> Bank:
    table = read_table(items)
    numbers = np.array(table.filter(regex=r"^PAR\d+$"), dtype=float)
    guessing = (table["MODEL"] == "3PL").to_numpy()
    floor = np.where(guessing, numbers[:, min(2, numbers.shape[1] - 1)], 0)
    numbers[guessing, 2:] = np.nan
    steps = numbers[:, 1:][:, ~np.isnan(numbers[:, 1:]).all(axis=0)]
    kinds = [KINDS[name] for name in table["MODEL"]]
    model = ResponseModel.from_difficulties(scale * numbers[:, 0], steps, kinds=kinds, floor=floor)
    if attributes is not None:
        table = table.merge(read_table(attributes), on="ID")
    return Bank(
        table["ID"].tolist(), model, table, None if testlets is None else read_table(testlets)
    )
