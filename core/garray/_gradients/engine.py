"""All that this package takes from beneath garray's public names."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from weakref import ref

import numpy as np

from garray._array import array
from garray._array.array import array_on, garray, new_array
from garray._array.coercion import asarray
from garray._array.copies import copy_as, filled
from garray._array.dtypes import DType as DType
from garray._array.elementwise import Elementwise as Elementwise
from garray._array.folds import fold as fold
from garray._array.indexed import ScatterOp as ScatterOp, Selection, gather
from garray._array.instructions import record
from garray._array.scattering import scatter
from garray._array.views import broadcast, reshaped_layout
from garray._functions.differentiated import DECLARATION as DECLARATION
from garray._plan.form import Access, Form as Form, Shape as Shape, Strides as Strides
from garray._record.layout import Layout as Layout, layout_of, memory_order as memory_order, new_layout
from garray._record.program import Program, Value as Value
from garray._record.recipes import Recipe as Recipe, Sizes, recipe_of
from garray._record.tape import Tape as Tape
from garray._run.entries import Entry as Entry, Storage as Storage, new_storage
from garray._runtime.blocks import block_variable as block_variable
from garray._runtime.cache import Cache
from garray._runtime.site import user_frame as user_frame
from garray.backend import Gather, Node, Search, Store

# Arrays and their storages


def layout(shape: Shape, strides: Strides, dtype: DType) -> Layout:
    return layout_of(shape, strides, dtype, True, False)


def copied(x: garray) -> garray:
    """A new array that the host does not know, which stands for a scalar if `x` does."""
    return copy_as(x if x._number is None else asarray(x), None, "K", x._is_scalar)


def view(storage: Storage, layout: Layout, offset: int) -> garray:
    """An array on the storage, which keeps its contents from being dropped. Nothing checks its bounds."""
    return array_on(storage, layout, offset, None)


locate: Callable[[garray], tuple[Storage, Layout, int]] = operator.attrgetter("_storage", "_layout", "_offset")


def flat(storage: Storage, dtype: DType) -> garray:
    """All of a storage as a vector; of bytes, if that is not a whole number of elements."""
    dtype = np.dtype(np.uint8) if storage.nbytes % dtype.itemsize else dtype
    return array_on(storage, layout_of((storage.nbytes // dtype.itemsize,), (1,), dtype, True, False), 0, None)


def full(tape: Tape, shape: Shape, dtype: DType, value: float | None) -> garray:
    """A new array, which is unset if the value is None."""
    layout = new_layout(shape, dtype)
    return new_array(tape, layout) if value is None else filled(tape, layout, value)


def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """None if that would take a copy."""
    return reshaped_layout(layout, shape)


def stretched(x: garray, shape: Shape) -> garray:
    return broadcast(x, shape)


is_shared = Storage.is_lent
"""Whether another library can read and write a storage."""


def is_blank(storage: Storage) -> bool:
    """Whether nothing has been written to it."""
    return not (storage.writes or storage.has_contents)


def write_count(x: garray) -> int:
    return x._storage.writes


def pick(table: garray, places: garray) -> garray:
    """A vector's elements at these places, and zero for any that are past its end."""
    return gather(Selection(table, (0,), [places], 0))


def combine_at(op: ScatterOp, table: garray, places: garray, values: garray, operation: str | None = None) -> None:
    """`ufunc.at` on a vector. A write repeats a place only with equal values.

    A place that is past the end is skipped. If `operation` is given, it also raises when the vector is read.
    """
    scatter(op, Selection(table, (0,), [places], 0, operation), values, distinct=True)


# Entries


def form_of(recipe: Recipe) -> Form:
    return recipe.pattern.form(iter(recipe.numbers))


def outline_of(recipe: Recipe) -> Form:
    """The form without its sizes, which is one object for all of them."""
    return recipe.pattern.blank


def shifts_of(form: Form, scalars: tuple[Any, ...]) -> dict[int, int] | None:
    """By axis, if the entry is a `roll`."""
    if form.name != "roll":
        return None
    counters = form.accesses[form.arrays :]
    return {counter.strides.index(1): shift for counter, shift in zip(counters, scalars[::3]) if 1 in counter.strides}


def record_again(
    recipe: Recipe, operands: Sequence[garray], offsets: tuple[int, ...], scalars: tuple[Any, ...]
) -> None:
    """Record an earlier entry on the storages of these arrays."""
    tape = operands[0]._tape
    if recipe.checks:
        scalars = tape.faults.at_this_line(recipe.pattern.blank, scalars)
    tape.append(recipe, tuple([x._storage for x in operands]), offsets, scalars)


class Builder(Program):
    """Adds nodes to a list, with the operators of `Value`."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        super().__init__("a gradient", ())
        self.nodes = list(nodes)

    def add(self, node: Node) -> Value:
        self.nodes.append(node)
        return self.value(len(self.nodes) - 1)

    def value(self, number: int) -> Value:
        return Value(self, number, self.nodes[number].dtype)


@dataclass(frozen=True, eq=False)
class Formula:
    """A scalar program whose result is its last node. Its operands are numbered from 1: arrays, and then counters."""

    name: str
    nodes: tuple[Node, ...]


def evaluate(
    formula: Formula,
    like: garray,
    shape: Shape,
    order: tuple[int, ...],
    arrays: Sequence[garray],
    counters: Sequence[Strides],
    scalars: tuple[Any, ...],
) -> garray:
    """The formula at each index of `shape`, as a new array on the device of `like` with its axes in `order`."""
    key: list[Any] = [_map, formula, order, Sizes(shape)]
    storages, offsets = [], [0]
    for x in arrays:
        key.append(x._layout)
        storages.append(x._storage)
        offsets.append(x._offset)
    if counters:
        key += map(Sizes, counters)
    tape = like._tape
    return record(tape, tape.recipes.get(tuple(key)), tuple(storages), tuple(offsets), scalars)


def _map(formula: Formula, order: tuple[int, ...], shape: Shape, *operands: Any) -> Recipe:
    result = new_layout(shape, formula.nodes[-1].dtype, order)
    gathered = {node.operand for node in formula.nodes if isinstance(node, Gather | Search)}
    accesses = tuple(
        Access(x.dtype, x.strides_in(shape), number in gathered)
        if isinstance(x, Layout)
        else Access(np.dtype(np.int64), tuple(x))
        for number, x in enumerate((result, *operands))
    )
    arrays = 1 + sum(isinstance(x, Layout) for x in operands)
    store = Store(0, (len(formula.nodes) - 1,))
    return recipe_of(Form(formula.name, tuple(shape), accesses, arrays, formula.nodes, (store,)), result)


# Replaying


def traces_on(storage: Storage) -> Cache:
    return storage.tape.recipes.calls


def describe(arrays: Sequence[garray], key: list[Any]) -> list[Storage] | None:
    """Add the arrays' places to a key, and return their storages. None if entries might depend on more than those."""
    numbers: dict[Storage, int] = {}
    for x in arrays:
        storage = x._storage
        if storage.known is not None or storage.loan is not None or storage.tape.watchers:
            return None
        key += numbers.setdefault(storage, len(numbers)), storage.nbytes, x._layout, x._offset
    return list(numbers)


class Trace:
    """Entries on numbered storages: first come those that it is given, and then those that it makes."""

    def __init__(self, entries: list[Any], sizes: list[int], results: list[tuple[int, Layout, int]]) -> None:
        last_uses = {number: place for place, entry in enumerate(entries) for number in entry[1]}
        last_uses |= {number: len(entries) for number, _, _ in results}
        self._entries: list[Any] = [
            (*entry, tuple({number for number in entry[1] if last_uses[number] == place}))
            for place, entry in enumerate(entries)
        ]
        self._sizes, self._results = sizes, results

    def replay(self, storages: list[Any], release: Callable[[], None]) -> list[garray]:
        """`release` drops the arrays on the given storages. Each is then held until its last use, and no longer."""
        tape = storages[0].tape
        storages += [new_storage(tape, nbytes) for nbytes in self._sizes]
        tokens = [storage.token for storage in storages]
        release()
        for recipe, _, operands, offsets, scalars, finished in self._entries:
            if recipe.checks:
                scalars = tape.faults.at_this_line(recipe.pattern.blank, scalars)
            tape.append(recipe, operands(storages), offsets, scalars)
            for number in finished:
                storages[number] = tokens[number] = None
        return [array_on(storages[number], layout, offset, None) for number, layout, offset in self._results]


def traced(function: Callable[[], list[garray]], given: list[Storage]) -> tuple[list[garray], Trace | None]:
    """Call a function. It has a trace if all that it did was to make new arrays from the given storages."""
    tape, count, numbers = given[0].tape, len(given), {ref(storage): k for k, storage in enumerate(given)}
    is_on_one_device = all(storage.tape is tape for storage in given)
    entries: list[Any] = []
    sizes: list[int] = []
    given.clear()

    def recorder(entry: Entry) -> None:
        for storage in entry.storages:
            if ref(storage) not in numbers and is_blank(storage) and storage.known is None:
                numbers[ref(storage)] = len(numbers)
                sizes.append(storage.nbytes)
        used = [numbers.get(ref(storage), -1) for storage in entry.storages]
        is_valid = -1 not in used and min(used[: entry.operation.outputs]) >= count
        operands = operator.itemgetter(*used) if used[1:] else lambda storages: (storages[used[0]],)
        entries.append((entry.operation, used, operands, entry.offsets, entry.scalars) if is_valid else None)

    tape.recorders.append(recorder)
    try:
        arrays = function()
    finally:
        tape.recorders.remove(recorder)
    results = [(numbers.get(ref(x._storage), -1), x._layout, x._offset) for x in arrays]
    is_valid = is_on_one_device and all(entries) and all(number >= count for number, _, _ in results)
    return arrays, Trace(entries, sizes, results) if is_valid else None


# Watching


class Observer(Protocol):
    def entering(self, entry: Entry) -> None:
        """An entry is about to be recorded."""

    def leaving(self, x: garray) -> None:
        """The host, another device or another library is about to get an array's values."""

    def returned(
        self, name: str, options: tuple[Any, ...], inputs: Sequence[garray], outputs: Sequence[garray]
    ) -> None:
        """A routine has run on the host, and its results have been uploaded."""


def watch(observer: Observer, arrays: Sequence[garray]) -> Callable[[], None]:
    """Show the observer what happens on the devices of these arrays, until the returned function is called."""
    tapes, recorder = {x._tape for x in arrays}, observer.entering

    def stop() -> None:
        array.observers.remove(observer)
        for tape in tapes:
            with tape.lock:
                tape.recorders.remove(recorder)

    array.observers.append(observer)
    for tape in tapes:
        with tape.lock:
            tape.recorders.insert(0, recorder)  # so that an outer one sees this one's copies before the write
    return stop


def atomically(x: garray, function: Callable[..., Any], *args: Any) -> Any:
    """Call a function while no other thread can record on the array's device."""
    return x._tape.atomically(function, *args)


def observers() -> list[Any]:
    """Those of every thread, oldest first."""
    return array.observers
