"""The searches, against made-up compilers whose errors are known."""

import math
import random
import re

import pytest

from ebb._batch import find_last_within
from ebb._budget import parse_budget
from ebb._opt import run_opt
from ebb._search import Plan, Search, Trial

RESIDENT, FLOOR, TOP = 500_000, 100_000, 1_000_000


class Fake:
    """Plans come in steps. XLA takes `scale` times the model's figure, give or take `noise`."""

    def __init__(self, scale, noise, is_modelled, capacity=math.inf):
        self.scale, self.noise, self.capacity, self.compiles = scale, noise, capacity, 0
        self.expected_resident = RESIDENT if is_modelled else None
        self.plain = Plan("plain", TOP, TOP, 1000)

    def fit(self, aim):
        size = max((aim or 0) // 5000 * 5000, FLOOR)
        return Plan(str(size), aim, size, 2000 - 1000 * size // TOP)

    def compile(self, plan):
        self.compiles += 1
        error = random.Random(plan.module).uniform(-self.noise, self.noise)
        trial = Trial(plan, RESIDENT, int(plan.temporaries * self.scale * (1 + error)))
        refused = Trial(plan, RESIDENT, plan.temporaries, refusal="too large")
        return trial if trial.peak <= self.capacity else refused


def test_a_budget_in_reach_is_met_and_used():
    counts = []
    for seed in range(300):
        pick = random.Random(seed)
        fake = Fake(2 ** pick.uniform(-1, 1), pick.choice([0, 0.03]), pick.random() < 0.5)
        room = int(fake.scale * pick.uniform(1.04 * FLOOR, 0.96 * TOP))
        trial = Search(fake).find_within(RESIDENT + room)
        assert 0.88 * room <= trial.temporaries <= room, seed
        counts.append(fake.compiles)
    assert sum(counts) / len(counts) <= 3


def test_a_refusal_is_a_miss_to_correct():
    counts = []
    for seed in range(300):
        pick = random.Random(seed)
        scale = 2 ** pick.uniform(-1, 1)
        room = int(scale * pick.uniform(1.04 * FLOOR, 0.96 * TOP))
        capacity = RESIDENT + room * pick.choice([1, 1.05, 1.5])
        fake = Fake(scale, pick.choice([0, 0.03]), pick.random() < 0.5, capacity)
        trial = Search(fake).find_within(RESIDENT + room)
        assert not trial.refusal and 0.85 * room <= trial.temporaries <= room, seed
        counts.append(fake.compiles)
    assert sum(counts) / len(counts) <= 4


@pytest.mark.parametrize("scale", [0.5, 1, 2])
def test_a_program_that_fits_is_left_alone(scale):
    fake = Fake(scale, 0, True)
    assert Search(fake).find_within(RESIDENT + int(1.1 * scale * TOP)).plan is fake.plain


@pytest.mark.parametrize("budget", [1, RESIDENT, RESIDENT + FLOOR - 1])
def test_a_miss_gives_the_lowest(budget):
    assert Search(Fake(1, 0, False)).find_within(budget).peak == RESIDENT + FLOOR


def test_the_search_for_a_batch():
    for seed in range(300):
        pick, tried = random.Random(seed), []
        power, grain = pick.choice([0.5, 1, 1, 2]), pick.choice([1, 1, 16])

        def get_peak(count, power=power, grain=grain, tried=tried):
            tried.append(count)
            return 1000 + int(100 * (-(-count // grain) * grain) ** power)

        budget = pick.randrange(1000, 200_000)
        count = find_last_within(get_peak, budget, 2**31)
        assert len(tried) <= (6 if (power, grain) == (1, 1) else 45), seed
        assert (count == 0 or get_peak(count) <= budget) and budget < get_peak(count + 1), seed


@pytest.mark.parametrize("text", ["40GiB", "40GB", "40 GB", "40g", "1.5e9", "2.5Mi", "7kB", "99b"])
def test_budgets_are_read_as_ebb_opt_reads_them(text):
    module = "func.func @main(%x: tensor<1125899906842624xi8>) { return }"
    messages = run_opt(module, f"--ebb-fit=budget='{text}' best-effort=true").messages
    found = re.search(r"budget of (?:[^(:]*\()?(\d+)", messages)
    assert parse_budget(text).size == int(found[1])


def test_a_computed_budget_is_rounded():
    assert parse_budget(0.7 * 1_000_001).size == 700_001
