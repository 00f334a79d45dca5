import numpy as np
import pytest

from shadowcat import load_bank
from shadowcat.files.priors import load_prior_draws

ITEMS = "ID,MODEL,PAR1,PAR2,PAR3\nx,3PL,1.5,0.5,0.1\ny,GR,1,0,0.1"


def test_errors_give_draws_with_those_moments(save):
    errors = save("ID,PAR1,PAR2,PAR3\ny,0,1,1\nx,0.6,0.3,0.08", "errors.csv")
    bank = load_bank(save(ITEMS), errors=errors, error_draws=5000)
    x, y = bank.draws_of([0]), bank.draws_of([1])
    for values, mean, sd in [
        (x.slopes, 1.5, 0.6),
        (x.difficulties, 0.5, 0.3),
        (x.floor, 0.1, 0.08),
    ]:
        assert values.mean() == pytest.approx(mean, abs=4 * sd / np.sqrt(5000))
        assert values.std() == pytest.approx(sd, rel=0.08)
    assert x.slopes.min() > 0 and x.floor.min() > 0
    assert (y.slopes == 1).all() and (np.diff(y.intercepts) <= 0).all()
    again = load_bank(save(ITEMS), errors=errors, error_draws=5000)
    assert np.array_equal(again.draws.slopes, bank.draws.slopes)


def test_draws_are_joined_by_id_and_draw(save):
    draws = save("DRAW,ID,PAR1\n1,y,2\n2,x,3\n1,x,4\n2,y,5", "draws.csv")
    bank = load_bank(save(ITEMS), draws=draws, scale=2)
    assert bank.draws.slopes.ravel().tolist() == [8, 4, 6, 10]
    assert bank.draws.difficulties == pytest.approx([0.5, 0.05] * 2)


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [
        ("draws", "DRAW,ID,PAR1\n1,x,1\n1,y,1\n2,x,1", "no row in draw 2"),
        ("draws", "DRAW,ID,PAR1\n1,x,1\n1,y,1\n1,x,1", "row 4, column ID: this draw"),
        ("draws", "DRAW,ID,PAR3\n1,x,0\n1,y,-1", "row 3, column PAR3: the thresholds"),
        ("errors", "ID,PAR1\nx,-1\ny,0", "row 2, column PAR1: a standard error cannot be negative"),
        ("errors", "ID,PAR1\nx,1", "no row for item y"),
        ("errors", "ID,SE\nx,1\ny,1", "no column named as a parameter"),
    ],
)
def test_faults(save, faults, key, text, cause):
    assert cause in faults(load_bank, save(ITEMS), **{key: save(text, "other.csv")})


def test_prior_draws(save, faults):
    header = 'mu[1],mu[2],"Sigma[1,1]","Sigma[2,1]","Sigma[2,2]"\n'
    assert load_prior_draws(save(header + "0,1,2,0.5,3")) == [
        {"mean": [0, 1], "covariance": [[2, 0.5], [0.5, 3]]}
    ]
    assert load_prior_draws(save("mean,variance\n1,2")) == [{"mean": [1], "covariance": [[2]]}]
    message = faults(load_prior_draws, save(header + "0,0,1,0,1\n0,0,1,2,1"))
    assert "row 3" in message and "not positive definite" in message
