"""shadowcat compare"""

from typing import Annotated

import typer
from typer import Option

from shadowcat.cli.options import DEFAULT_OUT, DesignPath, Out, Overwrite

Kind = Annotated[
    bool | None,
    Option("--forms/--adaptive", help="By default, forms if the design has that section."),
]
Seed = Annotated[int, Option(metavar="S", help="The seed of the simulated tests.")]


def command(
    design: DesignPath,
    solvers: Annotated[
        str | None, Option(metavar="A,B", help="By default, each tested one that is installed.")
    ] = None,
    n: Annotated[
        int | None, Option("-n", metavar="N", help="Adaptive tests to record. By default 3.")
    ] = None,
    seed: Seed = 0,
    forms: Kind = None,
    gap: Annotated[float | None, Option(metavar="G", help="In place of solver.gap.")] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="In place of solver.time_limit.")
    ] = None,
    out: Out = DEFAULT_OUT,
    overwrite: Overwrite = False,
) -> None:
    """Give the very same programs to several solvers, and time and check their answers."""
    import shadowcat
    from shadowcat.files.output import claim, write_json
    from shadowcat.files.tables import write_table

    limits = {"gap": gap, "time_limit": time_limit}
    loaded = shadowcat.load_design(design)
    if given := {key: value for key, value in limits.items() if value is not None}:
        loaded = loaded.replace(solver=given)
    claim(out, ["solvers.csv", "runs.csv", "summary.json", "report.html"], overwrite)
    comparison = shadowcat.compare_solvers(
        loaded, solvers, n, seed, forms=forms, progress=_announce
    )
    write_table(comparison.solvers, out / "solvers.csv")
    write_table(comparison.runs, out / "runs.csv")
    write_json(comparison.summary, out / "summary.json")
    typer.echo(comparison)
    shadowcat.write_report(comparison, out / "report.html")


def _announce(solver: str) -> None:
    typer.echo(f"Solving with {solver}...", err=True)
