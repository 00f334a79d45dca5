from contextlib import closing
from typing import Annotated

import typer

from shadowcat.cli.database import DatabaseOption, address
from shadowcat.cli.options import DEFAULT_OUT, DesignPath, Out, Overwrite


def command(
    design: DesignPath,
    database: DatabaseOption = None,
    unfinished: Annotated[bool, typer.Option("--unfinished", help="Tests under way too.")] = False,
    out: Out = DEFAULT_OUT,
    overwrite: Overwrite = False,
) -> None:
    """Write the tests that the service stored as steps.csv and examinees.csv."""
    from shadowcat.files.designs import load_design
    from shadowcat.files.output import claim
    from shadowcat.service.database import Database
    from shadowcat.service.export import FILES, export
    from shadowcat.service.store import Store

    fingerprint = load_design(design).fingerprint
    with closing(Database(address(database, design), create=False)) as opened:
        claim(out, FILES, overwrite)
        counts = export(Store(opened), out, unfinished)
    typer.echo(f"Wrote {counts.total()} test(s) to {out}")
    if others := counts.total() - counts[fingerprint]:
        typer.echo(
            f"warning: {others} of them were taken under another design than {design}, and keep "
            "the scores that it gave; see the column design of examinees.csv",
            err=True,
        )
