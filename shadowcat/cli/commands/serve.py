from functools import partial
from typing import Annotated

import typer

from shadowcat.cli.database import DatabaseOption, address
from shadowcat.cli.options import DesignPath


def command(
    design: DesignPath,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    database: DatabaseOption = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    workers: Annotated[int, typer.Option(min=1, max=256, help="The number of processes.")] = 1,
) -> None:
    """Deliver live tests over HTTP.

    Clients send the token in SHADOWCAT_TOKEN as a bearer token. If none is set, one is made and
    shown.
    """
    from shadowcat.files.designs import load_design
    from shadowcat.service.server import serve

    say = partial(typer.echo, err=True)
    serve(load_design(design), address(database, design), host, port, workers, say)
