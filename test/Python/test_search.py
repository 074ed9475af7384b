"""What needs no JAX: budgets, and the talk with `ebb-opt`. Also the search for a batch."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from ebb._batch import find_last_within
from ebb._core import opt
from ebb._core.budget import Budget, parse_budget
from ebb._core.search import Trial, get_flags, search

ROOT = Path(__file__).parents[2]
MODULE = (ROOT / "examples/transformer.mlir").read_text()
FAST = "effort=fast"
WHOLE = f"{FAST} split=false"


def test_the_core_imports_no_jax():
    program = """if True:
        import importlib, pkgutil, sys, types

        sys.modules["jax"] = None
        sys.modules["ebb"] = types.ModuleType("ebb")
        sys.modules["ebb"].__path__ = ["ebb"]
        for module in pkgutil.iter_modules(["ebb/_core"]):
            print(importlib.import_module(f"ebb._core.{module.name}").__name__)
    """
    names = subprocess.check_output([sys.executable, "-B", "-c", program], cwd=ROOT / "python")
    assert b"ebb._core.search" in names


def test_one_process_corrects_its_aim_by_the_callers_figures(monkeypatch):
    started, start, compiled = [], opt.Popen, []
    monkeypatch.setattr(opt, "Popen", lambda *a, **k: started.append(a) or start(*a, **k))

    def compile_plan(plan):
        compiled.append(plan.module)
        return Trial(plan, plan.resident, int(1.3 * plan.temporary_bytes))

    fit = search(MODULE, get_flags(Budget(4 * 2**30), WHOLE, True), compile_plan)
    assert fit.is_met and fit.trial.peak > 0.85 * fit.budget and fit.stopped_by == "budget"
    assert len(started) == 1 and 1 < len(compiled) == len(set(compiled))

    # The same answers lead to the same module.
    answers, asked = iter(fit.answers), []
    flags = get_flags(Budget(fit.budget), WHOLE, True)
    opt.run_opt(MODULE, *flags, answer=lambda line: asked.append(line["module"]) or next(answers))
    assert asked == compiled


@pytest.mark.parametrize("is_modelled", [False, True])
def test_a_budget_out_of_reach_is_refused_after_three_compiles(is_modelled):
    def compile_plan(plan):
        compiled.append(plan)
        # The compiler needs more than the model says, and some of it whatever the plan.
        return Trial(plan, plan.resident, int(1.2 * plan.temporary_bytes) + 2**29)

    compiled = []
    least = search(MODULE, get_flags(Budget(), WHOLE, is_modelled), compile_plan).trial
    for budget in least.resident // 2, least.resident + 2**29, least.peak - 2**26:
        compiled.clear()
        fit = search(MODULE, get_flags(Budget(budget), WHOLE, is_modelled), compile_plan)
        assert not fit.is_met and len(compiled) <= 3, budget


def test_the_callers_figure_for_the_host_counts():
    def compile_plan(plan):
        parked = plan.module.count('"pinned_host"')
        return Trial(plan, plan.resident, plan.temporary_bytes, host_bytes=parked * 2**40)

    flags = get_flags(Budget(4 * 2**30), f"{WHOLE} host-budget=64GiB", True)
    trials = []
    fit = search(MODULE, flags, lambda plan: trials.append(compile_plan(plan)) or trials[-1])
    assert trials[0].host_bytes and fit.is_met and not fit.trial.host_bytes


def test_host_arguments_over_the_host_budget_are_refused_at_once():
    def compile_plan(plan):
        compiled.append(plan)
        assert len(compiled) <= 3
        return Trial(plan, plan.resident, plan.temporary_bytes, host_bytes=2**31)

    compiled = []
    fit = search(MODULE, get_flags(Budget(2**35), f"{WHOLE} host-budget=1GiB", True), compile_plan)
    assert not fit.is_met and fit.stopped_by == "host-budget"


def test_an_error_of_the_caller_leaves_no_process(monkeypatch):
    started, start = [], opt.Popen
    monkeypatch.setattr(opt, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[0])
    with pytest.raises(ZeroDivisionError):
        search(MODULE, get_flags(Budget(share=0.5), FAST, False), lambda plan: 1 / 0)
    with pytest.raises(ProcessLookupError):
        os.kill(started[0].pid, 0)


def test_the_search_for_a_batch():
    for seed in range(300):
        pick, tried = random.Random(seed), []
        power, grain = pick.choice([0.5, 1, 1, 2]), pick.choice([1, 1, 16])

        def get_peak(count, power=power, grain=grain, tried=tried):
            tried.append(count)
            return 1000 + int(100 * (-(-count // grain) * grain) ** power)

        budget = pick.randrange(1000, 200_000)
        count, above = find_last_within(get_peak, budget, 2**31)
        assert above == count + 1
        assert len(tried) <= (6 if (power, grain) == (1, 1) else 45), seed
        assert (count == 0 or get_peak(count) <= budget) and budget < get_peak(count + 1), seed


@pytest.mark.parametrize("text", ["40GiB", "40GB", "40 GB", "40g", "1.5e9", "2.5Mi", "7kB", "99b"])
def test_budgets_are_read_as_ebb_opt_reads_them(text):
    module = "func.func @main(%x: tensor<1125899906842624xi8>) { return }"
    files = opt.run_opt(module, f"--ebb-fit=budget='{text}' best-effort=true json=fit.json")
    assert parse_budget(text).size == json.loads(files["fit.json"])["budget_bytes"]


def test_a_computed_budget_is_rounded():
    assert parse_budget(0.7 * 1_000_001).size == 700_001
