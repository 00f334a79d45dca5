"""shadowcat audit"""

from pathlib import Path
from typing import Annotated

import typer

from shadowcat.cli.options import DesignPath

Tests = Annotated[Path, typer.Argument(metavar="TESTS", help="A steps.csv or a forms.csv.")]


def command(design: DesignPath, tests: Tests) -> None:
    """Check finished tests against the rules, and print those that each one breaks."""
    from shadowcat.files.audits import audit_in_words
    from shadowcat.files.designs import load_design
    from shadowcat.files.tests import read_tests
    from shadowcat.forms import audit_forms

    loaded = load_design(design)
    noun, items = read_tests(tests, loaded)
    found = audit_forms(loaded, items) if noun == "form" else loaded.audit(items)
    typer.echo("\n".join(audit_in_words(found, noun, len(items))))
    if not found["soft"].all():
        raise typer.Exit(1)
