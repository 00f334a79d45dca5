"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

DesignPath = Annotated[Path, typer.Argument(metavar="DESIGN", help="The design file (TOML).")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results there.")]

DEFAULT_OUT = Path("results")
