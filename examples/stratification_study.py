"""Four ways to stratify a bank (AS, AS-B, MIS, MIS-B), compared on accuracy and exposure.

The design of Barrada, Mazuela and Olea: 250 items in five strata, 30 items a test, and ML scores.
Each bank is drawn afresh, and the figure in brackets is the standard error across banks.
"""

import argparse

import numpy as np
import pandas as pd

import shadowcat
from shadowcat.irt import ResponseModel

SIZE, LENGTH, D = 250, 30, 1.7
METHODS = {
    "AS": {"by": "discrimination", "blocking": False},
    "AS-B": {"by": "discrimination", "blocking": True},
    "MIS": {"by": "information", "blocking": False},
    "MIS-B": {"by": "information", "blocking": True},
}


def random_bank(rng, correlation):
    b, noise = rng.standard_normal((2, SIZE))
    a = np.maximum(1.2 + 0.25 * (correlation * b + np.sqrt(1 - correlation**2) * noise), 0.2)
    model = ResponseModel.from_difficulties(D * a, b, floor=rng.normal(0.25, 0.02, SIZE))
    return shadowcat.Bank([f"I{row}" for row in range(SIZE)], model)


def chi_square(rates, examinees):
    """Less what sampling error adds to it, so that small samples give the same figure as large."""
    even = LENGTH / SIZE
    return ((rates - even) ** 2 - rates * (1 - rates) / (examinees - 1)).sum() / even


def one_bank(seed, correlation, examinees):
    """RMSE and chi-square of each method, on the same examinees and responses."""
    design = shadowcat.Design(
        random_bank(np.random.default_rng(seed), correlation),
        length=LENGTH,
        selection={"start": [-0.5, 0.5]},
        scoring={"method": "ml", "range": [-4, 4]},
    )
    designs = {name: design.replace(strata=strata) for name, strata in METHODS.items()}
    figures = {}
    for name, run in shadowcat.compare_designs(designs, examinees, seed).simulations.items():
        figures["rmse", name] = run.summary["rmse"]
        figures["chi-square", name] = chi_square(run.exposure["rate"], examinees)
    return pd.Series(figures)


def cut(before, after):
    """The fall in the mean, in percent, with its standard error by the delta method."""
    ratio = after.mean() / before.mean()
    return f"{100 * (1 - ratio):.1f}% ({100 * (after - ratio * before).sem() / before.mean():.1f})"


def report(correlation, figures):
    banks = pd.DataFrame(figures)
    cells = banks.apply(lambda values: f"{values.mean():.4f} ({values.sem():.4f})")
    print(f"Correlation of a and b: {correlation}", cells.unstack(level=0), sep="\n")
    rmse, chi = banks["rmse"], banks["chi-square"]
    print("MIS cuts RMSE by", cut(rmse["AS"] + rmse["AS-B"], rmse["MIS"] + rmse["MIS-B"]))
    print("Blocking cuts chi-square by", cut(chi["AS"] + chi["MIS"], chi["AS-B"] + chi["MIS-B"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--banks", type=int, default=4, help="for each correlation")
    parser.add_argument("--examinees", type=int, default=50, help="for each bank")
    options = parser.parse_args()
    for first, correlation in enumerate((0.0, 0.5)):
        seeds = range(first, 2 * options.banks, 2)
        report(correlation, [one_bank(seed, correlation, options.examinees) for seed in seeds])


if __name__ == "__main__":
    main()
