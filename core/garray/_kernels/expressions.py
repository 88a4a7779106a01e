"""What each operation of a kernel's expressions means. `Walker` decides the order in which they happen."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import sys
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from garray._array.array import garray
from garray._kernels.array_functions import METHODS, OF_ARRAYS, dot
from garray._kernels.arrays import Arrays
from garray._kernels.draws import Draws
from garray._kernels.flow import UNREACHED, Facts
from garray._kernels.functions import OF_NUMBERS, PYTHONS, Function, part_of
from garray._kernels.numbers import BOOL, Number, Refusal, is_python, letter, literal
from garray._kernels.outside import Outside, is_library
from garray._kernels.source import Source
from garray._kernels.values import NONE, Array, Cells, Items, Known, Method, Stream, Term, as_slice, described, is_none
from garray._kernels.variables import Variables
from garray._record.program import Value
from garray.backend import Statement
from garray.random._generator import Generator
from garray_run._loops.walker import Walker

_UFUNCS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide",
    "mod": "remainder", "pow": "power", "lshift": "left_shift", "rshift": "right_shift", "and": "bitwise_and",
    "or": "bitwise_or", "xor": "bitwise_xor", "neg": "negative", "invert": "invert",
}  # fmt: skip
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
OVER_A_RANGE = "a `for` in a kernel runs over a `range`"


def atomic_add(array: Any, index: Any, value: Any) -> None:
    """In a kernel, `array[index] += value` where other indices may be adding to the same element."""
    raise TypeError("atomic_add works only inside a kernel. On whole arrays, use garray.add.at(array, index, value).")


@dataclass
class Loop:
    breaks: Facts = UNREACHED
    continues: Facts = UNREACHED
    has_return: bool = False


@dataclass
class Frame:
    """The kernel itself, or a helper at one place where it is inlined."""

    source: Source
    calls: tuple[ast.Call, ...] = ()
    """Those that lead here. They tell this frame's variables from the others'."""
    caller: Frame | None = None
    given: dict[str, Term] = field(default_factory=dict)
    """The parameters that need no variable, since they stay what the caller gave."""
    top: list[Statement] = field(default_factory=list)
    """Its outermost block."""
    loops: list[Loop] = field(default_factory=list)
    returns: Facts = UNREACHED
    returned: Value | None = None
    """If it can return early, whether it has."""
    result: Term = NONE


class Expressions(Walker[Term]):
    def __init__(self, source: Source, arrays: Arrays, outside: Outside, draws: Mapping[str, Draws]) -> None:
        self.arrays, self.out, self.known, self.flow = arrays, arrays.out, arrays.known, arrays.flow
        self.outside, self.draws, self.variables = outside, draws, Variables(arrays)
        self.frame = Frame(source)
        self.node: ast.AST = source.tree

    @abstractmethod
    def inline(
        self, node: ast.Call, function: FunctionType, args: Sequence[Term], keywords: Mapping[str, Term]
    ) -> Term:
        """Call a helper."""

    @contextlib.contextmanager
    def at(self, node: Any) -> Iterator[None]:
        out, frame = self.out, self.frame
        before = self.node, self.arrays.site, out.line, out.place
        self.node, self.arrays.site, out.place = node, (frame.calls, node), (frame.source, node.lineno)
        out.line = out.line if frame.caller else node.lineno
        try:
            yield
        except Refusal as refusal:
            error = frame.source.error(node, refusal.problem, refusal.kind)
            while frame.caller:
                error.add_note(f'Called from File "{frame.caller.source.file}", line {frame.calls[-1].lineno}')
                frame = frame.caller
            raise error from None
        self.node, self.arrays.site, out.line, out.place = before

    def refuse(self, node: ast.AST) -> NoReturn:
        with self.at(node):
            raise Refusal(f"`{ast.unparse(node).splitlines()[0]}` is not in the subset that kernels take", SyntaxError)

    def value(self, node: ast.expr) -> Term:
        with self.at(node):
            return super().value(node)

    def test(self, node: ast.expr) -> Term:
        with self.at(node):
            return super().test(node)

    # Names

    def constant(self, value: Any) -> Term:
        return literal(value) if isinstance(value, int | float | complex) else Known(value, repr(value))

    def read(self, name: str) -> Term:
        frame = self.frame
        if name in frame.given:
            return frame.given[name]
        if name in frame.source.assigned:
            return self.variables.read((frame.calls, name), name)
        return self.outside.name(frame.source, name)

    def held(self, value: Term) -> Term:
        return self.arrays.held(value)

    # Operators

    def operate(self, name: str, *operands: Term) -> Term:
        compute: Callable[..., Number]
        if name == "not":
            condition = self.arrays.number(operands[0])
            return Number(bool, ~condition.value) if condition.value else literal(not condition.literal)
        if name == "is" and any(map(is_none, operands)):
            return literal(all(map(is_none, operands)))
        if name == "matmul":
            return dot(self.arrays, *operands)
        if name in _UFUNCS:
            compute = functools.partial(self.out.operate, _UFUNCS[name])
        elif name in _COMPARISONS:
            compute = functools.partial(self.out.compare, _COMPARISONS[name])
        elif name == "pos":
            compute = self.arrays.number
        else:
            self.refuse(self.node)
        if any(isinstance(operand, Array) and operand.free for operand in operands):
            return self.arrays.elementwise(compute, *operands)
        return compute(*map(self.arrays.number, operands))

    def truth(self, value: Term) -> Term:
        number = self.arrays.number(value)
        return Number(bool, self.out.truth(number)) if number.value else literal(bool(number.literal))

    def choose(self, key: Hashable, condition: Term, then: Callable[[], Term], otherwise: Callable[[], Term]) -> Term:
        assert isinstance(condition, Number)
        if condition.value is None:
            return then() if condition.literal else otherwise()
        key, name = (self.frame.calls, key), "this choice"
        keep = functools.partial(self.variables.set, key, name)
        self.fork(condition.value, lambda: keep(then()), lambda: keep(otherwise()))
        return self.variables.get(key, name)

    def fork(self, condition: Value, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        before = self.flow.now
        with self.out.block() as body:
            then()
        after, self.flow.now = self.flow.now, before
        with self.out.block() as rest:
            otherwise()
        self.flow.now |= after
        self.out.emit("if", condition, body=tuple(body), otherwise=tuple(rest))

    # Tuples and arrays

    def pack(self, kind: type, items: Sequence[Term]) -> Term:
        return Items(kind, tuple(items))

    def unpack(self, value: Term, count: int | None) -> Sequence[Term]:
        items = self.arrays.unpacked(value)
        if count not in (None, len(items)):
            raise Refusal(f"cannot unpack {len(items)} values into {count}", ValueError)
        return items

    def item(self, container: Term, key: Term) -> Term:
        if not (isinstance(container, Items) and container.kind in (tuple, list)):
            return self.arrays.item(_as_array(container), key)
        items = container.items
        if isinstance(key, Items) and key.kind is slice:
            return Items(container.kind, items[as_slice(key)])
        place = key.pinned() if isinstance(key, Number) and key.can_be_pinned else None
        if place is None or not -len(items) <= place < len(items):
            raise Refusal(f"a tuple of {len(items)} takes a literal index within its range", IndexError)
        return items[place]

    def set_item(self, container: Term, key: Term, value: Term) -> None:
        self.arrays.store(self.arrays.view(_as_array(container), key), value)

    def update(self, name: str, old: Term, operand: Term, put: Callable[[Term], None], container: Term | None) -> None:
        result = self.operate(name, old, operand)
        if not (isinstance(old, Array) and old.free and isinstance(result, Array)) or isinstance(container, Items):
            put(result)
        elif np.can_cast(result.dtype, old.dtype, "same_kind"):
            self.arrays.store(old, result)
        else:
            raise Refusal(f"an array of {old.dtype} cannot be updated in place with {result.dtype}")

    # Attributes

    def attribute(self, owner: Term, name: str) -> Term:
        if isinstance(owner, Known):
            if isinstance(owner.value, np.ndarray | garray):
                _as_array(owner)
            if isinstance(owner.value, Generator | np.random.Generator):
                raise Refusal(f"to draw from `{owner.name}`, pass a garray.random.Generator as an argument")
            return self.outside.attribute(owner, name)
        if name in ("real", "imag"):
            if isinstance(owner, Array) and owner.free:  # NumPy's is a view
                self.refuse(self.node)
            return part_of(self.out, name, self.arrays.number(owner))
        match owner, name:
            case Array() as array, "shape":
                return Items(tuple, tuple(self.arrays.lengths(array)))
            case Array() as array, "size":
                multiply = functools.partial(self.out.operate, "multiply")
                return functools.reduce(multiply, self.arrays.lengths(array), literal(1))
            case Array(free=free), "ndim":
                return literal(len(free))
            case Array(dtype=kind) | Number(kind=kind), "dtype" if not is_python(kind):
                return Known(kind, str(kind))
        if not (isinstance(owner, Stream) or (isinstance(owner, Array) and name in METHODS)):
            self.refuse(self.node)
        return Method(owner, name)

    def set_attribute(self, owner: Term, name: str, value: Term) -> None:
        raise Refusal(f"a kernel cannot assign to the attribute `{name}`", SyntaxError)

    # Calls

    def call(self, node: ast.Call, function: Term, args: Sequence[Term], keywords: Mapping[str, Term]) -> Term:
        name, found, count = ast.unparse(node.func), None, len(args)
        match function:
            case Known(value=callee) if callee is range:
                if keywords or not 1 <= count <= 3:
                    raise Refusal(OVER_A_RANGE, SyntaxError)
                return Items(range, tuple(args))
            case Known(value=FunctionType() as helper) if not is_library(helper.__module__):
                return self.inline(node, helper, args, keywords)
            case Known(value=callee):
                found = _library_function(callee)
            case Method(owner=Stream() as stream):
                found = self.draws[stream.name].methods.get(function.name)
            case Method():
                found, args = METHODS[function.name], [function.owner, *args]
        if found is None:
            problem = f"a kernel cannot call `{name}`; it has your own plain functions, and those that its manual lists"
            raise Refusal(problem, SyntaxError)
        try:
            inspect.signature(found).bind(self.arrays, *args, **keywords)
        except TypeError:
            extra = "".join(f" and `{keyword}`" for keyword in keywords)
            raise Refusal(f"in a kernel, `{name}` does not take {count} arguments{extra}") from None
        return found(self.arrays, *args, **keywords)


def _as_array(term: Term) -> Array:
    if not isinstance(term, Array):
        cure = "; pass it as an argument" if isinstance(term, Known) else ""
        raise Refusal(f"{described(term)} is not one of the kernel's arrays{cure}")
    return term


def _library_function(callee: Any) -> Function | None:
    if callee is atomic_add:
        return _atomic_add
    name = getattr(callee, "__name__", "")
    modules = (sys.modules[module] for module in ("numpy", "numpy.linalg", "garray", "garray.linalg"))
    if any(vars(module).get(name) is callee for module in modules) and (name in OF_NUMBERS or name in OF_ARRAYS):
        return OF_NUMBERS.get(name) or OF_ARRAYS[name]
    return next((function for known, function in PYTHONS.items() if known is callee), None)


def _atomic_add(arrays: Arrays, array: Term, index: Term, value: Term) -> Term:
    target = arrays.view(_as_array(array), index)
    if isinstance(target.memory, Cells):
        raise Refusal("atomic_add takes an argument of the kernel; a local array needs only `+=`")
    numbers, dtype = arrays.grid(value), target.dtype
    kind = numbers.flat[0].kind
    if dtype in (BOOL, np.float16) or (dtype.kind in "iu" and letter(kind) == "f"):
        raise Refusal(f"atomic_add cannot add a {arrays.out.dtype_of(kind)} to an array of {dtype}")
    arrays.store(target, arrays.new(numbers), "atomic_add")
    return NONE
