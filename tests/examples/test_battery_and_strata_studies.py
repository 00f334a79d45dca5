"""Tiny runs of two studies. Their full results are in docs/figures.md."""

import pandas as pd
import pytest

from examples.battery_study import accuracy, coverage
from examples.stratification_study import chi_square, one_bank


def test_two_levels_beat_one():
    rows = accuracy(seed=0, examinees=15)
    rmse = {(name, length): value for name, length, value in rows}
    assert len(rmse) == 12
    assert all(0.2 < value < 0.7 for value in rmse.values())
    assert rmse["Two levels, adaptive order", 10] < rmse["One level", 5]


def test_intervals_mostly_cover():
    shares = [row[2] for row in coverage(0, 10, draws=10)]
    assert len(shares) == 8
    assert min(shares) > 0.7


def test_blocking_evens_out_exposure():
    figures = one_bank(seed=1, correlation=0.5, examinees=30)
    assert figures["rmse"].between(0.15, 0.45).all()
    assert figures["chi-square", "MIS-B"] < figures["chi-square", "MIS"]


def test_chi_square_is_freed_of_its_sampling_bias():
    """An item with exactly the even rate, 0.12, and every outcome for two examinees."""
    chances = {0.0: 0.88**2, 0.5: 2 * 0.88 * 0.12, 1.0: 0.12**2}
    mean = sum(chance * chi_square(pd.Series([rate]), 2) for rate, chance in chances.items())
    assert mean == pytest.approx(0, abs=1e-12)
