"""The pool of threads, and the memory that it works on."""

import ctypes
import dataclasses
import itertools
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import garray as ga
from garray._runtime import devices
from garray.backend import settings
from garray_cpu import _device, _processor, _transforms
from garray_cpu._memory import HostPool

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")


@pytest.fixture
def with_threads(monkeypatch):
    def make(count):
        monkeypatch.setattr(_device, "settings", lambda: dataclasses.replace(settings(), threads=count))
        return ga.Device(f"{count} threads", _device.CpuDevice())

    yield make
    for name in [name for name in devices.started if name.endswith(" threads")]:
        del devices.started[name]


def folds(xp, x, places):
    table = xp.zeros_like(x[0])
    xp.add.at(table, places, x)
    return xp.sin(x).sum(), x.sum(axis=0), x.reshape(3, -1).sum(axis=1), table


def test_bits_do_not_depend_on_the_number_of_threads(with_threads):
    rng = np.random.default_rng(0)
    inputs = rng.random((3000, 333), np.float32), rng.integers(0, 333, (3000, 333))
    found = []
    for count in (1, 2, 7):
        with with_threads(count):
            found.append([ga.asnumpy(result) for result in folds(ga, *map(ga.asarray, inputs))])
    for expected, first, *others in zip(folds(np, inputs[0].astype(float), inputs[1]), *found):
        np.testing.assert_allclose(first, expected, rtol=1e-5)
        assert all(other.tobytes() == first.tobytes() for other in others)


def transforms(xp, x, tall):
    half = xp.fft.rfft2(x)  # the last share of its rows, and of its columns, is short
    return half, xp.fft.irfft(half[1:], 301), xp.fft.rfft(x[0].T), xp.fft.ifft(tall, axis=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_transforms_have_the_same_bits_on_any_number_of_threads(with_threads, dtype):
    rng = np.random.default_rng(0)
    inputs = rng.random((2, 243, 300), dtype), rng.random((4200, 34), dtype).view(np.result_type(dtype, np.complex64))
    found = []
    for count in (1, 3):
        with with_threads(count):
            found.append([ga.asnumpy(y) for y in transforms(ga, *(ga.asarray(x, x.dtype) for x in inputs))])
    for expected, first, other in zip(transforms(np, *inputs), *found):
        np.testing.assert_allclose(first, expected, atol=16 * np.finfo(dtype).eps * abs(expected).max())
        assert other.tobytes() == first.tobytes()


def test_transforms_go_through_python_where_numpys_loops_are_not_found(with_threads, monkeypatch):
    monkeypatch.setattr(_transforms, "_GUFUNCS", ("renamed",))
    x = np.random.default_rng(0).random((2, 20, 32))
    with with_threads(2):
        np.testing.assert_allclose(ga.fft.fftn(ga.asarray(x, x.dtype)).get(), np.fft.fftn(x), atol=1e-11)


def test_a_transform_that_a_loop_gave_up_is_an_error(with_threads, monkeypatch):
    gives_up = ctypes.CFUNCTYPE(None)(lambda: None)
    monkeypatch.setattr(_transforms.Transforms, "_find", lambda *_: (ctypes.cast(gives_up, ctypes.c_void_p).value, 0))
    with with_threads(2), pytest.raises(MemoryError, match="Fourier"):
        ga.fft.fft(ga.asarray(np.ones((100, 500), np.complex64))).get()


def test_no_group_is_lost_or_run_twice_when_threads_outnumber_cores(with_threads):
    with with_threads(9):
        x, expected = ga.zeros(600_000, ga.int32), np.zeros(600_000, np.int32)
        for step in range(600):  # each length wants another number of threads
            part = slice(0, 60_000 * (1 + step * 7 % 10))
            x[part] += step
            expected[part] += step
            ga.flush()
        np.testing.assert_array_equal(ga.asnumpy(x), expected)


@ga.kernel
def wait_for_signal(i, flags, places):
    flags[0] = 1
    turns = 0
    while flags[places[turns % 2]] == 0 and turns < 2_000_000_000:
        turns += 1
    flags[2] = flags[1]


def test_python_runs_while_a_long_kernel_does():
    flags = np.zeros(4, np.int64)

    def signal():
        while not flags[0]:
            pass
        flags[1] = 1

    threading.Thread(target=signal, daemon=True).start()
    with ga.device("cpu"):
        wait_for_signal(ga.from_dlpack(flags), ga.asarray(np.ones(2, np.int64)), over=1)
        ga.synchronize()
    assert flags[2] == 1


PROGRAM = """
import os, threading, garray as ga

def threads():
    return len(os.listdir("/proc/self/task")) - threading.active_count() + 1  # less those that wait for compilers

def work(n):
    return float(ga.sqrt(ga.full(n, 4.0) + ga.arange(n) * 0).sum())

before = threads()
for _ in range(100):
    work(1000)
print(threads() - before, work(2**22), threads() - before, flush=True)
if not os.fork():
    print(work(2**22), threads(), flush=True)
    os._exit(0)
print(os.wait()[1], work(2**22))
"""


@on_linux
def test_threads_start_for_large_kernels_only_and_again_after_fork():
    environment = os.environ | {"GARRAY_BACKEND": "cpu", "GARRAY_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == ["0 8388608.0 2", "8388608.0 3", "0 8388608.0"], done.stderr


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {}, 64),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "800000 100000"}, 2),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("3:cpu,cpuacct:/docker/1", {"cpu,cpuacct/cpu.cfs_quota_us": "50", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 1),
        ("3:cpu:/\n2:cpuset:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_pool_is_sized_by_affinity_and_quota(groups, files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        Path(tmp_path, name).parent.mkdir(parents=True, exist_ok=True)
        Path(tmp_path, name).write_text(text + "\n")
    assert _processor.cores(tmp_path) == expected


def test_block_is_lent_again_only_after_its_last_view_dies():
    pool = HostPool(cap=2**24)
    buffer = pool.allocate(2**20)
    address, views = buffer.ctypes.data, [buffer[16:].view(np.float32)[::2], np.ndarray(4, np.int64, buffer)]
    del buffer
    while views:
        assert pool.allocate(2**20).ctypes.data != address
        views.pop()
    assert pool.allocate(2**20 - 16).ctypes.data == address


def test_pool_goes_on_after_ctrl_c_at_any_line_of_an_allocation():
    def trace(frame, event, _):
        if event == "line" and not next(countdown):
            raise KeyboardInterrupt
        return trace

    pool, previous = HostPool(cap=2**26), sys.gettrace()
    for place in range(60):
        countdown = itertools.count(place, -1)
        sys.settrace(trace)
        try:
            pool.allocate(2**20)
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(previous)
        one, other = pool.allocate(2**20), pool.allocate(2**20)
        assert not np.shares_memory(one, other)


def test_pool_keeps_no_more_than_its_cap_and_never_lends_a_block_twice():
    pool, rng, live = HostPool(cap=2**21), np.random.default_rng(0), {}
    for step in range(2000):
        slot = rng.integers(12)
        if slot in live:
            assert (live[slot][0][::1024] == live.pop(slot)[1]).all()
        else:
            live[slot] = pool.allocate(16 * int(2 ** rng.uniform(10, 15))), step % 251
            live[slot][0].fill(step % 251)
    live.clear()
    assert 0 < pool.cached_bytes() <= 2**21
    pool.clear()
    assert pool.cached_bytes() == 0
