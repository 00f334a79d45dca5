"""Assembly, beside the plain model and beside TestDesign."""

from math import nan
from time import perf_counter

import shadowcat
from benchmarks import peers
from benchmarks.inputs import Inputs, design_file
from benchmarks.steps import Rows
from benchmarks.timing import cpu_time
from shadowcat.forms import plain_model
from shadowcat.solvers import make_solver


def parallel(inputs: Inputs) -> Rows:
    """The least information at -1, 0 and 1 of the worst of some disjoint forms."""
    counts = {"bayes": 8, "reading": 2, "fatigue": 3}
    cases = [(name, inputs.public(name), counts[name], 10) for name in inputs.public_names(*counts)]
    cases.append(("1,000 generated", inputs.generated(1000, 40, 40), 3 + inputs.seed % 9, 10))
    cases.append(("10,000 generated", inputs.generated(10_000, 60), 20, 60))
    for name, folder, count, limit in cases:
        more = f"[forms]\ncount = {count}\nobjective = 'maximin'\nat = [-1, 0, 1]\n"
        design = shadowcat.load_design(design_file(folder, f"{more}[solver]\ntime_limit = {limit}"))
        start = perf_counter()
        summary = shadowcat.assemble(design).summary
        yield {
            "bank": name,
            "forms": count,
            "time": 1000 * (perf_counter() - start),
            "shadowcat": f"{summary['attained']:.3f}",
            "bound": f"{summary['bound']:.3f}",
            "status": summary["status"],
            "plain model": f"{_plain(design) if limit == 10 else nan:.3f}".replace("nan", ""),
        }


def target(inputs: Inputs) -> Rows:
    for name in inputs.public_names("science"):
        more = "[forms]\nat = [-2, -1, 0, 1, 2]\ntarget = [4, 8, 11, 8, 4]\ntolerance = 0.05"
        design, found = shadowcat.load_design(design_file(folder := inputs.public(name), more)), {}
        ours = cpu_time(lambda d=design, found=found: found.update(shadowcat.assemble(d).summary))
        peer, solver = peers.testdesign_form(folder)
        row = {"TestDesign": peer, "its solver": solver, "shadowcat": ours, "ratio": peer / ours}
        yield {"bank": name, **row, "deviation": found["attained"]}


def _plain(design: shadowcat.Design) -> float:
    model = plain_model(design)
    values = make_solver(model.program, design.settings.solver, warm=False).solve(model.step).values
    return nan if values is None else float(model.step.costs @ values)
