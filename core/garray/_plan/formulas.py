"""What tracing sizes leaves behind, and how it is applied to other sizes. See `sizes.py`.

This is the hot path: it is compiled, and trades elegance for microseconds.
"""

from __future__ import annotations

from array import array
from typing import Any

from garray._plan.sizes import Listing


class Formula:
    """Guards on some given numbers, and results that are worked out from them."""

    __slots__ = ("_cells", "_code", "_free", "_given", "_results", "_varying")

    def __init__(self, listing: Listing) -> None:
        self._code, self._given = array("q", listing.code), array("q", listing.given)
        self._cells, self._varying = array("q", listing.cells), array("q", listing.varying)
        self._results = listing.results
        self._free = [True]

    def apply(self, numbers: list[int]) -> list[int] | None:
        """The results for these numbers, or None if a guard fails."""
        try:
            shared = self._free.pop()
        except IndexError:  # another thread, or a finalizer, is using the cells
            shared = False
        try:
            if shared:
                return self._apply(numbers, self._cells)
            return self._apply(numbers, array("q", self._cells))
        except OverflowError:  # a number too large for a cell
            return None
        finally:
            if shared:
                self._free.append(True)

    def _apply(self, numbers: list[int], cells: Any) -> list[int] | None:
        for k in range(len(numbers)):
            x, place = numbers[k], self._given[k]
            if place >= 0:
                cells[place] = x
            elif cells[~place] != x:
                return None
        for place in range(len(self._code) // 5):
            k = 5 * place
            op, x, y = self._code[k], cells[self._code[k + 1]], cells[self._code[k + 2]]
            if op == 0:  # the ops are numbered as in sizes.py
                x = cells[place]
            elif op == 1:
                x += y
            elif op == 2:
                x -= y
            elif op == 3:
                if not -2e18 < 1.0 * x * y < 2e18:
                    return None
                x *= y
            elif op <= 5:
                if y == 0:
                    return None
                x = x // y if op == 4 else x % y
            elif op == 6:
                x &= y
            elif op <= 8:
                if not 0 <= y <= 61 or (op == 7 and (x < 0 or x >> (61 - y))):
                    return None
                x = x << y if op == 7 else x >> y
            elif op == 9:
                y, x = -x if x < 0 else x, 0
                while y >> x:
                    x += 1
            else:
                x = x < y if op == 10 else x == y
            if not self._code[k + 3] <= x <= self._code[k + 4]:
                return None
            cells[place] = x
        results = self._results[:]
        for k in range(0, len(self._varying), 2):
            results[self._varying[k]] = cells[self._varying[k + 1]]
        return results
