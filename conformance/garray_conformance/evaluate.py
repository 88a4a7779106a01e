"""`garray conformance --evaluate`: one scalar op of some numbers, as a failure prints it."""

from __future__ import annotations

from typing import Any

import numpy as np

from garray.backend import SCALAR_OPS, Store
from garray_conformance.suite.ops.case import Case, current_device
from garray_conformance.suite.ops.expected import DType
from garray_conformance.suite.ops.memory import CONTIGUOUS, STRIDED, Region
from garray_conformance.suite.ops.samples import NAMES
from garray_conformance.suite.ops.scalars import expected_of, expected_of_cast, ops_of

_COUNT = 131
"""Enough for whole vectors and a tail, which a backend may compute in different ways."""


def evaluate(text: str) -> int:
    """Print what the current device gives. Returns 1 if that is wrong, else 0."""
    device = current_device()
    op, target, args = _parse(text)
    if lacking := {args[-1].dtype, target or args[-1].dtype} - device.info.dtypes:
        raise ValueError(f"--evaluate: the device declares no {lacking.pop()}.")
    with np.errstate(all="ignore"):
        expected = (
            expected_of_cast(args[0], target, device.info) if target else expected_of(SCALAR_OPS[op], args, device.info)
        )
    results: list[str] = []
    wrong = False
    for layout in (CONTIGUOUS, STRIDED):
        case = Case((_COUNT,))
        loaded = [case.load(x, layout) for x in args]
        value = case.cast(loaded[0], target) if target else case.apply(op, *loaded)
        region = Region(case.nodes[value].dtype, case.shape)
        case.effects.append(Store(case.walk(region), (value,)))
        actual = case.contents(device, region)
        results += map(str, actual)
        wrong |= bool(expected.judge(actual)[0].any())
    print(f"{'WRONG' if wrong else 'RIGHT'}: {' and '.join(dict.fromkeys(results))}, expected {expected.values[0]!s}")
    return int(wrong)


def _parse(text: str) -> tuple[str, DType | None, list[Any]]:
    op, name, *words = [*text.split(), "", ""][: max(2, len(text.split()))]
    target = np.dtype(op[3:]) if op.startswith("to_") and op[3:] in NAMES else None
    if name not in NAMES or not (target or op in ops_of(np.dtype(name))):
        raise ValueError(f"--evaluate {text!r}: begin with an op and a dtype that it takes, as in 'exp float32 1.5'.")
    arity = 1 if target else SCALAR_OPS[op].arity
    dtypes = [np.dtype(bool if op == "where" and not n else name) for n in range(arity)]
    read: dict[str, Any] = {"b": ("False", "True").index, "f": float, "c": complex}
    try:
        pairs = zip(words, dtypes, strict=True)
        return op, target, [np.full(_COUNT, np.array(read.get(dtype.kind, int)(word), dtype)) for word, dtype in pairs]
    except (ValueError, OverflowError) as error:
        raise ValueError(f"--evaluate {text!r}: {op} takes {arity} of {name} ({error}).") from error
