"""The debugging aids: bad numbers, memory, unintended copies."""

import os
import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest

import garray as ga
from garray._record.tapes import tape_of


def here(offset=0):
    return f"{__file__}:{sys._getframe(1).f_lineno + offset}"


def run(program, **environment):
    environment = {**os.environ, "GARRAY_BACKEND": "numpy", **environment}
    program = f"import numpy as np, garray as ga\n{program}"
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)


def launches_of_a_chain():
    x = ga.asarray(np.ones(8, np.float32))
    before = ga.stats().launches
    ga.asnumpy((x + 1) * x - 2)
    return ga.stats().launches - before


@pytest.fixture
def restored():
    yield
    ga.set_number_check("off")
    ga.set_memory_limit(None)
    ga.track_memory(False)


def test_nan_raises_at_the_line_that_made_it(device):
    x = ga.asarray(np.array([0, 1], np.float32))

    def program():
        y = x * 2
        z = y / y
        return z + 1

    with ga.check_numbers("nan"), pytest.raises(ga.BadNumberError, match="a NaN") as caught:
        program()
    assert f"divide at {here(-5)} " in str(caught.value)
    assert any(entry.name == "program" and "y / y" in str(entry.statement) for entry in caught.traceback)


def test_each_kind_forbids_what_it_names(simulation):
    x = ga.asarray(np.array([0, -4], np.float32))
    with ga.check_numbers("nan"):
        assert (1 / x).tolist() == [np.inf, -0.25]
    with ga.check_numbers("finite"), pytest.raises(ga.BadNumberError, match="an infinity"):
        -1 / x
    with ga.check_numbers(limit=8):
        assert (x * 2).tolist() == [0, -8]
        with pytest.raises(ga.BadNumberError, match="magnitude 12, over the limit of 8"):
            x * 3


@pytest.mark.parametrize(
    "statement",
    ["x += x", "x[1] *= 2", "x[:, 1] = np.inf", "x[[0], [1]] = np.nan", "x.sum()", "x @ x", "x.astype(np.float16)"],
)
def test_writes_reductions_and_routines_are_checked(simulation, statement):
    x = ga.asarray(np.full((2, 2), 3e38, np.float32))
    with ga.check_numbers(), pytest.raises(ga.BadNumberError):
        exec(statement, {"x": x, "np": np})


@pytest.mark.parametrize("data", [[1.0, np.nan], [complex(np.inf, np.nan)]])
def test_data_from_the_host_is_checked(simulation, data):
    with ga.check_numbers("nan"), pytest.raises(ga.BadNumberError, match=r"from the host.*a NaN"):
        ga.asarray(data)


def test_a_write_answers_only_for_what_it_writes(simulation):
    x = ga.asarray(np.full((3, 2), np.nan, np.float32))
    with ga.check_numbers():
        x[1] = 1
        x[[2], [0]] = 2
    np.testing.assert_array_equal(x.get(), [[np.nan, np.nan], [1, 1], [2, np.nan]])


def test_blocks_nest_and_fusion_returns_after_them(simulation):
    with ga.check_numbers():
        assert launches_of_a_chain() > 1
        with ga.check_numbers("off"):
            assert np.isnan(float(ga.zeros(()) / 0))
        with pytest.raises(ga.BadNumberError):
            ga.zeros(()) / 0
    assert launches_of_a_chain() == 1
    assert not tape_of(simulation).watchers


def test_a_block_binds_its_own_thread_and_the_setting_binds_all(simulation, restored):
    x, outcomes = ga.zeros(2), []

    def work():
        try:
            outcomes.append((x / x).shape)
        except ga.BadNumberError:
            outcomes.append("raised")

    def in_a_thread():
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()

    with ga.check_numbers():
        in_a_thread()
    ga.set_number_check("nan")
    in_a_thread()
    assert outcomes == [(2,), "raised"]


def test_operations_that_are_not_sampled_still_fuse(simulation):
    with ga.check_numbers(probability=0):
        assert launches_of_a_chain() == 1


@pytest.mark.parametrize(
    "arguments", [{"kind": "inf"}, {"limit": -1}, {"limit": np.nan}, {"probability": 2}, {"kind": "off", "limit": 1}]
)
def test_bad_rules_are_refused(arguments):
    with pytest.raises(ValueError, match=r"check|limit|probability"), ga.check_numbers(**arguments):
        pass


def test_the_environment_turns_the_check_on():
    result = run("x = ga.zeros(3)\ny = 1 / x\nz = y - y\nprint('passed')", GARRAY_CHECK="nan")
    assert "BadNumberError: subtract at <string>:4 made a NaN" in result.stderr
    assert not result.stdout


def test_the_limit_raises_with_the_amounts_and_loses_nothing(device, restored):
    kept = ga.asarray(np.ones(2**16, np.float32))
    ga.asnumpy(kept + 1)
    in_use = ga.stats(device).bytes_in_use
    ga.set_memory_limit(in_use + 1000)
    assert device.free_memory() <= 1000
    big = ga.zeros(2**18)
    with pytest.raises(MemoryError, match=f"1,048,576 bytes .* {in_use:,} in use.* {in_use + 1000:,}"):
        big.get()
    left = ga.stats(device).bytes_cached  # a pool cannot return a block of which a part is in use
    ga.free_cache()
    assert ga.stats(device).bytes_cached == left
    ga.set_memory_limit(None)
    assert not big.get().any()
    assert kept.get().all()


def test_aids_reach_a_device_that_starts_later():
    program = "ga.set_memory_limit(4096); ga.track_memory()\nx = ga.ones(10).copy()\nprint(ga.memory_holders()[0][:2])"
    result = run(program + "\nga.ones(2000).get()")
    assert result.stdout == "('<string>:3', 40)\n"
    assert "the memory limit is 4,096 bytes" in result.stderr


def test_holders_are_the_lines_with_live_arrays_largest_first(simulation, restored):
    earlier = ga.asarray(np.ones(5000, np.float32))
    ga.track_memory()
    small, small_line = ga.asarray(np.ones(100, np.float32)), here()
    many, many_line = [(small + n) * 2 for n in range(3)], here()
    view, view_line = ga.zeros(1000)[:1], here()
    earlier += 1
    assert ga.memory_holders() == [(view_line, 4000, 1, 4000), (many_line, 1200, 3, 1200), (small_line, 400, 1, 0)]
    ga.flush()
    del view, many[0]
    assert ga.memory_holders() == [(many_line, 800, 2, 0), (small_line, 400, 1, 0)]
    assert launches_of_a_chain() == 1


def test_implicit_copies_warn_at_the_users_line_or_are_refused(simulation):
    x = ga.ones(2)
    with ga.implicit_conversion("warn"), pytest.warns(ga.ImplicitConversionWarning) as caught:
        np.asarray_chkfinite([x])
    assert f"{caught[0].filename}:{caught[0].lineno}" == here(-1)
    with ga.implicit_conversion("refuse"), pytest.raises(TypeError, match="asnumpy"):
        np.asarray(x)
    with warnings.catch_warnings(action="error"):
        assert np.asarray(x).tolist() == [1, 1]


def test_explicit_copies_are_never_refused(simulation):
    x = ga.ones(2)
    with ga.implicit_conversion("refuse"):
        assert x.get().tolist() == ga.asnumpy(x).tolist() == x.tolist() == [1, 1]
        assert float(x[0]) == 1
        assert ga.asarray([x, x]).shape == (2, 2)
        assert "1." in repr(x)


def test_the_environment_refuses_implicit_copies():
    assert "is set to 'refuse'" in run("np.asarray(ga.ones(2))", GARRAY_IMPLICIT_CONVERSION="refuse").stderr
