"""`garray run` starts and ends a program as `python` does."""

import re
import zipapp

import pytest

ABOUT_ITSELF = """
    "Text."
    import atexit, sys
    names = sorted(globals())
    print(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__ and __spec__.name, names, type(__builtins__))
    print(__doc__, type(__loader__), sorted(vars(__loader__)))
    atexit.register(lambda: print(vars(sys.modules["__main__"]) is globals()))
    sys.exit(3)
"""


@pytest.mark.parametrize("target", ["tools/__main__.py", "tools", "-m tools", "tools.pyz"])
def test_program_sees_itself_as_under_python(folder, target):
    folder.write("tools/__main__.py", ABOUT_ITSELF)
    zipapp.create_archive(folder.path / "tools")
    code, out, _ = folder.agreed(*target.split(), "--profile", "-m", "--", "-h", "a b", flags=())
    assert (code, out.splitlines()[-1]) == (3, "True")


@pytest.mark.parametrize("target", ["main.py", "-m main"])
def test_traceback_has_only_the_programs_frames(folder, target):
    folder.write("helper.py", "def fail(x):\n    for _ in range(2):\n        return 1 + len(x) * 2\n")
    folder.write("broken.py", "for _ in range(1):\n    import no_such_module")
    folder.write("main.py", "import helper\ntry:\n    helper.fail(3)\nexcept TypeError:\n    import broken")
    code, _, err = folder.agreed(*target.split())
    assert (code, err.count(str(folder.path))) == (1, 4)


ENDINGS = {
    "syntax": "def f(:",
    "syntax_of_an_import": "import broken",
    "caught_syntax_of_an_import": "import traceback\ntry: import broken\nexcept SyntaxError: traceback.print_exc()",
    "late_future": "x = 1\nfrom __future__ import annotations",
    "interrupt": "raise KeyboardInterrupt",
    "message": "raise SystemExit('why')",
    "empty": "",
    "own_hook": "import sys, traceback\nsys.excepthook = lambda *a: print(len(traceback.extract_tb(a[2])))\n1 / 0",
    "warnings": "import warnings\nprint(1 is 1)\ndef f():\n    warnings.warn('w', stacklevel=2)\nfor _ in 'ab': f()",
    "thread": "import threading, time\nthreading.Thread(target=lambda: time.sleep(0.05) or print(__name__)).start()",
    "finalizer": "class A:\n    def __del__(self): print('gone')\na = A()\nfor _ in 'ab': a = A()",
}


@pytest.mark.parametrize("name", ENDINGS)
def test_other_endings_are_pythons(folder, name):
    folder.write("broken.py", "for x in:")
    folder.write("main.py", ENDINGS[name])
    folder.agreed("main.py")


WORK = "import numpy as np\ndef work():\n    for _ in 'é': print(ascii('é'), (np.ones(9) + 1).sum())\n"


def test_files_in_any_encoding_are_rewritten(folder):
    files = {
        "marked": WORK.encode("utf-8-sig"),
        "windows": WORK.replace("\n", "\r\n").encode(),
        "latin": f"# coding: latin-1\n{WORK}".encode("latin-1"),
        "paged": f"\f\n# \u2028\n{WORK}".encode(),
    }
    for name, data in files.items():
        folder.write(f"{name}.py", data)
    main = f"""# coding: latin-1
import counts, sys, {", ".join(files)}
for module in {", ".join(files)}:
    before = counts.launches()
    module.work()
    print(ascii("é"), counts.launches() > before or "--force" not in sys.orig_argv)
"""
    folder.write("main.py", main.replace("\n", "\r\n").encode("latin-1"))
    assert folder.agreed("main.py")[0] == 0


@pytest.mark.parametrize("flags", [(), ("--force",)], ids=["plain", "forced"])
def test_file_that_is_edited_after_its_import_runs_as_it_was_imported(folder, flags):
    folder.write(
        "main.py",
        """
        import importlib, os, pathlib, sys
        sys.dont_write_bytecode = True
        text = "def f(x):\\n    for _ in range(2):\\n        x = x + 1\\n    return x\\n"
        for name in "edited", "removed", "spoiled":
            pathlib.Path(f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        import edited, removed, spoiled
        pathlib.Path("edited.py").write_text(text.replace("+ 1", "* 7"))
        pathlib.Path("spoiled.py").write_bytes(b"def f(\\xff")
        os.remove("removed.py")
        print(edited.f(1), removed.f(1), spoiled.f(1), importlib.reload(edited).f(1))
        """,
    )
    assert folder.agreed("main.py", flags=flags) == (0, "3 3 3 49\n", "")


def test_small_script_imports_neither_the_engine_nor_numpy(folder):
    folder.write(
        "main.py",
        """
        import sys
        print(sum(i * 2 for i in range(9)), {"garray", "numpy"} & set(sys.modules))
        import numpy as np
        for _ in range(100):
            x = np.ones(100) * 2
        print((np.ones(10**5) + 1).sum(), "garray" in sys.modules)
        """,
    )
    assert folder.agreed("main.py", flags=(), device=None)[1] == "72 set()\n200000.0 False\n"


def test_modules_beside_the_script_hide_the_standard_librarys(folder):
    for name in "dis", "gettext", "ctypes":
        folder.write(f"tools/{name}.py", "print(__name__, 'is mine')")
    folder.write("tools/main.py", "import dis, gettext, ctypes")
    folder.agreed("tools/main.py", flags=())


def test_debugger_steps_through_the_programs_own_lines(folder):
    folder.write(
        "main.py",
        """
        import numpy as np
        def turn(u):
            u += 1
        def main():
            u = np.zeros(40_000)
            for step in range(3):
                turn(u)
                if step == 1:
                    breakpoint()
                u *= 2
            print(u.sum())
        main()
        """,
    )
    typed = "p u[0]\nnext\np u[0]\nnext\nnext\np step\nstep\nnext\nnext\np u[0]\ncontinue\n"
    assert folder.agreed("main.py", typed=typed)[0] == 0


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
    code, out, err = folder.garray(*arguments.split(), device=None)
    assert (bool(code), out, err.count("\n")) == (True, "", 1)
    assert re.search(message, err)


def test_decorators_and_registries_leave_the_functions_their_own_code(folder):
    """To arm a function sets an audit hook, which slows the whole process for good."""
    script = """
        import functools
        from garray_run._functions import functions
        registry, known = {}, set()
        def registered(f):
            wrapper = functools.wraps(f)(lambda x: f(x))
            registry.setdefault(f.__name__, functools.partial(wrapper))
            known.add(wrapper)
            return wrapper
        double = registered(lambda x: 2 * x)
        print(functions.arming.armed is None, sorted([2, 1], key=double), functions.arming.armed is None)
    """
    folder.write("main.py", script)
    assert folder.output("main.py") == "True [1, 2] False\n"
