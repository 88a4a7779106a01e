"""Loops over elements and small arrays are compiled, and keep Python's meaning."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

CASES = "compiled_loops"
GENERATOR = str(Path(__file__).with_name("loop_generator.py"))
RECURRENCE = """
    import numpy as np
    a = np.ones(1_000_000)
    for i in range(len(a)):
        a[i] = a[i - 1] * 0.5 + i % 3
        {}
    print(a[-1], i)
"""
ENDLESS = """
    import signal, sys, threading, numpy as np
    from counts import compiled
    a, turns, stop = np.zeros(10), 0, False
    {}
    try:
        while not stop:
            for i in range(10):
                a[i] += 1
            turns += 1
            if turns % 1_000_000 == 0 and turns <= 3_000_000:
                print("running", flush=True)
    except (KeyboardInterrupt, TimeoutError) as error:
        print(type(error).__name__)
    print(compiled() > 0, a[0] - turns in (0, 1), a[-1] - turns in (0, 1))
"""


def test_loop_prints_as_under_python(compare, case):
    compare(case, counted="compiled")


@pytest.mark.parametrize("seeds", [("0", "40", "--unoptimised"), ("40", "48")])
def test_generated_loops_print_as_under_python(seeds):
    done = subprocess.run([sys.executable, GENERATOR, *seeds], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    totals = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", done.stdout.splitlines()[-1])}
    assert totals["scripts"] == int(seeds[1]) - int(seeds[0])
    assert totals["compiled"] >= 0.75 * totals["scripts"]


def test_generated_loops_differ_if_an_overflow_is_not_handed_back():
    careless = f"""if True:
        import runpy
        from garray_run._loops.code import Code
        check = Code.fail_if
        Code.fail_if = lambda code, condition: check(code, condition + " && 0" * ("overflow" in condition))
        runpy.run_path({GENERATOR!r}, run_name="__main__")
    """
    done = subprocess.run([sys.executable, "-c", careless, "0", "40", "--unoptimised"], capture_output=True, text=True)
    assert "differs" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("statement", "reported"),
    [
        ("", ["main.py:4: the loop is compiled"]),
        (
            "if i % 400_000 == 0: print(i)",
            [
                "main.py:4: the loop is compiled",
                "main.py:6: Python runs this statement of compiled code, since it has a call of print",
            ],
        ),
        ("label = f'{i}'", ["main.py:4: the loop is not compiled, since line 6 has an f-string"]),
    ],
)
def test_profile_says_what_is_compiled_and_why_the_rest_is_not(folder, statement, reported):
    folder.write("main.py", RECURRENCE.format(statement))
    _, profile = folder.profiled("main.py", flags=())
    assert [line for line in profile.splitlines() if line.startswith("main.py")] == reported


def test_a_loop_that_adds_to_a_string_is_left_to_python_which_does_that_in_place(folder):
    text = """
        def main(text=""):
            for i in range(2_000_000):
                text += "ab"[i * i % 7 % 2]
            print(len(text))
        main()
    """
    folder.write("main.py", text)
    assert "the loop is not compiled, since line 4 adds to a string" in folder.profiled("main.py", flags=())[1]


def test_a_short_loop_does_not_even_import_the_translator(folder):
    folder.write(
        "main.py",
        RECURRENCE.replace("1_000_000", "10_000").format("")
        + "    import sys; print('garray_run._loops' in sys.modules)",
    )
    assert folder.output("main.py").endswith("False\n")


def test_a_loop_runs_as_it_is_if_no_compiler_works(folder):
    folder.write("main.py", RECURRENCE.format(""))
    folder.environment |= {"CC": "false", "GARRAY_CACHE_DIR": str(folder.path / "cache")}
    _, profile = folder.profiled("main.py", flags=(), device=None)
    assert "the loop is not compiled, since no C compiler works" in profile


def test_callbacks_recursion_and_accelerated_functions_are_compiled_whole(folder):
    text = """
        import garray, library, numpy as np
        from counts import compiled
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
        def slope(y):
            return np.array([y[1], -np.sin(y[0]) - 0.1 * y[1] * abs(y[1]) + np.cos(y[0] * y[1])]) * 2
        @garray.accelerate
        def length(v):
            return np.sqrt((v * v).sum()) + np.linalg.norm(v)
        v, counts = np.ones(2), [compiled()]
        print(fibonacci(32)), counts.append(compiled())
        print(sum(library.mapped(slope, [v] * 100_000))), counts.append(compiled())
        print(sum(map(length, [v] * 80_000))), counts.append(compiled())
        print(np.diff(counts) > 0)
    """
    folder.write("main.py", text)
    folder.write("site-packages/library.py", "def mapped(function, items): return [function(x) for x in items]")
    *found, entered = folder.output("main.py").splitlines()
    *expected, entered_by_python = folder.python("main.py")[1].splitlines()
    assert (found, entered, entered_by_python) == (expected, "[ True  True  True]", "[False False  True]")


@pytest.mark.skipif(os.name != "posix", reason="it sends signals")
@pytest.mark.parametrize(
    ("setup", "number", "ending"),
    [
        ("", signal.SIGINT, ["KeyboardInterrupt"]),
        ("def late(*_): raise TimeoutError\n    signal.signal(signal.SIGTERM, late)", signal.SIGTERM, ["TimeoutError"]),
        ("signal.signal(signal.SIGTERM, lambda *_: globals().update(stop=turns > 0))", signal.SIGTERM, []),
        ("threading.Thread(target=lambda: globals().update(stop=sys.stdin.read() == '')).start()", None, []),
    ],
)
def test_signals_and_threads_reach_a_compiled_loop_and_see_its_variables(folder, setup, number, ending):
    folder.write("main.py", ENDLESS.format(setup))
    with folder.started("main.py", stdin=subprocess.PIPE) as process:
        try:
            assert [process.stdout.readline() for _ in range(3)] == ["running\n"] * 3
            time.sleep(0.05)
            if number:
                process.send_signal(number)
            assert process.communicate(timeout=60)[0].splitlines() == [*ending, "True True True"]
        finally:
            process.kill()


def test_a_long_loop_holds_no_more_memory_than_a_short_one(folder):
    text = """
        import tracemalloc, numpy as np
        from counts import compile_eagerly, compiled
        compile_eagerly()
        def run(turns):
            rows, last, peak = np.ones((10, 3)), [None], tracemalloc.reset_peak()
            for i in range(turns):
                row = rows[i % 10]
                last[0] = (row, np.cross(row, row + i) if i % 100 == 0 else row * 2, [i] * 300)
            return tracemalloc.get_traced_memory()[1]
        run(1000), tracemalloc.start()
        short, before = run(2000), compiled()
        print(run(200_000) < short + 200_000, compiled() - before)
    """
    folder.write("main.py", text)
    assert folder.output("main.py") == "True 1\n"
