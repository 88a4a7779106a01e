"""Recording an elementwise operation: promotion, broadcasting and `out=`, once for all of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from garray._array.array import garray
from garray._array.coercion import dtypes_among, from_host, tape_among
from garray._array.copies import apart_from
from garray._array.dtypes import DType, Kind, kept_in_range, narrowed, promote, scalar_kind, widened_for
from garray._array.inline_cache import elementwise_key, needs_no_conversion, try_elementwise
from garray._array.instructions import emit, emit_into
from garray._array.known import unwrapped
from garray._array.scalars import SMALLEST_SINGLE, launch_value
from garray._record.layout import Layout, broadcast_shapes, memory_order, new_layout
from garray._record.program import Program, Value, require_writeable
from garray._record.recipes import Recipe
from garray._record.tape import Tape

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
        plain = dtype is None and casting == "same_kind"
        if plain and (result := try_elementwise(self.name, operands, out)) is not None:
            return result
        operands = tuple(map(unwrapped, operands))
        for x in () if self.fault else (out, *operands):  # an element that is left out must raise nothing
            if isinstance(x, garray) and x._selected is not None:
                result = x._selected.apply(self._with, (dtype, casting), operands, out)
                if result is not None:
                    return result
                break
        tape = tape_among((*operands, out))
        if out is None:
            return self._record(tape, operands, None, dtype, casting)
        return tape.atomically(self._record, tape, operands, out, dtype, casting)

    def _with(self, options: tuple[DType | None, Any], operands: Sequence[Any], out: garray | None) -> garray:
        return self(*operands, out=out, dtype=options[0], casting=options[1])

    def _record(
        self, tape: Tape, operands: Sequence[Any], out: garray | None, dtype: DType | None, casting: Any
    ) -> garray:
        arrays: list[garray] = []
        numbers: list[Any] = []
        given: list[Any] = []
        for operand in operands:
            if not isinstance(operand, garray):
                kind = type(operand) if type(operand) in (int, float) else scalar_kind(operand)
                if dtype is None and (wide := kept_in_range(operand)) is not operand:
                    operand = operand if any(d.kind in "fc" for d in dtypes_among(operands)) else wide
                if kind is not None:
                    numbers.append(operand)
                    given.append(operand if isinstance(operand, np.generic | bool) else kind(0))  # type: ignore[operator]
                    continue
                beside = dtypes_among((*operands, out))
                operand = from_host(operand, None, tape, beside if dtype is None else [*beside, dtype])
            arrays.append(operand if out is None else apart_from(out, operand))
            given.append(arrays[-1])
        key = elementwise_key(self.name, tuple(given), out)
        parts = len(key) - 1
        if dtype is not None or casting != "same_kind":
            key += ((None if dtype is None else dtype.num, casting),)
        recipe = tape.recipes.find(key) or tape.recipes.make(
            key, lambda *facts: self._recipe(facts[: len(given)], facts[len(given) : parts], dtype, casting)
        )
        scalars = tuple(numbers)
        if not all(type(n) in (int, float) and needs_no_conversion(recipe, n) for n in numbers):
            scalars = tuple(map(_converted, numbers, recipe.scalar_dtypes))
        if self.fault and recipe.checks:
            scalars += (tape.faults.code(*self.fault),) * recipe.checks
        if out is None:
            return emit(tape, recipe, arrays, scalars)
        emit_into(out, recipe, arrays, scalars)
        return out

    def _recipe(self, described: Sequence[Any], output: Sequence[Any], dtype: DType | None, casting: Any) -> Recipe:
        """`described` has each operand's layout or type; any `output`, a layout and whether it fills its storage."""
        out, fills = output or (None, False)
        layouts = [d for d in described if isinstance(d, Layout)]
        kinds: list[Any] = [d.dtype if isinstance(d, Layout) else scalar_kind(d(0)) for d in described]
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
            require_writeable(out)
            self._require_cast(result.dtype, out.dtype, casting, "output")
            if shape != out.shape:
                raise ValueError(
                    f"non-broadcastable output operand with shape {out.shape} doesn't match the broadcast shape {shape}"
                )
            recipe = program.store(result, out, whole=fills and out.dense)
        recipe.scalar_dtypes = [wanted for d, wanted in zip(described, dtypes) if not isinstance(d, Layout)]
        for wanted in recipe.scalar_dtypes:
            low, high = _unconverted_range(wanted)
            recipe.low, recipe.high = max(recipe.low, low), min(recipe.high, high)
            recipe.tiny = SMALLEST_SINGLE if wanted == np.float32 else recipe.tiny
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


CHOOSE = Elementwise("where", Value.where, lambda kinds, _: [np.dtype(bool), *[promote(*kinds[1:])] * 2])
"""`where`, except that a 0-d result stands for a scalar, as a ufunc's does."""
