"""What an expression in a kernel can stand for. Only numbers exist on the device; the rest is resolved beforehand."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from garray._array.dtypes import DType
from garray._kernels.numbers import Number, Refusal
from garray._plan.form import Shape


@dataclass(frozen=True, eq=False)
class Items:
    """A tuple, a list, a slice or a range."""

    kind: type
    items: tuple[Term, ...]
    is_index: bool = False
    """Whether it is the kernel's index, which also serves as a number if it has one item."""


@dataclass(frozen=True)
class Argument:
    """The memory of an array that the kernel was called with."""

    name: str
    dtype: DType
    shape: Shape
    """At this call. Code that uses a length ties the translation to it."""
    storage: str
    """The name of the first argument that has the same storage."""

    @property
    def owner(self) -> Hashable:
        return Storage(self.storage)


@dataclass(frozen=True)
class Storage:
    """Stands for an argument's storage among the owners of memory."""

    name: str


@dataclass(frozen=True, eq=False)
class Cells:
    """The memory of a small local array: a variable for each element."""

    name: str
    dtype: DType
    variables: NDArray[Any]
    owner: Hashable
    """The local or the expression that it belongs to."""

    @property
    def shape(self) -> Shape:
        return self.variables.shape


Axis = Number | range | None
"""What a view takes of an axis of its memory: one place, some places, or all."""


@dataclass(frozen=True, eq=False)
class Array:
    memory: Argument | Cells
    axes: tuple[Axis, ...]

    @classmethod
    def whole(cls, memory: Argument | Cells) -> Array:
        return cls(memory, (None,) * len(memory.shape))

    @property
    def dtype(self) -> DType:
        return self.memory.dtype

    @property
    def free(self) -> list[int]:
        """The axes of the memory that are the view's own."""
        return [axis for axis, taken in enumerate(self.axes) if not isinstance(taken, Number)]


@dataclass(frozen=True, eq=False)
class Known:
    """An object that is there when the kernel is translated, such as a function, a module or None."""

    value: Any
    name: str
    path: tuple[Hashable, ...] = field(default=(), repr=False)
    """If it is from outside the function: the `Source`, a name, and any attributes and indices."""
    read: Callable[[], Any] | None = field(default=None, repr=False)
    """Gives what is at the end of that path now."""


@dataclass(frozen=True)
class Stream:
    """A generator that the kernel was called with."""

    name: str


@dataclass(frozen=True, eq=False)
class Method:
    owner: Array | Stream
    name: str


Term = Number | Items | Array | Known | Stream | Method
NONE = Known(None, "None")


def is_none(term: Term) -> bool:
    return isinstance(term, Known) and term.value is None


def described(term: Term) -> str:
    match term:
        case Items():
            return f"a {term.kind.__name__} of {len(term.items)}"
        case Array():
            return f"a {len(term.free)}-d array"
        case Known() | Stream() | Method():
            return f"`{term.name}`"
    return "a number"


def pinned(term: Term, what: str) -> int:
    """An integer that must be known before the kernel runs."""
    if not (isinstance(term, Number) and term.can_be_pinned):
        raise Refusal(f"{what} must be a literal integer, a global one, or an array's length")
    return term.pinned()


def as_slice(key: Items) -> slice:
    found = slice(*(None if is_none(part) else pinned(part, "a bound of a slice") for part in key.items))
    if found.step == 0:
        raise Refusal("the step of a slice must not be zero", ValueError)
    return found
