"""`garray run --profile`: for each hot line of the user's, its time, where it ran, and why it stayed in NumPy."""

from __future__ import annotations

import linecache
import os
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from garray_run import _dispatch, _ownership
from garray_run._devices import tiers

Line = tuple[str, int]

_ROWS = 12
_INTERVAL = 0.002
_LEAST_SHARE = 0.01
_WIDTH = 60
_UNSEEN = "no large operation of its own: small arrays, plain Python or a library"


class _Profile:
    """Time is sampled, so that cold code is measured too, and is not slowed."""

    def __init__(self) -> None:
        self.seconds: defaultdict[Line, float] = defaultdict(float)
        self.devices: defaultdict[Line, Counter[str]] = defaultdict(Counter)
        self.reasons: defaultdict[Line, Counter[str]] = defaultdict(Counter)
        self.loops: dict[Line, str] = {}
        self.ended = threading.Event()
        self._thread = threading.get_ident()

    def sample(self) -> None:
        before = time.perf_counter()
        while not self.ended.wait(_INTERVAL):
            line, now = _users_line(sys._current_frames().get(self._thread)), time.perf_counter()
            if line:
                self.seconds[line] += now - before
            before = now

    def observe(self, device: str | None, why: str | None) -> None:
        if line := _users_line(sys._getframe()):
            (self.devices if device else self.reasons)[line][device or why or ""] += 1

    def observe_loop(self, path: str | None, number: int, what: str) -> None:
        if line := (path, number) if path else _users_line(sys._getframe()):
            self.loops[line] = what

    def rows(self) -> Iterator[str]:
        total = sum(self.seconds.values())
        hottest = sorted(self.seconds, key=self.seconds.__getitem__, reverse=True)[:_ROWS]
        for line in [line for line in hottest if self.seconds[line] >= _LEAST_SHARE * total]:
            text = "".join(c if c.isprintable() else " " for c in linecache.getline(*line).strip())
            text = text[:_WIDTH] + "..." * (len(text) > _WIDTH)
            yield f"{self.seconds[line]:8.3f} s  {_shortened(line[0])}:{line[1]}  {text}"
            for device, count in self.devices[line].items():
                yield f"{'':12}{count:,} on {device}"
            for why, count in self.reasons[line].most_common(2):
                yield f"{'':12}{count:,} in NumPy: {why}"
            if not (self.devices[line] or self.reasons[line]):
                yield f"{'':12}in Python: {_UNSEEN}"
        for (path, number), why in sorted(self.loops.items())[: 2 * _ROWS]:
            yield f"{_shortened(path)}:{number}: {why if why.isprintable() else ascii(why)}"

    def totals(self) -> Iterator[str]:
        offloaded = sum((counts for counts in self.devices.values()), Counter[str]())
        stayed = sum(counts.total() for counts in self.reasons.values())
        yield f"{offloaded.total():,} operations went to the engine, and {stayed:,} large ones stayed in NumPy."
        for tier in (tiers.cpu, tiers.gpu):
            if tier.latest is not None:
                yield tier.latest.summary()


def _users_line(frame: FrameType | None) -> Line | None:
    while frame and not _ownership.is_users(frame.f_globals):
        frame = frame.f_back
    is_ours = frame is None or frame.f_globals is not vars(sys.modules.get(frame.f_globals["__name__"], sys))
    return None if frame is None or is_ours else (frame.f_code.co_filename, frame.f_lineno or 0)


def _shortened(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


@contextmanager
def profiled() -> Iterator[None]:
    """Report on standard error, however the program ends."""
    profile, process = _Profile(), os.getpid()
    sampler = threading.Thread(target=profile.sample, name="garray-profile", daemon=True)
    _dispatch.observers.append(profile.observe)
    _dispatch.loop_observers.append(profile.observe_loop)
    sampler.start()
    try:
        yield
    finally:
        profile.ended.set()
        if os.getpid() == process:
            sampler.join()
            note = "The engine's time counts at the line that needed its results."
            print(
                "",
                "garray: the hottest lines.",
                *profile.rows(),
                "",
                *profile.totals(),
                note,
                sep="\n",
                file=sys.stderr,
            )
