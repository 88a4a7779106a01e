"""`garray run` starts and ends a program as `python` does."""

import multiprocessing
import re

import pytest

ABOUT_ITSELF = """
    import atexit, sys
    names = sorted(globals())
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name, names, type(__builtins__))
    atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
    sys.exit(3)
"""


@pytest.mark.parametrize("target", ["tools/__main__.py", "tools", "-m tools"])
def test_program_sees_itself_as_under_python(folder, target):
    folder.write("tools/__main__.py", ABOUT_ITSELF)
    code, out, _ = folder.agreed(*target.split(), "--profile", "-m", "--", "-h", "a b")
    assert (code, out.splitlines()[-1]) == (3, "True")


def test_traceback_has_only_the_programs_frames(folder):
    folder.write("helper.py", "import numpy as np\ndef fail():\n    return len(np.array(3))\n")
    folder.write("broken.py", "import no_such_module")
    folder.write(
        "main.py",
        """
        import helper
        try:
            helper.fail()
        except TypeError:
            import broken
        """,
    )
    code, _, err = folder.agreed("main.py")
    assert (code, err.count("  File ")) == (1, 4)


@pytest.mark.parametrize("text", ["def f(:", "raise KeyboardInterrupt", "raise SystemExit('why')"])
def test_other_endings_are_pythons(folder, text):
    folder.write("main.py", text)
    assert folder.agreed("main.py")[0] != 0


def test_error_in_a_result_that_is_never_read_still_fails_the_program(folder):
    folder.write("main.py", "import numpy as np\nx = np.ones(5000)\ny = x[np.arange(5000) + 1]\n")
    code, _, err = folder.garray("main.py")
    assert code == 1
    assert re.search(r"IndexError: .*main.py:3", err, re.DOTALL)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.py", "can't open file .*absent.py"),
        ("-m absent", "No module named absent"),
        ("", "needs a script"),
        ("--device abacus main.py", "no such backend"),
    ],
)
def test_what_cannot_start_gets_one_line(folder, arguments, message):
    folder.write("main.py", "print('started')")
    code, out, err = folder.garray(*arguments.split())
    assert (bool(code), out, err.count("\n")) == (True, "", 1)
    assert re.search(message, err)


POOL = """
    import multiprocessing, sys
    import numpy as np

    table = np.arange(6000.0).reshape(2, 3000).T.copy("F") * 2
    row, total, odd = table[5], table.sum(), table[table % 4 == 2]

    def work(x):
        row[0] = 7
        inherited = table[4:7, 0] + total + odd[:3]
        return np.random.default_rng(1).random(3) + x.sum() + inherited, type(np.ones(1)).__name__

    for method in sys.argv[1:] if __name__ == "__main__" else ():
        x = np.arange(6.0).reshape(2, 3)
        print(x.sum())
        with multiprocessing.get_context(method).Pool(1) as pool:
            for result, kind in pool.map(work, list(x)):
                print(repr(result), kind)
            print(pool.map(np.ravel, [[1]]))
"""


def test_workers_use_garray_too(folder):
    folder.write("main.py", POOL)
    expected = folder.python("main.py", "fork")[1].replace("ndarray", "garray")
    methods = multiprocessing.get_all_start_methods()
    assert folder.output("main.py", *methods) == expected * len(methods)


def test_workers_fork_from_a_driver_that_cannot(folder, working_opencl):
    folder.write("main.py", POOL)
    expected = folder.python("main.py", "fork")[1].replace("ndarray", "garray")
    assert folder.garray("--device", "opencl", "main.py", "fork")[:2] == (0, expected)


def test_profile_names_the_scripts_lines_and_not_a_librarys(folder):
    folder.write(
        "main.py",
        """\
        import statistics, numpy as np
        x = np.ones(5000)
        for _ in range(7):
            x = np.exp(-x)
            statistics.fmean([x.sum()])
        print("done")
        raise SystemExit(4)
        """,
    )
    code, out, err = folder.garray("--profile", "main.py")
    assert (code, out) == (4, "done\n")
    assert re.search(r"forced reads +line\n +7 +\S*main.py:5\n", err)
    assert re.search(r"download +7 .*main.py:5\n", err)
    assert "in kernels" in err
