"""Every pair of dtypes."""

import functools

import numpy as np
import pytest

from garray_conformance.oracle import require
from garray_conformance.suite.ops.case import Case
from garray_conformance.suite.ops.memory import CONTIGUOUS, STRIDED
from garray_conformance.suite.ops.samples import NAMES, dtypes, pairs, param, specials
from garray_conformance.suite.ops.scalars import call_of, expected_of_cast

LAYOUTS = {"contiguous": CONTIGUOUS, "strided": STRIDED}
# The ends of the integers' ranges, and values at or just past half-way between two float16s or two float32s.
EDGES = [
    127.9,
    -128.9,
    255.5,
    -0.9,
    32767.5,
    65504,
    65519.9,
    65520,
    2**31 - 128,
    -(2**31),
    2**32 - 256,
    2**63,
    -(2**63),
]
EDGES += [
    1.8e19,
    1 + 2**-11,
    1 + 3 * 2**-11,
    1 + 2**-11 + 2**-40,
    2**-25,
    2**-25 + 2**-60,
    3 * 2**-25,
    1 + 2**-24,
    1e-40,
]


def sources(dtype):
    if dtype == np.float16:
        return np.concatenate([specials(dtype), np.arange(0, 2**16, 13, np.uint16).view(dtype)])
    edges = np.array(EDGES if dtype.kind in "fc" else []).astype(dtype)
    return np.concatenate([specials(dtype), edges, pairs(dtype)[0][-1000:]])


def build(device, targets, dtype, layout):
    x = sources(dtype)
    case = Case(x.shape)
    for name in targets:
        value, repeat = (
            case.cast(case.load(x, layout), np.dtype(name)),
            functools.partial(call_of, "cast", [x], to=name),
        )
        case.store(value, expected_of_cast(x, np.dtype(name), device.info), op=name, repeat=repeat)
    return case


@pytest.mark.parametrize(
    ("target", "dtype", "layout"),
    [
        param(f"to_{target}", source, layout, quick=layout == "contiguous")
        for source in NAMES
        for layout in LAYOUTS
        for target in NAMES
        if target != source
    ],
    indirect=["dtype"],
)
def test_cast(check, backend, target, dtype, layout):
    target = target.removeprefix("to_")
    require(target)
    targets = tuple(name for name in NAMES if np.dtype(name) in backend.info.dtypes and name != dtype)
    check.packed(build, targets, target, dtype, LAYOUTS[layout])


@dtypes(["float16", "int8", "bool"])
def test_narrow_value_is_rounded_even_if_never_stored(check, dtype):
    x = np.linspace(-120, 120, 1001, dtype=np.float32)
    case = Case(x.shape)
    case.store(case.cast(case.cast(case.load(x), dtype), x.dtype), x.astype(dtype).astype(x.dtype))
    check(case)
