"""The option by which serve, export and explain find the stored tests."""

from pathlib import Path
from typing import Annotated

import typer

DatabaseOption = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        envvar="SHADOWCAT_DATABASE",
        help="An SQLite file or a PostgreSQL URL. By default, DESIGN with the ending .db.",
    ),
]


def address(database: str | None, design: Path) -> str | Path:
    return database or design.with_suffix(".db")
