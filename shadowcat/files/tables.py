"""Tables from files or DataFrames, and back."""

from os import PathLike
from pathlib import Path

import pandas as pd

from shadowcat.bank import column_key

Source = str | PathLike[str] | pd.DataFrame


def read_table(source: Source) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        source = pd.read_csv(source, dtype=str)
    return source.rename(columns=column_key)


def write_table(table: pd.DataFrame, path: Path, append: bool = False) -> None:
    table.to_csv(path, index=False, mode="a" if append else "w", header=not append)
