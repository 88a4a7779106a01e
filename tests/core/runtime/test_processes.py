"""Whole processes and their threads: settings, the choice of device, fork, spawn and exit."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import garray as ga
from garray.backend import settings
from garray_run import _compiled


def python(source, folder, **environment):
    """What a script prints. It must succeed, and say nothing on stderr."""
    script = folder / "script.py"
    script.write_text(textwrap.dedent(source))
    command = [sys.executable, "-W", "ignore::DeprecationWarning", script]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=180)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def read_settings(monkeypatch, **environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return settings.__wrapped__()


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2GB", 2 * 10**9), (" 1.5 gib ", 3 * 2**29), ("500M", 5 * 10**8), ("1e6", 10**6), ("4096", 4096), ("", None)],
)
def test_memory_limit_is_read_as_people_write_it(monkeypatch, text, expected):
    assert read_settings(monkeypatch, GARRAY_MEMORY_LIMIT=text).memory_limit == expected


@pytest.mark.parametrize(
    ("variable", "text", "valid"),
    [
        ("GARRAY_PRECISION", "16", "32, 64"),
        ("GARRAY_FUSION", "maybe", "0, 1"),
        ("GARRAY_FAST_MATH", "2", "0, 1"),
        *(("GARRAY_NUM_THREADS", text, "at least 1") for text in ("0", "-1", "2.5", "all")),
        ("GARRAY_CHECK", "inf", "nan, finite"),
        ("GARRAY_IMPLICIT_CONVERSION", "never", "allow, warn, refuse"),
        *(("GARRAY_MEMORY_LIMIT", text, "500MB") for text in ("lots", "-1", "50%", "2 GB 3")),
    ],
)
def test_bad_setting_is_refused_with_the_valid_values(monkeypatch, variable, text, valid):
    with pytest.raises(ValueError, match=f"{variable}='{text}'.*{valid}"):
        read_settings(monkeypatch, **{variable: text})


def test_backend_is_named_in_any_case_and_import_loads_no_driver(device, tmp_path):
    source = """
        import sys, garray as ga
        print({"cupy", "pyopencl", "cuda"} & set(sys.modules), ga.zeros(1).device)
    """
    assert python(source, tmp_path, GARRAY_BACKEND=f" {str(device).upper()} ") == f"set() {device}\n"


def test_device_asked_for_by_name_is_never_replaced(tmp_path):
    source = """
        import garray as ga
        for _ in range(2):
            try:
                ga.zeros(1)
            except ga.BackendUnavailableError as error:
                print(error)
    """
    said = python(source, tmp_path, GARRAY_BACKEND=" CUDA ", CUDA_VISIBLE_DEVICES="")
    assert said.count("GARRAY_BACKEND=cuda, but ") == said.count("The devices here are: ") == 2


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("cdua", ValueError, "no such backend.*cuda"),
        ("", ValueError, "no such backend"),
        ("numpy:7", ga.BackendUnavailableError, "no device '7'"),
        ("numpy:-1", ga.BackendUnavailableError, "no device '-1'"),
        (0, TypeError, "a name such as 'cuda:0'"),
    ],
)
def test_bad_device_name_is_refused_with_the_choices(name, error, message):
    with pytest.raises(error, match=message):
        ga.zeros(1, device=name)


@pytest.mark.parametrize("statement", ["a + b", "a += b", "a[:] = b", "a[b]", "a[b] = 1", "a @ b", "ga.stack([a, b])"])
def test_operands_on_two_devices_raise(device, statement):
    if device == "numpy":
        device = "cpu"
    a, b = ga.arange(3, device="numpy"), ga.arange(3, device=device)
    exec(statement, {"ga": ga, "a": a.copy(), "b": a.copy()})  # a cached recipe must not skip the check
    with pytest.raises(ValueError, match="two devices"):
        exec(statement, {"ga": ga, "a": a, "b": b})


def test_device_block_binds_only_its_own_thread():
    together = threading.Barrier(2)

    def made_in(name):
        with ga.device(name):
            together.wait(60)
            made = ga.zeros(1)
            together.wait(60)
        return made.device.backend

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(made_in, ["numpy", "cpu"])) == ["numpy", "cpu"]


def test_threads_that_switch_at_every_chance_lose_no_update(simulation):
    total, interval = ga.zeros(4, ga.int64), sys.getswitchinterval()

    def work(number):
        own = ga.zeros(4, ga.int64, device=simulation)
        for step in range(300):
            own = own[::-1] + 1
            total.__iadd__(own - step)
            if step % 37 == number:
                assert own.tolist() == [step + 1] * 4
                ga.flush() if step % 2 else ga.stats()

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert total.tolist() == [2400] * 4


WORKERS = """
    import multiprocessing, numpy, garray as ga

    def total(x):
        return (x * 2).sum()

    def inherited(_):
        return pending.tolist()

    def fresh(_):
        return ga.arange(3).tolist()

    if __name__ == "__main__":
        x = ga.asarray(numpy.arange(3))  # the host would know a range
        x.tolist()
        pending = x + 1
        with multiprocessing.get_context({method!r}).Pool(1) as pool:
            for task, argument in {tasks}:
                try:
                    print(pool.apply_async(task, [argument]).get(120))
                except ga.BackendUnavailableError as error:
                    print("spawn" in str(error))
        print(pending.tolist())
"""


def test_spawned_process_takes_and_returns_arrays(device, tmp_path):
    source = WORKERS.format(method="spawn", tasks="[(total, pending)]")
    assert python(source, tmp_path, GARRAY_BACKEND=str(device)) == "12\n[1, 2, 3]\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_forked_process_works_or_says_to_use_spawn(device, tmp_path):
    source = WORKERS.format(method="fork", tasks="[(inherited, 0), (fresh, 0), (total, pending)]")
    expected = "[1, 2, 3]\n[0, 1, 2]\n12\n" if device.info.survives_fork else "True\n" * 3
    assert python(source, tmp_path, GARRAY_BACKEND=str(device)) == expected + "[1, 2, 3]\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.parametrize("before", ["ga.device()", "x = ga.arange(10**6); ga.flush()"])
def test_child_of_a_process_that_listed_or_used_a_device_never_hangs(device, before, tmp_path):
    source = f"""
        import os, signal, sys, garray as ga
        {before}
        if not (child := os.fork()):
            signal.alarm(100)
            try:
                print(ga.asarray([1, 2]).tolist())
            except ga.BackendUnavailableError as error:
                print("spawn" in str(error))
            sys.exit()
        print(os.waitpid(child, 0)[1])
    """
    expected = "[1, 2]" if device.info.survives_fork else "True"
    assert python(source, tmp_path, GARRAY_BACKEND=str(device)) == f"{expected}\n0\n"


def test_exit_with_work_pending_and_in_flight_is_quiet(device, tmp_path):
    source = """
        import threading, garray as ga
        x = ga.arange(10**6)
        x += 1
        ga.flush()
        pending, out_of_range, vast = x * 2, x[x], ga.zeros(2**50)
        cycle = [pending]
        cycle.append(cycle)
        threading.Thread(target=lambda held=x + 1: threading.Event().wait(), daemon=True).start()
    """
    assert python(source, tmp_path, GARRAY_BACKEND=str(device)) == ""


def test_bad_value_of_the_switch_for_compiling_is_refused(monkeypatch):
    monkeypatch.setenv("GARRAY_COMPILED", "maybe")
    with pytest.raises(ValueError, match=r"GARRAY_COMPILED='maybe'.*0, 1"):
        _compiled.is_wanted()
