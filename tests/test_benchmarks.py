import os
import subprocess
import sys

from tests.support import ROOT


def test_a_group_prints_its_table_without_any_peer():
    command = [sys.executable, "-m", "benchmarks", "generated", "--size", "0.001", "--seed", "1"]
    environment = os.environ | {"RSCRIPT": "no-such-program"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "| 10,000 items |  | not installed |" in done.stdout
