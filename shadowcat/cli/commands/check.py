"""shadowcat check"""

from typing import Annotated

import typer

from shadowcat.cli.options import DesignPath

Everything = Annotated[bool, typer.Option("--all", help="Show every list in full.")]
Seconds = Annotated[float, typer.Option(metavar="SECONDS", help="The time for the whole check.")]


def command(design: DesignPath, everything: Everything = False, time_limit: Seconds = 30.0) -> None:
    """Say what is wrong or tight in a design, and how to mend it."""
    from shadowcat.diagnosis import check
    from shadowcat.files.designs import load_design

    findings = check(load_design(design), time_limit)
    typer.echo(findings.text(None) if everything else findings)
    if not findings.feasible:
        raise typer.Exit(1)
