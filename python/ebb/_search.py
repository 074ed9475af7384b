"""The loop that turns a budget into a guarantee: fit, compile, check, and correct.

ebb's model of the peak is in error by a few percent on a GPU, and by more on a CPU or under
automatic sharding. So the budget that `ebb-opt` gets, the *aim*, is a knob, which is turned until
XLA's own figure is right. Arguments and results are beyond a plan's reach, so all the arithmetic
here is on temporaries.
"""

from dataclasses import dataclass
from typing import Any, Protocol

# A fit that uses less of the room than this is worth another compile.
_WELL_UNDER = 0.9
_MAX_TIGHTENINGS = 6
_MAX_LOOSENINGS = 3
# How much lower to aim after XLA has refused a module, which tells nothing of how far off it was.
_AFTER_REFUSAL = 0.7
# `ebb-opt` leaves up to this part of an aim unused, for the gaps in XLA's heap.
_UNUSED = 1 / 32


@dataclass(frozen=True)
class Plan:
    """A module, with the model's figures for it."""

    module: str
    aim: int | None  # None for the least peak.
    temporaries: int
    nanoseconds: int

    @property
    def reached_aim(self) -> bool:
        return self.aim is not None and self.temporaries <= self.aim

    @property
    def tight_aim(self) -> float:
        """About the least aim that gives this plan."""
        highest = self.temporaries / (1 - _UNUSED)
        return max(self.temporaries, min(self.aim or 0, highest), 1)


@dataclass(frozen=True)
class Trial:
    """A plan, with XLA's figures for it."""

    plan: Plan
    resident: int
    temporaries: int
    compiled: Any = None
    # Why XLA would not compile the module, if it is too large. The figures above are then the
    # model's, and `stated_peak` is XLA's if its message had one.
    refusal: str = ""
    stated_peak: int = 0

    @property
    def peak(self) -> int:
        return self.resident + self.temporaries

    def is_within(self, budget: int) -> bool:
        return not self.refusal and self.peak <= budget


class Subject(Protocol):
    @property
    def plain(self) -> Plan:
        """The module as JAX wrote it. Its aim is its own temporaries."""

    @property
    def expected_resident(self) -> int | None:
        """None if the model is too far from this XLA to start from."""

    def fit(self, aim: int | None) -> Plan: ...

    def compile(self, plan: Plan) -> Trial: ...


class Search:
    """Compiles no module twice."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._trials: dict[str, Trial] = {}

    def compile_plain(self) -> Trial:
        return self._compile(self._subject.plain)

    def find_plain_peak(self) -> int:
        """If XLA refuses the module as written and states no size, this is an estimate."""
        plain = self.compile_plain()
        if not plain.refusal or plain.stated_peak:
            return plain.stated_peak or plain.peak
        least = self._compile(self._subject.fit(None))
        # The model counts whole what XLA shards, and a plan that compiles shows by how much.
        scale = min(least.temporaries / max(least.plan.temporaries, 1), 1)
        return least.resident + int(scale * plain.plan.temporaries)

    def find_least(self) -> Trial:
        least = self._compile(self._subject.fit(None))
        if least.refusal or self._subject.expected_resident is None:
            self.compile_plain()
        return self._get_lowest()

    def find_within(self, budget: int) -> Trial:
        """Returns the fastest trial found within `budget`, or else the lowest."""
        trial = self._tighten(self._start(budget), budget)
        if not trial.is_within(budget):
            trial = self._probe_floor(budget)
        return self._loosen(trial, budget) if trial.is_within(budget) else trial

    def _compile(self, plan: Plan) -> Trial:
        if plan.module not in self._trials:
            self._trials[plan.module] = self._subject.compile(plan)
        return self._trials[plan.module]

    def _fit(self, aim: float) -> Plan:
        plain = self._subject.plain
        return plain if aim >= plain.temporaries else self._subject.fit(max(int(aim), 0))

    def _get_lowest(self) -> Trial:
        return min(self._trials.values(), key=lambda trial: (bool(trial.refusal), trial.peak))

    def _start(self, budget: int) -> Trial:
        resident, plain = self._subject.expected_resident, self._subject.plain
        if self._trials or resident is None or budget - resident >= _WELL_UNDER * plain.temporaries:
            return self.compile_plain()
        return self._compile(self._fit(budget - resident))

    def _tighten(self, trial: Trial, budget: int) -> Trial:
        aim, misses = trial.plan.tight_aim, int(trial.plan is not self._subject.plain)
        for _ in range(_MAX_TIGHTENINGS):
            if trial.is_within(budget) or not trial.plan.reached_aim:
                break
            ratio = (budget - trial.resident) / max(trial.temporaries, 1)
            if trial.refusal:
                ratio = ratio if 0 < ratio < _AFTER_REFUSAL else _AFTER_REFUSAL
            elif ratio <= 0:
                break
            # A lower aim does not always give a lower figure, so the steps grow.
            aim = min(aim, trial.plan.tight_aim) * ratio ** max(misses, 1) * (1 - misses**2 / 200)
            plan = self._fit(aim)
            if plan.reached_aim and plan.temporaries >= trial.plan.temporaries:
                plan = self._fit(aim := trial.plan.temporaries - 1)
            trial = self._compile(plan)
            misses += 1
        return trial

    def _probe_floor(self, budget: int) -> Trial:
        """XLA's lowest figure need not come from the model's lowest plan, so tries a few more."""
        least = self._subject.fit(None)
        self._compile(least)
        for factor in 1.05, 1.15, 1.4:
            lowest = self._get_lowest()
            if lowest.refusal or not budget < lowest.peak <= budget + lowest.temporaries // 4:
                break
            self._compile(self._fit(least.temporaries * factor))
        return self._get_lowest()

    def _loosen(self, best: Trial, budget: int) -> Trial:
        plain = self._subject.plain
        for _ in range(_MAX_LOOSENINGS):
            room = budget - best.resident
            if best.plan is plain or best.temporaries >= _WELL_UNDER * room:
                break
            plan = self._fit(self._guess_looser(best, budget))
            is_faster = plan is plain or plan.nanoseconds < 0.999 * best.plan.nanoseconds
            # Plans come in steps, and this may be the step that missed.
            is_known = any(
                not trial.is_within(budget)
                and abs(trial.plan.temporaries - plan.temporaries) < plan.temporaries / 100
                for trial in self._trials.values()
            )
            if is_known or not is_faster:
                break
            if (trial := self._compile(plan)).is_within(budget):
                best = trial
        return best

    def _guess_looser(self, best: Trial, budget: int) -> float:
        aim = max(best.plan.aim or 0, best.plan.tight_aim)
        wanted = 0.98 * (budget - best.resident)
        guess = aim * wanted / max(best.temporaries, 1)
        missed = [
            t for t in self._trials.values() if not t.is_within(budget) and t.plan.tight_aim > aim
        ]
        if not missed:
            return guess
        over = min(missed, key=lambda trial: trial.plan.tight_aim)
        if over.refusal:
            return min(guess, (aim + over.plan.tight_aim) / 2)
        share = (wanted - best.temporaries) / (over.peak - best.peak)
        return aim + share * (over.plan.tight_aim - aim)
