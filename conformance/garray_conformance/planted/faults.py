"""Faults by rule: each flaw, in each op, on each kind of dtype that the op takes."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from garray.backend import SCALAR_OPS, Apply, Buffer, Fold, Geometry, Job, Kernel, Load, Routine, Scatter
from garray_conformance.planted.device import SoundDevice
from garray_conformance.results import place_of
from garray_conformance.suite.ops.expected import Array, DType

KINDS = {"b": "bool", "i": "signed", "u": "unsigned", "f": "float", "c": "complex"}
FLAWS = ("last element", "narrower", "signedness", "stride", "overrun", "size")
SIZE = 2**16

_FOLDS = {"sum": "iufc", "prod": "iufc", **dict.fromkeys(("min", "max", "argmin", "argmax"), "biufc")}
OPS = {
    **{f"scalar {name}": op.kinds for name, op in SCALAR_OPS.items()},
    **{f"fold {name}": kinds for name, kinds in _FOLDS.items()},
    **{f"scatter {name}": "biufc" for name in ("write", "add", "multiply", "minimum", "maximum")},
    **{f"routine scan {name}": kinds for name, kinds in _FOLDS.items() if not name.startswith("arg")},
    **{f"routine {name}": "biufc" for name in ("sort", "argsort", "partition", "argpartition", "matmul")},
    "routine convolve": "fc",
    **{f"linalg {name}": "fc" for name in ("solve", "det", "cholesky", "qr", "eigh", "eig", "svd")},
    "fft c2c": "c",
    "fft r2c": "f",
    "fft c2r": "c",
}
"""By their rows in the report, with the kinds of dtype that each takes."""

# With these, the flaw would change no bit of any result.
_BLIND_TO_SIGN = {"add", "subtract", "negative", "multiply", "sum", "prod", "matmul", "equal", "not_equal", "where"}
_BLIND_TO_SIGN |= {"write", "bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift"}
_BLIND_TO_PRECISION = {"isnan", "signbit"}
_NARROWER = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}


class Fault(NamedTuple):
    op: str
    kind: str
    flaw: str

    def __str__(self) -> str:
        return f"{self.op}, {KINDS[self.kind]}: {self.flaw}"

    def is_for(self, op: str, dtype: DType) -> bool:
        return (op, dtype.kind) == (self.op, self.kind)

    def should_fail(self, test: str) -> bool:
        """Only the tests of this op and kind count, so a fault that is caught is also blamed on the right op."""
        row, column = place_of(test)
        return column != "other" and self.is_for("scalar cast" if row.startswith("cast to") else row, np.dtype(column))


def all_faults() -> Iterator[Fault]:
    for op, kinds in OPS.items():
        name = op.split()[-1]
        for kind in kinds:
            idle = {
                "signedness": kind not in "iu" or "iu" not in kinds or name in _BLIND_TO_SIGN,
                "narrower": kind == "b" or name in _BLIND_TO_PRECISION,
            }
            yield from (Fault(op, kind, flaw) for flaw in FLAWS if not idle.get(flaw))


def _row_of(routine: Routine) -> str:
    if "." in routine.name:
        return routine.name.replace(".", " ")
    return " ".join(["routine", routine.name, *(routine.options if routine.name == "scan" else ())])


def _narrowed(x: Array) -> Array:
    return x.astype(_NARROWER.get(x.dtype.name, x.dtype)).astype(x.dtype)


def _other_sign(dtype: DType) -> DType:
    return np.dtype(f"{'iu'[dtype.kind == 'i']}{dtype.itemsize}") if dtype.kind in "iu" else dtype


def _nudged(x: Array, place: int = -1) -> Array:
    x = np.array(x, order="C")
    old = x.flat[place]
    x.flat[place] = old ^ True if x.dtype.kind in "biu" else old + (abs(old) + 1) / 16 if np.isfinite(old) else 1
    return x


def _spill(buffer: Buffer, dtype: DType, place: int) -> None:
    buffer[place * dtype.itemsize :][: dtype.itemsize] ^= 0xFF


class FaultyDevice(SoundDevice):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault

    def _flaw(self, op: str, dtype: DType) -> str | None:
        return self.fault.flaw if self.fault.is_for(op, dtype) else None

    def _spoilt(self, flaw: str | None, compute: Callable[..., Array], dtype: DType, *args: Array) -> Array:
        """`compute(*args)`, whose result has this dtype, with any of the flaws that all ops share."""
        if flaw == "narrower" and args[-1].dtype.name in _NARROWER:
            return _narrowed(compute(*map(_narrowed, args)))
        if flaw == "signedness":
            return compute(*(x.view(_other_sign(x.dtype)) for x in args)).astype(dtype)
        return _nudged(compute(*args)) if flaw == "last element" else compute(*args)

    def apply(self, op: str, dtype: DType, *args: Array) -> Array:
        flaw, sound = self._flaw(f"scalar {op}", args[-1].dtype), super().apply
        result = self._spoilt(flaw, lambda *values: sound(op, dtype, *values), dtype, *args)
        if flaw == "size":
            result = result.copy()
            result.flat[SIZE:] = 0
        return result

    def fold(self, op: str, dtype: DType, rows: Array) -> Array:
        flaw, sound = self._flaw(f"fold {op}", dtype), super().fold
        result = np.dtype(np.int64) if op.startswith("arg") else dtype
        return self._spoilt(flaw, lambda x: sound(op, x.dtype, x), result, rows[:, :SIZE] if flaw == "size" else rows)

    def scatter(self, op: str, dtype: DType, array: Array, places: Array, values: Array) -> None:
        flaw = self._flaw(f"scatter {op}", dtype)
        if flaw == "signedness":
            array, values = array.view(_other_sign(dtype)), values.view(_other_sign(dtype))
        count = SIZE if flaw == "size" else None
        super().scatter(op, dtype, array, places[:count], (_narrowed(values) if flaw == "narrower" else values)[:count])
        if flaw == "last element":
            array[...] = _nudged(array, places.max())
        elif flaw == "narrower":
            array[places] = _narrowed(array[places])
        elif flaw == "overrun":
            _spill(array.view(np.uint8), dtype, places.max() + 1)

    def routine(self, routine: Routine, outputs: Sequence[DType], *inputs: Array) -> list[Array]:
        flaw = self._flaw(_row_of(routine), inputs[0].dtype)
        if flaw == "signedness":
            outputs = outputs if routine.name.startswith("arg") else [*map(_other_sign, outputs)]
            inputs = tuple(x.view(_other_sign(x.dtype)) for x in inputs)
        narrow = flaw == "narrower" and inputs[0].dtype.name in _NARROWER
        results = super().routine(routine, outputs, *(map(_narrowed, inputs) if narrow else inputs))
        last = len(results) - 1 - routine.name.startswith("linalg")
        if flaw == "last element":
            results[last] = _nudged(results[last])
        elif flaw == "size" and max(math.prod(x.shape[x.ndim > 1 :]) for x in (*inputs, *results)) > SIZE:
            results[last].flat[results[last].size // 2 :] = 0
        return [*map(_narrowed, results)] if narrow else results

    def prepare_routine(self, routine: Routine, aligned: bool) -> Job:
        routine = routine.concrete()
        flaw, count = self._flaw(_row_of(routine), routine.inputs[0].dtype), len(routine.outputs)
        if flaw == "stride" and routine.name == "matmul":
            dense = (dataclasses.replace(x, strides=np.empty(x.shape, bool).strides) for x in routine.inputs)
            routine = dataclasses.replace(routine, inputs=tuple(dense))
        sound = super().prepare_routine(routine, aligned).load()

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], *others: Any) -> None:
            if flaw == "stride" and routine.name != "matmul":  # its inputs are contiguous, but have offsets
                end = len(offsets) - routine.name.endswith("partition")  # a stray place would be out of range
                offsets = [*offsets[:count], *(offset & ~3 for offset in offsets[count:end]), *offsets[end:]]
            sound(buffers, offsets, *others)
            if flaw == "overrun":
                _spill(buffers[0], routine.outputs[0].dtype, offsets[0] + math.prod(routine.outputs[0].shape))

        return Job(lambda: launch)

    def prepare(self, kernel: Kernel, geometry: Geometry, aligned: bool) -> Job:
        geometry = geometry.concrete()
        guilty = [step for step in (*kernel.nodes, *kernel.effects) if self._flaw(*_named(kernel, step))]
        if self.fault.flaw == "stride":
            read = {node.operand for step in guilty for a in step.args if isinstance(node := kernel.nodes[a], Load)}
            strides = [(*s[:-1], min(s[-1], 1)) if n in read else s for n, s in enumerate(geometry.strides)]
            geometry = dataclasses.replace(geometry, strides=tuple(strides))
        sound = super().prepare(kernel, geometry, aligned).load()
        spilling = [
            e.operand for e in kernel.effects if self.fault.flaw == "overrun" and kernel.nodes[e.args[0]] in guilty
        ]

        def launch(buffers: Sequence[Buffer], offsets: Sequence[int], *others: Any) -> None:
            sound(buffers, offsets, *others)
            for number in spilling:
                reach = sum(max(0, (n - 1) * stride) for n, stride in zip(geometry.shape, geometry.strides[number]))
                operand = kernel.operands[number]
                _spill(buffers[operand.buffer or 0], operand.dtype, offsets[number] + reach + 1)

        return Job(lambda: launch)


def _named(kernel: Kernel, step: object) -> tuple[str, DType]:
    """A node's or an effect's row in the report, and the dtype that it takes."""
    match step:
        case Apply():
            return f"scalar {step.op}", kernel.nodes[step.args[-1]].dtype
        case Fold() | Scatter():
            return f"{type(step).__name__.lower()} {step.op}", kernel.nodes[step.args[0]].dtype
    return "", np.dtype(bool)
