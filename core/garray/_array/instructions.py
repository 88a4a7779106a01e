"""Recording an entry from arrays. This is the hot path, and is compiled."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from garray._array.array import array_on, garray
from garray._plan.form import Shape, Strides
from garray._record.layout import dense_strides, new_layout
from garray._record.program import INT64, Program
from garray._record.recipes import Recipe, Sizes
from garray._record.tape import Tape
from garray._run.aliases import are_disjoint
from garray._run.entries import Storage, new_storage


def common_tape(arrays: Sequence[garray]) -> Tape:
    tape = arrays[0]._tape
    for array in arrays:
        if array._tape is not tape:
            raise ValueError(
                f"The operands are on two devices, {tape.name} and {array._tape.name}. Move one with x.to_device(...)."
            )
    return tape


def recipe_for(tape: Tape, *key: Hashable) -> Recipe:
    """`recipe_for(tape, build, *args)` is `build(*args)`, cached on the device. A shape among them goes as `Sizes`."""
    return tape.recipes.get(key)


def record(
    tape: Tape, recipe: Recipe, inputs: tuple[Storage, ...], offsets: tuple[int, ...], scalars: tuple[Any, ...]
) -> garray:
    """Append an entry that makes a new array. `offsets` begins with the result's 0."""
    storage = new_storage(tape, recipe.layout.nbytes)
    array = array_on(storage, recipe.layout, 0, None)
    storages = (storage, inputs[0]) if len(inputs) == 1 else (storage,) + inputs  # noqa: RUF005
    tape.append(recipe, storages, offsets, scalars)
    return array


def emit(tape: Tape, recipe: Recipe, inputs: Sequence[garray], scalars: tuple[Any, ...] = ()) -> garray:
    """Record an entry that makes a new array."""
    return record(tape, recipe, tuple([x._storage for x in inputs]), (0, *[x._offset for x in inputs]), scalars)


def emit_into(out: garray, recipe: Recipe, inputs: Sequence[garray], scalars: tuple[Any, ...] = ()) -> None:
    """Record an entry that writes into `out`. The inputs have been through `apart_from`."""
    operands = (out, *inputs)
    out._tape.append(recipe, tuple([x._storage for x in operands]), tuple([x._offset for x in operands]), scalars)


def lies_apart(out: garray, x: garray) -> bool:
    """Whether one kernel may read `x` and write `out`, which are views of one storage."""
    one, other, gap = out._get_layout(), x._get_layout(), x._offset - out._offset
    plainly = one.dtype is other.dtype and are_disjoint(one.shape, one.strides, other.shape, other.strides, gap)
    return plainly and out._tape.device.info.disjoint_views


def counter(tape: Tape, shape: Shape, strides: Strides | None = None) -> garray:
    """The int64 array `sum(index[axis] * strides[axis])`; by default each element's place in C order.

    It fuses, so that it takes no memory unless it is kept.
    """
    return emit(tape, recipe_for(tape, _counter, Sizes(shape), None if strides is None else Sizes(strides)), ())


def _counter(shape: Shape, strides: Strides | None) -> Recipe:
    program = Program("counter", shape)
    steps = dense_strides(shape, range(len(shape))) if strides is None else strides
    return program.store(program.counter(steps), new_layout(shape, INT64))
