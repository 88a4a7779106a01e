"""OpenCL devices with less than ours have, made by changing what a real one says of itself."""

import os
import subprocess
import sys

import numpy as np
import pyopencl as cl
import pytest

import garray as ga
from garray._runtime import devices
from garray_conformance.oracle import agree
from garray_opencl._device import OpenCLDevice, find_devices


class Saying:
    """A `pyopencl.Device` that gives other answers."""

    def __init__(self, **answers):
        self.real = next(iter(find_devices())).cl_device
        vars(self).update(answers)

    def __getattr__(self, name):
        return getattr(self.real, name)


@pytest.fixture
def gpu(request):
    """Makes a device with a GPU's work shapes, which is current until the test ends."""

    def make(kind=OpenCLDevice, **answers):
        device = kind(said := Saying(**answers), cpu_shapes=False)
        device.cl_device = said.real
        request.addfinalizer(ga.Device("unlike", device).__enter__().__exit__)
        return device

    yield make
    devices.started.pop("unlike", None)


def best_of(*cards):
    facts = {"type": cl.device_type.GPU, "host_unified_memory": False, "extensions": ""}
    listed = [ga.Device(f"opencl:{n}", OpenCLDevice(Saying(**facts | card))) for n, card in enumerate(cards)]
    return devices._best(listed)


def test_card_is_chosen_before_an_integrated_gpu_and_a_large_one_before_a_small():
    assert best_of({"host_unified_memory": True, "global_mem_size": 2**35}, {"global_mem_size": 2**32}) == "opencl:1"
    assert best_of({"global_mem_size": 2**32}, {"global_mem_size": 2**33}) == "opencl:1"


def test_emptiest_card_is_chosen_where_the_driver_tells():
    amd = {"extensions": "cl_amd_device_attribute_query"}
    assert best_of(amd | {"global_free_memory_amd": [5, 5]}, amd | {"global_free_memory_amd": [9, 1]}) == "opencl:1"


def test_card_that_fails_to_answer_comes_last():
    assert best_of({"extensions": "cl_amd_device_attribute_query"}, {"global_mem_size": 1}) == "opencl:1"


@pytest.fixture
def groups(gpu):
    """The launches of a device that has no 64-bit atomics: how many groups each has, and their size."""
    groups = []

    class Watched(OpenCLDevice):
        def launcher(self, handle, group_size, *rest):
            launch = super().launcher(handle, group_size, *rest)
            return lambda count, *args: (groups.append((count, group_size)), launch(count, *args))

        def compile(self, source):
            return super().compile(
                f"#undef atom_add\n#define atom_add @\n#undef atom_cmpxchg\n#define atom_cmpxchg @\n{source}"
            )

    gpu(Watched, extensions="cl_khr_fp64")
    return groups


@pytest.mark.parametrize(("name", "dtype"), [("add", np.float64), ("maximum", np.int64)])
def test_scatter_that_has_no_atomic_is_done_by_many_work_items(groups, name, dtype):
    rng = np.random.default_rng(0)
    places, values = rng.integers(-7, 7, 5000), rng.integers(-(2**40), 2**40, 5000).astype(dtype)
    agree(lambda xp, table, *rest: (getattr(xp, name).at(table, *rest), table)[1], values[:9], places, values)
    assert groups
    assert all(group_size > 1 for _, group_size in groups)


def test_integers_are_added_by_every_work_item_without_64_bit_atomics(groups):
    rng = np.random.default_rng(0)
    places, values = rng.integers(0, 7, 5000), rng.integers(-(2**63), 2**63, 5000)

    def added(xp, table, places, values):
        xp.add.at(table, places, values)
        return table

    agree(added, values[:7].copy(), places, values)
    assert groups
    assert all(group_size > 1 for _, group_size in groups)


@pytest.mark.parametrize("program", [lambda xp, x: x.max(1), lambda xp, x: xp.sort(x)], ids=["generated", "fixed"])
def test_kernel_whose_own_limit_is_under_the_devices_runs_in_smaller_groups(gpu, program):
    class Cramped(OpenCLDevice):
        def largest_group(self, handle):
            return min(super().largest_group(handle), 48)

        def launcher(self, handle, group_size, *rest):
            assert group_size <= 48
            return super().launcher(handle, group_size, *rest)

    device = gpu(Cramped)
    agree(program, np.random.default_rng(0).integers(-999, 999, (3, 200), np.int32))
    assert device.dialect.group_size == 32


def test_home_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "home").touch()  # nobody can make a folder in a file, not even root
    names = ("XDG_CACHE_HOME", "POCL_CACHE_DIR", "GARRAY_CACHE_DIR", "PYOPENCL_NO_CACHE")
    environment = {name: value for name, value in os.environ.items() if name not in names}
    environment |= {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "GARRAY_BACKEND": "opencl"}
    program = "import numpy, garray; print((garray.asarray(numpy.arange(500)) + 1)[-1])"
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "500\n"
    assert not list(tmp_path.glob("garray-*"))
