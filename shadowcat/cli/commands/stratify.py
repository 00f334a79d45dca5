"""shadowcat stratify"""

import typer

from shadowcat.cli.options import DEFAULT_OUT, DesignPath, Out, Overwrite


def command(design: DesignPath, out: Out = DEFAULT_OUT, overwrite: Overwrite = False) -> None:
    """Assign items to strata, weakest first. Without [strata], its defaults apply."""
    from shadowcat.files.designs import load_design
    from shadowcat.files.output import claim
    from shadowcat.files.strata import describe_strata, strata_table
    from shadowcat.files.tables import write_table

    loaded = load_design(design)
    claim(out, ["strata.csv"], overwrite)
    table = strata_table(loaded)
    write_table(table, out / "strata.csv")
    typer.echo(describe_strata(loaded, table).to_string(float_format="{:.2f}".format))
    typer.echo(f"Wrote {out / 'strata.csv'}.")
