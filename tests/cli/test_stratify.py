import pytest

from shadowcat.files.tables import read_output
from tests.support import run_command


@pytest.mark.parametrize(
    ("section", "strata"),
    [("", [5, 5, 4, 4, 3, 3, 2, 2, 1, 1]), ("strata.count = 2", [2] * 5 + [1] * 5)],
)
def test_strata_run_from_weak_to_strong(tmp_path, section, strata):
    design = f'bank.items = "items.csv"\nblueprint.length = 5\n{section}'
    (tmp_path / "design.toml").write_text(design)
    rows = [f"0{n},{2 - n / 10},0" for n in range(10)]
    (tmp_path / "items.csv").write_text("\n".join(["ID,a,b", *rows]))
    assert run_command("stratify", "design.toml", cwd=tmp_path).returncode == 0
    table = read_output(tmp_path / "results" / "strata.csv")
    assert table.to_dict("list") == {"item": [f"0{n}" for n in range(10)], "stratum": strata}
