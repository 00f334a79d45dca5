"""Assembled forms against their targets."""

from matplotlib.figure import Figure

from shadowcat.forms import Assembly
from shadowcat.report.plots import canvas

CURVES = {
    "Test information": ("information", "target_information"),
    "Expected score": ("expected_score", "target_score"),
}
MOST_FORMS = 100  # more lines would only fill in the same bundle


def information(result: Assembly) -> Figure:
    """Each form's information and expected score, with the targets."""
    curves = result.curves[result.curves["form"] <= MOST_FORMS]
    forms = dict(iter(curves.groupby("form")))
    ability = "Ability" if result.design.bank.dimensions == 1 else "Ability on every dimension"
    figure, row = canvas.panels(2, 3.3)
    for axes, (title, (curve, target)) in zip(row, CURVES.items(), strict=True):
        for name, style in canvas.styles(forms, "form").items():
            axes.plot(forms[name]["theta"], forms[name][curve], linewidth=1.4, **style)
        if len(aims := curves[["theta", target]].dropna().drop_duplicates()):
            axes.plot(*aims.to_numpy().T, "D", color=canvas.INK, mfc="none", label="target")
        axes.set_ylim(bottom=0)
        canvas.name_axes(axes, title, ability)
    canvas.legend(figure)
    return figure
