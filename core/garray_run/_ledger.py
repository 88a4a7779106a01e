"""Whether the engine should work, and on which device. It goes by counts and never by the clock, so that a seeded
program gives the same bits twice. The counts are weighed in nanoseconds of a typical machine.

Until the engine is on, each large operation adds what it would have saved. A loop that knows how many turns it has left
multiplies that out. Once the engine is on, what it saves is set against what it spends, and if it loses, it goes off.
This is the hot path, and is compiled.
"""

from __future__ import annotations

from typing import Any

from garray_run._callees import FUSES, NUMPY_ONLY
from garray_run._devices import Tier, tiers

LARGE = 2**14
"""The fewest elements for which an operation is worth recording."""

_IN_CACHE = 2**17
"""Compiled loops are quick on up to so many, and have no launches to pay for."""
_SHARE_ON_CPU = 0.7
"""How much of an operation's time fusion and threads save."""
_RECORDING, _LAUNCH, _WAIT = 8_000.0, 20_000.0, 25_000.0
_A_BYTE_MOVED = 0.15
_PLANNING, _COMPILING = 120_000.0, 60_000_000.0
"""For each operation of a new plan, and for each new kernel. Neither depends on what the disk's cache holds."""
_RESERVE = 40_000_000.0
"""The engine may fall so far behind NumPy, from the best that it has been ahead. A GPU may fall five times as far."""
_STAKE = 0.1
"""Or by this share of what it is expected to save, since it may have a large array to be given first."""
_AHEAD = 0.8
"""With no count of turns to go by, a program is taken to have this much of its work so far still to do."""
_CLEAR_SHARE = 0.15
_DECORATED = 15.0
"""A program that calls an accelerated function again has said where its time goes: it will do so many times as much."""
_OPERATIONS_A_KERNEL, _MOST_KERNELS = 8, 12
_WATCHING, _GPUS_HANDICAP = 5_000.0, 6
"""What the hooks cost beside a large operation, which empties the caches. A GPU's start is so much further off."""
_REVIEW = 16


class Ledger:
    def __init__(self) -> None:
        self.forced = False
        self.draws_on_device = False
        self.work, self.operations = 0.0, 0
        """The elements of all large operations so far, and their number."""
        self.offloads = 0
        """How many operations the engine has taken."""
        self.on_cpu = self.on_gpu = 0.0
        """What they would have saved."""
        self.tier: Tier | None = None
        """The one that is at work."""
        self.engine: Any = None
        self.operations_ahead = 0
        """How many operators the function in hand has, which is all that tells how long code with no loop is."""
        self.engines_own = LARGE
        """The fewest elements for which an operation is the engine's work, and no reason to compile a loop."""
        self.repeats = 1.0
        """How many times as much as it shows the program is expected to do. Only the processor is staked on that."""
        self._least_on_cpu = self._least_on_gpu = 0.0
        self._cost = 0.0
        """What the large operations have taken NumPy since `on_cpu` was at its least."""
        self._last_saving = self._last_bytes = 0.0
        self._expected = self._earned = self._balance = self._spent = self._invested = 0.0
        self._unreviewed = 0

    def credit(self, where: int, size: int, nbytes: float, cost: float) -> None:
        """Note a large operation: where the engine could do it, and what it takes NumPy."""
        self.work += size
        self.operations += 1
        self.on_gpu += -_WAIT - 2 * _A_BYTE_MOVED * nbytes if where == NUMPY_ONLY else cost - _RECORDING
        if where == FUSES:
            saving = _SHARE_ON_CPU * cost - _RECORDING
            self.on_cpu += saving
            self._last_saving = max(1.0, min(saving, _SHARE_ON_CPU * cost_of(1, size, nbytes)))
            if self._last_saving * self.operations_ahead > tiers.cpu.threshold:
                self.expect(self._last_saving * self.operations_ahead, 0, 0)
        else:
            self.end_chain()
        self._last_bytes = nbytes
        self._cost = self._cost + cost if self.on_cpu > self._least_on_cpu else 0.0
        self._least_on_cpu = min(self._least_on_cpu, self.on_cpu)
        self._least_on_gpu = min(self._least_on_gpu, self.on_gpu)
        on_cpu, on_gpu = _AHEAD * (self.on_cpu - self._least_on_cpu), _AHEAD * (self.on_gpu - self._least_on_gpu)
        if self._repeats_on_cpu() * on_cpu > tiers.cpu.threshold or on_gpu > tiers.gpu.threshold:
            self.expect(on_cpu, on_gpu, self.operations)

    def _repeats_on_cpu(self) -> float:
        """A saving that is a small share of the work is within the error of the counts, and is not multiplied."""
        return self.repeats if self.on_cpu - self._least_on_cpu >= _CLEAR_SHARE * self._cost else 1.0

    def promise(self) -> float:
        """A sum that grows while a tier that may yet start would gain more than it costs to watch the operations."""
        best = self.on_cpu if tiers.gpu.is_out else max(self.on_cpu, self.on_gpu / _GPUS_HANDICAP)
        return best - _WATCHING * self.operations

    def expect_more_calls(self) -> None:
        self.repeats = _DECORATED

    def add_launch(self) -> None:
        self.on_cpu -= _LAUNCH

    def end_chain(self) -> None:
        """NumPy needs a result, so the operation that made it has to be launched and stored."""
        if self._last_saving:
            self.on_cpu -= self._last_saving + 2 * _LAUNCH
            self._last_saving = 0

    def interrupt(self) -> None:
        """Foreign code runs, so a GPU would bring its arrays back, and have to be given them again."""
        if self._last_bytes:
            self.end_chain()
            self.on_gpu -= 4 * (_WAIT + _A_BYTE_MOVED * self._last_bytes)
            self._last_bytes = 0

    def expect(self, on_cpu: float, on_gpu: float, operations: float) -> None:
        """Start the tier that would gain most from so much more work, if that covers its start.

        So many of its operations may be different ones, which need kernels of their own.
        """
        compiling = _COMPILING * min(operations / _OPERATIONS_A_KERNEL, _MOST_KERNELS)
        if self.tier is not tiers.gpu and on_gpu - max(on_cpu, 0) / 2 > tiers.gpu.threshold:
            self.start(tiers.gpu)
        on_cpu *= self._repeats_on_cpu()
        if self.tier is None and on_cpu - compiling > tiers.cpu.threshold:
            self.start(tiers.cpu)
        self._expected = max(self._expected, on_gpu if self.tier is tiers.gpu else on_cpu)

    def start(self, tier: Tier) -> None:
        engine = tier.start()
        if engine is not None:
            self.tier, self.engine = tier, engine
            self._spent, self._invested = self._spending(), self._investment()
            self._expected = self._earned = self._balance = 0

    def stop(self, why: str, for_good: bool) -> None:
        if self.tier is not None:
            self.tier.give_up(why, for_good)
        self.tier = self.engine = None
        self._least_on_cpu, self._least_on_gpu = self.on_cpu, self.on_gpu

    def offloaded(self, cost: float) -> None:
        """Note an operation of any size that the engine has taken, and what it would have taken NumPy."""
        saving = (cost if self.tier is tiers.gpu else _SHARE_ON_CPU * cost) - _RECORDING
        self._balance += saving
        self._earned += saving
        self.offloads += 1
        self._unreviewed += 1
        if self._unreviewed >= _REVIEW and not self.forced:
            self._review()

    def _review(self) -> None:
        spent = self._spending()
        self._earned -= spent - self._spent
        self._balance, self._spent, self._unreviewed = min(0, self._balance - (spent - self._spent)), spent, 0
        reserve = _RESERVE if self.tier is tiers.cpu else max(5 * _RESERVE, _STAKE * self._expected)
        if self._balance < -reserve:
            self.engines_own = _IN_CACHE if self.tier is tiers.cpu else self.engines_own
            self.stop("its launches and copies cost more than it saved", False)
        elif self._investment() - self._invested > self._earned + self._expected:
            self.stop("it needed too many new kernels", False)

    def _spending(self) -> float:
        launches, waits, moved = self.engine.traffic()
        return launches * _LAUNCH + waits * (_WAIT if self.tier is tiers.gpu else _LAUNCH) + moved * _A_BYTE_MOVED

    def _investment(self) -> float:
        planned, kernels = self.engine.novelties()
        return planned * _PLANNING + kernels * _COMPILING


def cost_of(weight: float, size: int, nbytes: float) -> float:
    """What an operation takes NumPy, from a `Callee.cost`. Memory is slower as it gets further from the processor."""
    beyond_cache = 0.0 if nbytes < 2**20 else 0.1 if nbytes < 2**25 else 0.3
    return weight * max(nbytes / 8, size / 4) + min(weight, 1.0) * beyond_cache * nbytes


ledger = Ledger()
