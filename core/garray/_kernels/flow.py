"""What may be true at a point in a kernel, on some path that leads there.

A local array is a set of variables, so `b = a` copies, where NumPy would share. That shows only if one of the two is
written and the other is then read. This analysis finds where that may be, and the kernel is refused.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from garray._kernels.numbers import Refusal
from garray._kernels.values import Argument, Cells, Storage


@dataclass(frozen=True)
class Facts:
    is_reached: bool = True
    unset: frozenset[Hashable] = frozenset()
    shared: frozenset[tuple[Hashable, Hashable]] = frozenset()
    """The owners of memory that would be the same memory in NumPy. Each pair is here in both orders."""
    stale: frozenset[Hashable] = frozenset()
    """The owners that have missed a write to such a partner."""

    def __or__(self, other: Facts) -> Facts:
        """Where two paths meet."""
        reached = self.is_reached or other.is_reached
        return Facts(reached, self.unset | other.unset, self.shared | other.shared, self.stale | other.stale)


UNREACHED = Facts(is_reached=False)


class Flow:
    def __init__(self) -> None:
        self.now = Facts()

    def jump(self) -> Facts:
        """End this path, and give what holds where it goes on."""
        facts, self.now = self.now, UNREACHED
        return facts

    def unset(self, keys: Iterable[Hashable]) -> None:
        self.now = replace(self.now, unset=self.now.unset.union(keys))

    def set(self, key: Hashable) -> None:
        self.now = replace(self.now, unset=self.now.unset - {key})

    def renew(self, owner: Hashable, original: Argument | Cells | None = None) -> None:
        """`owner` has a new array, or a copy that stands for the `original` itself."""
        partners = {original.owner, *self._partners(original.owner)} - {owner} if original else set()
        pairs = {pair for pair in self.now.shared if owner not in pair}
        pairs.update(pair for other in partners for pair in ((owner, other), (other, owner)))
        self.now = replace(self.now, shared=frozenset(pairs), stale=self.now.stale - {owner})

    def read(self, memory: Argument | Cells) -> None:
        if memory.owner in self.now.stale:
            raise Refusal(
                f"`{memory.name}` may share memory with an array that has been written since, which a local array "
                "cannot do in a kernel. Assign a `.copy()`, or use one name for it"
            )

    def write(self, memory: Argument | Cells) -> None:
        self.read(memory)
        partners = self._partners(memory.owner)
        if arguments := sorted(other.name for other in partners if isinstance(other, Storage)):
            raise Refusal(
                f"`{memory.name}` may be a view of `{arguments[0]}` here and is another array elsewhere, so it cannot "
                "be written. Assign it a `.copy()`, or give the view a name of its own"
            )
        self.now = replace(self.now, stale=self.now.stale.union(partners))

    def _partners(self, owner: Hashable) -> list[Hashable]:
        return [other for one, other in self.now.shared if one == owner]
