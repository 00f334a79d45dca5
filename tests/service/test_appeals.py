import re

import numpy as np
import pandas as pd
import pytest

import shadowcat
from shadowcat.service import store
from shadowcat.service.database import Database
from shadowcat.service.explain import explain, find_test
from tests.support import given_items, random_bank


def test_an_export_tells_tests_apart_and_passes_the_audit(
    serve, run, design, design_file, database, tmp_path, monkeypatch
):
    monkeypatch.setattr(store, "PAGE", 2)
    client = serve(design, database)
    results = [client.finish(client.start(name)) for name in ("A", "A", "A#2", "Zoë, B.", "007")]
    client.step(client.start("C"), 2)
    export = ("export", design_file, "--database", database, "--out", tmp_path)
    run(*export)
    steps, examinees = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("steps", "examinees"))
    names = ["A", "A#2", "A#2#1", "Zoë, B.", "007"]
    assert list(steps.columns[:6]) == ["examinee", "position", "item", "response", "theta", "se"]
    assert given_items(steps) == {n: r["items"] for n, r in zip(names, results, strict=True)}
    assert list(examinees["examinee"]) == names
    assert list(examinees["theta"]) == pytest.approx([result["theta"] for result in results])
    assert list(steps["theta"][7::8]) == pytest.approx(list(examinees["theta"]))
    run("audit", design_file, tmp_path / "steps.csv")
    for name, result in zip(names, results, strict=True):
        assert result["id"] in run("explain", design_file, name, "--database", database)
    assert "--overwrite" in run(*export, status=2)
    run(*export, "--unfinished", "--overwrite")
    assert len(pd.read_csv(tmp_path / "steps.csv")) == len(steps) + 2


def test_an_export_is_rescored_after_a_change_of_key(serve, run, design, design_file, tmp_path):
    client = serve(design)
    priors = {"A": (0, 1), "B": (0, 1), "=C": (0, 1), "D": (1, 0.25)}
    for name in "A", "B", "=C":
        client.finish(client.start(name))
    client.finish(client.start("D", prior={"mean": 1, "covariance": 0.25}))
    run("export", design_file, "--out", tmp_path)
    assert "\n=" not in (tmp_path / "steps.csv").read_text()
    steps = pd.read_csv(tmp_path / "steps.csv")
    miskeyed = steps["item"] == steps["item"][0]
    steps.loc[miskeyed, "response"] ^= 1
    steps.to_csv(tmp_path / "rekeyed.csv", index=False)
    run(
        "score",
        design_file,
        tmp_path / "rekeyed.csv",
        "--priors",
        tmp_path / "examinees.csv",
        "--out",
        tmp_path / "new",
    )
    items, grid = pd.read_csv(tmp_path / "items.csv", index_col="ID"), np.linspace(-8, 8, 801)
    rescored = pd.read_csv(tmp_path / "new" / "examinees.csv", index_col="examinee")["theta"]
    for name, test in steps.groupby("examinee"):
        a, b = items.loc[test["item"], ["PAR1", "PAR2"]].to_numpy(float).T
        mean, variance = priors[name.removeprefix("'")]
        right = 1 / (1 + np.exp(-a * (grid[:, None] - b)))
        weights = np.where(test["response"], right, 1 - right).prod(axis=1) * np.exp(
            -((grid - mean) ** 2) / (2 * variance)
        )
        assert rescored[name] == pytest.approx(np.average(grid, weights=weights), abs=1e-3)


def test_under_another_design_export_warns_and_explain_refuses(
    serve, run, design, design_file, tmp_path
):
    client = serve(design)
    result = client.finish(client.start("A"))
    design_file.write_text(f"{design_file.read_text()}[prior]\nmean = 1\n")
    assert "another design" in run("export", design_file, "--out", tmp_path)
    (row,) = pd.read_csv(tmp_path / "examinees.csv").itertuples()
    assert (row.theta, row.design) == (pytest.approx(result["theta"]), design.fingerprint)
    assert design.fingerprint[:12] in run("explain", design_file, "A", status=2)
    assert "no session" in run("explain", design_file, "B", status=2)


def test_an_empty_export_has_its_headers(serve, run, design, design_file, tmp_path):
    serve(design)
    assert "0 test" in run("export", design_file, "--out", tmp_path)
    for name in ("steps.csv", "examinees.csv"):
        assert pd.read_csv(tmp_path / name).columns[0] == "examinee"


def test_explain_shows_each_estimate_and_shadow_test(serve, run, design, design_file):
    client = serve(design)
    result = client.finish(client.start("A"))
    _, *steps, ending = run("explain", design_file, result["id"]).split("\n\n")
    for position, step in enumerate(steps):
        theta = float(re.search(r"estimate +theta (\S+)", step)[1])
        gains = {item: float(gain) for item, gain in re.findall(r"(I\d+)=([\d.]+)", step)}
        information = design.bank.information(theta)[design.bank.rows(gains)]
        assert list(gains.values()) == pytest.approx(list(information), abs=0.01)
        assert design.audit({"shadow": [*result["items"][:position], *gains]}).empty
        assert next(iter(gains)) == result["items"][position]
        assert "greatest gain" in step
    assert len(steps) == 8
    assert f"theta {result['theta']:.3f}" in ending


@pytest.mark.parametrize(
    ("testlet_size", "sections", "reason"),
    [
        (4, {"whole_testlets": True}, "until the open testlet was finished"),
        (None, {"strata": {"count": 4}}, "by the order of the strata"),
        (None, {"selection": {"best_of": 12}}, "drawn from the best 12"),
        (None, {"field_test": {"items": ["F"], "positions": [2]}}, "a field-test item was due"),
        (None, {"exposure": {"max_rate": 0.05}}, "this one among them"),
    ],
)
def test_explain_says_why_a_better_item_waited(serve, tmp_path, testlet_size, sections, reason):
    design = shadowcat.Design(random_bank(24, 0, testlet_size), length=12, **sections)
    client = serve(design)
    client.finish(client.start("A"))
    stored = store.Store(Database(tmp_path / "design.db"))
    text = " ".join(" ".join(explain(design, stored, find_test(stored, "A"))).split())
    stored.database.close()
    assert reason in text
    assert ("drawn from" in text) == ("drawn from" in reason)
