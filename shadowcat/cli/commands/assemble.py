"""shadowcat assemble"""

from typing import Annotated

import typer

from shadowcat.cli.options import DEFAULT_OUT, DesignPath, Out, Overwrite

Report = Annotated[bool, typer.Option("--report/--no-report", help="Write report.html.")]


def command(
    design: DesignPath, out: Out = DEFAULT_OUT, overwrite: Overwrite = False, report: Report = True
) -> None:
    """Assemble fixed forms. The time limit and Ctrl-C both leave the best forms found."""
    from shadowcat.diagnosis import explained
    from shadowcat.files.designs import load_design
    from shadowcat.files.output import claim, write_json
    from shadowcat.files.tables import write_table
    from shadowcat.forms import assemble

    loaded = load_design(design)
    claim(out, ["forms.csv", "summary.json", "report.html"], overwrite)
    with explained(loaded, forms=True):
        assembly = assemble(loaded)
    write_table(assembly.forms, out / "forms.csv")
    write_json(assembly.summary, out / "summary.json")
    typer.echo(assembly)
    if report:
        from shadowcat.report import write_report

        write_report(assembly, out / "report.html")
    else:
        (out / "report.html").unlink(missing_ok=True)  # it would describe other forms
    if assembly.summary.get("pools_without_a_test"):
        raise typer.Exit(1)
