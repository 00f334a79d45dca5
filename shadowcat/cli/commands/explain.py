from contextlib import closing
from typing import Annotated

import typer

from shadowcat.cli.database import DatabaseOption, address
from shadowcat.cli.options import DesignPath


def command(
    design: DesignPath,
    test: Annotated[
        str, typer.Argument(metavar="TEST", help="A session's ID, or a name in an export.")
    ],
    database: DatabaseOption = None,
) -> None:
    """Explain a stored test step by step: the estimate, the shadow test, and why each item."""
    from shadowcat.files.designs import load_design
    from shadowcat.service.database import Database
    from shadowcat.service.explain import explain, find_test
    from shadowcat.service.store import Store

    with closing(Database(address(database, design), create=False)) as opened:
        store = Store(opened)
        typer.echo("\n".join(explain(load_design(design), store, find_test(store, test))))
