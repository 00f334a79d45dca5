import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import typer
from typer import Option

from shadowcat.cli.options import DEFAULT_OUT, Out, Overwrite
from shadowcat.errors import InputError

INTERRUPTED = 130


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="DESIGN...", help="A design file, or several to compare."),
    ],
    n: Annotated[
        int | None, Option("-n", metavar="N", help="Examinees. By default 1,000, or all in a file.")
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed gives the same tests.")] = 0,
    jobs: Annotated[int, Option(metavar="J", help="Processes on this machine.")] = 1,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    abilities: Annotated[
        Path | None, Option(metavar="FILE", help="True abilities, in place of drawn ones.")
    ] = None,
    responses: Annotated[
        Path | None, Option(metavar="FILE", help="Recorded responses to replay.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Compare values of a setting. Repeat it for a grid."),
    ] = None,
    out: Out = DEFAULT_OUT,
    resume: Annotated[bool, Option("--resume", help="Go on with the run in that folder.")] = False,
    overwrite: Overwrite = False,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
) -> None:
    """Give a design's test to simulated examinees, and audit every test."""
    import shadowcat
    from shadowcat.diagnosis import unmatched

    began, grid = perf_counter(), _grid(vary or [])
    designs = dict(zip(_names(paths), map(shadowcat.load_design, paths), strict=True))
    for warning in dict.fromkeys(text for d in designs.values() for text in unmatched(d)):
        typer.echo(f"warning: {warning}", err=True)
    options: dict[str, Any] = {"abilities": abilities, "responses": responses, "out": out}
    options |= {"jobs": jobs, "cluster": cluster, "resume": resume, "overwrite": overwrite}
    subject: Any = designs if len(designs) > 1 else next(iter(designs.values()))
    with _progress(out) as options["progress"]:
        result = (
            shadowcat.compare_designs(subject, n, seed, grid=grid, **options)
            if grid or len(designs) > 1
            else shadowcat.simulate(subject, n, seed, **options)
        )
    typer.echo(str(result))
    if report:
        shadowcat.write_report(result, out / "report.html")
    where = f"{out}; open {out / 'report.html'}" if report else out
    typer.echo(f"\nDone in {perf_counter() - began:.1f} s. The results are in {where}")
    if not result.valid:
        raise typer.Exit(1)


def _names(paths: list[Path]) -> list[str]:
    """The shortest names that tell the designs apart."""
    for names in ([p.stem for p in paths], [p.parent.name for p in paths], [*map(str, paths)]):
        if len(set(filter(None, names))) == len(paths):
            return names
    raise InputError("a design is given twice")


def _grid(options: list[str]) -> dict[str, list[Any]]:
    grid = {}
    for option in options:
        key, _, listed = map(str.strip, option.partition("="))
        if not listed or key in grid:
            raise InputError(f"--vary {option}: write KEY=A,B, once for each key")
        words: list[str] = []
        for piece in listed.split(","):
            within_list = words and words[-1].count("[") > words[-1].count("]")
            words.append(f"{words.pop()},{piece}" if within_list else piece.strip())
        grid[key] = [_value(word) for word in words]
    return grid


def _value(word: str) -> Any:
    """As in a design file, but a name needs no quotes, and "none" leaves the key out."""
    try:
        return tomllib.loads(f"value = {word}")["value"]
    except tomllib.TOMLDecodeError:
        return None if word.lower() == "none" else word


@contextmanager
def _progress(out: Path) -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal, and a word on what was kept if the run is cut off."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Tests", total=None)
    try:
        with bar:
            yield lambda done, total: bar.update(task, completed=done, total=total)
    except KeyboardInterrupt:
        advice = f"What was finished is in {out}. Go on with --resume, and without --overwrite."
        typer.echo("Interrupted. " + (advice if bar.tasks[0].completed else ""), err=True)
        raise typer.Exit(INTERRUPTED) from None
