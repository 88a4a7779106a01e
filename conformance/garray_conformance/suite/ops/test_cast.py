"""Every pair of dtypes."""

import functools

import numpy as np
import pytest

from garray_conformance.oracle import require
from garray_conformance.suite.ops.case import Case
from garray_conformance.suite.ops.samples import NAMES, dtypes, pairs, param, specials
from garray_conformance.suite.ops.scalars import FORMS, command_for, expected_of_cast, is_quick, repeated

# The ends of the integers' ranges, and values at or just past half-way between two float16s or two float32s.
EDGES = [
    *(127.9, -128.9, 255.5, -0.9, 32767.5, 65504, 65519.9, 65520, 2**31 - 128, -(2**31), 2**32 - 256, 2**63, -(2**63)),
    *(1.8e19, 1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-11 + 2**-40, 2**-25, 2**-25 + 2**-60, 3 * 2**-25, 1 + 2**-24, 1e-40),
]


def sources(dtype):
    if dtype == np.float16:
        return np.concatenate([specials(dtype), np.arange(0, 2**16, 13, np.uint16).view(dtype)])
    edges = np.array(EDGES if dtype.kind in "fc" else []).astype(dtype)
    return np.concatenate([specials(dtype), edges, pairs(dtype)[0][-1000:]])


def build(device, targets, dtype, layout, size):
    short = sources(dtype)
    x = np.resize(short, size or short.size)
    case = Case(x.shape)
    for name in targets:
        value, expected = (
            case.cast(case.load(x, layout), np.dtype(name)),
            expected_of_cast(short, np.dtype(name), device.info),
        )
        case.store(value, repeated(expected, x.size), op=name, repeat=functools.partial(command_for, f"to_{name}", [x]))
    return case


@pytest.mark.parametrize(
    ("target", "dtype", "form"),
    [
        param(f"to_{target}", source, form, quick=is_quick(source, form))
        for source in NAMES
        for form in FORMS
        for target in NAMES
        if target != source
    ],
    indirect=["dtype"],
)
def test_cast(check, backend, target, dtype, form):
    target = target.removeprefix("to_")
    require(target)
    targets = tuple(name for name in NAMES if np.dtype(name) in backend.info.dtypes and name != dtype)
    check.packed(build, targets, target, dtype, *FORMS[form])


@dtypes(["float16", "int8", "bool"])
def test_narrow_value_is_rounded_even_if_never_stored(check, dtype):
    x = np.linspace(-120, 120, 1001, dtype=np.float32)
    case = Case(x.shape)
    case.store(case.cast(case.cast(case.load(x), dtype), x.dtype), x.astype(dtype).astype(x.dtype))
    check(case)
