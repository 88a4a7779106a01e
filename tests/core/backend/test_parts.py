"""The parts that `garray.backend` offers for building a device."""

from types import SimpleNamespace

import numpy as np
import pytest

from garray.backend import (
    Fold,
    Geometry,
    Kernel,
    Load,
    LruCache,
    Operand,
    Pool,
    Scatter,
    Store,
    depends_on_order,
    interpreted,
)


def test_cache_drops_the_least_recently_used_and_says_so_first():
    sizes = []
    cache = LruCache(2, before_eviction=lambda: sizes.append(len(cache)))
    for key in "aba":
        cache.put(key, key.upper())
    assert (cache.get("b"), sizes) == ("B", [])
    cache.put("c", "C")
    assert (list(cache), cache.get("a"), sizes) == (["b", "c"], None, [2])


class Memory(SimpleNamespace):
    """A block, or a buffer that holds one."""


def test_pool_gives_back_its_free_blocks_before_it_runs_out_of_memory():
    def new_block(size):
        if pool.cached_bytes() + size > 1000:
            raise MemoryError
        return Memory(size=size)

    pool = Pool(new_block, lambda block, nbytes: Memory(block=block), cap=10_000, largest=992)
    pool.allocate(512)
    assert pool.cached_bytes() == 512
    assert pool.allocate(976).block.size == 992
    with pytest.raises(MemoryError):
        pool.allocate(1008)
    assert pool.cached_bytes() == 0


@pytest.mark.parametrize(
    ("op", "dtype", "expected"),
    [
        *((op, "float32", True) for op in ("sum", "prod", "max", "add", "minimum")),
        *(("sum", "complex64", True), ("sum", "int32", False), ("argmax", "float32", False), ("write", "f4", False)),
    ],
)
def test_only_folds_and_scatters_of_floats_depend_on_order(op, dtype, expected):
    load = Load(np.dtype(dtype), 0)
    if op in ("add", "minimum", "write"):
        assert depends_on_order([load], [Scatter(1, op, (0, 0, 0))]) == expected
    else:
        assert depends_on_order([load, Fold(load.dtype, op, (0,))], [Store(1, (1,))]) == expected


def test_interpreted_launch_serves_other_sizes():
    dtype = np.dtype(np.int64)
    kernel = Kernel(
        (Operand(0, dtype), Operand(1, dtype)), (Load(dtype, 1), Fold(dtype, "sum", (0,))), (Store(0, (1,)),)
    )
    launch = interpreted(kernel, Geometry((2, 2), ((1, 0), (2, 1)), 1)).load()
    out, x = np.empty(3, dtype), np.arange(15).reshape(3, 5)
    launch([out, x], [0, 0], [], [3, 5, 1, 0, 5, 1])
    np.testing.assert_array_equal(out, x.sum(1))
