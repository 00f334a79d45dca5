"""shadowcat export-program"""

from pathlib import Path
from typing import Annotated

import typer

from shadowcat.cli.commands.compare import Kind, Seed
from shadowcat.cli.options import DesignPath

File = Annotated[Path, typer.Argument(metavar="FILE", help="A name that ends in .lp or .mps.")]
Number = Annotated[int, typer.Option(metavar="K", help="An adaptive program, as in runs.csv.")]
Replace = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]


def command(
    design: DesignPath,
    file: File,
    program: Number = 1,
    seed: Seed = 0,
    forms: Kind = None,
    overwrite: Replace = False,
) -> None:
    """Write a program as LP or MPS, with rows that are named after their rules."""
    import shadowcat

    loaded = shadowcat.load_design(design)
    shadowcat.export_program(loaded, file, program, seed, forms=forms, overwrite=overwrite)
    typer.echo(f"Wrote {file}")
