"""`fit_text.py FILE BUDGET OUT`: the search of `ebb.jit` for a module, without splitting."""

import json
import sys
from pathlib import Path

import judge
from ebb._core import search
from ebb._core.budget import Budget


def compile_plan(plan: search.Plan) -> search.Trial:
    memory = judge.memory(plan.module)
    return search.Trial(plan, int(memory["peak"] - memory["temp"]), int(memory["temp"]))


if __name__ == "__main__":
    file, budget, out = sys.argv[1:]
    flags = search.get_flags(Budget(int(budget)), "split=false", is_modelled=True)
    trial = search.search(Path(file).read_text(), flags, compile_plan).trial
    Path(out).write_text(trial.plan.module)
    print(json.dumps(dict(peak=trial.peak, flops=judge.work(trial.plan.module)["flops"])))
