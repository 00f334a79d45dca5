"""What every plot shares: its figure, colours and labels. Nothing here touches pyplot."""

from collections.abc import Iterable, Mapping
from io import BytesIO
from itertools import product
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE, GREEN, RED = "#1f5fa8", "#e08a00", "#1b8a6b", "#c0392b"
COLOURS = (BLUE, ORANGE, GREEN, "#b0509c", "#56b4e9", RED, "#7a5c3a", "#222222")
LINES = list(product(("-", "--"), COLOURS))
MOST_BANDS = 6  # more would hide the lines
INK, GREY, PALE, LIGHT = "#333c48", "#8792a0", "#e3e7ec", "#a9c6e8"
WIDTH, TEXT = 9.0, 9.0  # inches and points


class Plot(Figure):
    """A figure that a notebook can show although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def panels(count: int = 1, height: float = 2.9, **sharing: Any) -> tuple[Figure, list[Axes]]:
    figure = Plot(figsize=(WIDTH, height), layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False, gridspec_kw={"wspace": 0.06}, **sharing)[0])
    for axes in row:
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.spines["bottom"].set_color(GREY)
        axes.tick_params(labelsize=TEXT, labelcolor=INK, color=GREY, length=3, left=False)
        axes.locator_params(nbins=6)
        axes.grid(axis="y", color=PALE)
        axes.set_axisbelow(True)
    return figure, row


def name_axes(axes: Axes, title: str, x: str = "", y: str = "") -> None:
    # A title at a given height spares matplotlib a costly search for free room.
    axes.set_title(title, loc="left", y=1, pad=8, size=TEXT + 1, weight="bold", color=INK)
    axes.set_xlabel(x, size=TEXT, color=INK)
    axes.set_ylabel(y, size=TEXT, color=INK)


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def legend(figure: Figure) -> None:
    """One entry for each label in any panel, below them all."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        figure.legend(
            entries.values(),
            entries,
            loc="outside lower center",
            ncols=max(1, 115 // (max(map(len, entries)) + 8)),
            frameon=False,
            fontsize=TEXT,
            labelcolor=INK,
        )


def label(text: object, most: int = 48) -> str:
    """Users' text as matplotlib must be given it to show it as it is, shortened in the middle."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    if len(shown) > most:
        shown = f"{shown[: most // 2]}…{shown[1 - most // 2 :]}"
    # Dollars would start a formula, and a leading underscore would hide a legend entry.
    return (" " if shown.startswith("_") else "") + shown.replace("$", r"\$")


def styles(names: Iterable[Any], noun: str) -> Mapping[Any, dict[str, Any]]:
    """A look and a label for each line. Too many to tell apart are drawn alike, as a bundle."""
    listed = list(names)
    if len(listed) > len(LINES):
        bundle = {"color": BLUE, "alpha": 0.4, "label": f"each of {len(listed)} {noun}s"}
        return dict.fromkeys(listed, bundle)
    labels = [f"{noun} {name}" if str(name).isdigit() else label(name) for name in listed]
    return {
        name: {"color": colour, "linestyle": line, "label": text}
        for name, text, (line, colour) in zip(listed, labels, LINES, strict=False)
    }
