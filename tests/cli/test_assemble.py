import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from shadowcat import InputError
from shadowcat.cli import app
from tests.support import run_command

ITEMS = "ID,MODEL,PAR1,PAR2\n" + "".join(f"I{n},2PL,{1 + n / 10},0\n" for n in range(1, 10))


def write_design(folder, forms):
    (folder / "items.csv").write_text(ITEMS)
    design = folder / "design.toml"
    design.write_text(f'[bank]\nitems = "items.csv"\n[blueprint]\nlength = 3\n[forms]\n{forms}\n')
    return design


def invoke(design, *options):
    arguments = ["assemble", str(design), "--out", str(design.parent / "out"), *options]
    return CliRunner().invoke(app, arguments)


def test_the_results_are_written_and_not_overwritten_unasked(tmp_path):
    design, out = write_design(tmp_path, "count = 2"), tmp_path / "out"
    result = invoke(design)
    assert result.exit_code == 0
    assert "optimal, proved optimal" in result.output
    forms = pd.read_csv(out / "forms.csv")
    assert forms.columns.tolist() == ["form", "position", "item"]
    assert sorted(forms["item"]) == [f"I{n}" for n in range(4, 10)]
    assert json.loads((out / "summary.json").read_text())["lengths"] == [3, 3]
    assert (out / "report.html").exists()
    assert isinstance(invoke(design).exception, InputError)
    assert invoke(design, "--overwrite", "--no-report").exit_code == 0
    assert not (out / "report.html").exists()


def test_a_form_can_have_rules_of_its_own(tmp_path):
    each = '[[forms.each]]\n[[forms.each]]\nlength = 2\nrules = [{type = "include", ids = ["I1"]}]'
    assert invoke(write_design(tmp_path, each), "--no-report").exit_code == 0
    second = pd.read_csv(tmp_path / "out" / "forms.csv").query("form == 2")["item"].tolist()
    assert len(second) == 2
    assert "I1" in second


@pytest.mark.parametrize(("forms", "status"), [("count = 4", 1), ("tolerance = 0.1", 2)])
def test_a_refusal_has_its_exit_status_and_no_traceback(tmp_path, forms, status):
    result = run_command("assemble", write_design(tmp_path, forms), cwd=tmp_path)
    assert result.returncode == status
    assert result.stderr.startswith("error: ")
    assert not (tmp_path / "results" / "forms.csv").exists()
