"""When a tape is cut, which is to run it unasked, so that its length and the memory that it holds are bounded.

This is the hot path, and is compiled.
"""

from __future__ import annotations

from collections import Counter

from garray._run.backlog import Backlog
from garray._run.entries import Entry
from garray._runtime.site import user_frame

FIRST_LOOK = 48
SOFT_BOUND = 256
MAX_PINNED_BYTES = 2**28
_PATIENCE = 4
"""The hard bound is this many times the one in force."""
_DRIFTING = 5
_MAX_SITES = 256


class Cuts:
    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._memory = backlog, backlog.claim.memory
        self._sites: set[object] = set()
        """The places in the user's code where the tape has been cut."""
        self._passed: set[object] = set()
        """Those that have come by since this cut was due."""
        self._is_drifting = False
        self._allocated_at_last_look = 0
        self.restart()

    def restart(self, bound: int = 0) -> None:
        self.bound = min(bound or FIRST_LOOK, SOFT_BOUND)
        """The length above which the tape asks what is `due`."""
        self._passed.clear()

    def due(self) -> int:
        """How many entries to run now. A loop is cut at the same place each time, so that it meets the same plan.

        One whose sizes drift is cut sooner: it needs a new plan at each threshold, and short ones are cheap.
        The run ends with a recent write to part of an array, if any: there no temporary is alive to change a kernel.
        """
        entries = self._backlog.entries
        if self.bound < SOFT_BOUND and not self._passed:
            self._is_drifting = (self._is_drifting and self._backlog.plans.met_new_sizes) or _sizes_drift(entries)
            if not self._is_drifting:
                self.restart(2 * self.bound)
                return 0
        frame = user_frame()
        site = id(frame.f_code), frame.f_lasti, entries[-1].operation.pattern.blank.name
        if site not in self._sites and site not in self._passed and len(entries) < _PATIENCE * self.bound:
            self._passed.add(site)
            return 0
        if len(self._sites) >= _MAX_SITES:
            self._sites.clear()
        self._sites.add(site)
        recent = range(len(entries) - 1, max(0, len(entries) - self.bound // 8), -1)  # the last one's operands live
        return max([n for n in recent if not entries[n - 1].operation.pattern.blank.whole], default=len(entries))

    def is_still_long(self) -> bool:
        """Whether a cut has left too much pending."""
        return len(self._backlog.entries) > SOFT_BOUND // 2

    def pins_too_much(self) -> bool:
        """Whether the tape alone keeps much memory alive. That can only grow as fast as memory is allocated."""
        most = min(MAX_PINNED_BYTES, (self._memory.limit or self._memory.device.info.memory or 2**62) // 8)
        if self._memory.allocated - self._allocated_at_last_look <= most or self._backlog.running:
            return False
        self._allocated_at_last_look = self._memory.allocated
        held = {one for entry in self._backlog.entries[:] for one in entry.storages if one.buffer is not None}
        return sum([storage.nbytes for storage in held if not storage.is_referenced()]) > most


def _sizes_drift(entries: list[Entry]) -> bool:
    """Whether some pattern has come with many different sizes."""
    operations = {entry.operation for entry in entries}
    if len(operations) < _DRIFTING - 1 + len({one.pattern for one in operations}):
        return False
    sized = {(one.pattern, tuple(one.numbers)) for one in operations}
    return max(Counter([pattern for pattern, _ in sized]).values()) >= _DRIFTING
