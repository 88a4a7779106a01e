"""Allocation, transfers, the order of work, and what a device declares."""

import numpy as np
import pytest

from garray.backend import DTYPES, Load, Store
from garray_conformance.suite.ops.case import INT64, Case
from garray_conformance.suite.ops.launching import Prepared
from garray_conformance.suite.ops.memory import Region
from garray_conformance.suite.ops.samples import ordinary

BYTE, INT32 = np.dtype(np.uint8), np.dtype(np.int32)


def read(backend, buffer, start, count, dtype=BYTE):
    host = np.empty(count, dtype)
    backend.download(buffer, start * dtype.itemsize, host.view(BYTE))
    return host


def test_device_declares_the_required_dtypes(backend):
    assert {dtype for dtype in DTYPES if dtype.kind in "biu" or dtype == np.float32} <= backend.info.dtypes
    assert backend.info.dtypes <= set(DTYPES)


@pytest.mark.parametrize("size", [1, 15, 16, 4099, 2**22 + 1])
def test_any_part_of_an_upload_comes_back(backend, size):
    sent = ordinary(BYTE, size)
    buffer = backend.allocate(-(-size // 16) * 16)
    backend.upload(buffer, sent)
    for start, stop in [(0, size), (size // 3, size), (size // 2, size // 2 + 1)]:
        np.testing.assert_array_equal(read(backend, buffer, start, stop - start), sent[start:stop])


@pytest.mark.parametrize("size", [16, 2**22])
def test_upload_has_copied_when_it_returns(backend, size):
    host, buffers = np.zeros(size, BYTE), [backend.allocate(size) for _ in range(8)]
    for buffer in buffers:
        backend.upload(buffer, host)
        host += 1
    for number, buffer in enumerate(buffers):
        assert (read(backend, buffer, 0, size) == number).all()


def test_launches_run_in_order_and_keep_their_buffers(backend):
    """Each input is dropped as soon as its launch is queued, so a pool hands its memory to the next upload."""
    x = ordinary(INT32, 20_011)
    case, total, term = Case(x.shape), Region.of(x), Region.of(x)
    value = case.apply("multiply", case.node(Load(INT32, case.walk(total))), case.scalar(0, INT32))
    case.effects.append(Store(0, (case.apply("add", value, case.node(Load(INT32, case.walk(term)))),)))
    launch, buffer, expected = Prepared(backend, case.kernel(), case.geometry()), total.upload(backend), x
    for step in range(2, 12):
        launch([buffer, Region.of(x + step).upload(backend)], case.offsets, [step])
        expected = expected * step + x + step
        backend.submit()
    backend.free_cache()
    backend.synchronize()
    np.testing.assert_array_equal(read(backend, buffer, total.offset, x.size, INT32), expected)


def test_impossible_allocation_raises_memory_error_and_harms_nothing(backend):
    with pytest.raises(MemoryError):
        backend.allocate(2**60)
    region = Region.of(ordinary(BYTE, 100))
    assert region.download(backend, region.upload(backend), written=False)[1] is None


@pytest.mark.huge
def test_more_elements_than_32_bits_count(backend):
    n = 2**32 + 4096
    if n > backend.info.max_allocation:
        pytest.skip(f"not supported: the device declares no allocation of {n} bytes")
    buffer, stand_in = backend.allocate(n), Region(BYTE, (2,))

    fill = Case((n,))
    pattern = fill.cast(fill.apply("right_shift", fill.index((1,)), fill.constant(25, INT64)), BYTE)
    fill.effects.append(Store(fill.walk(stand_in), (pattern,)))
    Prepared(backend, fill.kernel(), fill.geometry())([buffer], [0, 0], [])
    for start in (0, 2**31 - 8, 2**32 - 8, n - 16):
        np.testing.assert_array_equal(read(backend, buffer, start, 16), np.arange(start, start + 16) >> 25)

    for length, offset, total, place in [(n, 0, 2**25 * 8128 + 4096 * 128, 2**32), (100, 2**32 - 40, 12760, 40)]:
        fold, results = Case((1, length), 1), [Region(INT64, (1, 1)), Region(INT64, (1, 1))]
        value = fold.node(Load(BYTE, fold.walk(stand_in)))
        for result, node in zip(results, [fold.fold("sum", fold.cast(value, INT64)), fold.fold("argmax", value)]):
            fold.effects.append(Store(fold.walk(result), (node,)))
        outputs = [result.upload(backend) for result in results]
        Prepared(backend, fold.kernel(), fold.geometry())([buffer, *outputs], [offset, 0, 0], [])
        assert [read(backend, output, 0, 1, INT64)[0] for output in outputs] == [total, place]
