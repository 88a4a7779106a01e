"""gnumpy's settings, environment variables and choice of board."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

import garray as ga
import gnumpy as g

# Leaves only the simulation, and adds pretend GPUs with so much memory free.
BOARDS = """
import dataclasses, types
import numpy as np
import garray as ga
from garray._runtime.plugins import plugins
from garray.backend import Backend, hookimpl
from garray_numpy._device import NumpyDevice

class Board(NumpyDevice):
    info = dataclasses.replace(NumpyDevice.info, priority=200)
    def __init__(self, number, free): self.number, self.free = number, free
    def free_memory(self): return self.free
    def start(self): print("claimed", self.number)

backend = Backend(name="card", api_version=2, devices=lambda: [Board(*pair) for pair in enumerate(FREE)])
for name in set(plugins().backends) - {"numpy"}:
    del plugins().backends[name]
if FREE:
    plugins().add("card", lambda: types.SimpleNamespace(garray_backend=hookimpl(lambda: backend)))
import gnumpy as g
"""
WHERE = "a = g.ones(2); print(ga.device(), a.dtype, g.usingGpu())"


def run(program, free=(), **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GARRAY_", "GNUMPY_"))}
    command = [sys.executable, "-c", f"FREE = {free}{BOARDS}{program}"]
    result = subprocess.run(command, env=inherited | environment, capture_output=True, text=True)
    return "; ".join(result.stdout.splitlines() + result.stderr.splitlines()[-1:])


@pytest.mark.parametrize(
    ("program", "environment", "expected"),
    [
        ("g.seed_rand(1); g.max_memory_usage = 1e9; print(g.sqrt(4), g.memory_in_use())", {}, "2.0 0"),
        (WHERE, {"GNUMPY_USE_GPU": "yes", "GNUMPY_CPU_PRECISION": "64"}, "claimed 1; card:1 float32 True"),
        (f"g.board_id_to_use = 2; {WHERE}", {}, "claimed 2; card:2 float32 True"),
        (
            f"g.board_id_to_use = lambda: print('asked') or 0; print('set'); g.ones(1); {WHERE}",
            {},
            "set; asked; claimed 0; card:0 float32 True",
        ),
        (WHERE, {"GNUMPY_USE_GPU": "no", "GNUMPY_CPU_PRECISION": "64"}, "numpy float64 False"),
        (WHERE, {"GARRAY_BACKEND": "card:2"}, "claimed 2; card:2 float32 True"),
        (f"g.board_id_to_use = 2; {WHERE}", {"GARRAY_BACKEND": "numpy"}, "numpy float32 False"),
    ],
)
def test_a_board_is_claimed_by_the_first_array(program, environment, expected):
    assert run(program, (10**6, 10**8, 10**7), **environment) == expected


@pytest.mark.parametrize(
    ("program", "free", "environment", "expected"),
    [
        (WHERE, (), {"GNUMPY_USE_GPU": "yes"}, "gnumpy.GnumpyGpuUnavailableException: GNUMPY_USE_GPU=yes, but no GPU"),
        (WHERE, (1,), {"GNUMPY_USE_GPU": "yes", "GARRAY_BACKEND": "numpy"}, "GARRAY_BACKEND=numpy is not a GPU"),
        (WHERE, (1,), {"GNUMPY_USE_GPU": "no", "GARRAY_BACKEND": "card"}, "ValueError: GNUMPY_USE_GPU=no, but"),
        (f"g.board_id_to_use = -1; {WHERE}", (1,), {}, "UnavailableException: board_id_to_use gave -1"),
        (WHERE, (), {"GNUMPY_CPU_PRECISION": "128"}, "ValueError: GNUMPY_CPU_PRECISION=128 is not supported"),
        ("np.exp(g.ones(1))", (), {"GNUMPY_IMPLICIT_CONVERSION": "refuse"}, "TypeError: Implicit conversion"),
        ("np.exp(g.ones(1))", (), {"GARRAY_IMPLICIT_CONVERSION": "refuse"}, "TypeError: Implicit conversion"),
    ],
)
def test_what_cannot_be_had_is_refused_by_name(program, free, environment, expected):
    assert expected in run(program, free, **environment)


def test_implicit_conversion_can_be_allowed():
    assert run("print(np.exp(g.zeros(1)))", GNUMPY_IMPLICIT_CONVERSION="allow") == "[1.]"


def test_implicit_conversion_warns_by_default(simulation, tmp_path):
    with pytest.warns(ga.ImplicitConversionWarning) as caught:
        np.savez(tmp_path / "weights", layers=[g.ones(2), g.zeros(2)])
    assert caught[0].filename == __file__
    np.testing.assert_array_equal(np.load(tmp_path / "weights.npz")["layers"], [[1, 1], [0, 0]])


@pytest.mark.parametrize(
    ("acceptable", "refused"),
    [("anything goes", 0), ("no nans", 1), ("no nans or infs", 2), (1000, 3), (np.float32(10), 4)],
)
def test_acceptable_number_types(simulation, monkeypatch, acceptable, refused):
    x = g.garray([0, 1])
    monkeypatch.setattr(g, "acceptable_number_types", acceptable)
    worst_first = [lambda: x / x, lambda: x.log(), lambda: x * -1001, lambda: x * 1000]
    for make in worst_first[:refused]:
        with pytest.raises(g.GnumpyNumberTypeException, match=f"at {__file__}:{make.__code__.co_firstlineno} "):
            make()
    for make in worst_first[refused:]:
        assert make().asarray().shape == (2,)
    assert g.rand(50).max() < 1
    assert g.randn(50).max() < 10


def test_the_check_probability_applies_whenever_it_is_set(simulation, monkeypatch):
    monkeypatch.setattr(g, "acceptable_number_types", "no nans")
    monkeypatch.setattr(g, "expensive_check_probability", 0)
    assert math.isnan(g.garray([np.nan])[0])
    g.expensive_check_probability = 1
    with pytest.raises(g.GnumpyNumberTypeException):
        g.garray([np.nan])


def test_a_bad_setting_is_refused_and_not_kept():
    with pytest.raises(ValueError, match="no nans or infs"):
        g.acceptable_number_types = "no infs"
    assert g.acceptable_number_types == "anything goes"


def test_memory_is_counted_limited_and_traced(device, monkeypatch, capsys):
    g.free_reuse_cache()
    before = g.memory_in_use()
    monkeypatch.setattr(g, "track_memory_usage", True)
    small = g.zeros(2**10)
    large, line = g.zeros(2**19), sys._getframe().f_lineno
    assert g.memory_in_use() - before == small.nbytes + large.nbytes
    assert g.memory_in_use(in_megabytes=True) == (before + 2**12 + 2**21) // 2**20
    g.memory_allocators(minimum_n_bytes=5000)
    assert capsys.readouterr().out.strip() == f"2,097,152 bytes in 1 arrays made at {__file__}:{line}"
    monkeypatch.setattr(g, "max_memory_usage", ga.stats(device).bytes_in_use + 10**5)
    assert g.memory_available(True) == max(0, 10**5 - ga.stats(device).bytes_cached)
    with pytest.raises(MemoryError, match="memory limit"):
        g.garray(np.zeros(2**19))
    del large
    assert g.garray(np.zeros(2**19)).size == 2**19


def test_status_names_the_device(simulation, capsys):
    g.status()
    assert capsys.readouterr().out.startswith("gnumpy is running on numpy, in float32.")
