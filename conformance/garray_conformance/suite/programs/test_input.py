"""Input as people bring it."""

import array
import collections
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga
from garray.backend import DTYPES
from garray_conformance.oracle import require

HOST = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def unaligned(host):
    moved = np.empty(host.nbytes + 1, np.uint8)[1:].view(host.dtype).reshape(host.shape)
    moved[...] = host
    return moved


def field(host):
    records = np.zeros(host.shape, [("tag", "u1"), ("value", host.dtype)])
    records["value"] = host
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "permuted": lambda h: h.transpose(1, 2, 0),
    "reversed": lambda h: h[::-1, :, ::-1],
    "strided": lambda h: h[:, ::2, 1::2],
    "broadcast": lambda h: np.broadcast_to(h[0, 0], h.shape),
    "windows": lambda h: np.lib.stride_tricks.sliding_window_view(h.ravel(), 3),
    "big-endian": lambda h: h.astype(h.dtype.newbyteorder(">")),
    "read-only": lambda h: np.frombuffer(h.tobytes(), h.dtype),
    "unaligned": unaligned,
    "field": field,
    "0-d": lambda h: h[1, 1, 1, ...],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_host_array_in_any_layout_arrives_whole(dtype, layout):
    require(dtype)
    host = LAYOUTS[layout](HOST.astype(dtype))
    same(ga.asarray(host).get(), host.astype(dtype), strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_host_array_in_any_layout_is_an_operand(layout):
    host = LAYOUTS[layout](HOST)
    x = ga.asarray(host.copy())
    x += host
    same(x.get(), 2 * host)


def test_memory_map(tmp_path):
    HOST.tofile(tmp_path / "data")
    same(ga.asarray(np.memmap(tmp_path / "data", HOST.dtype, "r", shape=HOST.shape)[1]).get(), HOST[1], strict=True)


def test_bool_that_is_not_zero_or_one_is_true():
    flags = ga.asarray(np.uint8([0, 1, 2, 255]).view(bool))
    assert (int(flags.sum()), (~flags).tolist()) == (3, [True, False, False, False])


class Column:
    """What a pandas column offers."""

    def __array__(self, dtype=None, copy=None):
        return np.asarray(HOST[0, 0], dtype)


@pytest.mark.parametrize(
    "data",
    [
        range(4),
        (0, 1, 2, 3),
        array.array("f", range(4)),
        memoryview(bytes(range(4))),
        collections.deque(range(4)),
        Column(),
    ],
    ids=lambda data: type(data).__name__,
)
def test_sequences_and_buffers(data):
    same(ga.asarray(data).get(), np.asarray(data), strict=True)


@pytest.mark.parametrize(
    "nest",
    [
        lambda x: [x[0], x[1]],
        lambda x: [[x[0, 0], x[0, 1]], (HOST[1, 0], [1, 2, 3, 4])],
        lambda x: [x[0, 0, 1], 2.5, True],
        lambda x: [[x.sum()], [x.max()]],
    ],
)
def test_nested_lists_that_hold_arrays_stay_on_the_device(nest):
    x, before = ga.asarray(HOST), ga.stats().bytes_downloaded
    made = ga.asarray(nest(x))
    assert ga.stats().bytes_downloaded == before
    same(made.get(), np.asarray(nest(HOST)))


def holds_itself():
    loop = []
    loop += [loop, loop]
    return loop


def nested(depth):
    data = [1]
    for _ in range(depth):
        data = [data]
    return data


MASKED = np.ma.masked_array([1, 2], [True, False])
NOT_HELD = {
    "string": "12",
    "strings": ["a", "b"],
    "none": [1, None],
    "dictionary": {1: 2},
    "generator": iter([1]),
    "dates": np.array(["2020-01-01"], "datetime64[D]"),
    "records": np.zeros(2, "i4,f4"),
    "too large an integer": [2**70],
    "masked": MASKED,
    "masked in a list": [MASKED, MASKED],
}


@pytest.mark.parametrize("case", NOT_HELD)
def test_what_no_device_holds_stays_on_the_host_unless_a_device_is_named(case):
    made = ga.asarray(NOT_HELD[case])
    assert type(made) is np.ndarray
    same(made, np.asarray(NOT_HELD[case]), strict=True)
    with pytest.raises(TypeError, match=r"only bools and numbers|mask"):
        ga.asarray(NOT_HELD[case], device=ga.device())


REFUSED = {
    "ragged": (lambda: [[1, 2], [3]], ValueError, "inhomogeneous"),
    "ragged arrays": (lambda: [ga.ones(2), ga.ones(3)], ValueError, "shape"),
    "list that holds itself": (holds_itself, ValueError, "nested"),
    "deep nesting": (lambda: nested(100_000), ValueError, "nested"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_held_is_refused_with_the_cause(case):
    make, error, cause = REFUSED[case]
    with pytest.raises(error, match=cause):
        ga.asarray(make())


def test_mask_is_not_dropped_from_an_operand_or_a_value():
    x = ga.arange(2)
    with warnings.catch_warnings(action="ignore", category=ga.HostFallbackWarning):
        assert (x + MASKED).tolist() == [None, 3]
    with pytest.raises(TypeError, match="mask"):
        x[:] = MASKED


@pytest.mark.parametrize(
    "make",
    [
        lambda: ga.zeros(-1),
        lambda: ga.zeros((2**40, 2**40)),
        lambda: ga.empty(2**64),
        lambda: ga.ones((1,) * 65),
        lambda: ga.arange(1e30),
        lambda: ga.broadcast_to(ga.ones(1), (2**62, 4)),
        lambda: ga.broadcast_to(ga.ones(1), (2**40, 1)) + ga.broadcast_to(ga.ones(1), (2**40,)),
        lambda: ga.ones(4).reshape(2**62, 2**62, 0),
        lambda: ga.ones(4).reshape(-2, -2),
        lambda: ga.tile(ga.ones(4), 2**62),
    ],
)
def test_absurd_shape_is_refused_on_its_line(make):
    with pytest.raises(ValueError, match=r"negative|too big|dimension|size|shape"):
        make()


def test_array_larger_than_any_memory_fails_alone():
    vast, small = ga.zeros(2**55, dtype=np.int8), ga.arange(3)
    with pytest.raises(MemoryError, match="Cannot allocate"):
        ga.flush()
    with pytest.raises(MemoryError):
        vast[:2].get()
    assert small.tolist() == [0, 1, 2]
