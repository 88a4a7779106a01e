"""What the tape holds: entries, each of which is an operation on storages. This is the hot path, and is compiled."""

from __future__ import annotations

from typing import Any

from garray._plan.pattern import Pattern
from garray._runtime.memory import Allocation
from garray.backend import Buffer
from garray_run._native import references_to

_COMPILED = int(not __file__.endswith(".py"))


class Operation:
    """A pattern with its sizes."""

    __slots__ = ("numbers", "outputs", "pattern", "serial", "size")

    pattern: Pattern
    serial: int
    """The pattern's."""
    numbers: list[int]
    size: int
    """How many indices it runs over."""
    outputs: int


class Token:
    """An object that is quick to make."""

    __slots__ = ()


class Storage:
    """The bytes that an array and its views share. It has no buffer until a kernel or an upload needs one."""

    __slots__ = (
        "__weakref__", "allocation", "buffer", "doubt", "error", "has_contents", "initial", "known", "lasting_loan",
        "loan", "nbytes", "number", "run", "span", "tape", "token", "was_kept", "writes",
    )  # fmt: skip

    tape: Any
    nbytes: int
    token: Token
    """Every array that views the storage holds this. Weak references would not do: in a cycle, the collector clears
    them before it runs the finalizers, which can still use the arrays."""
    buffer: Buffer
    allocation: Allocation | None
    has_contents: bool
    """Whether it has been given a value, or part of one. A buffer alone may be left from a failed launch."""
    initial: Any
    """A NumPy array or scalar that is uploaded when a buffer is first needed."""
    known: Any
    """Its contents on the host, until a write is recorded. See `_array/known.py`."""
    writes: int
    """How many have been recorded."""
    error: Exception | None
    """Why it has no value, if the work that was to make it failed."""
    doubt: Any
    """The checks on the device that its contents depend on. See `faults.py`."""
    was_kept: bool
    """Whether a plan has left it pending while the program referred to it."""
    loan: Any
    """A weak reference to what another library holds while it can see the memory. See `_array/loans.py`."""
    lasting_loan: object
    span: range | None
    """The addresses, once another library has seen them."""
    run: int
    number: int
    """Scratch for numbering storages with no dictionary: the serial of the last run to do so, and its number there."""

    def is_referenced(self) -> bool:
        """Whether the program can still reach it. The tape's own references do not count."""
        return self._holders() > _NO_HOLDERS

    def _holders(self) -> int:
        return references_to(self.token)

    def is_lent(self) -> bool:
        return self.loan is not None and self.loan() is not None

    def overlaps(self, other: Storage) -> bool:
        """Two storages can have bytes in common only if both are other libraries' memory."""
        if self is other or not (self.span and other.span and self.is_lent() and other.is_lent()):
            return self is other
        return self.tape is other.tape and self.span.start < other.span.stop and other.span.start < self.span.stop

    def take(self, allocation: Allocation) -> None:
        self.allocation, self.buffer, self.error = allocation, allocation.buffer, None

    def release(self) -> None:
        self.buffer = self.allocation = self.initial = None

    def exchange(self, other: Storage) -> None:
        """Swap memory with a storage of the same size."""
        self.buffer, other.buffer = other.buffer, self.buffer
        self.allocation, other.allocation = other.allocation, self.allocation


def new_storage(tape: Any, nbytes: int) -> Storage:
    """Quicker than a constructor."""
    storage = Storage.__new__(Storage)
    storage.tape, storage.nbytes, storage.token = tape, nbytes, Token.__new__(Token)
    if not _COMPILED:  # Cython starts each field as None or zero
        storage.buffer = storage.allocation = storage.error = storage.initial = storage.loan = storage.span = None
        storage.known = storage.lasting_loan = storage.doubt = None
        storage.has_contents = storage.was_kept = False
        storage.run = storage.writes = 0
    return storage


_NO_HOLDERS = new_storage(None, 0)._holders()


class Entry:
    """One recorded operation. Entries are compared by identity."""

    __slots__ = ("offsets", "operation", "scalars", "storages")

    operation: Operation
    storages: tuple[Storage, ...]
    """The outputs, and then the inputs."""
    offsets: tuple[int, ...]
    """Where each operand starts in its storage, in elements."""
    scalars: tuple[Any, ...]

    @property
    def outputs(self) -> tuple[Storage, ...]:
        return self.storages[: self.operation.outputs]

    @property
    def inputs(self) -> tuple[Storage, ...]:
        return self.storages[self.operation.outputs :]


def new_entry(
    operation: Operation, storages: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
) -> Entry:
    entry = Entry.__new__(Entry)
    entry.operation, entry.storages, entry.offsets, entry.scalars = operation, storages, offsets, scalars
    return entry
