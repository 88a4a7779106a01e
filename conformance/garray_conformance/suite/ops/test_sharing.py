"""The optional methods that share memory, copy between devices and keep accounts."""

import gc
import itertools
import weakref

import numpy as np
import pytest

from garray.backend import Device, Tensor
from garray_conformance.suite.ops.case import Output, choice
from garray_conformance.suite.ops.expected import Exactly
from garray_conformance.suite.ops.launching import Prepared
from garray_conformance.suite.ops.memory import CONTIGUOUS, Layout, Region
from garray_conformance.suite.ops.samples import LONG, ordinary

FLOAT32, BYTE = np.dtype(np.float32), np.dtype(np.uint8)


class Keep:
    """Stands for what a view must hold."""


class Producer:
    def __init__(self, backend, *place):
        self.backend, self.place = backend, place

    def __dlpack__(self, *, stream=None, max_version=None):
        return self.backend.to_dlpack(*self.place, stream=stream, max_version=max_version)

    def __dlpack_device__(self):
        return self.backend.dlpack_device()


def needs(backend, *methods):
    if any(getattr(type(backend), name) is getattr(Device, name) for name in methods):
        pytest.skip(f"not supported: the device declares no {' and '.join(methods)}")


def address_of(backend, buffer):
    if (address := backend.address(buffer)) is None:
        pytest.skip("not supported: the device declares no address")
    return address


def placed(backend):
    """A strided array in the middle of a buffer, and where its first element is."""
    region = Region.of(ordinary(FLOAT32, (5, 7)), Layout(before=67, transposed=True, padding=2))
    buffer = region.upload(backend)
    return buffer, region.offset, Tensor(FLOAT32, region.shape, region.strides)


def require_same_place(backend, foreign, buffer, offset, tensor):
    assert foreign.address == address_of(backend, buffer) + 4 * offset
    assert (foreign.dtype, foreign.shape) == (tensor.dtype, tensor.shape)
    assert foreign.strides == tuple(4 * stride for stride in tensor.strides)
    assert foreign.writeable


def test_addresses_are_aligned_and_tell_buffers_apart(backend):
    buffers = [(backend.allocate(size), size) for size in (16, 48, 4096, 16, 2**20, 48)]
    spans = sorted((address_of(backend, buffer), size) for buffer, size in buffers)
    assert not any(start % 16 for start, _ in spans)
    assert all(start + size <= following for (start, size), (following, _) in itertools.pairwise(spans))


def test_lent_array_is_described_where_it_lies_and_holds_what_it_is_given(backend):
    needs(backend, "lend", "describe")
    place, keep = placed(backend), Keep()
    native, held = backend.lend(*place, keep), weakref.ref(keep)
    if native is None:
        pytest.skip("not supported: the device declares no arrays of its own")
    require_same_place(backend, backend.describe(native), *place)
    del keep
    gc.collect()
    assert held() is not None
    assert backend.describe(object()) is None


def test_capsule_is_described_where_it_lies_and_holds_what_it_is_given(backend):
    needs(backend, "to_dlpack", "describe_dlpack")
    if backend.dlpack_device() in (None, (1, 0)):
        pytest.skip("not supported: the device declares no capsules of its own")
    place, keep = placed(backend), Keep()
    foreign, held = backend.describe_dlpack(Producer(backend, *place, keep)), weakref.ref(keep)
    require_same_place(backend, foreign, *place)
    del keep
    gc.collect()
    assert held() is not None


def test_kernel_writes_through_borrowed_memory(check, backend):
    needs(backend, "borrow")
    case = choice(FLOAT32, (300,), (300,), CONTIGUOUS, CONTIGUOUS)
    region = case.regions[-1]
    if backend.dlpack_device() == (1, 0):
        owner = np.empty(region.image.size + 16, BYTE)
        start = -owner.ctypes.data % 16
        image, address = owner[start : start + region.image.size], owner.ctypes.data + start
        image[:] = region.image
    else:
        needs(backend, "lend", "describe")
        buffer = region.upload(backend)
        foreign = backend.describe(backend.lend(buffer, 0, Tensor(BYTE, region.image.shape, (1,)), buffer))
        owner, address, image = foreign.owner, foreign.address, None
    buffers = [*(each.upload(backend) for each in case.regions[:-1]), backend.borrow(address, region.image.size, owner)]
    Prepared(backend, case.kernel(), case.geometry())(buffers, case.offsets, case.scalars)
    backend.synchronize()
    values, stray = region.download(backend, buffer, True) if image is None else region.examine(image, True)
    assert not stray
    check.findings(case.outputs[0].examine(values))


@pytest.mark.parametrize("size", [1, 4099, 64 * LONG])
def test_copy_from_a_device_copies_just_the_bytes_asked_for(check, backend, size):
    if not backend.can_copy_from(backend):
        pytest.skip("not supported: the device declares no copies of its own between devices")
    sent = ordinary(BYTE, size)
    source, target = Region.of(sent, Layout(before=65)), Region(BYTE, (size,), Layout(before=0))
    buffer = target.upload(backend)
    backend.copy_from(buffer, backend, original := source.upload(backend), source.offset, size)
    values, stray = target.download(backend, buffer, written=True)
    assert not stray
    assert not source.download(backend, original, written=False)[1]
    check.findings(Output(0, Exactly(sent)).examine(values))


def test_accounts_of_memory_are_possible(backend):
    backend.allocate(2**22)
    backend.synchronize()
    cached = backend.cached_bytes()
    backend.free_cache()
    assert 0 <= backend.cached_bytes() <= cached
    free = backend.free_memory()
    assert free is None or 0 <= free <= (backend.info.memory or free)
