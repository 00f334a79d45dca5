import pytest

from tests.support import run_command

DESIGN = """
[bank]
items = "items.csv"
[blueprint]
length = 2
rules = [
    { id = "pair", kind = "enemy", ids = ["I1", "I2"] },
    { id = "wish", kind = "count", where = "B > 0", min = 1, weight = 1 },
]
[forms]
count = 2
max_use = 1
"""


@pytest.fixture
def audit(tmp_path):
    def audit(tests):
        (tmp_path / "design.toml").write_text(DESIGN)
        (tmp_path / "items.csv").write_text("ID,b\nI1,-1\nI2,0\nI3,0\nI4,1\n")
        (tmp_path / "tests.csv").write_text(tests)
        return run_command("audit", "design.toml", "tests.csv", cwd=tmp_path)

    return audit


def test_a_soft_rule_that_gave_way_is_no_failure(audit):
    run = audit("examinee,position,item\nAnn,1,I1\nAnn,2,I3\nBo,1,I1\nBo,2,I4\n")
    assert run.returncode == 0
    assert run.stdout.splitlines() == [
        "examinee Ann",
        "  rule wish gave way: items where B > 0: 0, where it asks for at least 1",
        "No rule is broken in 2 tests. Soft rules gave way in 1.",
    ]


def test_forms_are_checked_alone_and_together(audit):
    run = audit("form,position,item\n1,1,I1\n1,2,I2\n2,1,I1\n2,2,I4\n")
    assert run.returncode == 1
    assert "form 1\n  rule pair is broken: items among I1, I2: 2, where" in run.stdout
    assert "form 2\n  rule forms.max_use is broken" in run.stdout


def test_an_unknown_item_is_bad_input(audit):
    run = audit("form,position,item\n1,1,I1\n1,2,I9\n")
    assert run.returncode == 2
    assert "tests.csv, row 3, column item: the bank has no item 'I9'" in run.stderr
