"""One level of adaptation against two in a battery, and coverage under noisy item parameters.

Four subpools of 150 items, and the population of "A Two-Level Adaptive Test Battery". Each pool is
drawn afresh, and the figure in brackets is the standard error across pools.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import shadowcat
from shadowcat.irt import ResponseModel

MEAN = np.array([-0.92, -1.04, -0.62, -0.96])
COVARIANCE = np.array(
    [
        [1.02, 0.63, 0.85, 0.78],
        [0.63, 0.80, 0.64, 0.71],
        [0.85, 0.64, 1.21, 0.89],
        [0.78, 0.71, 0.89, 1.18],
    ]
)
POPULATION = {"mean": MEAN, "covariance": COVARIANCE}
UNRELATED = {"mean": MEAN, "covariance": COVARIANCE.diagonal()}
SUBPOOL = np.repeat(range(4), 150)
IDS = [f"I{row}" for row in range(len(SUBPOOL))]
NOISE = np.array([0.3, 0.3, 0.5])  # the SD of calibration error in log a, b and logit c


def random_pool(rng):
    """A row for each item: log a, b and logit c."""
    log_a = rng.normal(np.log(1.5), 0.3, len(IDS))
    return np.column_stack([log_a, rng.normal(MEAN[SUBPOOL]), logit(rng.beta(5, 20, len(IDS)))])


def model_of(parameters):
    log_a, b, logit_c = parameters.reshape(-1, 3).T
    return ResponseModel.from_difficulties(np.exp(log_a), b, floor=expit(logit_c))


def battery(parameters, length, order="adaptive", prior=POPULATION, draws=None):
    table = pd.DataFrame({"SUBPOOL": SUBPOOL + 1})
    bank = shadowcat.Bank(IDS, model_of(parameters), table, draws=draws)
    options = {"length": length, "order": order}
    return shadowcat.Design(bank, battery=options, prior=prior, population=POPULATION)


def columns(table, name):
    return table[[f"{name}_{subtest}" for subtest in range(1, 5)]].to_numpy()


def scored_jointly(design, steps):
    """Final scores for the responses of another design."""
    responses = steps.pivot(index="examinee", columns="item", values="response")
    scores = shadowcat.score(design, responses.loc[steps.examinee.unique()].reset_index())
    return columns(scores, "theta")


def as_each_subtest_ended(design, steps):
    """The interim estimate of each ability after the last item that measured it."""
    steps = steps.assign(subtest=SUBPOOL[design.bank.rows(steps["item"])])
    last = steps.drop_duplicates(["examinee", "subtest"], keep="last")
    subtests, estimates = last.subtest.to_numpy(), np.empty((len(last) // 4, 4))
    rows = np.arange(len(last))
    estimates[rows // 4, subtests] = columns(last, "theta")[rows, subtests]
    return estimates


def accuracy(seed, examinees):
    """RMSE over all subtests. One seed gives every design the same examinees and responses."""
    pool = random_pool(np.random.default_rng(seed))
    for length in (5, 7, 8, 10):
        alone = shadowcat.simulate(battery(pool, length, "fixed", UNRELATED), examinees, seed=seed)
        scores = {"One level": columns(alone.examinees, "theta")}
        if length in (5, 10):
            design = battery(pool, length)
            adaptive = shadowcat.simulate(design, examinees, seed=seed)
            fixed = shadowcat.simulate(battery(pool, length, "fixed"), examinees, seed=seed)
            scores |= {
                "One level, joint final scores": scored_jointly(design, alone.steps),
                "Two levels, no final rescoring": as_each_subtest_ended(design, adaptive.steps),
                "Two levels, fixed order": columns(fixed.examinees, "theta"),
                "Two levels, adaptive order": columns(adaptive.examinees, "theta"),
            }
        for name, estimates in scores.items():
            errors = estimates - columns(alone.examinees, "true_theta")
            yield name, length, np.sqrt(np.mean(errors**2))


def coverage(seed, examinees, draws=500):
    """How often a 95% interval holds the true ability, when responses follow the true items."""
    rng = np.random.default_rng(seed)
    pool = random_pool(rng)
    estimates = rng.normal(pool, NOISE)
    reliability = 1 - NOISE**2 / estimates.var(axis=0)
    means = reliability * estimates + (1 - reliability) * estimates.mean(axis=0)
    spread = NOISE * rng.standard_normal((draws, *pool.shape))
    calibrations = {
        "Posterior draws": (means, model_of(means + np.sqrt(reliability) * spread)),
        "Posterior means as points": (means, None),
        "Draws around unshrunk estimates": (estimates, model_of(estimates + spread)),
        "Unshrunk estimates as points": (estimates, None),
    }
    abilities, truth = rng.multivariate_normal(MEAN, COVARIANCE, examinees), model_of(pool)
    right = truth.probabilities(abilities[:, SUBPOOL] * truth.total_slopes)[:, 1]
    responses = rng.binomial(1, right)
    for name, (points, stack) in calibrations.items():
        for length in (5, 10):
            design = battery(points, length, draws=stack)
            found = shadowcat.simulate(design, abilities=abilities, responses=responses).examinees
            distances = np.abs(columns(found, "theta") - abilities) / columns(found, "se")
            yield name, length, np.mean(distances < 1.96)


def main():
    studies = {"accuracy": accuracy, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--study", choices=studies, default="accuracy")
    parser.add_argument("--pools", type=int, default=4)
    parser.add_argument("--examinees", type=int, default=50, help="for each pool")
    options = parser.parse_args()
    study = studies[options.study]
    rows = [row for seed in range(options.pools) for row in study(seed, options.examinees)]
    table = pd.DataFrame(rows, columns=["design", "items", "value"])
    cells = table.groupby(["design", "items"]).value.agg(
        lambda values: f"{values.mean():.4f} ({values.sem():.4f})"
    )
    print(cells.unstack(fill_value="").loc[table.design.unique()].to_string())


if __name__ == "__main__":
    main()
