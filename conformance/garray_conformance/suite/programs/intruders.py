"""Code that breaks into a running program at seeded points, and uses garray itself."""

from __future__ import annotations

import contextlib
import gc
import random
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

import garray as ga

KINDS = ("collector", "signal", "thread")


class _Intruder:
    """It keeps a tally on the device, makes arrays, and reads its own and the program's."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names, self.device = names, ga.device()
        self.tally, self.visits = ga.asarray(np.zeros(3, np.int64)), list[None]()
        self.made: list[ga.garray] = []
        self.errors: list[BaseException] = []

    def visit(self, own: ga.garray, may_read: bool = True) -> None:
        """`own` is a pending array of ones."""
        try:
            with self.device:
                ga.add.at(self.tally, np.arange(3), own)
                self.visits.append(None)
                self.made.append(own * 2)
                if may_read:
                    assert own.tolist() == own.tolist() == [1, 1, 1]
                    for value in list(self.names.values())[-1:]:
                        ga.asnumpy(value if isinstance(value, ga.garray) else 0)
                    if len(self.visits) % 2:
                        ga.flush()  # which settles every selection
        except BaseException as error:  # a finalizer's or a thread's would only be printed
            self.errors.append(error)

    def check(self) -> None:
        if self.errors:
            raise self.errors[0]
        assert self.tally.tolist() == [len(self.visits)] * 3, "an intruder's update was lost or repeated"
        assert all(x.tolist() == [2, 2, 2] for x in self.made), "an intruder's array was lost"


class _Garbage:
    def __init__(self, intruder: _Intruder, own: ga.garray, in_cycle: bool) -> None:
        self.intruder, self.own, self.cycle = intruder, own, self if in_cycle else None

    def __del__(self) -> None:
        self.intruder.visit(self.own, may_read=self.cycle is not None)


@contextlib.contextmanager
def breaking_in(kind: str, seed: int, names: dict[str, Any]) -> Iterator[None]:
    """Break in at some of the calls and returns in the block. `names` are the program's variables."""
    rng, intruder, threads = random.Random(seed), _Intruder(names), list[threading.Thread]()
    ones = [ga.asarray(np.zeros(3, np.int64)) + 1 for _ in range(6)]
    signalled: list[ga.garray] = []
    gap = rng.choice((20, 200, 2000))
    wait = rng.randrange(gap)

    def break_in(*_: object) -> None:
        nonlocal wait
        wait -= 1
        if wait > 0 or not ones:
            return
        wait = rng.randrange(gap)
        if kind == "signal":
            signalled.append(ones.pop())
            signal.raise_signal(signal.SIGTERM)
        elif kind == "thread":
            threads.append(threading.Thread(target=intruder.visit, args=(ones.pop(),)))
            threads[-1].start()
            threads[-1].join(0.001)  # it may have to wait for the lock
        else:  # where the collector may not run, a finalizer still can, as the last reference goes
            _Garbage(intruder, ones.pop(), in_cycle=gc.isenabled())
            if gc.isenabled():
                gc.collect(0)

    def handler(*_: object) -> None:
        with contextlib.suppress(IndexError):  # the next signal's call may take the last one first
            while True:
                intruder.visit(signalled.pop())

    with contextlib.ExitStack() as stack:
        if kind == "signal":
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, handler))
        stack.callback(lambda: [*map(threading.Thread.join, threads)])
        stack.callback(sys.setprofile, sys.getprofile())
        sys.setprofile(break_in)
        yield
    intruder.check()
