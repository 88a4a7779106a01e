"""Deferral is invisible and bounded: hazards, long computations, and what a new size or number costs."""

import copy
import operator
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga
from garray_conformance.oracle import agree
from garray_conformance.suite.programs.harness import conditions

SQUARE = np.arange(16, dtype=np.int32).reshape(4, 4) * 7 % 11
thorough = pytest.mark.thorough

READERS = [
    pytest.param(lambda xp, x: x + 10, id="map"),
    pytest.param(lambda xp, x: x[1, 1], id="element"),
    pytest.param(lambda xp, x: x.sum(axis=0), id="fold"),
    pytest.param(lambda xp, x: x[[2, 0]], id="gather"),
    pytest.param(lambda xp, x: x.T.copy(), id="copy", marks=thorough),
    pytest.param(lambda xp, x: x @ x, id="matmul", marks=thorough),
    pytest.param(lambda xp, x: xp.sort(x), id="sort", marks=thorough),
    pytest.param(lambda xp, x: xp.cumsum(x), id="scan", marks=thorough),
    pytest.param(lambda xp, x: xp.arange(11)[x], id="index", marks=thorough),
    pytest.param(lambda xp, x: x.reshape(-1, 1) + xp.arange(5000), id="named broadcast", marks=thorough),
]
WRITERS = [
    pytest.param(lambda xp, x: operator.setitem(x, slice(1, 3), 9), id="slice"),
    pytest.param(lambda xp, x: operator.iadd(x, 1), id="in place"),
    pytest.param(lambda xp, x: xp.add.at(x, [1, 1, 2], 1), id="at", marks=thorough),
    pytest.param(lambda xp, x: xp.negative(x, out=x.T), id="out", marks=thorough),
    pytest.param(lambda xp, x: operator.setitem(x, x > 3, 0), id="mask", marks=thorough),
]


@pytest.mark.parametrize("first", ["result", "input"])
@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("read", READERS)
def test_pending_result_ignores_a_later_write(read, write, first):
    def program(xp, x):
        y = read(xp, x)
        write(xp, x)
        return (y, x) if first == "result" else (x, y)

    agree(program, SQUARE)


@pytest.mark.parametrize(
    "statement",
    [
        "x += x.T",
        "x[1:] += x[:-1]",
        "x[:, :-1] -= x[:, 1:]",
        "x[...] = x[::-1]",
        "x -= x[0]",
        "x[0] = x[1]; x[:, -1] = x[:, 0]; x[:, 1::2] += x[:, ::2]; x[75:] -= x[74::-1]",
        "x[1:-1] = x[:-2] + x[2:]",
        "x -= x.max(axis=1, keepdims=True)",
        *(
            pytest.param(statement, marks=thorough)
            for statement in (
                "x *= x[3, 3, ...]",
                "x -= x.min(axis=0)",
                "x[xp.arange(149, -1, -1)] = x",
                "x[x[0] % 150] += 1",
                "xp.add.at(x, xp.arange(150) // 2, x)",
                "xp.matmul(x, x, out=x)",
                "xp.cumsum(x, axis=0, out=x.T)",
                "xp.sum(x, axis=1, out=x[0])",
                "x[0], x[1] = x[1], x[0]",
            )
        ),
    ],
)
def test_write_that_overlaps_its_inputs_reads_old_values(statement):
    def program(xp, x):
        exec(statement, {"xp": xp, "x": x})
        return x

    agree(program, np.arange(150 * 150).reshape(150, 150))


@pytest.mark.parametrize("steps", [3000, pytest.param(100_000, marks=thorough)])
def test_long_chain_that_is_never_read(steps):
    x, most = ga.zeros(2), 0
    for step in range(steps):
        x = x + 1
        most = max(most, ga.stats().pending) if step % 50 == 0 else most
    assert x.tolist() == [steps, steps]
    assert most <= 1025


@pytest.mark.parametrize("inputs", [100, pytest.param(2000, marks=thorough)])
def test_more_inputs_than_a_kernel_takes(inputs):
    total = ga.zeros(2)
    for i in range(inputs):
        total = total + ga.array([i, 1.0])
    assert total.tolist() == [inputs * (inputs - 1) // 2, inputs]


@thorough
def test_more_outputs_than_a_kernel_takes():
    x = ga.asarray(SQUARE)
    multiples = [x * n for n in range(200)]
    ga.flush()
    same([y.get() for y in multiples], [SQUARE * n for n in range(200)])


@conditions(earned=0)
def test_new_size_and_scalar_at_every_step_compile_a_handful_of_kernels():
    before = ga.stats().compilations
    assert sum(float((ga.ones(n) * (n / 2)).sum()) for n in range(1, 201)) == 1_343_350
    assert ga.stats().compilations - before <= 12


@conditions(earned=0)
def test_new_offset_and_scalar_compile_nothing():
    host = np.arange(200, dtype=np.float32).reshape(25, 8)
    x, compilations = ga.asarray(host), []
    for t in range(1, 25):
        same((x[t] * (t / 4)).get(), host[t] * (t / 4))
        compilations.append(ga.stats().compilations)
    assert compilations[0] == compilations[-1]


def test_result_is_read_in_another_thread():
    y = ga.arange(3) * 2
    with ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: int(y.sum())).result() == 6


def test_eight_threads_on_shared_and_separate_arrays():
    shared, rows = ga.asarray(np.zeros(64, np.int32)), ga.asarray(np.zeros((8, 64), np.int32))
    here = ga.device()

    def work(number):
        with here:
            own = ga.asarray(np.full(64, number, np.int32))
            for step in range(1, 41):
                ga.add(shared, 1, out=shared)
                rows[number] += own
                assert (own * step).get()[-1] == number * step
                assert len(set(shared.get())) == 1
                assert rows.get()[number, -1] == number * step

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    same(shared.get(), np.full(64, 320))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_pickle_or_copy_of_a_pending_view_is_its_own_array(duplicate):
    base = ga.arange(4) + 1
    other = duplicate(base[::2])
    base += 10
    other[0] = 7
    assert (other.tolist(), base.tolist(), other.device) == ([7, 3], [11, 12, 13, 14], base.device)


def test_transfers_copy_at_the_call():
    host = np.zeros(10**6, np.float32)
    uploaded, assigned, total = ga.asarray(host), ga.empty(host.shape, host.dtype), ga.asarray(host) + host
    assigned[...] = host
    places = np.array([0, 1])
    picked = ga.asarray(SQUARE)[places]
    host[:], places[:] = 1, 3
    uploaded.get()[:] = 1
    assert not any(x.get().any() for x in (uploaded, assigned, total))
    same(picked.get(), SQUARE[:2])
    downloaded = uploaded.get()
    uploaded += 1
    ga.synchronize()
    assert not downloaded.any()


def test_element_acts_as_a_scalar():
    def program(xp, x):
        element, total = x[0, 1], x.sum()
        alias = total
        x[0, 1] = -1
        total += 1
        element += 1
        view = x[2, 2, ...]
        view += 100
        return x, element, total, alias, {element: 1}[int(element)]

    agree(program, SQUARE)
