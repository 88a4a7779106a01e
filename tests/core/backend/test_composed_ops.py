"""A device may decline a scalar op, and gets it composed from the others."""

import dataclasses
import math
import re
from pathlib import Path

import numpy as np
import pytest

import garray as ga
from garray._runtime import devices
from garray.backend import DTYPES, SCALAR_OPS, ArrayDevice, CompilationError, DeviceInfo
from garray_conformance.oracle import agree
from garray_conformance.suite.ops.case import Case
from garray_conformance.suite.ops.expected import widened
from garray_conformance.suite.ops.samples import pairs
from garray_conformance.suite.ops.scalars import expected_of, ops_of
from garray_numpy._device import NumpyDevice
from garray_opencl._device import OpenCLDevice, find_devices

GUIDE = (Path(__file__).parents[3] / "docs" / "writing-a-backend.md").read_text()
KINDS = {"signed integers": "i", "real floats": "f", "complex numbers": "c"}
REQUIRED = {
    kind: re.findall(r"`(\w+)`", re.search(rf"^\| {row} \|(.*)", GUIDE, re.M)[1]) for row, kind in KINDS.items()
}
SINGLES = frozenset(dtype for dtype in DTYPES if dtype.char not in "dD")


class Declining(ArrayDevice):
    """Its own functions are good to about half a place, and it refuses what it has declined."""

    xp = np
    allocate, upload, download, synchronize = (
        getattr(NumpyDevice, name) for name in ("allocate", "upload", "download", "synchronize")
    )

    def __init__(self, has_op, dtypes=frozenset(DTYPES)):
        self.has_op, self.info = has_op, DeviceInfo(name="declining", dtypes=dtypes)

    def view(self, buffer, dtype):
        return buffer.view(dtype)

    def constant(self, value):
        return value

    def apply(self, op, dtype, *args):
        assert op in ("cast", "where", "real", "imag", "complex") or self.has_op(op, args[0].dtype)
        assert dtype in self.info.dtypes
        if op == "cast":
            return SCALAR_OPS[op].meaning(*args, dtype)
        if SCALAR_OPS[op].ulp and args[0].dtype.char in "fF":
            args = map(widened, args)
        return SCALAR_OPS[op].meaning(*args).astype(dtype)


@np.errstate(all="ignore")
def problem_of(device, op, dtype):
    args = pairs(dtype)[: SCALAR_OPS[op].arity]
    case = Case(args[0].shape)
    case.store(case.apply(op, *map(case.load, args)), expected_of(SCALAR_OPS[op], args, device.info), op=op)
    return case.run(device)[op].problem


@pytest.mark.parametrize("name", ["bool", "int8", "int64", "uint32", "uint64", "float32", "float64", "complex64"])
def test_ops_that_the_guide_requires_give_all_the_others(name):
    dtype = np.dtype(name)
    device = Declining(lambda op, dtype: op in REQUIRED.get(dtype.kind, ()), DTYPES if dtype == np.float64 else SINGLES)
    for op in set(ops_of(dtype)) - {"where"}:
        assert not problem_of(device, op, dtype)


@pytest.mark.parametrize("name", ["float32", "complex128"])
def test_any_one_other_op_may_be_declined(name):
    dtype = np.dtype(name)
    for op in set(ops_of(dtype)) - {"where", *REQUIRED[dtype.kind]}:
        assert not problem_of(Declining(lambda other, its, op=op: (other, its.kind) != (op, dtype.kind)), op, dtype)


def test_op_that_cannot_be_composed_is_named():
    with pytest.raises(CompilationError, match="declines exp for float64"):
        problem_of(Declining(lambda op, dtype: op != "exp"), "exp", np.dtype(np.float64))


@pytest.fixture
def use(request):
    def use(implementation):
        request.addfinalizer(lambda: devices.started.pop("limited", None))
        request.addfinalizer(ga.Device("limited", implementation).__enter__().__exit__)

    return use


def test_compiled_device_composes_in_kernels_and_in_users_kernels(use, working_opencl):
    class Lacking(OpenCLDevice):
        def has_op(self, op, dtype):
            return op != "log1p"

        def compile(self, source):
            assert "log1p" not in source
            return super().compile(source)

    @ga.kernel
    def logs(i, out, x):
        if x[i] > 0:
            out[i] = math.log1p(x[i])

    use(Lacking(next(iter(find_devices())).cl_device))
    x = np.geomspace(1e-20, 1e5, 300, dtype=np.float32)
    agree(lambda xp, x: xp.log1p(x), x, rtol=3e-7)
    logs(out := ga.zeros(300, np.float32), ga.asarray(x), over=300)
    np.testing.assert_allclose(out.get(), np.log1p(x), rtol=3e-7)


def test_kernels_are_cut_to_the_buffers_that_a_device_takes(use):
    class Few(Declining):
        def prepare(self, kernel, geometry, aligned):
            assert len({operand.buffer for operand in kernel.operands} - {None}) <= 8
            return super().prepare(kernel, geometry, aligned)

    device = Few(lambda op, dtype: True)
    device.info = dataclasses.replace(device.info, max_buffers=8)
    use(device)
    agree(lambda xp, places, *rows: sum(rows) + rows[0][places], np.arange(200), *np.arange(8000).reshape(40, 200))
