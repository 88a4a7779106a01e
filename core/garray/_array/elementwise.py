"""Recording an elementwise operation: promotion, broadcasting and `out=`, once for all of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray, record
from garray._array.coercion import dtypes_among, from_host, tape_among
from garray._array.dtypes import DType, Kind, narrowed, promote, scalar_kind, widened_for
from garray._array.instructions import (
    apart_from,
    broadcast_shapes,
    emit,
    emit_into,
    fills_storage,
    launch_value,
    require_writeable,
)
from garray._record.layout import Layout, memory_order, new_layout
from garray._record.program import Program, Recipe, Value

Signature = Callable[[Sequence[Kind], DType | None], Sequence[DType]]
"""From the operands' kinds and any `dtype=` to the dtypes that they are cast to."""


def loops_of(ufunc: np.ufunc) -> Signature:
    """The signature that follows a NumPy ufunc's choice of loop, narrowed by garray's rule."""

    def signature(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
        if not any(isinstance(kind, np.dtype) for kind in kinds):
            kinds = [promote(*kinds)] * len(kinds)
        outputs = (None,) * ufunc.nout
        fixed = {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,) * ufunc.nout}
        loop = ufunc.resolve_dtypes((*kinds, *outputs), casting="unsafe" if fixed else "same_kind", **fixed)  # type: ignore[arg-type]
        asked = kinds if dtype is None else [*kinds, dtype]
        return [narrowed(chosen, asked) for chosen in loop[: ufunc.nin]]

    return signature


def promoted(kinds: Sequence[Kind], dtype: DType | None) -> Sequence[DType]:
    """The signature that casts every operand to their common dtype."""
    return [dtype or promote(*kinds)] * len(kinds)


class Elementwise:
    """A function of arrays and scalars, defined by what it does to one element of each.

    `name` keys its recipes, so it must be unique. `compute` gets a `Value` for each operand, cast as `signature`
    says. Any `fault` is the error that the checks in `compute` stand for.
    """

    def __init__(
        self,
        name: str,
        compute: Callable[..., Value],
        signature: Signature = promoted,
        fault: tuple[type[Exception], str] | None = None,
    ) -> None:
        self.name, self.compute, self.signature, self.fault = name, compute, signature, fault

    def __call__(
        self, *operands: Any, out: garray | None = None, dtype: DType | None = None, casting: Any = "same_kind"
    ) -> garray:
        if (
            len(operands) == 1
            and type(x := operands[0]) is garray
            and out is None
            and dtype is None
            and casting == "same_kind"
        ):
            tape = x._storage.tape
            if known := tape.recipes.get((self.name, x._layout)):
                return record(tape, known, (x._storage,), (0, x._offset), ())

        tape = tape_among((*operands, out))
        arrays: list[garray] = []
        numbers: list[Any] = []
        described: list[Layout | Kind] = []
        for operand in operands:
            if not isinstance(operand, garray):
                kind = type(operand) if type(operand) in (int, float) else scalar_kind(operand)
                if kind is not None:
                    numbers.append(operand)
                    described.append(kind)
                    continue
                beside = dtypes_among((*operands, out))
                operand = from_host(operand, None, tape, beside if dtype is None else [*beside, dtype])
            arrays.append(operand if out is None else apart_from(out, operand))
            described.append(arrays[-1]._layout)

        # The operators in array.py look recipes up under these same keys.
        # A dtype goes by its number, since it compares equal to the Python type that it resembles.
        key: tuple[Hashable, ...] = (self.name, *[d.num if isinstance(d, np.dtype) else d for d in described])
        if out is not None:
            key += (out._layout, fills_storage(out))
        if dtype is not None or casting != "same_kind" or any(d is complex for d in described):
            key = (key, None if dtype is None else dtype.num, casting)
        recipe = tape.recipes.get(key) or tape.recipes.get((key,))
        if recipe is None:
            recipe = self._recipe(described, out, dtype, casting)
            tape.remember((key,) if recipe.effects[1:] else key, recipe)  # a check needs a code, which only we add

        scalars = tuple(numbers)
        if numbers and not all(type(n) in (int, float) and recipe.low <= n <= recipe.high for n in numbers):
            scalars = tuple(map(_converted, numbers, recipe.scalar_dtypes))
        if self.fault and recipe.effects[1:]:
            scalars += (tape.faults.code(*self.fault),) * (len(recipe.effects) - 1)
        if out is None:
            return emit(tape, recipe, arrays, scalars)
        emit_into(out, recipe, arrays, scalars)
        return out

    def _recipe(
        self, described: Sequence[Layout | Kind], out: garray | None, dtype: DType | None, casting: Any
    ) -> Recipe:
        layouts = [d for d in described if isinstance(d, Layout)]
        kinds = [d.dtype if isinstance(d, Layout) else d for d in described]
        dtypes = self.signature(kinds, dtype)
        if out is not None and dtype is None:
            dtypes = widened_for(out.dtype, dtypes, kinds)
        shape = broadcast_shapes(*(layout.shape for layout in layouts), *([] if out is None else [out.shape]))
        program = Program(self.name, shape)
        values = []
        for place, (operand, kind, wanted) in enumerate(zip(described, kinds, dtypes, strict=True)):
            if dtype is not None or casting != "same_kind":
                self._require_cast(kind, wanted, casting, f"input {place}")
            values.append(
                program.load(operand).astype(wanted) if isinstance(operand, Layout) else program.scalar(wanted)
            )
        result = self.compute(*values)
        if out is None:
            order = memory_order(shape, [layout.strides_in(shape) for layout in layouts])
            recipe = program.store(result, new_layout(shape, result.dtype, order, scalar=True))
        else:
            require_writeable(out._layout)
            self._require_cast(result.dtype, out.dtype, casting, "output")
            if shape != out.shape:
                raise ValueError(
                    f"non-broadcastable output operand with shape {out.shape} doesn't match the broadcast shape {shape}"
                )
            recipe = program.store(result, out._layout, whole=fills_storage(out) and out._layout.dense)
        recipe.scalar_dtypes = [wanted for d, wanted in zip(described, dtypes) if not isinstance(d, Layout)]
        for wanted in recipe.scalar_dtypes:
            low, high = _unconverted_range(wanted)
            recipe.low, recipe.high = max(recipe.low, low), min(recipe.high, high)
        return recipe

    def _require_cast(self, kind: Kind, wanted: DType, casting: Any, what: str) -> None:
        source = kind if isinstance(kind, np.dtype) else np.result_type(wanted, kind(0))
        if not np.can_cast(source, wanted, casting):
            raise TypeError(
                f"Cannot cast ufunc {self.name!r} {what} from {source!r} to {wanted!r} with casting rule {casting!r}"
            )


def _converted(number: Any, dtype: DType) -> Any:
    if isinstance(number, np.generic):
        number = number.item() if number.dtype.kind in "fc" else number.astype(dtype)
    return launch_value(number, dtype)


def _unconverted_range(dtype: DType) -> tuple[float, float]:
    """The Python numbers that a launch can take for `dtype` as they are."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    if dtype.kind == "f" and dtype.itemsize >= 4:
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return math.inf, -math.inf
